//! Turns for test runs and installs, and what starts while memory or a disk is short.

use super::*;
use crate::model::{
    TestRunId,
    job::{
        InstallTurn,
        state::JobState::{Completed, Failed, Queued, Running},
    },
    machine::{DiskShortage, MAX_RESTARTS, Shortage, WARM_UP},
    world::TestTurn,
};

fn turn(dir: &str, slots: usize) -> TestTurn {
    TestTurn {
        id: TestRunId::from_bits(fastrand::u64(..)),
        git_dir: dir.into(),
        slots,
        is_trial: false,
        is_remote: false,
        temporary_folder: "/tmp".into(),
        restarts: 0,
        granted: None,
    }
}

fn granted(world: &mut World) -> Vec<bool> {
    apply_rules(world, NOW);
    world.test_turns.iter().map(|turn| turn.granted.is_some()).collect()
}

fn testing(turns: impl Into<Vec<TestTurn>>) -> World {
    World { test_turns: turns.into(), ..empty_world() }
}

fn launch(world: &mut World, count: u64, settings: &Settings) {
    world.add_jobs((0..count).map(|number| job(number, settings.clone())).collect()).unwrap();
    apply_rules(world, NOW);
}

fn disk(is_full: bool) -> DiskShortage {
    DiskShortage { folder: "/data".into(), lacks_inodes: false, is_full }
}

#[test]
fn test_runs_of_one_repository_take_turns_in_order() {
    let mut world = testing([turn("a", 2), turn("a", 1), turn("a", 3), turn("b", 1)]);
    world.machine.cores = 16;
    assert_eq!(granted(&mut world), [true, false, false, true]);
    world.test_turns.remove(0);
    assert_eq!(granted(&mut world), [true, true, true]);
}

#[test]
fn the_machines_cap_never_undercuts_slots_unless_it_is_set_and_counts_no_run_on_a_cluster() {
    let remote = TestTurn { is_remote: true, ..turn("cluster", 1) };
    let turns = [turn("a", 3), turn("a", 3), turn("a", 3), turn("b", 1), remote];
    assert_eq!(granted(&mut testing(turns.clone())), [true, true, true, false, true]);

    let mut world = testing(turns);
    for dir in ["a", "b", "cluster"] {
        world.limits.insert(dir.into(), Limits { max_tests: Some(1), ..Limits::default() });
    }
    assert_eq!(granted(&mut world), [true, false, false, false, true]);
}

#[test]
fn a_repository_with_many_slots_does_not_starve_one_with_few() {
    let mut world = testing([turn("a", 8), turn("a", 8), turn("b", 1), turn("a", 8)]);
    assert_eq!(granted(&mut world), [true, true, false, false]);
    world.test_turns.remove(0);
    assert_eq!(granted(&mut world), [true, true, true]);
}

#[test]
fn a_trial_gives_way_to_another_repositorys_landing_only_when_the_machine_is_full() {
    let trial = TestTurn { is_trial: true, ..turn("a", 1) };
    let mut world = testing([trial.clone(), turn("b", 1), turn("b", 1)]);
    granted(&mut world);
    assert!(!world.must_give_way(trial.id));
    world.test_turns.push(turn("c", 1));
    assert!(world.must_give_way(trial.id));
}

#[test]
fn installs_take_turns_and_one_that_ends_passes_its_turn_on() {
    let mut settings = settings();
    settings.setup.commands.push("install".into());
    let mut world = empty_world();
    launch(&mut world, 4, &settings);
    let turns =
        |world: &World| world.jobs_in(None).iter().map(|job| job.agent.install_turn()).collect::<Vec<_>>();
    let [granted, waiting] = [Some(InstallTurn::Granted), Some(InstallTurn::Waiting)];
    assert_eq!(turns(&world), [granted, granted, waiting, waiting]);
    assert_eq!(blocker_of(&world, 2).unwrap(), "waits for a turn to install, as `maxTests` is 2");
    exit(&mut world, 0, 1);
    assert_eq!(turns(&world), [None, granted, granted, waiting]);
}

#[test]
fn a_burst_of_launches_starts_only_what_fits_before_its_memory_shows() {
    let mut world = empty_world();
    world.machine.starts_that_fit = 2;
    launch(&mut world, 4, &settings());
    assert_eq!(states(&world), [Running, Running, Queued, Queued]);
    assert_eq!(blocker_of(&world, 2).unwrap(), "waits for memory, as the machine is short of it");

    world.machine.starts_that_fit = 1;
    apply_rules(&mut world, NOW.plus(WARM_UP));
    assert_eq!(states(&world), [Running, Running, Running, Queued]);
}

#[test]
fn when_nothing_runs_one_thing_starts_anyway_unless_the_disk_is_full() {
    let shortages = [(0, None, Running), (9, Some(disk(false)), Running), (9, Some(disk(true)), Queued)];
    for (starts_that_fit, disk, first) in shortages {
        let mut world = empty_world();
        world.machine.starts_that_fit = starts_that_fit;
        world.machine.disk = disk;
        launch(&mut world, 2, &settings());
        assert_eq!(states(&world), [first, Queued]);
    }
}

#[test]
fn while_memory_is_short_a_test_run_goes_before_a_new_job() {
    let mut world = empty_world();
    world.machine.starts_that_fit = 0;
    launch(&mut world, 2, &settings());
    world.test_turns.push(turn("a", 1));
    assert_eq!(granted(&mut world), [false]);
    exit(&mut world, 0, 0);
    assert_eq!((granted(&mut world), states(&world)), (vec![true], vec![Completed, Queued]));
}

#[test]
fn an_agent_that_dies_of_a_shortage_goes_on_without_a_repair_round_but_not_for_ever() {
    let mut world = empty_world();
    launch(&mut world, 1, &Settings { repair: 2, ..settings() });
    let starve = |world: &mut World| {
        edit(world, 0).starved(&Shortage::Memory, Exit::Signal(9), true, "", NOW).unwrap();
        world.machine.starts_that_fit = 0;
        apply_rules(world, NOW);
        states(world)[0]
    };
    assert_eq!(starve(&mut world), Running);
    // It has died alone, so it now waits for the shortage to pass.
    for _ in 1..MAX_RESTARTS {
        assert_eq!(starve(&mut world), Queued);
        world.machine.starts_that_fit = 1;
        apply_rules(&mut world, NOW);
    }
    assert_eq!(starve(&mut world), Failed);
    let job = &world.jobs[&id(0)];
    assert_eq!((job.failure().unwrap().kind, job.work.repairs()), (FailureKind::Infrastructure, 0));
}

#[test]
fn the_machine_stays_awake_only_while_work_goes_on_and_the_config_allows() {
    let mut world = world_of(running(settings()));
    assert!(world.must_stay_awake());
    for hook in [Hook::Stop, Hook::Permission, Hook::Limit] {
        let mut world = world.clone();
        fire(edit(&mut world, 0), &[Hook::Prompt, hook]);
        assert!(!world.must_stay_awake(), "{hook}");
    }
    world.limits.insert(repo().git_dir, Limits { lets_machine_sleep: true, ..Limits::default() });
    assert!(!world.must_stay_awake());
}
