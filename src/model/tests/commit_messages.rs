//! Where the message of a job's commit comes from.

use super::*;
use crate::model::{
    CommitMessage,
    job::{OwnMessage, commit_messages::summary},
};

fn done() -> Job {
    reporting(ReportStatus::Completed, "Add the API")
}

fn own(author: &str) -> OwnMessage {
    OwnMessage {
        commit: CommitId("own".into()),
        author: author.into(),
        message: CommitMessage::parse("Mine"),
    }
}

/// The subject after the job has mended this failure, and reported with a title.
fn subject_after_repair(failure: Failure) -> String {
    let mut job = done();
    spec(&mut job).settings.repair = 1;
    job.fail_or_repair(failure, NOW).unwrap();
    job.begin_attempt(NOW);
    job.deliver_repair(String::new(), NOW);
    job.take_report(Report { title: Some("Mend".into()), ..report(ReportStatus::Completed, "x") }, "")
        .unwrap();
    summary(&job, &[]).subject
}

#[test]
fn without_a_report_the_subject_is_the_jobs_name() {
    assert_eq!(summary(&running(settings()), &[]).subject, "j0");
}

#[test]
fn a_jobs_own_commit_goes_before_its_report() {
    assert_eq!(summary(&done(), &[own("A")]).subject, "Mine");
}

#[test]
fn a_squash_credits_the_other_authors() {
    assert_eq!(summary(&done(), &[own("A"), own("B")]).trailers, ["Co-authored-by: B"]);
}

#[test]
fn a_repairs_report_does_not_replace_the_message() {
    assert_eq!(subject_after_repair(failure(FailureKind::TestFailure)), "Add the API");
}

#[test]
fn a_repairs_title_replaces_a_message_that_was_refused() {
    let refusal = Failure { is_about_message: true, ..failure(FailureKind::JobFailed) };
    assert_eq!(subject_after_repair(refusal), "Mend");
}

#[test]
fn a_template_is_filled_with_the_jobs_name_and_title() {
    let mut job = done();
    spec(&mut job).settings.commit_message = Some("chore({job}): {title}\n\nTeam: core".into());
    assert_eq!(summary(&job, &[]).to_string(), "chore(j0): Add the API\n\nTeam: core");
}
