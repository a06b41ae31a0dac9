//! Where a job's commit messages come from: a person, else its own commits, else its report.

use super::{
    Attempt, AttemptCause, Job,
    report::{Report, ReportStatus},
};
use crate::model::{
    commit_message::{CommitMessage, merge_subject},
    id::{Branch, CommitId},
    settings::History,
    train::ticket::CommitMessages,
};

/// One of a job's own commits.
pub struct OwnMessage {
    pub commit: CommitId,
    /// "Name <address>".
    pub author: String,
    pub message: CommitMessage,
}

impl Job {
    /// The message for all of its work.
    pub fn summary(&self, commits: &[OwnMessage]) -> CommitMessage {
        let own: Vec<_> = commits.iter().map(|commit| commit.message.clone()).collect();
        let mut squashed = CommitMessage::squash(&own);
        if let Some(squashed) = &mut squashed {
            for other in commits.iter().filter(|commit| commit.author != commits[0].author) {
                squashed.add_trailer(&format!("Co-authored-by: {}", other.author));
            }
        }
        match (self.given_message(), squashed) {
            (Some(mut given), own) => {
                given.keep_references_of(&own.unwrap_or_default());
                given
            }
            (None, own) => self.in_template(own.unwrap_or_else(|| self.reported_message())),
        }
    }

    /// The message for what it has left uncommitted after these commits.
    pub fn leftovers_message(&self, commits: &[OwnMessage]) -> CommitMessage {
        let same_subject = |first: &OwnMessage| CommitMessage::parse(&first.message.subject);
        let own = || commits.first().map_or_else(|| self.reported_message(), same_subject);
        self.given_message().unwrap_or_else(|| self.in_template(own()))
    }

    /// What landing these commits writes, in this style.
    pub fn messages(&self, history: History, target: &Branch, commits: &[OwnMessage]) -> CommitMessages {
        let summary = self.summary(commits);
        let message = match history {
            History::Merge => CommitMessage {
                subject: merge_subject(self.workspace.as_ref().map_or("", |own| &own.branch), target),
                body: self.given_message().map_or(summary.subject, |given| given.to_string()),
                trailers: Vec::new(),
            },
            History::Squash | History::Rebase => summary,
        };
        let mut rebased: Vec<_> = commits.iter().map(|commit| commit.message.clone()).collect();
        if let (Some(first), Some(mut given)) = (rebased.first_mut(), self.given_message()) {
            given.keep_references_of(first);
            *first = given;
        }
        let signed = |message: CommitMessage| message.naming_job(&self.name).to_string();
        let rewordings = commits.iter().map(|own| own.commit.clone()).zip(rebased.into_iter().map(signed));
        let rewordings = if history == History::Rebase { rewordings.collect() } else { Vec::new() };
        CommitMessages { history, message: signed(message), rewordings, fast_forwards: false }
    }

    /// The first report on its present work. A repair's says only what was mended, so it does not count,
    /// unless the message was what it had to mend.
    pub fn account(&self) -> Option<&Report> {
        let own = self.present_attempts().iter().filter(|attempt| attempt.cause != AttemptCause::Repair);
        self.answer_to_refusal().or_else(|| own.filter_map(|attempt| success(attempt)).next())
    }

    /// A person's, or the title with which the agent has answered a refusal of the last message.
    fn given_message(&self) -> Option<CommitMessage> {
        let title = self.answer_to_refusal().and_then(|report| report.title.as_deref());
        self.message.as_deref().or(title).map(CommitMessage::parse)
    }

    fn reported_message(&self) -> CommitMessage {
        let reported =
            self.account().map(|report| CommitMessage::of_report(report.title.as_deref(), &report.message));
        reported
            .filter(|message| !message.subject.is_empty())
            .unwrap_or_else(|| CommitMessage::parse(&self.name))
    }

    fn in_template(&self, message: CommitMessage) -> CommitMessage {
        let Some(template) = &self.settings().commit_message else { return message };
        let values = [
            ("job", &*self.name),
            ("branch", self.workspace.as_ref().map_or("", |own| &own.branch)),
            ("label", &self.spec.options.label),
            ("agent", &self.spec.agent.name),
            ("model", self.spec.options.model.as_deref().unwrap_or_default()),
        ];
        message.in_template(template, &values)
    }

    /// The attempts since its work last landed. If there are none, all of them.
    fn present_attempts(&self) -> &[std::sync::Arc<Attempt>] {
        let taken = self.landing.as_ref().map(|landing| &landing.taken);
        let landed =
            self.attempts.iter().position(|attempt| taken.is_some() && attempt.commit.as_ref() == taken);
        match landed {
            Some(at) if at + 1 < self.attempts.len() => &self.attempts[at + 1..],
            _ => &self.attempts,
        }
    }

    /// The first report since a message of its was last refused.
    fn answer_to_refusal(&self) -> Option<&Report> {
        let attempts = self.present_attempts();
        let was_refused = |attempt: &std::sync::Arc<Attempt>| {
            attempt.failure.as_ref().is_some_and(|failure| failure.is_about_message)
        };
        attempts[attempts.iter().rposition(was_refused)? + 1..].iter().find_map(|attempt| success(attempt))
    }
}

fn success(attempt: &Attempt) -> Option<&Report> {
    attempt
        .report
        .as_ref()
        .filter(|report| matches!(report.status, ReportStatus::Completed | ReportStatus::NeedsReview))
}
