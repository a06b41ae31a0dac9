//! What one poll tells of a pull request, beyond the facts that are stored.

use std::collections::BTreeSet;

use super::{facts::Facts, feedback::FailedCheck};
use crate::model::CommitId;

#[derive(Clone, Debug)]
pub struct PollResult {
    pub facts: Facts,
    /// The forge's own id for it.
    pub id: String,
    pub base_tip: Option<CommitId>,
    /// The names of the checks that have begun on its head.
    pub checks: BTreeSet<String>,
    /// The latest run of each check that has found a fault. One that was cancelled has not.
    pub failed: Vec<FailedCheck>,
    pub has_workflow_runs: bool,
    pub hindrance: Option<Hindrance>,
    pub queue: MergeQueue,
    /// It changes whenever its reviews, threads or comments do. `None` if that cannot be told.
    pub discussion_mark: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Hindrance {
    /// A rule wants its base merged in.
    Behind,
    /// Some other rule is unmet.
    Blocked,
    /// Only a person can end this.
    NeedsPerson(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MergeQueue {
    None,
    /// Its base has one, and it is not in that.
    Outside,
    Inside,
}

impl PollResult {
    pub fn head(&self) -> &CommitId {
        &self.facts.head
    }
}
