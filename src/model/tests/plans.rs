//! Which of a plan's jobs start, and what a person's decisions do.

use JobState::*;

use super::*;
use crate::model::{Consent, Step};

#[test]
fn jobs_start_up_to_the_limit_once_their_dependencies_have_merged() {
    let mut world = planned(&[&[], &[0], &[], &[]], PlanMode::Autopilot, settings());
    assert_eq!(states(&world), [Running, WaitingDeps, Running, Queued]);
    assert!(world.steps().contains(&Step::Start(id(0))));

    merge(&mut world, 0);

    assert_eq!(states(&world), [Merged, Running, Running, Queued]);
}

#[test]
fn priority_goes_first_and_overlapping_jobs_never_run_together() {
    let mut world = planned(&[&[], &[0], &[0], &[0]], PlanMode::Autopilot, settings());
    for (number, priority, rivals) in [(1, 0, vec![id(3)]), (3, 1, vec![id(1)])] {
        let place = world.job_mut(id(number)).unwrap().member.as_mut().unwrap();
        place.priority = priority;
        place.excludes = rivals;
    }

    merge(&mut world, 0);

    assert_eq!(states(&world), [Merged, Queued, Running, Running]);
}

#[test]
fn a_failure_pauses_an_autopilot_plan_only_when_nothing_else_moves() {
    for (mode, meanwhile) in
        [(PlanMode::Autopilot, PlanState::Running), (PlanMode::Supervisor, PlanState::Paused)]
    {
        let mut world = planned(&[&[], &[], &[0]], mode, settings());
        world.job_mut(id(0)).unwrap().exited(Exit::Code(1), true, "", NOW).unwrap();
        apply_rules(&mut world, NOW);
        assert_eq!(plan_state(&world), meanwhile);

        merge(&mut world, 1);

        assert_eq!(plan_state(&world), PlanState::Paused);
    }
}

#[test]
fn skipping_drops_the_dependants_and_a_plan_with_nothing_merged_fails() {
    let mut world = planned(&[&[], &[0], &[1]], PlanMode::Autopilot, settings());

    assert_eq!(world.skip(id(0), NOW).unwrap(), ["j0", "j1", "j2"]);
    apply_rules(&mut world, NOW);

    assert_eq!(plan_state(&world), PlanState::Failed);
}

#[test]
fn a_supervisor_plan_finishes_only_when_it_is_told_to() {
    let mut world = planned(&[&[]], PlanMode::Supervisor, settings());
    merge(&mut world, 0);
    assert_eq!(plan_state(&world), PlanState::Paused);

    world.approve_plan(plan_id(), NOW).unwrap();
    apply_rules(&mut world, NOW);

    assert_eq!(plan_state(&world), PlanState::Completed);
}

#[test]
fn cancelling_leaves_merged_jobs_and_calls_for_the_rest_to_be_stopped() {
    let mut world = planned(&[&[], &[], &[1]], PlanMode::Autopilot, settings());
    open_pane(world.job_mut(id(1)).unwrap());
    merge(&mut world, 0);

    world.abandon(plan_id(), None, NOW).unwrap();

    assert_eq!(states(&world), [Merged, Canceled, Canceled]);
    assert!(world.steps().is_superset(&[Step::Halt(id(1)), Step::Shelve(plan_id())].into()));
}

#[test]
fn among_equal_priorities_the_longest_chain_starts_first() {
    let mut world =
        planned(&[&[], &[0], &[0]], PlanMode::Autopilot, Settings { max_parallel: 1, ..settings() });
    edit(&mut world, 2).member.as_mut().unwrap().chain = 2;
    merge(&mut world, 0);
    assert_eq!(states(&world), [Merged, Queued, Running]);
}

#[test]
fn a_killed_job_is_stopped_and_pauses_its_plan() {
    let mut world = planned(&[&[], &[0]], PlanMode::Autopilot, settings());
    world.stop(id(0), NOW).unwrap();
    apply_rules(&mut world, NOW);
    assert_eq!((states(&world), plan_state(&world)), (vec![Stopped, WaitingDeps], PlanState::Paused));
}

#[test]
fn a_job_that_has_merged_cannot_be_skipped() {
    let mut world = planned(&[&[], &[]], PlanMode::Autopilot, settings());
    merge(&mut world, 0);
    assert_eq!(reason(world.skip(id(0), NOW)), Some(Reason::WrongState));
}

#[test]
fn work_that_asks_for_review_waits_even_on_autopilot() {
    let mut world = planned(&[&[]], PlanMode::Autopilot, settings());
    edit(&mut world, 0).take_report(report(ReportStatus::NeedsReview, "unsure"), "").unwrap();
    let read = world.jobs[&id(0)].clone();
    world.admit(&read, Ok(checked("work", false)), Consent::Nobody, NOW).unwrap();
    apply_rules(&mut world, NOW);
    assert_eq!((world.jobs[&id(0)].review(), plan_state(&world)), (Some("unsure"), PlanState::Paused));
}

#[test]
fn a_red_job_cannot_be_approved() {
    let mut world = planned(&[&[]], PlanMode::Autopilot, settings());
    let entry = queue_up(&mut world, 0);
    world.eject(&entry, failure(FailureKind::TestFailure), None, NOW).unwrap();
    assert!(!world.jobs[&id(0)].checkpoint().unwrap().can_be_approved());
}

#[test]
fn tests_that_cannot_be_run_blame_no_job_and_an_approval_tries_them_again() {
    let mut world = planned(&[&[]], PlanMode::Autopilot, settings());
    let held = queue_up(&mut world, 0);
    world.hold(&held, failure(FailureKind::Infrastructure), None, NOW).unwrap();
    assert!(world.checkpoints(&world.plans[&plan_id()])[0].job.is_none());
    world.approve_plan(plan_id(), NOW).unwrap();
    assert_eq!(entry(&world, id(0)).unwrap().ticket.hold, None);
}

#[test]
fn a_merged_job_that_gains_work_is_offered_a_retry() {
    let mut world = planned(&[&[], &[]], PlanMode::Autopilot, settings());
    merge(&mut world, 0);
    let status = crate::model::job::MergeStatus::Stands { has_new_work: true, taken_out_by: None };
    edit(&mut world, 0).correct_merge(status, NOW).unwrap();
    assert_eq!(world.offers().for_job(&world.jobs[&id(0)])[0].label(), "retry");
}

#[test]
fn a_starved_plan_says_which_setting_would_give_it_room() {
    let mut world = planned(&[&[], &[]], PlanMode::Autopilot, Settings { max_parallel: 1, ..settings() });
    edit(&mut world, 0).take_report(report(ReportStatus::Blocked, "which"), "").unwrap();
    apply_rules(&mut world, NOW);
    assert_has(
        &world.standstill(&world.plans[&plan_id()]).unwrap(),
        "j0 waits for an answer; set `maxWaiting: 2`",
    );
}
