//! Which starts are granted, in what order, and what the others wait for.

use super::*;
use crate::model::{
    Budget, Limits, Reason, Role, Usage,
    job::{
        objection::describe_objections,
        spending::record_usage,
        state::JobState::{Completed, Failed, Queued, Running},
    },
    rules::{apply_rules, decisions::Resumption, reviewers::review_requests},
    view::status::JobStatus,
};

/// Standalone jobs under a limit. The first that fit are running.
fn standalone(count: u64, max_jobs: usize, settings: &Settings) -> World {
    let mut world = empty_world();
    limit(&mut world, max_jobs);
    world.add_jobs((0..count).map(|number| job(number, settings.clone())).collect()).unwrap();
    apply_rules(&mut world, NOW);
    world
}

fn limit(world: &mut World, max_jobs: usize) {
    world.limits.insert(repo().git_dir, Limits { in_all: Some(max_jobs), ..Limits::default() });
    apply_rules(world, NOW);
}

fn resume(world: &mut World, number: u64) {
    world
        .resume(
            id(number),
            Resumption { message: String::new(), successor: None, budget: Budget::default() },
            NOW,
        )
        .unwrap();
    apply_rules(world, NOW);
}

#[test]
fn a_resume_waits_for_room_says_so_and_starts_when_the_limit_is_raised() {
    let mut world = standalone(2, 1, &settings());
    exit(&mut world, 0, 1);
    resume(&mut world, 0);
    assert_eq!(blocker_of(&world, 0).unwrap(), "waits for room, as `maxJobs` is 1");

    limit(&mut world, 2);

    assert_eq!(states(&world), [Running, Running]);
}

#[test]
fn a_repair_counts_against_max_parallel_and_goes_before_new_jobs() {
    let mut world =
        planned(&[&[], &[], &[]], PlanMode::Autopilot, Settings { max_parallel: 1, repair: 1, ..settings() });
    let entry = queue_up(&mut world, 0);
    apply_rules(&mut world, NOW);
    world.eject(&entry, failure(FailureKind::TestFailure), None, NOW).unwrap();
    apply_rules(&mut world, NOW);
    assert_eq!(states(&world), [Queued, Running, Queued]);

    exit(&mut world, 1, 0);

    assert_eq!(states(&world), [Running, Completed, Queued]);
}

#[test]
fn a_reviewer_takes_the_only_room_before_a_new_job_does() {
    let mut world = planned(&[&[], &[]], PlanMode::Autopilot, Settings { max_parallel: 1, ..settings() });
    add_reviewer(&mut world);
    apply_rules(&mut world, NOW);
    assert_eq!(states(&world), [Completed, Queued, Running]);
    assert_eq!(blocker_of(&world, 0).unwrap(), "waits for j9");
}

#[test]
fn a_plans_spent_budget_stops_its_reviewers() {
    let mut world = planned(&[&[]], PlanMode::Autopilot, settings());
    world.set_budget(Owner::Plan(plan_id()), Budget { tokens: Some(10), ..Budget::default() }, NOW).unwrap();
    add_reviewer(&mut world);
    apply_rules(&mut world, NOW);

    record_usage(edit(&mut world, 9), "shell", "a", Usage { output: 20, ..Usage::default() });
    apply_rules(&mut world, NOW);

    assert_eq!(states(&world)[1], JobState::Canceled);
    assert!(describe_objections(&review_requests(&world.jobs[&id(0)])).contains("budget is spent"));
}

#[test]
fn a_kill_and_a_resume_do_not_get_past_a_spent_budget() {
    let mut settings = settings();
    settings.unattended.budget.tokens = Some(10);
    let mut world = standalone(1, 9, &settings);
    record_usage(edit(&mut world, 0), "shell", "a", Usage { output: 20, ..Usage::default() });
    world.stop(id(0), NOW).unwrap();
    resume(&mut world, 0);
    assert_eq!((states(&world)[0], world.status(&world.jobs[&id(0)])), (Queued, JobStatus::Waiting));

    let budget = Budget { tokens: Some(50), ..Budget::default() };
    world.resume(id(0), Resumption { message: String::new(), successor: None, budget }, NOW).unwrap();
    apply_rules(&mut world, NOW);

    assert_eq!(states(&world), [Running]);
}

#[test]
fn a_revert_needs_no_room_and_takes_none() {
    let mut world = standalone(2, 1, &settings());
    world.add_jobs(vec![Job { role: Role::Revert(id(7)), ..job(2, settings()) }]).unwrap();
    apply_rules(&mut world, NOW);
    assert_eq!(states(&world), [Running, Queued, Running]);
    exit(&mut world, 0, 0);
    assert_eq!(states(&world), [Completed, Running, Running]);
}

#[test]
fn a_repositorys_limit_counts_only_its_own_jobs_and_cannot_raise_the_users() {
    for (in_all, in_repository, state) in [(None, 1, Running), (Some(1), 5, Queued)] {
        let mut world = standalone(1, 9, &settings());
        let elsewhere = Repo { git_dir: "/other/.git".into(), checkout: "/other".into() };
        world.limits.insert(
            elsewhere.git_dir.clone(),
            Limits { in_all, in_repository: Some(in_repository), ..Limits::default() },
        );
        world.add_jobs(vec![Job { repo: elsewhere, ..job(1, settings()) }]).unwrap();
        apply_rules(&mut world, NOW);
        assert_eq!(states(&world), [Running, state]);
    }
}

#[test]
fn a_start_that_cannot_wait_is_refused_in_the_change_that_would_start_it() {
    let mut world = standalone(1, 1, &settings());
    world.add_jobs(vec![job(1, settings())]).unwrap();
    assert_eq!(world.require_start(id(1), NOW).unwrap_err().reason, Reason::TooManyJobs);
}

#[test]
fn a_repair_by_hand_waits_for_a_job_with_an_overlapping_touch_set() {
    let mut world = planned(&[&[], &[]], PlanMode::Autopilot, Settings { max_parallel: 1, ..settings() });
    for (number, other) in [(0, 1), (1, 0)] {
        edit(&mut world, number).member.as_mut().unwrap().excludes = vec![id(other)];
    }
    world.plan_mut(plan_id()).unwrap().settings.max_parallel = 2;
    exit(&mut world, 0, 1);
    assert_eq!(states(&world), [Failed, Running]);

    resume(&mut world, 0);

    assert_eq!(blocker_of(&world, 0).unwrap(), "waits for j1 to land, as their touch sets overlap");
}

#[test]
fn a_repair_that_waits_for_another_holds_no_room() {
    let mut world = standalone(2, 2, &Settings { repair: 2, ..settings() });
    let conflict = || Failure::conflict(vec!["f".into()], "target");
    let entries = [0, 1].map(|number| queue_up(&mut world, number));
    limit(&mut world, 1);
    entries.iter().for_each(|entry| world.eject(entry, conflict(), None, NOW).unwrap());
    apply_rules(&mut world, NOW);
    edit(&mut world, 0).deliver_repair(String::new(), NOW);
    let again = queue_up(&mut world, 0);
    apply_rules(&mut world, Time(2));
    assert_eq!(blocker_of(&world, 1).unwrap(), "waits for the repair of j0 to land");

    world.eject(&again, conflict(), None, Time(3)).unwrap();
    apply_rules(&mut world, Time(3));

    assert_eq!(states(&world), [Running, Queued]);
}
