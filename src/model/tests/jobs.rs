//! One job's exits, reports, attempts, place in the queue, and ports.

use super::*;
use crate::model::{
    Reason, Start,
    job::{AttemptCause, has_crashed},
    rules::apply_rules,
};

#[test]
fn any_exit_but_0_fails_a_job() {
    for exit in [Exit::Code(1), Exit::Signal(9), Exit::Vanished, Exit::Unreadable(String::new())] {
        let mut job = running(settings());
        job.exited(exit, true, "", NOW).unwrap();
        assert!(job.state() == JobState::Failed && has_crashed(&job));
    }
}

#[test]
fn exit_0_completes_a_job_and_an_interactive_agents_needs_review() {
    for interactive in [false, true] {
        let mut job = running(settings());
        Arc::make_mut(&mut job.spec).agent = Arc::new(Agent { interactive, ..Agent::default() });
        job.exited(Exit::Code(0), true, "", NOW).unwrap();
        assert_eq!(
            (job.state(), job.work.way_out.needs_review.is_some()),
            (JobState::Completed, interactive)
        );
    }
}

#[test]
fn a_question_that_nobody_has_seen_outlasts_the_exit_of_the_script_that_asked() {
    let asked = "it exited after it reported blocked: which hash?";
    for (is_answered, expected) in [(false, asked), (true, "completed")] {
        let mut job = running(settings());
        Arc::make_mut(&mut job.spec).agent = Arc::new(Agent::default());
        job.take_report(report(ReportStatus::Blocked, "which hash?"), "").unwrap();
        if is_answered {
            job.mark_answered();
        }

        job.exited(Exit::Code(0), true, "", NOW).unwrap();

        assert_eq!((job.state(), &*job.notice.as_ref().unwrap().reason), (JobState::Completed, expected));
    }
}

#[test]
fn the_first_witness_of_an_exit_counts_and_a_report_outranks_it() {
    let mut job = running(settings());
    job.take_report(report(ReportStatus::Completed, "done"), "").unwrap();
    job.exited(Exit::Code(1), true, "", NOW).unwrap();
    job.exited(Exit::Vanished, true, "", NOW).unwrap();
    assert_eq!((job.state(), job.agent.run.unwrap().exit), (JobState::Completed, Some(Exit::Code(1))));
}

#[test]
fn a_final_report_can_be_repeated_but_not_changed() {
    let mut job = running(settings());
    job.take_report(report(ReportStatus::Completed, "done"), "").unwrap();
    job.take_report(Report { at: Time(9), ..report(ReportStatus::Completed, "done") }, "").unwrap();
    let refusal = job.take_report(report(ReportStatus::Failed, "done"), "").unwrap_err();
    assert_eq!((refusal.reason, job.state()), (Reason::AlreadyReported, JobState::Completed));
}

#[test]
fn a_fault_of_the_machine_spends_no_repair_round() {
    let mut job = running(Settings { repair: 1, ..settings() });
    job.fail_or_repair(failure(FailureKind::Infrastructure), NOW).unwrap();
    assert_eq!((job.state(), job.work.repairs), (JobState::Failed, 0));
}

#[test]
fn repair_rounds_run_out() {
    let mut job = running(Settings { repair: 1, ..settings() });
    job.fail_or_repair(failure(FailureKind::TestFailure), NOW).unwrap();
    assert_eq!((job.state(), job.work.repairs), (JobState::Queued, 1));
    job.begin_attempt(NOW);
    job.fail_or_repair(failure(FailureKind::TestFailure), NOW).unwrap();
    assert_eq!((job.state(), job.work.repairs), (JobState::Failed, 1));
}

#[test]
fn each_attempt_keeps_its_own_report_failure_and_commit() {
    let mut world = world_of(running(Settings { repair: 1, ..settings() }));
    world.job_mut(id(0)).unwrap().take_report(report(ReportStatus::Completed, "first"), "").unwrap();
    let entry = queue_up(&mut world, 0);
    world.eject(&entry, failure(FailureKind::TestFailure), None, Time(5)).unwrap();
    apply_rules(&mut world, Time(5));

    let [first, second] = &world.jobs[&id(0)].attempts[..] else { panic!("{world:?}") };
    assert_eq!(first.report, Some(report(ReportStatus::Completed, "first")));
    assert_eq!(first.failure, Some(failure(FailureKind::TestFailure)));
    assert_eq!((first.commit.as_ref(), first.ended), (Some(&entry.ticket.commit), Some(NOW)));
    assert_eq!((second.cause, second.started, second.ended), (AttemptCause::Repair, Time(5), None));
    assert_eq!((&second.report, &second.failure, &second.commit), (&None, &None, &None));
}

#[test]
fn a_verdict_does_not_count_for_a_job_that_has_left_the_queue_or_asked_again() {
    let mut world = world_of(running(settings()));
    let entry = queue_up(&mut world, 0);
    world.job_mut(id(0)).unwrap().phase.ticket_mut().unwrap().retry(Time(2));
    world.eject(&entry, failure(FailureKind::TestFailure), None, NOW).unwrap();
    assert_eq!(states(&world), [JobState::ReadyToMerge]);

    world.stop(id(0), NOW).unwrap();
    world.land(&entry, CommitId("landed".into()), None, NOW).unwrap();
    assert_eq!(states(&world), [JobState::Stopped]);
}

#[test]
fn held_jobs_make_way_for_those_with_other_tests() {
    let mut other = settings();
    other.recipe.wrap = vec!["other".into()];
    let mut world = World::default();
    world.add_jobs(vec![job(0, settings()), job(1, other), job(2, settings())]).unwrap();
    for number in 0..3 {
        world.job_mut(id(number)).unwrap().begin_attempt(NOW);
        queue_up(&mut world, number);
    }
    let boarding =
        |world: &World| world.next_batch(&queue_id()).into_iter().map(|entry| entry.name).collect::<Vec<_>>();
    assert_eq!(boarding(&world), ["j0", "j2"]);

    world.hold(&entry(&world, id(0)).unwrap(), failure(FailureKind::BaseRed), None, NOW).unwrap();

    assert_eq!(boarding(&world), ["j1"]);
}

#[test]
fn a_job_keeps_its_ports_and_gets_none_that_is_held_or_given_out() {
    let mut world = World::default();
    world.add_jobs(vec![job(0, settings()), job(1, settings())]).unwrap();
    world.assign_port(id(0), |port| port == 20_000).unwrap();
    world.assign_port(id(1), |port| port == 20_000).unwrap();
    // Its own server may be what holds them.
    world.assign_port(id(0), |_| true).unwrap();

    assert_eq!([0, 1].map(|number| world.jobs[&id(number)].agent.port), [Some(20_010), Some(20_020)]);
}

#[test]
fn a_test_run_gets_no_port_that_is_held() {
    let world = World::default();
    assert_eq!(world.free_test_ports(|port| port < 30_020).next(), Some(30_020));
}

#[test]
fn a_report_of_failure_gets_a_repair_round_as_a_failed_exit_does_and_a_rejection_gets_none() {
    for (status, state) in
        [(ReportStatus::Failed, JobState::Queued), (ReportStatus::Rejected, JobState::Failed)]
    {
        let mut job = running(Settings { repair: 1, ..settings() });
        job.take_report(report(status, "no"), "").unwrap();
        assert_eq!(job.state(), state);
    }
}

#[test]
fn repair_rounds_start_afresh_once_the_work_has_landed() {
    let mut world = world_of(running(Settings { repair: 1, ..settings() }));
    exit(&mut world, 0, 1);
    edit(&mut world, 0).deliver_repair(String::new(), NOW);
    merge(&mut world, 0);
    edit(&mut world, 0).queue_for(Start::Resume(String::new()), NOW);
    apply_rules(&mut world, NOW);

    exit(&mut world, 0, 1);

    assert!(world.jobs[&id(0)].repair().is_some());
}

#[test]
fn a_person_hears_of_a_message_that_the_agent_exited_without() {
    let mut world = world_of(running(settings()));
    edit(&mut world, 0).agent.queue_message("add a test".into());
    exit(&mut world, 0, 0);
    let notice = world.attention_of(&world.jobs[&id(0)]).unwrap();
    assert_eq!(notice.reason, "its agent exited without a queued message: add a test");
}

#[test]
fn jobs_with_another_timeout_or_other_retries_share_no_batch() {
    let own = settings().recipe;
    assert!(!own.tests_like(&Recipe { retries: 1, ..own.clone() }));
    assert!(!own.tests_like(&Recipe { timeout: Duration::from_secs(1), ..own.clone() }));
    assert!(own.tests_like(&Recipe { batch: 1, ..own.clone() }));
}

#[test]
fn a_failure_keeps_its_status_and_last_screen() {
    let mut job = running(settings());
    job.exited(Exit::Code(7), true, "out of tokens", NOW).unwrap();
    let failure = job.failure().unwrap();
    assert_eq!(
        *failure,
        Failure::new(FailureKind::JobFailed, "the agent exited with status 7").with_log("out of tokens")
    );
}

#[test]
fn an_agent_that_never_mends_its_fault_stops_after_exactly_its_rounds() {
    for kind in [FailureKind::TestFailure, FailureKind::Touchset, FailureKind::JobFailed] {
        let mut job = running(Settings { repair: 3, ..settings() });
        while job.state() == JobState::Running {
            job.fail_or_repair(failure(kind), NOW).unwrap();
            job.begin_attempt(NOW);
        }
        assert_eq!((job.attempts.number(), job.work.repairs, job.failure()), (4, 3, Some(&failure(kind))));
    }
}

#[test]
fn a_name_is_printable_and_has_1_to_100_characters() {
    for name in ["", " ", "two\nlines", "\x1b]0;title\x07", &"é".repeat(101)] {
        let error = Name::parse(name).unwrap_err();
        assert!(error.reason == Reason::BadRequest && !error.to_string().contains('\x1b'));
    }
    Name::parse(&"é".repeat(100)).unwrap();
}
