//! A job's queue of messages.

use super::*;
use crate::model::job::{MAX_QUEUED, outbox::drop_queued};

fn queued(hooks: &[Hook], texts: &[&str]) -> Job {
    let mut job = running(settings());
    fire(&mut job, hooks);
    texts.iter().for_each(|text| job.agent.queue_message((*text).into()));
    job
}

#[test]
fn a_message_is_dropped_by_its_number() {
    let mut job = queued(&[], &["first", "second"]);
    assert_eq!(reason(drop_queued(&mut job, Some(3), NOW)), Some(Reason::NotFound));
    drop_queued(&mut job, Some(1), NOW).unwrap();
    assert_eq!(Vec::from_iter(job.agent.outbox.iter().map(|message| &message.text)), ["second"]);
}

#[test]
fn a_turns_end_calls_a_person_only_once_no_message_waits() {
    let mut job = queued(&[Hook::Prompt], &["more"]);
    fire(&mut job, &[Hook::Stop]);
    assert_eq!(standing(&job).1, Attention::None);
    drop_queued(&mut job, None, NOW).unwrap();
    assert_eq!(standing(&job).1, Attention::InputRequired);
}

#[test]
fn a_message_that_was_meant_for_a_dialog_reopens_nothing() {
    let mut job = queued(&[Hook::Permission], &["yes"]);
    job.take_report(report(ReportStatus::Completed, "done"), "").unwrap();
    assert!(job.agent.outbox.is_empty() && job.notice.unwrap().reason.ends_with("queued at a dialog: yes"));
}

#[test]
fn a_message_to_a_finished_job_starts_an_attempt_with_no_report() {
    let mut world = world_of(queued(&[Hook::Prompt, Hook::Stop], &[]));
    edit(&mut world, 0).take_report(report(ReportStatus::Completed, "first"), "").unwrap();
    edit(&mut world, 0).agent.queue_message("more".into());
    apply_rules(&mut world, NOW);
    let job = &world.jobs[&id(0)];
    assert_eq!((job.state(), job.attempts.number(), job.attempts.report()), (JobState::Running, 2, None));
}

#[test]
fn a_full_queue_takes_no_more() {
    let refusal = |count| reason(crate::model::rules::permits::may_send(&queued(&[], &vec!["x"; count])));
    assert_eq!([refusal(MAX_QUEUED - 1), refusal(MAX_QUEUED)], [None, Some(Reason::TooLarge)]);
}
