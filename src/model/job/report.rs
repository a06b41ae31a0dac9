//! What an agent says about its own work.

use serde::{Deserialize, Serialize};

use crate::model::{Failure, FailureKind, Job, Result, Time, job::QuestionKind, refuse, text, words};

const MAX_MESSAGE: usize = 8 << 10;
const MAX_TITLE: usize = 200;
const MAX_ARTIFACTS: usize = 32;
const MAX_ARTIFACT: usize = 4 << 10;

words! {
    pub enum ReportStatus { Working, Progress, Blocked, Completed, NeedsReview, Failed, Rejected }
}

impl ReportStatus {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Working | Self::Progress | Self::Blocked)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub status: ReportStatus,
    pub message: String,
    /// The subject for a commit or a pull request.
    pub title: Option<String>,
    pub progress: Option<u32>,
    pub artifacts: Vec<String>,
    pub at: Time,
}

impl Report {
    fn validate(&self) -> Result<()> {
        if self.message.is_empty() || self.message.len() > MAX_MESSAGE {
            refuse!(
                BadRequest,
                "a report's message is 1 byte to 8 KiB, and this one is {} bytes",
                self.message.len()
            );
        }
        if self.title.as_ref().is_some_and(|title| *title != text::one_line(title, MAX_TITLE)) {
            refuse!(
                BadRequest,
                "a report's title is one line of plain text, of up to {MAX_TITLE} characters"
            );
        }
        if self.artifacts.len() > MAX_ARTIFACTS || self.artifacts.iter().any(|path| path.len() > MAX_ARTIFACT)
        {
            refuse!(BadRequest, "a report has at most {MAX_ARTIFACTS} artifacts, of up to 4 KiB each");
        }
        if let Some(progress @ 101..) = self.progress {
            refuse!(BadRequest, "progress runs from 0 to 100, not to {progress}");
        }
        Ok(())
    }
}

impl Job {
    /// `screen` is the evidence, should the report fail the job.
    pub fn take_report(&mut self, mut report: Report, screen: &str) -> Result<()> {
        report.validate()?;
        if let Some(accepted) = self.attempts.final_report() {
            if *accepted == (Report { at: accepted.at, ..report }) {
                return Ok(());
            }
            refuse!(
                AlreadyReported,
                "job \"{}\" has already reported {} in this attempt",
                self.name,
                accepted.status
            );
        }
        if !self.is_at_work() {
            refuse!(WrongState, "job \"{}\" is {}, so it takes no report", self.name, self.state());
        }
        if !report.status.is_final() {
            report.progress = report.progress.or(self.attempts.report().and_then(|last| last.progress));
        }
        let status = report.status;
        let message = report.message.clone();
        let now = report.at;
        self.attempts.note(|attempt| attempt.report = Some(report));
        self.agent.parking = None;
        self.mark_answered();
        match status {
            ReportStatus::Working | ReportStatus::Progress => {}
            ReportStatus::Blocked => self.ask(QuestionKind::Reported, message, now),
            ReportStatus::Completed => self.complete(None, now)?,
            ReportStatus::NeedsReview => self.complete(Some(message), now)?,
            ReportStatus::Failed | ReportStatus::Rejected => {
                let failure = Failure::new(FailureKind::JobFailed, format!("reported {status}: {message}"));
                // An agent that has turned the task down would only do so again.
                let fail = if status == ReportStatus::Rejected { Self::fail } else { Self::fail_or_repair };
                fail(self, failure.with_log(screen), now)?;
            }
        }
        Ok(())
    }
}
