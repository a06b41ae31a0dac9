//! A job's worktree and branch, where its work went, and the changes to them that are under way.

use std::{collections::BTreeSet, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::{
    gate::check::LeftOut,
    id::{Branch, CommitId, TreeId},
    train::ticket::TargetMove,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    pub path: PathBuf,
    pub branch: Branch,
    /// The branch was the user's before it was the job's, so it is never deleted.
    pub adopted: bool,
    pub base: CommitId,
    pub target: Option<Branch>,
    /// What we copied or linked in, from the worktree's root.
    pub provided: Vec<String>,
    /// The checkout's virtualenvs among that. The runner puts a layer in the place of each.
    #[serde(default)]
    pub virtualenvs: Vec<String>,
    /// What the person should know about how it was set up.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// git's record of the worktree holds the job's id. Format 1 put none there.
    #[serde(default)]
    pub is_marked: bool,
    /// False from the recorded intent until the worktree is whole.
    pub ready: bool,
    /// The person's uncommitted work, which the worktree gets when it is made.
    #[serde(default)]
    pub carried: Option<Snapshot>,
    #[serde(default)]
    #[serde(rename = "clearance")]
    pub removal: WorktreeRemoval,
}

/// How far `autoCleanup` has come with a worktree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum WorktreeRemoval {
    #[default]
    NotYet,
    /// The worktree stays, as it was in use or held uncommitted work.
    Declined,
    /// It is half removed, or half made again. Either way it holds no work.
    Begun,
    Done,
}

/// A worktree's whole state, in git objects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// Its tree is the files as they were. Every commit of the job is among its ancestors.
    pub commit: CommitId,
    pub head: CommitId,
    /// `None` if the index held a conflict.
    pub index: Option<TreeId>,
    /// The uncommitted changes that a merge or rebase in progress had put aside.
    #[serde(default)]
    pub autostash: Option<CommitId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub target: Branch,
    /// The job's commit that was merged.
    pub taken: CommitId,
    /// The target's commit that brought it in.
    pub landed: CommitId,
    /// Each time that its work reached this target, oldest first. Format 1 has none on record.
    #[serde(default)]
    #[serde(rename = "arrivals")]
    pub moves: Vec<TargetMove>,
    /// Where its plan has taken the work from there.
    #[serde(default)]
    pub onward: Option<Branch>,
    /// The job that has taken its work out again.
    #[serde(default)]
    pub reverted_by: Option<String>,
    /// The URL of the pull request that merged it. The target here may not have `landed` yet.
    #[serde(default)]
    pub pull_request: Option<String>,
}

impl Landing {
    pub fn resolved(&self) -> Vec<String> {
        let all: BTreeSet<_> = self.moves.iter().flat_map(|target_move| &target_move.resolved).collect();
        all.into_iter().cloned().collect()
    }

    /// The checks that its latest work did not have to pass.
    pub fn left_out(&self) -> &[LeftOut] {
        self.moves.last().map_or(&[], |target_move| &target_move.left_out)
    }
}

/// A recorded intent to clean up, whose work is already in the trash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    /// Delete the branch, if it is still at this commit.
    pub delete_branch_at: Option<CommitId>,
}

/// A request that is under way, and that the next daemon must finish or undo.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pending {
    /// Only format 1 records this. Its sync could be cut short in the middle of a rebase.
    Sync,
    Merge(Landing),
}

/// What has become of a merged job's work. Branches move without us.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MergeStatus {
    Whole,
    /// Its branch has gained commits since.
    HasNewWork,
    /// The target no longer holds its merge.
    Undone,
}
