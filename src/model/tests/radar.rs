//! How the radar's findings reach their jobs.

use super::*;
use crate::model::world::finding::{Against, Finding};

fn found(against: Against, radar_tells: bool) -> World {
    let mut world = planned(&[&[], &[]], PlanMode::Autopilot, Settings { radar_tells, ..settings() });
    agent(edit(&mut world, 0)).hooks.insert("Stop".into(), Hook::Stop);
    let finding = Finding { job: id(0), against, paths: vec!["f".into()] };
    world.set_findings(&repo().git_dir, vec![finding], NOW).unwrap();
    world
}

fn warnings(world: &World) -> Vec<String> {
    world.attention(None).into_iter().map(|item| item.notice.reason).collect()
}

#[test]
fn a_conflict_warns_each_job_of_the_other() {
    let expected = ["radar: will conflict with j1 in f", "radar: will conflict with j0 in f"];
    assert_eq!(warnings(&found(Against::Job(id(1)), false)), expected);
}

#[test]
fn a_file_outside_the_touch_set_warns_its_job_alone() {
    assert_eq!(warnings(&found(Against::TouchSet, false)), ["radar: is outside its touch set in f"]);
}

#[test]
fn a_warning_goes_with_its_finding() {
    let mut world = found(Against::Job(id(1)), false);
    world.set_findings(&repo().git_dir, Vec::new(), NOW).unwrap();
    assert_eq!(warnings(&world), [""; 0]);
}

#[test]
fn an_agent_is_told_of_a_finding_only_by_the_setting() {
    let messages = |tells| found(Against::TouchSet, tells).jobs[&id(0)].agent.outbox.len();
    assert_eq!([false, true].map(messages), [0, 1]);
}
