//! Errors, limits, wakes and handovers.

use super::*;
use crate::model::{
    Activity, Attention, Fault, Hook, Look, QueuedMessage, Step,
    job::{AttemptCause, Opening, has_crashed, parking, turns},
    rules::{accounts::Unparking, apply_rules, blocker::agent_blocker},
};

fn at(seconds: i64) -> Time {
    Time(seconds * 1000)
}

fn prompt(job: &mut Job, now: Time) {
    job.apply_hook("Prompt", Hook::Prompt, String::new(), now);
}

fn meet(job: &mut Job, fault: Fault, now: Time) {
    prompt(job, now);
    turns::hear_fault(job, "Error", fault, now);
}

fn limit(reset: i64) -> Fault {
    Fault::limit("limit", Some(at(reset)))
}

fn overload() -> Fault {
    Fault::read("overloaded", "", NOW)
}

fn next(job: &Job) -> (Time, Unparking) {
    World::default().usage_limits().next_for(job).unwrap()
}

fn with_fallback(mut job: Job) -> Job {
    Arc::make_mut(&mut job.spec).fallback = vec![Arc::new(Agent { name: "next".into(), ..Agent::default() })];
    job
}

#[test]
fn an_error_is_no_ending_whatever_follows_it() {
    for fault in [limit(60), overload(), Fault::read("billing_error", "", NOW), Fault::read("", "odd", NOW)] {
        let mut job = running(Settings { on_idle: OnIdle::Complete, repair: 1, ..settings() });
        meet(&mut job, fault.clone(), NOW);
        job.apply_hook("Stop", Hook::Stop, String::new(), NOW);
        job.apply_screen(&Look::Idle, NOW, true, NOW);
        assert!(!turns::completes_when_idle(&job), "{fault:?}");
        job.exited(Exit::Code(0), true, "", NOW).unwrap();
        assert!(job.agent.activity() == Activity::Parked || has_crashed(&job), "{fault:?}");
        assert_eq!(job.work.repairs, 0);
    }
}

#[test]
fn a_late_record_of_an_error_takes_back_the_nudge() {
    let mut job = running(Settings { on_idle: OnIdle::Nudge, ..settings() });
    prompt(&mut job, NOW);
    job.apply_hook("Stop", Hook::Stop, String::new(), NOW);
    assert_eq!(job.agent.outbox.len(), 1);
    turns::read_fault(&mut job, limit(60), NOW);
    assert_eq!(
        (job.agent.activity(), job.agent.outbox.len(), job.agent.nudged),
        (Activity::Parked, 0, false)
    );
}

#[test]
fn a_second_account_of_one_error_gives_its_reset_and_is_no_second_try() {
    let mut job = running(settings());
    meet(&mut job, overload(), NOW);
    turns::read_fault(&mut job, limit(600), NOW);
    let attempt = &job.attempts[0];
    assert_eq!((attempt.limits, attempt.faults, job.agent.retries.unwrap().count), (1, 0, 1));
    assert_eq!(job.agent.parking.unwrap().until, at(600));
}

#[test]
fn the_wait_doubles_and_after_eight_tries_a_person_is_asked() {
    let mut job = running(settings());
    let mut now = at(0);
    let mut waits = Vec::new();
    meet(&mut job, overload(), now);
    while let (due, Unparking::Wake) = next(&job) {
        waits.push(due.since(now).as_secs());
        now = due;
        parking::wake(&mut job, now);
        meet(&mut job, overload(), now);
    }
    assert_eq!(waits, [15, 30, 60, 120, 240, 480, 960, 1920]);
    assert!(!job.agent.is_looping());
    parking::give_up_waking(&mut job, now).unwrap();
    assert_eq!(
        (job.agent.activity(), agent_blocker(&job).unwrap().attention()),
        (Activity::Failed, Some(Attention::Error))
    );
    assert!(parking::can_be_woken(&job));
}

#[test]
fn an_agent_that_retries_without_end_stays_parked_to_be_stopped() {
    let mut job = running(settings());
    for _ in 0..9 {
        meet(&mut job, limit(60), NOW);
    }
    prompt(&mut job, NOW);
    assert!(job.agent.is_looping());
    assert_eq!(next(&job).1, Unparking::GiveUp);
}

#[test]
fn an_agent_that_has_gone_is_woken_in_a_new_process() {
    let mut job = running(settings());
    meet(&mut job, limit(60), NOW);
    job.exited(Exit::Vanished, true, "", NOW).unwrap();
    parking::wake(&mut job, at(63));
    assert_eq!(job.agent.run.as_ref().unwrap().opening, Opening::Resume(QueuedMessage::go_on().text));
    assert_eq!((job.state(), job.attempts.number()), (JobState::Running, 1));
}

#[test]
fn a_limit_holds_the_starts_and_repairs_of_its_account_and_puts_off_its_other_wakes() {
    let mut world = planned(
        &[&[], &[], &[], &[]],
        PlanMode::Autopilot,
        Settings { max_parallel: 3, repair: 1, ..settings() },
    );
    (0..3).for_each(|number| open_pane(world.job_mut(id(number)).unwrap()));
    meet(world.job_mut(id(0)).unwrap(), limit(60), at(1));
    meet(world.job_mut(id(1)).unwrap(), limit(90), at(2));
    world.job_mut(id(2)).unwrap().exited(Exit::Code(1), true, "", at(3)).unwrap();
    world.plan_mut(plan_id()).unwrap().settings.max_parallel = 4;
    apply_rules(&mut world, at(3));

    assert_eq!(world.usage_limits().parked_until(&world.jobs[&id(0)]), Some(at(90)));
    assert_eq!((states(&world)[3], plan_state(&world)), (JobState::Queued, PlanState::Running));
    assert!(!world.steps().contains(&Step::Repair(id(2))));

    (0..2).for_each(|number| prompt(world.job_mut(id(number)).unwrap(), at(91)));
    apply_rules(&mut world, at(91));
    assert_eq!(states(&world)[3], JobState::Running);
    assert!(world.steps().contains(&Step::Repair(id(2))));
}

#[test]
fn only_a_limit_of_over_fifteen_minutes_hands_a_job_over() {
    for (reset, is_handed_over) in [(15 * 60, false), (15 * 60 + 1, true)] {
        let mut job = with_fallback(running(settings()));
        meet(&mut job, limit(reset), at(0));
        assert_eq!(matches!(next(&job), (Time(0), Unparking::HandOver(_))), is_handed_over);
    }
}

#[test]
fn when_its_rounds_run_out_the_next_agent_gets_the_failure_and_rounds_of_its_own() {
    let mut job = with_fallback(running(Settings { repair: 1, ..settings() }));
    for _ in 0..4 {
        job.fail_or_repair(failure(FailureKind::TestFailure), NOW).unwrap();
        job.begin_attempt(NOW);
        crate::model::job::handover::complete(&mut job, "brief".into(), NOW);
    }
    let attempts: Vec<_> = job.attempts.iter().map(|attempt| (attempt.cause, &*attempt.agent)).collect();
    use AttemptCause::*;
    assert_eq!(attempts, [(Launch, "shell"), (Repair, "shell"), (Handover, "next"), (Repair, "next")]);
    assert_eq!(job.state(), JobState::Failed);
}

#[test]
fn an_error_left_on_the_screen_does_not_fail_the_next_turn() {
    let error = Look::Failed { error: "overloaded".into(), menu_key: None };
    let mut job = running(settings());
    prompt(&mut job, at(1));
    job.apply_screen(&error, at(2), false, at(2));
    assert_eq!(job.agent.activity(), Activity::Parked);
    prompt(&mut job, at(3));
    job.apply_screen(&error, at(2), true, at(4));
    assert_eq!(job.agent.activity(), Activity::Working);
}

#[test]
fn a_passing_fault_parks_the_job_and_calls_nobody() {
    let mut job = running(settings());
    meet(&mut job, overload(), NOW);
    assert_eq!(
        (job.agent.activity(), standing(&job).1, job.attempts[0].faults),
        (Activity::Parked, Attention::None, 1)
    );
}

#[test]
fn a_billing_problem_is_left_to_a_person_who_can_wake_the_agent() {
    let mut job = running(settings());
    meet(&mut job, Fault::read("billing_error", "", NOW), NOW);
    assert!(job.agent.parking.is_none() && parking::can_be_woken(&job));
    assert_has(&job.notice.unwrap().reason, "sign-in or billing");
}

#[test]
fn a_kill_ends_a_parking() {
    let mut world = world_of(running(settings()));
    meet(edit(&mut world, 0), limit(60), NOW);
    world.stop(id(0), NOW).unwrap();
    assert_eq!(world.usage_limits().parked_until(&world.jobs[&id(0)]), None);
}

#[test]
fn an_agent_without_a_sandbox_is_not_run_in_place_of_one() {
    assert_has(&Agent::default().require_sandbox().unwrap_err().message, "has no sandbox");
}
