//! A job's way into a pull request: the train builds the head on a local branch, and that is pushed.

use serde::{Deserialize, Serialize};

use super::{Job, state::JobState};
use crate::model::{
    error::Result,
    id::{Branch, CommitId, RemoteBranch, Time},
    pull_request::PullRequest,
};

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
    #[serde(rename = "is_spoilt")]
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

impl Job {
    /// The branch whose queue it enters.
    pub fn queue_branch(&self) -> Result<Branch> {
        match &self.proposal {
            Some(proposal) => Ok(proposal.branch.clone()),
            None => self.target_or(None),
        }
    }

    /// The target that its place in the train is for, be that here or on the remote.
    pub fn queued_for(&self) -> Option<&Branch> {
        let branch = &self.ticket()?.target;
        Some(self.proposal_on(branch).map_or(branch, |proposal| &proposal.base.branch))
    }

    /// Its proposal, if that is what this branch is for.
    pub fn proposal_on(&self, branch: &Branch) -> Option<&Proposal> {
        self.proposal.as_ref().filter(|proposal| proposal.branch == *branch)
    }

    pub fn open_pull_request(&self) -> Option<&PullRequest> {
        self.pull_request.as_ref().filter(|known| known.is_open())
    }

    pub fn awaits_push(&self) -> bool {
        self.proposal.as_ref().is_some_and(|proposal| proposal.tested.is_some())
    }

    /// All that its agent has finished has gone through the train into an open pull request.
    pub fn is_proposed(&self) -> bool {
        let queued = self.attempts.last().and_then(|attempt| attempt.commit.as_ref());
        let is_delivered = self.deliveries.iter().any(|delivery| Some(&delivery.work) == queued);
        let is_at_rest = self.state() == JobState::Completed && self.review().is_none() && !self.lands;
        self.proposal.is_some() && self.open_pull_request().is_some() && is_delivered && is_at_rest
    }

    /// The train has put its commit on the proposal's branch.
    pub fn pass_for_proposal(&mut self, delivery: Delivery, now: Time) -> Result<()> {
        self.reconsider(now)?;
        self.forget_way_to_landing();
        self.repairs = 0;
        if let Some(proposal) = &mut self.proposal {
            proposal.tested = Some(delivery);
        }
        Ok(())
    }

    /// Records a push. An earlier pull request that has ended is forgotten, as this push is not for it.
    pub fn note_push(&mut self, commit: CommitId) {
        if self.pull_request.take_if(|known| !known.is_open()).is_some() {
            self.deliveries.clear();
        }
        self.pushed = Some(commit);
    }

    /// Its latest attempt has ended in the commit that was just pushed.
    pub fn note_delivered_attempt(&mut self) {
        let commit = self.deliveries.last().map(|delivery| delivery.work.clone());
        self.note_attempt(|attempt| attempt.commit = commit);
    }

    /// Records that its branch was moved onto this head of its pull request. That head holds all its work so far.
    pub fn note_caught_up(&mut self, head: Delivery) {
        if !self.deliveries.is_empty() && self.deliveries.last() != Some(&head) {
            self.deliveries.push(head);
        }
    }

    /// Brings an older copy of the job up to date on where its work goes: to a pull request, or to its local target.
    pub fn take_route_of(&mut self, current: &Job) {
        self.proposal = current.proposal.clone();
        self.pull_request = current.pull_request.clone();
        self.deliveries = current.deliveries.clone();
    }

    pub fn change_base(&mut self, base: &Branch) {
        if let (Some(proposal), Some(workspace)) = (&mut self.proposal, &mut self.workspace) {
            proposal.base.branch = base.clone();
            workspace.target = Some(base.clone());
        }
    }

    /// Its pull request has merged or closed, and the job has yet to learn what that means for it.
    pub fn awaits_conclusion(&self) -> bool {
        let has_ended = self.pull_request.as_ref().is_some_and(|known| !known.is_open());
        has_ended && (self.proposal.is_some() || self.pushed.is_some() || !self.deliveries.is_empty())
    }

    /// Its work is no longer on its way to a pull request.
    pub fn drop_proposal(&mut self, now: Time) -> Result<()> {
        if self.proposal.take().is_none() {
            return Ok(());
        }
        self.lands = false;
        if let Some(known) = &mut self.pull_request {
            known.following = None;
        }
        if self.ticket().is_some() { self.reconsider(now) } else { Ok(()) }
    }
}
