//! What the summary tells of each job.

use super::*;
use crate::model::{
    Consent,
    rules::gate::Approval,
    view::summary::{Style, Summary},
};

fn told(world: &World, style: Style) -> String {
    let stories = world.jobs.values().map(|job| world.story(job, false, NOW)).collect();
    Summary { flaky_tests: Vec::new(), scope: "a day".into(), needs: Vec::new(), stories, usage: None }
        .render(style)
}

/// A plan's job whose work has a concern, after the gate.
fn at_the_gate(hold: Vec<ConcernKind>, consent: Consent) -> World {
    let mut world = planned(&[&[]], PlanMode::Autopilot, settings());
    spec(edit(&mut world, 0)).settings.review.hold = Some(hold);
    exit(&mut world, 0, 0);
    let read = world.jobs[&id(0)].clone();
    let work = CheckedWork { approval: Approval::Named(CommitId("work".into())), ..checked("work", true) };
    world.admit(&read, Ok(work), consent, NOW).unwrap();
    if let Some(entry) = entry(&world, id(0)) {
        world.land(&entry, CommitId("landed".into()), None, NOW).unwrap();
    }
    world
}

#[test]
fn a_concern_that_a_person_accepted_is_called_waived() {
    let world = at_the_gate(vec![ConcernKind::GateChanged], Consent::Accept);
    assert_has(&told(&world, Style::Plain), "waived gate_changed: .mission.yaml");
}

#[test]
fn a_concern_that_nobody_was_asked_about_is_not_called_waived() {
    let world = at_the_gate(Vec::new(), Consent::Nobody);
    assert_has(&told(&world, Style::Plain), "not held for gate_changed: .mission.yaml");
}

#[test]
fn a_held_job_that_was_skipped_says_why() {
    let mut world = at_the_gate(vec![ConcernKind::GateChanged], Consent::Nobody);
    world.skip(id(0), NOW).unwrap();
    assert_has(&told(&world, Style::Plain), "j0: skipped: it changes .mission.yaml");
}

#[test]
fn finished_work_that_nobody_has_landed_is_said_to_be_that() {
    let world = world_of(reporting(ReportStatus::Completed, "done"));
    assert_has(&told(&world, Style::Plain), "j0: done, and nobody has landed it");
}

#[test]
fn an_agents_words_open_no_tag_and_mention_nobody_in_markdown() {
    let world = world_of(reporting(ReportStatus::Rejected, "<b> @all"));
    assert_has(&told(&world, Style::Markdown), "\\<b> @\u{200b}all");
}

#[test]
fn usage_that_no_agent_has_told_is_unknown() {
    assert_has(&told(&world_of(running(settings())), Style::Plain), "Usage: unknown.");
}
