//! Puts a job's own work on a target in each style of history, in memory. What it merely built on stays behind.

use super::{
    OwnCommit,
    merge::{Conflict, MergedFiles, Merger},
};
use crate::model::{
    CommitId, CommitMessage, CommitMessages, History, OwnWork, Point, Result, TreeId, refuse,
};

/// A target with some work on top. It is the target itself if that has all the changes.
pub struct Landed {
    pub top: Point,
    /// The files whose conflicts were resolved by rule.
    pub resolved: Vec<String>,
}

impl Merger {
    /// `is_plain` says that an ordinary merge brings exactly this work.
    pub async fn land(
        &self,
        work: &OwnWork,
        onto: &Point,
        messages: &CommitMessages,
        is_plain: bool,
    ) -> Result<Result<Landed, Conflict>> {
        if messages.fast_forwards && self.git.is_ancestor(&onto.commit, &work.head).await? {
            let top = Point { commit: work.head.clone(), tree: self.git.tree_of(&work.head).await? };
            return Ok(Ok(Landed { top, resolved: Vec::new() }));
        }
        let is_plain = is_plain || messages.fast_forwards;
        let outcome = match is_plain {
            true => self.merge(&onto.commit, &work.head).await?,
            false => self.three_way(&self.base_of(work).await?, &onto.commit, &work.head).await?,
        };
        let MergedFiles { tree, resolved } = match outcome {
            Ok(merged) => merged,
            Err(conflict) => return Ok(Err(conflict)),
        };
        // A merge commit records even commits that change nothing.
        let may_be_empty = is_plain && messages.history == History::Merge;
        if tree == onto.tree && (!may_be_empty || self.git.is_ancestor(&work.head, &onto.commit).await?) {
            return Ok(Ok(Landed { top: onto.clone(), resolved }));
        }
        let commit = match messages.history {
            History::Merge if is_plain => {
                self.commit(&tree, &[&onto.commit, &work.head], &messages.message).await?
            }
            History::Merge => {
                let carried = self.replay(work, onto, &tree, messages).await?;
                self.commit(&tree, &[&onto.commit, &carried], &messages.message).await?
            }
            History::Squash => {
                let commits = self.git.own_commits(work).await?;
                // The first commit's author, and today's date.
                let author = commits.first().map_or(&[][..], |first| &first.author[..2]);
                self.commit_by(author, &tree, &[&onto.commit], &messages.message).await?
            }
            History::Rebase => self.replay(work, onto, &tree, messages).await?,
        };
        Ok(Ok(Landed { top: Point { commit, tree }, resolved }))
    }

    /// The files against which the work is a change, as a commit.
    pub async fn base_of(&self, work: &OwnWork) -> Result<CommitId> {
        let Some((first, others)) = work.bases.split_first() else { refuse!(Internal, "work has no base") };
        let mut base = first.clone();
        for other in others {
            let (tree, _) = self.merge_tree(&base, other).await?;
            base = self.git.plain_commit(&tree, &[base, other.clone()], "mission").await?;
        }
        Ok(base)
    }

    /// Makes each of the work's commits again on top of `onto`, with its author, so that the last has
    /// the tree `whole`. One that conflicts, because only a later merge resolved that, joins those after it.
    async fn replay(
        &self,
        work: &OwnWork,
        onto: &Point,
        whole: &TreeId,
        messages: &CommitMessages,
    ) -> Result<CommitId> {
        let message_of = |commit: &OwnCommit| {
            let reworded = messages.rewordings.iter().find(|(id, _)| *id == commit.id);
            reworded.map_or(commit.message.clone(), |(_, message)| message.clone())
        };
        let commits = self.git.own_commits(work).await?;
        let mut top = onto.clone();
        let mut left = &commits[..];
        while let [next @ OwnCommit { parent: Some(parent), .. }, rest @ ..] = left {
            if *parent == top.commit && message_of(next) == next.message {
                let tree = self.git.tree_of(&next.id).await?;
                if !rest.is_empty() || tree == *whole {
                    top = Point { commit: next.id.clone(), tree };
                    left = rest;
                    continue;
                }
            }
            if rest.is_empty() {
                break;
            }
            let Ok(MergedFiles { tree, .. }) = self.three_way(parent, &top.commit, &next.id).await? else {
                break;
            };
            if tree != top.tree {
                let commit = self.commit_by(&next.author, &tree, &[&top.commit], &message_of(next)).await?;
                top = Point { commit, tree };
            }
            left = rest;
        }
        if top.tree == *whole {
            return Ok(top.commit);
        }
        let message = match left {
            [] => messages.message.clone(),
            [last] => message_of(last),
            several => {
                let messages: Vec<_> =
                    several.iter().map(|commit| CommitMessage::parse(&message_of(commit))).collect();
                CommitMessage::squash(&messages).unwrap_or_default().to_string()
            }
        };
        let author = left.first().map_or(&[][..], |commit| &commit.author);
        self.commit_by(author, whole, &[&top.commit], &message).await
    }
}
