//! A job's worktree and branch, and their removal.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::{Branch, CommitId, TreeId, services::Service};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    pub path: PathBuf,
    pub branch: Branch,
    /// The branch was the user's before it was the job's, so it is never deleted.
    pub adopted: bool,
    pub base: CommitId,
    /// Where it began. `base` moves on with each sync.
    pub first_base: CommitId,
    pub target: Option<Branch>,
    /// The tips of its earlier targets, which have landed themselves. Their commits are not its own.
    pub former_targets: Vec<CommitId>,
    /// What its branch was called before, as an entry of the stash names the branch that it was made on.
    pub former_branches: Vec<Branch>,
    /// The entries of the stash when its worktree was made.
    pub stashes: Vec<CommitId>,
    /// What we copied or linked in, from the worktree's root.
    pub provided: Vec<String>,
    /// The checkout's virtualenvs among that. The runner puts a layer in the place of each.
    pub virtualenvs: Vec<String>,
    /// Those that it is given. They hold no login from a `.env`.
    pub services: Vec<Service>,
    /// What the person should know about how it was set up.
    pub warnings: Vec<String>,
    /// git's record of the worktree holds the job's id. Format 1 put none there.
    pub is_marked: bool,
    /// False from the recorded intent until the worktree is whole.
    pub ready: bool,
    /// The person's uncommitted work, which the worktree gets when it is made.
    pub carried: Option<Snapshot>,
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
    pub autostash: Option<CommitId>,
}

/// A recorded intent to clean up, whose work is already in the trash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    /// Delete the branch, if it is still at this commit.
    pub delete_branch_at: Option<CommitId>,
}

impl Workspace {
    /// `taken` is the commit of its present target that has landed on the new one.
    pub fn retarget(&mut self, target: &Branch, taken: Option<&CommitId>) {
        self.target = Some(target.clone());
        self.former_targets.extend(taken.filter(|taken| !self.former_targets.contains(taken)).cloned());
    }
}
