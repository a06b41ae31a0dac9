//! The train's queues, and a place in one.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::{
    failure::Failure,
    id::{Branch, CommitId, Time},
    repo::Repo,
};

/// Names one queue. Each target branch of a repository has its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct QueueId {
    pub git_dir: PathBuf,
    pub target: Branch,
}

/// A place in the train's queue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub target: Branch,
    pub commit: CommitId,
    /// The commits under `commit` that are not its owner's work. Empty: it is merged with all its history.
    #[serde(default)]
    pub bases: Vec<CommitId>,
    pub since: Time,
    /// Orders the queue, where several arrive in one instant.
    pub place: u64,
    /// A person asked to try again: red verdicts from before then no longer count.
    pub retried: Option<Time>,
    /// Why the train cannot move.
    pub hold: Option<Failure>,
}

impl Ticket {
    pub fn new(target: Branch, commit: CommitId, place: u64, now: Time) -> Self {
        Self { target, commit, bases: Vec::new(), since: now, place, retried: None, hold: None }
    }

    pub fn retry(&mut self, now: Time) {
        self.retried = Some(now);
        self.hold = None;
    }

    pub fn queue_id(&self, repo: &Repo) -> QueueId {
        QueueId { git_dir: repo.git_dir.clone(), target: self.target.clone() }
    }
}
