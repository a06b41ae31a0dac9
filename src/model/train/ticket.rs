//! The train's queues, and a place in one.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::{Branch, CommitId, Failure, History, OwnWork, Repo, Time, gate::check::LeftOut};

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
    pub bases: Vec<CommitId>,
    /// As in `OwnWork`.
    pub repeats: Vec<CommitId>,
    pub since: Time,
    /// Orders the queue, where several arrive in one instant.
    pub place: u64,
    /// A person asked to try again: red verdicts from before then no longer count.
    pub retried: Option<Time>,
    /// Why the train cannot move.
    pub hold: Option<Failure>,
    /// `None`: a merge commit with git's own subject.
    pub messages: Option<CommitMessages>,
    /// What the latest try to move the target would bring. So the next daemon can tell whether it has.
    pub target_move: Option<TargetMove>,
    /// The target holds the commit already, and is to be tested as it is: a plan's branch, before it is pushed.
    pub tests_target: bool,
}

/// The commits to make, with their messages as the repository's commit-msg hook has left them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CommitMessages {
    pub history: History,
    /// For a merge commit or a squash.
    pub message: String,
    /// For a rebase, by the commit that is made again. Any other keeps its message.
    pub rewordings: Vec<(CommitId, String)>,
    /// The work lands with all its history, and with no merge commit if it is on top of the target.
    pub fast_forwards: bool,
}

/// One step of a target that brought a job's work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TargetMove {
    pub from: CommitId,
    pub to: CommitId,
    /// The files whose conflicts were resolved by rule.
    pub resolved: Vec<String>,
    /// The project's checks that it did not have to pass.
    pub left_out: Vec<LeftOut>,
}

impl TargetMove {
    pub fn new(from: CommitId, to: CommitId) -> Self {
        Self { from, to, resolved: Vec::new(), left_out: Vec::new() }
    }
}

impl Ticket {
    pub(in crate::model) fn new(target: Branch, commit: CommitId, place: u64, now: Time) -> Self {
        Self {
            target,
            commit,
            bases: Vec::new(),
            repeats: Vec::new(),
            since: now,
            place,
            retried: None,
            hold: None,
            messages: None,
            target_move: None,
            tests_target: false,
        }
    }

    pub fn work(&self) -> OwnWork {
        OwnWork { head: self.commit.clone(), bases: self.bases.clone(), repeats: self.repeats.clone() }
    }

    /// When it was queued, or last retried.
    pub fn asked_at(&self) -> Time {
        self.retried.unwrap_or(self.since)
    }

    pub fn retry(&mut self, now: Time) {
        self.retried = Some(now);
        self.hold = None;
    }

    pub fn queue_id(&self, repo: &Repo) -> QueueId {
        QueueId { git_dir: repo.git_dir.clone(), target: self.target.clone() }
    }
}
