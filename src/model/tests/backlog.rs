//! The backlog: its order, `--after`, and what a kill and a resume do there.

use super::*;
use crate::model::{
    Budget,
    job::{
        Backlog,
        backlog::{Predecessor, StartsFrom, WantedWorkspace},
        state::JobState::{Completed, Failed, Merged, Queued, Running, Stopped, WaitingDeps},
    },
    rules::decisions::Resumption,
    view::status::JobStatus,
};

/// Job N is launched after the jobs in `after[N]`.
fn backlog(after: &[&[u64]], max_jobs: usize) -> World {
    let mut world = empty_world();
    world.limits.insert(repo().git_dir, Limits { in_all: Some(max_jobs), ..Limits::default() });
    for (number, after) in (0..).zip(after) {
        let wanted = WantedWorkspace {
            base: CommitId("base".into()),
            starts_from: StartsFrom::Target,
            target: Some(queue_id().target),
            branch: None,
            path: None,
            carried: None,
        };
        let named = |other: &u64| Predecessor {
            id: id(*other),
            name: world.jobs[&id(*other)].name.clone(),
            trouble: None,
        };
        let backlog = Backlog::new(wanted, after.iter().map(named).collect());
        world.add_jobs(vec![Job { backlog, ..job(number, settings()) }]).unwrap();
        apply_rules(&mut world, NOW);
    }
    world
}

fn resume(world: &mut World, number: u64, now: Time) {
    let resumption = Resumption { message: String::new(), successor: None, budget: Budget::default() };
    world.resume(id(number), resumption, now).unwrap();
    apply_rules(world, now);
}

#[test]
fn jobs_start_in_the_order_of_their_launch_unless_one_is_moved_to_the_front() {
    let mut world = backlog(&[&[], &[], &[], &[]], 1);
    exit(&mut world, 0, 0);
    assert_eq!(states(&world), [Completed, Running, Queued, Queued]);
    resume(&mut world, 3, NOW);
    exit(&mut world, 1, 0);
    assert_eq!(states(&world), [Completed, Completed, Queued, Running]);
}

#[test]
fn a_killed_job_does_not_start_until_it_is_resumed() {
    let mut world = backlog(&[&[], &[]], 1);
    world.stop(id(1), NOW).unwrap();
    exit(&mut world, 0, 0);
    assert_eq!(states(&world), [Completed, Stopped]);
    resume(&mut world, 1, NOW);
    assert_eq!(states(&world), [Completed, Running]);
}

#[test]
fn a_job_starts_once_all_that_it_was_launched_after_have_landed_even_if_those_are_cleaned_up_since() {
    let mut world = backlog(&[&[], &[], &[0, 1]], 9);
    assert_eq!(blocker_of(&world, 2).unwrap(), "waits for j0 to land");
    merge(&mut world, 0);
    world.remove_job(id(0));
    resume(&mut world, 2, NOW);
    assert_eq!(states(&world), [Running, WaitingDeps]);
    merge(&mut world, 1);
    assert_eq!(states(&world), [Merged, Running]);
}

#[test]
fn a_job_whose_predecessor_will_not_land_calls_a_person_who_can_start_it_anyway() {
    let mut world = backlog(&[&[], &[0]], 9);
    exit(&mut world, 0, 1);
    assert_eq!(world.status(&world.jobs[&id(1)]), JobStatus::Waiting);
    assert_has(&world.attention_of(&world.jobs[&id(1)]).unwrap().reason, "j0, which is failed");

    let mut mended = world.clone();
    resume(&mut mended, 0, NOW);
    assert_eq!(blocker_of(&mended, 1).unwrap(), "waits for j0 to land");

    resume(&mut world, 1, NOW);
    assert_eq!(states(&world), [Failed, Running]);
}

#[test]
fn a_worker_that_waits_lends_its_room_to_the_jobs_that_it_has_launched_and_to_no_other() {
    let mut world = backlog(&[&[], &[], &[], &[]], 1);
    [2, 3].into_iter().for_each(|child| launched_by(&mut world, child, 0));
    apply_rules(&mut world, NOW);
    assert_eq!(states(&world), [Running, Queued, Queued, Queued]);
    world.waiting_workers.push(id(0));
    apply_rules(&mut world, NOW);
    assert_eq!(states(&world), [Running, Queued, Running, Queued]);
}

#[test]
fn a_predecessor_that_is_reverted_while_the_job_waits_for_room_counts_again() {
    let mut world = backlog(&[&[], &[], &[0]], 1);
    exit(&mut world, 0, 0);
    merge(&mut world, 0);
    assert_eq!(states(&world), [Merged, Running, Queued]);
    world.job_mut(id(0)).unwrap().work.landing_mut().unwrap().reverted_by = Some("revert-j0".to_owned());
    exit(&mut world, 1, 0);
    assert_has(&world.attention_of(&world.jobs[&id(2)]).unwrap().reason, "j0, which was reverted");
}
