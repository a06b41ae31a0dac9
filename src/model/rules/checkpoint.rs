//! The points at which work waits for a person: a failure, a review, or the end of a supervised plan.
//!
//! Checkpoints are not stored: they are read off jobs and plans, so the two cannot disagree.

use crate::model::{
    CommitId, Failure, FailureKind, Job, Plan, PrePr, Time, World, job::review::commit_under_review, words,
};

words! {
    pub enum CheckpointKind { PreMerge, OnError, PrePr }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint<'a> {
    pub kind: CheckpointKind,
    pub job: Option<&'a Job>,
    pub failure: Option<&'a Failure>,
    pub message: &'a str,
    pub since: Time,
    /// What an approval would be of.
    pub commit: Option<&'a CommitId>,
}

impl<'a> Checkpoint<'a> {
    fn on_error(job: Option<&'a Job>, failure: &'a Failure, since: Time) -> Self {
        let commit = job.and_then(commit_under_review);
        Self {
            kind: CheckpointKind::OnError,
            job,
            failure: Some(failure),
            message: &failure.message,
            since,
            commit,
        }
    }

    pub fn failure_kind(&self) -> Option<FailureKind> {
        self.failure.map(|failure| failure.kind)
    }

    /// Whether a person's word is enough to clear it. A conflict or a red test must be mended.
    pub fn can_be_approved(&self) -> bool {
        self.job.is_none() || self.failure_kind().is_none_or(|kind| kind == FailureKind::Touchset)
    }
}

impl Job {
    /// Its own failure, or the review that it waits for.
    pub fn checkpoint(&self) -> Option<Checkpoint<'_>> {
        if let Some(failure) = self.failure() {
            return Some(Checkpoint::on_error(Some(self), failure, self.state_since));
        }
        self.review().map(|why| Checkpoint {
            kind: CheckpointKind::PreMerge,
            job: Some(self),
            failure: None,
            message: why,
            commit: commit_under_review(self),
            since: self.state_since,
        })
    }

    /// What keeps it in the train through no fault of its own.
    pub fn hold(&self) -> Option<Checkpoint<'_>> {
        let ticket = self.ticket()?;
        Some(Checkpoint::on_error(Some(self), ticket.hold.as_ref()?, ticket.since))
    }
}

impl World {
    /// The checkpoint of a live plan that belongs to no job.
    pub fn own_checkpoint<'a>(&'a self, plan: &'a Plan) -> Option<Checkpoint<'a>> {
        if !plan.state.is_live() {
            return None;
        }
        let of_jobs = self.awake_jobs_of(plan).filter_map(|job| job.ticket());
        let first_held = of_jobs.filter(|ticket| ticket.hold.is_some()).min_by_key(|ticket| ticket.place);
        let held = plan.ticket.iter().chain(first_held).filter_map(|ticket| ticket.hold.as_ref());
        let lost = self.lost_job_of(plan).map(|row| &row.failure);
        if let Some(failure) = plan.failure.iter().chain(lost).chain(held).next() {
            return Some(Checkpoint::on_error(None, failure, plan.state_since));
        }
        (plan.pre_pr == PrePr::Waiting).then_some(Checkpoint {
            kind: CheckpointKind::PrePr,
            job: None,
            failure: None,
            message: "every job has merged; approve to finish",
            commit: plan.tip.as_ref(),
            since: plan.state_since,
        })
    }

    pub fn checkpoints<'a>(&'a self, plan: &'a Plan) -> Vec<Checkpoint<'a>> {
        if !plan.state.is_live() {
            return Vec::new();
        }
        self.jobs_of(plan).filter_map(Job::checkpoint).chain(self.own_checkpoint(plan)).collect()
    }
}
