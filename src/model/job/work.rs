//! A job's work: what is known of it, how far it has come on its way out, and where it has gone.

use serde::{Deserialize, Serialize};

use crate::model::{
    Branch, CommitId, Failure, FailureKind, LandAs, LandRequest, Landing, Part, TestRunId, Time,
    job::{
        Delivery, MergeRecord, Proposal,
        objection::{Stray, strayed_paths},
        review::{LastLook, ReviewRecord, Version},
        trial::Trial,
    },
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub(in crate::model) review: ReviewRecord,
    pub(in crate::model) way_out: WayOut,
    /// The automatic repair rounds that its present agent has used in all.
    pub(in crate::model) repairs: u32,
    /// The test run that last decided its fate.
    pub(in crate::model) decided_by: Option<TestRunId>,
    /// A `merge` that is moving the target. If the daemon dies, the next finds out whether it did.
    pub(in crate::model) merging: Option<MergeRecord>,
    /// One for each branch that it has reached, the latest last.
    pub(in crate::model) landings: Vec<Landing>,
    /// What each landing has brought, oldest first.
    pub(in crate::model) parts: Vec<Part>,
    pub(in crate::model) proposal: Option<Proposal>,
    /// The train last took its work to a pull request, so that is where a plain `land` goes.
    pub(in crate::model) was_proposed: bool,
    /// The URL of its pull request, which is the key in `World::pull_requests`.
    pub(in crate::model) pull_request: Option<String>,
    /// The commit that we last pushed, and so may replace.
    pub(in crate::model) pushed: Option<CommitId>,
    /// What its pull request has taken from it, oldest first.
    pub(in crate::model) deliveries: Vec<Delivery>,
}

/// All that ends when the work reaches its target or its pull request, so that the next work starts afresh.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WayOut {
    /// A plan's job needs none: its plan lands it.
    pub request: Option<LandRequest>,
    /// Why its agent wants a person to read the work.
    pub needs_review: Option<String>,
    pub repair_rounds: u32,
    /// How often a reviewer's requests have gone back to the author.
    pub review_rounds: u32,
    /// Files that have been in conflict, and must not land with markers in them.
    pub conflicted: Vec<String>,
    /// All the paths that its work changed when the train last turned it away.
    pub ejected_paths: Vec<String>,
    /// The work whose tests were red when its repair began.
    pub red: Option<Version>,
    pub last_look: Option<LastLook>,
    /// The files outside its touch set, as they were when it first strayed, or when a person was last told.
    pub strays: Vec<Stray>,
    /// The work that a person has approved. Any other needs a new approval.
    pub approved: Option<Version>,
    /// Our commit of its uncommitted files, if that has a request's message, and the message.
    pub worded_commit: Option<(CommitId, String)>,
    pub trial: Option<Trial>,
    /// When a person asked for a trial that is not over yet.
    pub trial_asked: Option<Time>,
}

impl Work {
    pub fn review(&self) -> &ReviewRecord {
        &self.review
    }

    pub fn way_out(&self) -> &WayOut {
        &self.way_out
    }

    pub fn request(&self) -> Option<&LandRequest> {
        self.way_out.request.as_ref()
    }

    pub fn repairs(&self) -> u32 {
        self.repairs
    }

    pub fn decided_by(&self) -> Option<TestRunId> {
        self.decided_by
    }

    pub fn merging(&self) -> Option<&MergeRecord> {
        self.merging.as_ref()
    }

    pub fn proposal(&self) -> Option<&Proposal> {
        self.proposal.as_ref()
    }

    pub fn was_proposed(&self) -> bool {
        self.was_proposed
    }

    pub fn pull_request(&self) -> Option<&str> {
        self.pull_request.as_deref()
    }

    pub fn pushed(&self) -> Option<&CommitId> {
        self.pushed.as_ref()
    }

    pub fn deliveries(&self) -> &[Delivery] {
        &self.deliveries
    }

    /// The paths outside its touch set that a person has accepted.
    pub fn accepted_paths(&self) -> Vec<String> {
        self.review
            .submission
            .as_ref()
            .map(|submission| strayed_paths(&submission.waived))
            .unwrap_or_default()
    }

    pub fn set_request(&mut self, request: LandRequest) {
        self.was_proposed &= request.land_as == LandAs::Pr;
        self.way_out.request = Some(request);
    }

    /// Drops the request, and all that a person has waived for it.
    pub(in crate::model) fn withdraw_request(&mut self) {
        self.way_out.approved = None;
        self.way_out.request = None;
        self.review.submission.iter_mut().for_each(|submission| submission.waived.clear());
    }

    pub fn note_worded_commit(&mut self, commit: CommitId, message: String) {
        self.way_out.worded_commit = Some((commit, message));
    }

    /// Our commit of its uncommitted files, if that has the message of a request that no longer stands.
    pub fn misworded_commit(&self) -> Option<&CommitId> {
        let (commit, message) = self.way_out.worded_commit.as_ref()?;
        let stands = self.request().is_some_and(|request| request.message.as_ref() == Some(message));
        (!stands && self.pushed.as_ref() != Some(commit)).then_some(commit)
    }

    pub fn set_merging(&mut self, merge: Option<MergeRecord>) {
        self.merging = merge;
    }

    pub fn note_conflicted(&mut self, files: &[String]) {
        let conflicted = &mut self.way_out.conflicted;
        conflicted.extend_from_slice(files);
        conflicted.sort();
        conflicted.dedup();
    }

    pub fn note_ejected_paths(&mut self, paths: Vec<String>) {
        self.way_out.ejected_paths = paths;
    }

    /// A message that was refused is not tried again, and a file that was in conflict is searched for markers.
    pub(super) fn note_failure(&mut self, failure: &Failure) {
        if let Some(request) = self.way_out.request.as_mut().filter(|_| failure.is_about_message) {
            request.message = None;
        }
        if failure.kind == FailureKind::MergeConflict {
            self.note_conflicted(&failure.files);
        }
    }

    /// The agent goes back to work after this failure. If tests were red, what it then does to them is watched closely.
    pub(super) fn note_repair(&mut self, failure: &Failure) {
        self.note_failure(failure);
        let is_red = matches!(failure.kind, FailureKind::TestFailure | FailureKind::CheckFailed);
        if is_red && self.way_out.red.is_none() {
            self.way_out.red = self.review.submission.as_ref().map(|tested| tested.version.clone());
        }
    }

    /// Its commit that was last taken for this branch, if that is the branch of its pull request.
    pub fn delivered_to(&self, branch: &Branch) -> Option<&CommitId> {
        let proposal = self.proposal_on(branch)?;
        let pushed = self.deliveries.last().filter(|_| proposal.builds_on_head);
        proposal.tested.as_ref().or(pushed).map(|delivery| &delivery.work)
    }
}
