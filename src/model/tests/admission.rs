//! What may enter the train.

use super::*;
use crate::model::rules::admission::{CheckedWork, Consent};

fn work(changes_settings: bool) -> Result<CheckedWork, Failure> {
    Ok(checked("work", changes_settings))
}

fn completed(mut world: World, doubt: Option<&str>) -> World {
    world.job_mut(id(0)).unwrap().complete(doubt.map(str::to_owned), NOW).unwrap();
    world
}

fn admit(world: &mut World, work: Result<CheckedWork, Failure>, consent: Consent) -> Arc<Job> {
    let read = world.jobs[&id(0)].clone();
    world.admit(&read, work, consent, NOW).unwrap();
    world.jobs[&id(0)].clone()
}

#[test]
fn plain_work_is_queued_with_nobodys_word() {
    let mut world = completed(world_of(running(settings())), None);
    let job = admit(&mut world, work(false), Consent::NOTHING);
    assert_eq!(job.ticket().unwrap().commit.0, "work");
}

#[test]
fn all_doubts_are_shown_together_and_only_a_review_clears_them() {
    let mut world = completed(world_of(running(settings())), Some("unsure"));
    let held = admit(&mut world, work(true), Consent::GO_ON);
    assert_eq!(held.review(), Some("it changes .mission.yaml, on which the checks depend; unsure"));
    assert!(admit(&mut world, work(true), Consent::ALL).ticket().is_some());
}

#[test]
fn a_supervisor_plan_asks_before_each_job() {
    let mut world = completed(planned(&[&[]], PlanMode::Supervisor, settings()), None);
    assert!(admit(&mut world, work(false), Consent::NOTHING).review().is_some());
    assert!(admit(&mut world, work(false), Consent::GO_ON).ticket().is_some());
}

#[test]
fn rejected_work_spends_a_repair_round_and_a_fault_of_the_machine_does_not() {
    for (kind, repairs, state) in
        [(FailureKind::Touchset, 1, JobState::Running), (FailureKind::Infrastructure, 0, JobState::Failed)]
    {
        let mut world = completed(world_of(running(Settings { repair: 3, ..settings() })), None);
        let job = admit(&mut world, Err(failure(kind)), Consent::NOTHING);
        assert_eq!((job.repairs, job.state()), (repairs, state));
    }
}

#[test]
fn work_of_a_job_that_has_moved_on_is_refused() {
    let mut world = completed(world_of(running(settings())), None);
    let read = world.jobs[&id(0)].clone();
    world.job_mut(id(0)).unwrap().stop(None, NOW).unwrap();
    assert!(world.admit(&read, work(false), Consent::ALL, NOW).is_err());
}
