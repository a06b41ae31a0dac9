//! Why a job waits, and what status, attention and waits make of that.

use strum::VariantArray;

use super::*;
use crate::model::{
    Attention, Step,
    rules::apply_rules,
    view::{status::JobStatus, wait::Until},
    world::step::Stall,
};

fn status(world: &World) -> JobStatus {
    world.status(&world.jobs[&id(0)])
}

fn outcome(world: &World, until: &[&str]) -> Option<String> {
    let words: Vec<_> = until.iter().map(ToString::to_string).collect();
    Until::parse(&words).unwrap().met_by(&world.jobs[&id(0)], world)
}

#[test]
fn looking_at_a_question_does_not_answer_it() {
    let mut world = planned(&[&[]], PlanMode::Autopilot, settings());
    edit(&mut world, 0).take_report(report(ReportStatus::Blocked, "Which database?"), "").unwrap();

    edit(&mut world, 0).mark_seen();
    apply_rules(&mut world, NOW);

    assert_eq!((status(&world), plan_state(&world)), (JobStatus::Waiting, PlanState::Paused));
    assert_eq!(
        (blocker_of(&world, 0).unwrap().as_str(), world.attention(None).len()),
        ("Which database?", 0)
    );
    edit(&mut world, 0).mark_answered();
    apply_rules(&mut world, NOW);
    assert_eq!((status(&world), plan_state(&world)), (JobStatus::Working, PlanState::Running));
}

#[test]
fn a_wait_takes_every_status() {
    for status in JobStatus::VARIANTS {
        Until::parse(&[status.to_string()]).unwrap();
    }
}

#[test]
fn a_wait_is_met_by_the_status_that_the_job_has() {
    for (code, word) in [(0, "done"), (1, "error")] {
        let mut world = world_of(running(settings()));
        assert_eq!(
            (outcome(&world, &["working"]).unwrap().as_str(), outcome(&world, &[word])),
            ("working", None)
        );
        exit(&mut world, 0, code);
        assert_eq!(outcome(&world, &[word]).unwrap(), word);
    }
}

#[test]
fn a_step_that_keeps_failing_is_an_error_that_ends_a_wait_and_a_slow_one_is_a_warning() {
    for (is_failing, expected) in [
        (true, (JobStatus::Error, Attention::Error, true)),
        (false, (JobStatus::Done, Attention::Warning, false)),
    ] {
        let mut world = planned(&[&[]], PlanMode::Autopilot, settings());
        exit(&mut world, 0, 0);
        world.stalls.insert(Step::Pin(id(0)), Stall { message: "stuck".into(), since: NOW, is_failing });
        let level = world.attention_level(&world.jobs[&id(0)]);
        assert_eq!((status(&world), level, outcome(&world, &[]).is_some()), expected);
        assert_eq!(world.urgent_attention().len(), usize::from(is_failing));
    }
}

#[test]
fn a_step_is_left_undone_only_if_it_is_still_due_and_its_job_is_unchanged() {
    let mut world = planned(&[&[], &[]], PlanMode::Autopilot, settings());
    let before = world.clone();
    edit(&mut world, 1).raise(Attention::Unread, "news", NOW);
    let is_undone = |step| world.is_left_undone(&step, &before);
    assert_eq!(
        [Step::Start(id(0)), Step::Start(id(1)), Step::Pin(id(0))].map(is_undone),
        [true, false, false]
    );
}

#[test]
fn a_job_says_which_dependency_it_waits_for() {
    let mut world = planned(&[&[], &[], &[0, 1]], PlanMode::Autopilot, settings());
    merge(&mut world, 0);
    assert_eq!(blocker_of(&world, 2).unwrap(), "waits for j1");
}

#[test]
fn a_job_that_another_still_needs_is_not_reverted() {
    let mut world = planned(&[&[], &[], &[0, 1]], PlanMode::Autopilot, settings());
    merge(&mut world, 0);
    assert!(world.may_revert(&world.jobs[&id(0)]).unwrap_err().message.contains("is needed by \"j2\""));
}

#[test]
fn a_wait_for_blocked_is_met_by_a_job_that_has_reported_it() {
    let mut world = world_of(running(settings()));
    edit(&mut world, 0).take_report(report(ReportStatus::Blocked, "which port?"), "").unwrap();
    assert_eq!(outcome(&world, &["blocked"]).unwrap(), "blocked");
}
