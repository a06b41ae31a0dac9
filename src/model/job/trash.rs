//! Work that was saved before something was removed or rewritten.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Job;
use crate::model::{
    id::{Branch, CommitId, Time, TrashId, TreeId},
    name::{Name, slug},
    repo::Repo,
    words,
};

pub const KEPT: Duration = Duration::from_secs(30 * 24 * 3600);

words! {
    pub enum Cause { Cleanup, Sync, Plan }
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
pub struct TrashEntry {
    pub id: TrashId,
    pub name: Name,
    pub cause: Cause,
    pub repo: Repo,
    pub branch: Branch,
    pub snapshot: Snapshot,
    /// `None` for a plan's branch.
    pub job: Option<Job>,
    pub saved: Time,
}

impl TrashEntry {
    pub fn reference(&self) -> String {
        format!("refs/mission/trash/{}-{}", slug(&self.name), self.id)
    }

    pub fn expires(&self) -> Time {
        self.saved.plus(KEPT)
    }
}
