//! Why a job or a plan did not get through, with the evidence.

use serde::{Deserialize, Serialize};

use super::words;
use crate::model::{Error, Reason, text};

words! {
    pub enum FailureKind { Touchset, MergeConflict, TestFailure, JobFailed, BaseRed, FinishFailed, Infrastructure, ChangesRequested, CheckFailed }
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
    /// The tests that failed, where a report names them.
    pub tests: Vec<String>,
    /// The end of a screen, or the lines of a log that matter.
    pub log_tail: String,
    /// The repository's commit-msg hook has refused a message.
    pub is_about_message: bool,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl ToString) -> Self {
        Self {
            kind,
            message: message.to_string(),
            files: Vec::new(),
            collides_with: Vec::new(),
            tests: Vec::new(),
            log_tail: String::new(),
            is_about_message: false,
        }
    }

    /// A fault of ours, git's or the machine's. It is never the agent's, and spends no repair round.
    pub fn infrastructure(error: Error) -> Self {
        Self::new(FailureKind::Infrastructure, error)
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

    pub fn refused_message(subject: &str, complaint: &str) -> Self {
        let message = format!("the commit-msg hook refused the message {subject:?}");
        Self { is_about_message: true, ..Self::new(FailureKind::JobFailed, message).with_log(complaint) }
    }

    pub fn with_log(self, log: &str) -> Self {
        Self { log_tail: text::tail(log, 40), ..self }
    }

    /// The message with the end of its log.
    pub fn describe(&self) -> String {
        text::paragraphs([&self.message, &self.log_tail])
    }

    pub fn to_error(&self) -> Error {
        let reason = match self.kind {
            FailureKind::Touchset => Reason::TouchSetViolated,
            FailureKind::MergeConflict => Reason::MergeConflict,
            FailureKind::JobFailed | FailureKind::Infrastructure => Reason::CannotPin,
            FailureKind::TestFailure
            | FailureKind::BaseRed
            | FailureKind::FinishFailed
            | FailureKind::ChangesRequested
            | FailureKind::CheckFailed => Reason::WrongState,
        };
        reason.because(self.describe())
    }
}
