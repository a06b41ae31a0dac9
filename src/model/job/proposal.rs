//! A job's way into a pull request: the train builds the head on a local branch, and that is pushed.

use serde::{Deserialize, Serialize};

use crate::model::{Branch, CommitId, RemoteBranch, job::Work};

/// Jobs that go into one pull request together have the same `branch`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    /// The local branch that the train moves.
    pub branch: Branch,
    pub base: RemoteBranch,
    pub head: RemoteBranch,
    /// `head` holds work already, and new work goes on top of that. Otherwise it goes on top of `base`.
    pub builds_on_head: bool,
    /// What has passed the train, and has yet to be pushed.
    pub tested: Option<Delivery>,
    /// `branch` holds work that is not to be pushed after all, so it must be built anew.
    pub needs_rebuild: bool,
}

impl Proposal {
    pub fn new(branch: Branch, base: RemoteBranch, head: RemoteBranch, builds_on_head: bool) -> Self {
        Self { branch, base, head, builds_on_head, tested: None, needs_rebuild: false }
    }
}

/// One commit of a job's, and the commit for the pull request that holds its work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub work: CommitId,
    pub head: CommitId,
}

impl Delivery {
    /// For a commit that is pushed as it is.
    pub fn of(commit: CommitId) -> Self {
        Self { work: commit.clone(), head: commit }
    }
}

/// A repair that a pull request's feedback has called for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub merges_base: bool,
}

impl Work {
    /// Its proposal, if that is what this branch is for.
    pub fn proposal_on(&self, branch: &Branch) -> Option<&Proposal> {
        self.proposal.as_ref().filter(|proposal| proposal.branch == *branch)
    }

    pub fn awaits_push(&self) -> bool {
        self.proposal.as_ref().is_some_and(|proposal| proposal.tested.is_some())
    }

    /// Records that its branch was moved onto this head of its pull request. That head holds all its work so far.
    pub fn note_caught_up(&mut self, head: Delivery) {
        if !self.deliveries.is_empty() && self.deliveries.last() != Some(&head) {
            self.deliveries.push(head);
        }
    }

    /// Binds it for a pull request. `url` is that of the one which it goes on with, if any.
    pub fn propose(&mut self, proposal: Proposal, url: Option<&str>) {
        if self.pull_request() != url {
            self.forget_pushes();
            self.pull_request = url.map(str::to_owned);
        }
        self.proposal = Some(proposal);
    }

    pub(in crate::model) fn forget_pushes(&mut self) {
        self.pushed = None;
        self.deliveries.clear();
    }
}
