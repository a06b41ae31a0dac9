//! Failures with their evidence, and the checkpoints at which they wait for a person.
//!
//! Checkpoints are not stored: they are read off jobs and plans, so the two cannot disagree.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::{
    error::{Error, Reason},
    id::Time,
    job::{Job, Review},
    plan::{Plan, PrePr},
    state::JobState,
    text, words,
    world::World,
};

words! {
    pub enum FailureKind { Touchset, MergeConflict, TestFailure, JobFailed, BaseRed, FinishFailed, Infrastructure }
}

words! {
    pub enum CheckpointKind { PreMerge, OnError, PrePr }
}

impl FailureKind {
    /// Whether the way in which the tests are set up may be the cause, and no job is.
    pub fn may_lie_in_settings(self) -> bool {
        matches!(self, Self::BaseRed | Self::Infrastructure)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// The paths outside the touch set, or in conflict.
    pub files: Vec<String>,
    /// The merged jobs that changed the conflicting files.
    pub collides_with: Vec<String>,
    pub log_tail: String,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl ToString) -> Self {
        Self {
            kind,
            message: message.to_string(),
            files: Vec::new(),
            collides_with: Vec::new(),
            log_tail: String::new(),
        }
    }

    pub fn touchset(violations: Vec<String>, patterns: &[String]) -> Self {
        let message =
            format!("changed {} outside its touch set ({})", text::list(&violations), text::list(patterns));
        Self { files: violations, ..Self::new(FailureKind::Touchset, message) }
    }

    pub fn conflict(files: Vec<String>, with: impl std::fmt::Display) -> Self {
        let message = format!("merge conflict with {with} in {}", text::list(&files));
        Self { files, ..Self::new(FailureKind::MergeConflict, message) }
    }

    pub fn unresolved(files: Vec<String>) -> Self {
        let message = format!("conflicts are left unresolved in {}", text::list(&files));
        Self { files, ..Self::new(FailureKind::MergeConflict, message) }
    }

    pub fn with_log(self, log: &str) -> Self {
        Self { log_tail: text::tail(log, 40), ..self }
    }

    /// The message with the end of its log.
    pub fn describe(&self) -> String {
        let mut text = self.message.clone();
        if !self.log_tail.is_empty() {
            let _ = write!(text, "\n\n{}", self.log_tail); // A String takes every write.
        }
        text
    }

    pub fn to_error(&self) -> Error {
        let reason = match self.kind {
            FailureKind::Touchset => Reason::TouchSetViolated,
            FailureKind::MergeConflict => Reason::MergeConflict,
            FailureKind::JobFailed | FailureKind::Infrastructure => Reason::CannotPin,
            _ => Reason::WrongState,
        };
        reason.because(self.describe())
    }
}

/// An error of ours, git's or the machine's is never the agent's failure.
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(FailureKind::Infrastructure, error)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint<'a> {
    pub kind: CheckpointKind,
    pub job: Option<&'a Job>,
    pub failure: Option<&'a Failure>,
    pub message: &'a str,
    pub since: Time,
}

impl<'a> Checkpoint<'a> {
    fn on_error(job: Option<&'a Job>, failure: &'a Failure, since: Time) -> Self {
        Self { kind: CheckpointKind::OnError, job, failure: Some(failure), message: &failure.message, since }
    }

    /// The commands that decide it, the likeliest first.
    pub fn next(&self, plan: Option<&Plan>) -> Vec<String> {
        use FailureKind::*;
        let kind = self.failure.map(|failure| failure.kind);
        let name = self.job.map(|job| job.quoted()).unwrap_or_default();
        let Some(plan) = plan.filter(|plan| plan.state.is_live()) else {
            let commands: &[(&str, &str)] = match kind {
                None => &[("diff", ""), ("land", "")],
                Some(JobFailed) => &[("capture", ""), ("resume", "")],
                Some(TestFailure) => &[("train log", ""), ("resume", " --repair"), ("land", "")],
                Some(BaseRed) => &[("train log", ""), ("land", "")],
                Some(MergeConflict) => &[("resume", " --repair"), ("land", "")],
                Some(Touchset) => &[("diff", ""), ("land", " --accept"), ("resume", " --repair")],
                Some(FinishFailed | Infrastructure) => &[("land", "")],
            };
            return commands.iter().map(|(verb, flag)| format!("mission {verb} {name}{flag}")).collect();
        };
        let approve = format!("mission plan approve {}", plan.id);
        let flags: &[&str] = match kind {
            Some(BaseRed) => return vec![format!("mission plan sync {}", plan.id), approve],
            _ if self.job.is_none() => return vec![approve],
            None => &["--job", "--skip"],
            Some(Touchset) => &["--job", "--relaunch", "--retry", "--skip"],
            Some(Infrastructure) => &["--retry", "--skip"],
            Some(_) => &["--repair", "--retry", "--skip"],
        };
        flags.iter().map(|flag| format!("{approve} {flag} {name}")).collect()
    }
}

impl Job {
    /// Its own failure, or the review that it waits for.
    pub fn checkpoint(&self) -> Option<Checkpoint<'_>> {
        match (&self.failure, &self.review) {
            (Some(failure), _) => Some(Checkpoint::on_error(Some(self), failure, self.state_since)),
            (None, Review::Waiting(why)) if self.state == JobState::Completed => Some(Checkpoint {
                kind: CheckpointKind::PreMerge,
                job: Some(self),
                failure: None,
                message: why,
                since: self.state_since,
            }),
            _ => None,
        }
    }

    /// What keeps it in the train through no fault of its own.
    pub fn hold(&self) -> Option<Checkpoint<'_>> {
        let ticket = self.ticket.as_ref()?;
        Some(Checkpoint::on_error(Some(self), ticket.hold.as_ref()?, ticket.since))
    }
}

impl World {
    /// The checkpoint of a live plan that belongs to no job.
    pub fn own_checkpoint<'a>(&'a self, plan: &'a Plan) -> Option<Checkpoint<'a>> {
        if !plan.state.is_live() {
            return None;
        }
        let tickets = plan.ticket.iter().chain(self.jobs_of(plan).filter_map(|job| job.ticket.as_ref()));
        let held = tickets.filter_map(|ticket| ticket.hold.as_ref());
        let lost = self.lost_job_of(plan).map(|row| &row.failure);
        if let Some(failure) = plan.failure.iter().chain(lost).chain(held).next() {
            return Some(Checkpoint::on_error(None, failure, plan.state_since));
        }
        (plan.pre_pr == PrePr::Waiting).then_some(Checkpoint {
            kind: CheckpointKind::PrePr,
            job: None,
            failure: None,
            message: "every job has merged; approve to finish",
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
