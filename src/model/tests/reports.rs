//! What a report may hold, and what it does to its job.

use ReportStatus::*;

use super::*;

fn reported(status: ReportStatus) -> Job {
    let mut job = running(settings());
    job.take_report(report(status, "because"), "").unwrap();
    job
}

fn refusal(report: Report) -> Option<Reason> {
    reason(running(settings()).take_report(report, ""))
}

#[test]
fn each_status_gives_the_job_its_state_and_attention() {
    for (status, state, attention) in [
        (Working, JobState::Running, Attention::None),
        (Blocked, JobState::Running, Attention::InputRequired),
        (Completed, JobState::Completed, Attention::Unread),
        (NeedsReview, JobState::Completed, Attention::InputRequired),
        (Failed, JobState::Failed, Attention::Error),
        (Rejected, JobState::Failed, Attention::Error),
    ] {
        assert_eq!(standing(&reported(status)), (state, attention), "{status}");
    }
}

#[test]
fn a_message_is_1_byte_to_8_kib() {
    let refusals = [0, 1, 8192, 8193].map(|bytes| refusal(report(Working, &"x".repeat(bytes))));
    assert_eq!(refusals, [Some(Reason::BadRequest), None, None, Some(Reason::BadRequest)]);
}

#[test]
fn a_report_has_at_most_32_artifacts() {
    let with = |count| Report { artifacts: vec!["f".into(); count], ..report(Working, "x") };
    assert_eq!([refusal(with(32)), refusal(with(33))], [None, Some(Reason::BadRequest)]);
}

#[test]
fn a_title_is_one_line() {
    let with = |title: &str| Report { title: Some(title.into()), ..report(Completed, "x") };
    assert_eq!([refusal(with("a b")), refusal(with("a\nb"))], [None, Some(Reason::BadRequest)]);
}

#[test]
fn progress_stays_until_a_later_report_gives_another() {
    let mut job = running(settings());
    job.take_report(Report { progress: Some(50), ..report(Progress, "half") }, "").unwrap();
    job.take_report(report(Working, "more"), "").unwrap();
    assert_eq!(job.attempts.report().unwrap().progress, Some(50));
}

#[test]
fn any_difference_from_the_final_report_is_refused() {
    let mut job = reported(Completed);
    let with_artifact = Report { artifacts: vec!["x".into()], ..report(Completed, "because") };
    for other in [report(Completed, "other"), report(Working, "because"), with_artifact] {
        assert_eq!(reason(job.take_report(other, "")), Some(Reason::AlreadyReported));
    }
    assert_eq!(job.attempts.report(), Some(&report(Completed, "because")));
}

#[test]
fn a_job_that_ended_unreported_takes_no_report() {
    let mut world = world_of(running(settings()));
    world.stop(id(0), NOW).unwrap();
    assert_eq!(
        reason(edit(&mut world, 0).take_report(report(Completed, "late"), "")),
        Some(Reason::WrongState)
    );
}

#[test]
fn a_report_wins_over_the_end_of_the_turn_in_either_order() {
    for before in [Hook::Work, Hook::Stop] {
        let mut job = running(settings());
        fire(&mut job, &[Hook::Prompt, before]);
        job.take_report(report(Completed, "done"), "").unwrap();
        fire(&mut job, &[Hook::Stop]);
        assert_eq!(standing(&job), (JobState::Completed, Attention::Unread));
    }
}

#[test]
fn exit_0_does_not_undo_a_report_of_failure() {
    let mut job = reported(Failed);
    job.exited(Exit::Code(0), true, "", NOW).unwrap();
    assert_eq!(job.failure().unwrap().message, "reported failed: because");
}
