//! What a job's state allows, and why the rest is refused.

use super::*;
use crate::model::{Consent, LandRequest, rules::permits::*};

fn exited(code: i32) -> World {
    let mut world = world_of(running(settings()));
    exit(&mut world, 0, code);
    world
}

fn landing(world: &World, into: Option<&str>, consent: Consent) -> Result<Branch> {
    world.may_land(&world.jobs[&id(0)], into.map(|name| Branch(name.into())), consent)
}

#[test]
fn an_agent_that_has_not_started_is_not_ready_for_a_message() {
    assert_eq!(reason(may_send(&job(0, settings()))), Some(Reason::AgentNotReady));
}

#[test]
fn an_agent_that_has_exited_takes_no_message() {
    assert_eq!(reason(may_send(&exited(0).jobs[&id(0)])), Some(Reason::PaneExited));
}

#[test]
fn only_a_job_that_has_ended_or_is_queued_can_be_resumed() {
    may_resume(&job(0, settings())).unwrap();
    let dependant = Job { phase: Phase::WaitingForDependencies, ..job(0, settings()) };
    assert_eq!(reason(may_resume(&dependant)), Some(Reason::WrongState));
    assert_eq!(reason(may_resume(&running(settings()))), Some(Reason::JobRunning));
    may_resume(&exited(1).jobs[&id(0)]).unwrap();
}

#[test]
fn a_repair_or_a_retry_needs_a_failure() {
    for (code, refusal) in [(0, Some(Reason::WrongState)), (1, None)] {
        let job = &exited(code).jobs[&id(0)];
        assert_eq!([reason(may_repair(job)), reason(may_retry(job))], [refusal; 2]);
    }
}

#[test]
fn a_job_from_a_detached_head_needs_a_target() {
    let mut world = exited(0);
    edit(&mut world, 0).workspace.as_mut().unwrap().target = None;
    assert_eq!(reason(landing(&world, None, Consent::Named)), Some(Reason::NoTarget));
    assert_eq!(&*landing(&world, Some("main"), Consent::Named).unwrap(), "main");
}

#[test]
fn a_jobs_own_branch_is_no_target() {
    assert_eq!(reason(landing(&exited(0), Some("mc/0"), Consent::Named)), Some(Reason::BadRequest));
}

#[test]
fn a_queued_job_cannot_be_sent_to_another_branch() {
    let mut world = world_of(running(settings()));
    queue_up(&mut world, 0);
    assert_eq!(reason(landing(&world, Some("other"), Consent::Named)), Some(Reason::WrongState));
}

#[test]
fn no_job_is_queued_for_the_branch_of_a_cancelled_plan() {
    let mut world = planned(&[&[]], PlanMode::Autopilot, settings());
    exit(&mut world, 0, 1);
    world.abandon(plan_id(), None, NOW).unwrap();
    let error = landing(&world, None, Consent::Accept).unwrap_err();
    assert!(error.reason == Reason::NoTarget && error.to_string().contains("--into"), "{error}");
}

#[test]
fn a_running_job_that_is_to_land_does_so_when_it_completes_and_never_if_it_fails() {
    for (end, lands) in [(Exit::Code(0), true), (Exit::Code(1), false), (Exit::Signal(9), false)] {
        let mut job = running(settings());
        job.work.set_request(LandRequest::default());
        assert!(!empty_world().awaits_pin(&job));
        job.exited(end, true, "", NOW).unwrap();
        assert_eq!(empty_world().awaits_pin(&job), lands);
    }
}

#[test]
fn a_job_of_a_live_plan_is_not_cleaned_up() {
    let mut world = planned(&[&[], &[]], PlanMode::Autopilot, settings());
    exit(&mut world, 0, 1);
    assert_eq!(reason(world.may_clean_up(&world.jobs[&id(0)])), Some(Reason::WrongState));
    world.abandon(plan_id(), None, NOW).unwrap();
    world.may_clean_up(&world.jobs[&id(0)]).unwrap();
}

#[test]
fn a_landing_cannot_be_cancelled_once_it_has_merged() {
    let mut world = world_of(running(settings()));
    merge(&mut world, 0);
    assert!(world.cancel_landing(id(0), NOW).unwrap_err().to_string().contains("mission revert"));
}

#[test]
fn a_running_job_is_not_cleaned_up() {
    assert_eq!(reason(empty_world().may_clean_up(&running(settings()))), Some(Reason::JobRunning));
}

#[test]
fn a_job_in_the_train_is_not_synced() {
    let mut world = world_of(running(settings()));
    queue_up(&mut world, 0);
    assert_eq!(reason(may_sync(&world.jobs[&id(0)], None)), Some(Reason::WrongState));
}

#[test]
fn only_the_agent_itself_may_sync_in_the_middle_of_its_turn() {
    let mut job = running(settings());
    fire(&mut job, &[Hook::Prompt]);
    assert_eq!([None, Some(job.id)].map(|by| reason(may_sync(&job, by))), [Some(Reason::AgentBusy), None]);
}

#[test]
fn an_unknown_job_is_refused_with_the_nearest_name() {
    assert_has(&exited(0).find_job(&repo().git_dir, "jo").unwrap_err().to_string(), "name is \"j0\"");
}

#[test]
fn a_name_is_taken_by_one_job() {
    assert_eq!(reason(exited(0).add_jobs(vec![job(0, settings())])), Some(Reason::AlreadyExists));
}
