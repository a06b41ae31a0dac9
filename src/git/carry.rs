//! Carries a job's own commits over to another base, in memory, and leaves behind what it merely built on.

use super::merge::Merger;
use crate::{
    model::{error::Result, id::CommitId, train::Point},
    refuse,
};

/// A job's commits: those under `head` that none of `bases` has.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnWork {
    pub head: CommitId,
    /// There are several if it has merged a target that no longer holds the commit that it started from.
    pub bases: Vec<CommitId>,
}

struct OwnCommit {
    id: CommitId,
    /// `None` for the first commit of a history.
    parent: Option<CommitId>,
    author: [(&'static str, String); 3],
    message: String,
}

impl Merger {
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

    /// The work as commits on top of `onto`, or the files in conflict. It is `onto` itself if that has
    /// all the changes.
    ///
    /// Each commit is made again with its author and message. What that cannot reproduce, such as a
    /// conflict that a merge resolved, goes into one last commit, by default with `message`.
    pub async fn carry(
        &self,
        work: &OwnWork,
        onto: &CommitId,
        message: &str,
    ) -> Result<Result<Point, Vec<String>>> {
        let whole = match self.three_way(&self.base_of(work).await?, onto, &work.head).await? {
            Ok(tree) => tree,
            Err(files) => return Ok(Err(files)),
        };
        let mut top = Point { commit: onto.clone(), tree: self.git.tree_of(onto).await? };
        if whole == top.tree {
            return Ok(Ok(top));
        }
        let commits = self.own_commits(work).await?;
        let mut left = &commits[..];
        while let Some((next @ OwnCommit { parent: Some(parent), .. }, rest)) = left.split_first() {
            let Ok(tree) = self.three_way(parent, &top.commit, &next.id).await? else { break };
            if tree != top.tree {
                top = Point {
                    commit: self.commit_by(&next.author, &tree, &[&top.commit], &next.message).await?,
                    tree,
                };
            }
            left = rest;
        }
        if top.tree != whole {
            let messages: Vec<_> = left.iter().map(|commit| commit.message.trim_end()).collect();
            let message = if left.is_empty() { message.to_owned() } else { messages.join("\n\n") };
            let author = left.first().map_or(&[][..], |commit| &commit.author);
            top = Point {
                commit: self.commit_by(author, &whole, &[&top.commit], &message).await?,
                tree: whole,
            };
        }
        Ok(Ok(top))
    }

    /// Oldest first, without merges.
    async fn own_commits(&self, work: &OwnWork) -> Result<Vec<OwnCommit>> {
        let format = "--format=%H%x00%P%x00%an%x00%ae%x00%aI%x00%B%x00";
        let args = [
            "rev-list",
            "--reverse",
            "--topo-order",
            "--no-merges",
            "--no-commit-header",
            format,
            &work.head,
            "--not",
        ];
        let listed = self.git.git(args).args(work.bases.iter().map(|base| &**base)).text().await?;
        let fields: Vec<_> = listed.split('\0').collect();
        let commit = |&[id, parent, name, email, date, message]: &[&str; 6]| OwnCommit {
            id: CommitId(id.trim().to_owned()),
            parent: (!parent.is_empty()).then(|| CommitId(parent.to_owned())),
            author: [("GIT_AUTHOR_NAME", name), ("GIT_AUTHOR_EMAIL", email), ("GIT_AUTHOR_DATE", date)]
                .map(|(key, value)| (key, value.to_owned())),
            message: message.to_owned(),
        };
        Ok(fields.as_chunks().0.iter().map(commit).collect())
    }
}
