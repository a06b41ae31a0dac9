//! Where a job's commit messages come from: a person, else its own commits, else its report.

use super::{
    Attempt, AttemptCause,
    report::{Report, ReportStatus},
};
use crate::model::{
    Branch, CommitId, CommitMessage, CommitMessages, History, Job, commit_message::merge_subject, job::Tests,
};

/// One of a job's own commits.
pub struct OwnMessage {
    pub commit: CommitId,
    /// "Name <address>".
    pub author: String,
    pub message: CommitMessage,
}

/// The message for all of its work.
pub fn summary(job: &Job, commits: &[OwnMessage]) -> CommitMessage {
    let own: Vec<_> = commits.iter().map(|commit| commit.message.clone()).collect();
    let mut squashed = CommitMessage::squash(&own);
    if let Some(squashed) = &mut squashed {
        for other in commits.iter().filter(|commit| commit.author != commits[0].author) {
            squashed.add_trailer(&format!("Co-authored-by: {}", other.author));
        }
    }
    match (given_message(job), squashed) {
        (Some(mut given), own) => {
            given.keep_references_of(&own.unwrap_or_default());
            given
        }
        (None, own) => in_template(job, own.unwrap_or_else(|| reported_message(job))),
    }
}

/// The message for what it has left uncommitted after these commits.
pub fn leftovers_message(job: &Job, commits: &[OwnMessage]) -> CommitMessage {
    let same_subject = |first: &OwnMessage| CommitMessage::parse(&first.message.subject);
    let own = || commits.first().map_or_else(|| reported_message(job), same_subject);
    given_message(job).unwrap_or_else(|| in_template(job, own()))
}

/// What landing these commits writes, in this style.
pub fn for_landing(job: &Job, history: History, target: &Branch, commits: &[OwnMessage]) -> CommitMessages {
    let summary = summary(job, commits);
    // As with `git merge -m`, the message of a `merge` takes the place of git's own subject.
    let of_merge = job
        .work
        .request()
        .filter(|request| request.tests == Tests::Skip)
        .and_then(|request| request.message.clone());
    if let Some(message) = of_merge.filter(|_| history == History::Merge) {
        return CommitMessages { message, ..CommitMessages::default() };
    }
    let message = match history {
        History::Merge => CommitMessage {
            subject: merge_subject(job.workspace.as_ref().map_or("", |own| &own.branch), target),
            body: given_message(job).map_or(summary.subject, |given| given.to_string()),
            trailers: Vec::new(),
        },
        History::Squash | History::Rebase => summary,
    };
    let mut rebased: Vec<_> = commits.iter().map(|commit| commit.message.clone()).collect();
    if let (Some(first), Some(mut given)) = (rebased.first_mut(), given_message(job)) {
        given.keep_references_of(first);
        *first = given;
    }
    let signed = |message: CommitMessage| message.naming_job(&job.name).to_string();
    let rewordings = commits.iter().map(|own| own.commit.clone()).zip(rebased.into_iter().map(signed));
    let rewordings = if history == History::Rebase { rewordings.collect() } else { Vec::new() };
    CommitMessages { history, message: signed(message), rewordings, fast_forwards: false }
}

/// The first report on its present work. A repair's says only what was mended, so it does not count,
/// unless the message was what it had to mend.
pub fn account(job: &Job) -> Option<&Report> {
    let own = present_attempts(job).iter().filter(|attempt| attempt.cause != AttemptCause::Repair);
    answer_to_refusal(job).or_else(|| own.filter_map(|attempt| success(attempt)).next())
}

/// A person's, or the title with which the agent has answered a refusal of the last message.
fn given_message(job: &Job) -> Option<CommitMessage> {
    let title = answer_to_refusal(job).and_then(|report| report.title.as_deref());
    let requested = job.work.request().and_then(|request| request.message.as_deref());
    requested.or(title).map(CommitMessage::parse)
}

fn reported_message(job: &Job) -> CommitMessage {
    let reported =
        account(job).map(|report| CommitMessage::of_report(report.title.as_deref(), &report.message));
    reported.filter(|message| !message.subject.is_empty()).unwrap_or_else(|| CommitMessage::parse(&job.name))
}

fn in_template(job: &Job, message: CommitMessage) -> CommitMessage {
    let Some(template) = &job.settings().commit_message else { return message };
    let values = [
        ("job", &*job.name),
        ("branch", job.workspace.as_ref().map_or("", |own| &own.branch)),
        ("label", &job.spec.options.label),
        ("agent", &job.spec.agent.name),
        ("model", job.spec.options.model.as_deref().unwrap_or_default()),
    ];
    message.in_template(template, &values)
}

/// The attempts since its work last landed. If there are none, all of them.
fn present_attempts(job: &Job) -> &[std::sync::Arc<Attempt>] {
    let taken = job.work.landing().map(|landing| &landing.taken);
    let landed = job.attempts.iter().position(|attempt| taken.is_some() && attempt.commit.as_ref() == taken);
    match landed {
        Some(at) if at + 1 < job.attempts.len() => &job.attempts[at + 1..],
        _ => &job.attempts,
    }
}

/// The first report since a message of its was last refused.
fn answer_to_refusal(job: &Job) -> Option<&Report> {
    let attempts = present_attempts(job);
    let was_refused = |attempt: &std::sync::Arc<Attempt>| {
        attempt.failure.as_ref().is_some_and(|failure| failure.is_about_message)
    };
    attempts[attempts.iter().rposition(was_refused)? + 1..].iter().find_map(|attempt| success(attempt))
}

fn success(attempt: &Attempt) -> Option<&Report> {
    attempt
        .report
        .as_ref()
        .filter(|report| matches!(report.status, ReportStatus::Completed | ReportStatus::NeedsReview))
}
