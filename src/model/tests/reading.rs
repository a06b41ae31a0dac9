//! What people and clients read off the world: attention, events, waits and the status line.

use std::collections::HashMap;

use super::*;
use crate::model::{
    Attention, Step,
    view::{event, wait::Until},
    world::step::Stall,
};

#[test]
fn attention_goes_by_level_and_then_by_how_many_jobs_wait() {
    let limits = Settings { max_parallel: 3, ..settings() };
    let mut world = planned(&[&[], &[], &[], &[2]], PlanMode::Autopilot, limits);
    world.job_mut(id(0)).unwrap().take_report(report(ReportStatus::Blocked, "which?"), "").unwrap();
    for number in [1, 2] {
        world.job_mut(id(number)).unwrap().exited(Exit::Code(1), true, "", NOW).unwrap();
    }

    let order: Vec<_> =
        world.attention(None).iter().map(|item| (item.job.unwrap().id, item.holds_up)).collect();

    assert_eq!(order, [(id(2), 1), (id(1), 0), (id(0), 0)]);
}

#[test]
fn the_summary_has_the_same_word_for_a_job_as_every_other_view() {
    let mut world =
        planned(&[&[], &[], &[], &[0]], PlanMode::Autopilot, Settings { max_parallel: 3, ..settings() });
    queue_up(&mut world, 1);
    world.job_mut(id(2)).unwrap().exited(Exit::Code(1), true, "", NOW).unwrap();

    let told = [0, 1, 2, 3].map(|number| world.story(&world.jobs[&id(number)], false, NOW).why);

    assert_eq!(told, ["working", "merging", "error: the agent exited with status 1", "queued"]);
}

#[test]
fn a_stall_shows_on_its_job_for_as_long_as_the_step_is_called_for() {
    let mut world = world_of(job(0, settings()));
    world.job_mut(id(0)).unwrap().begin_attempt(NOW);
    world.stalls.insert(Step::Start(id(0)), Stall { message: "stuck".into(), since: NOW, is_failing: false });
    assert_eq!(world.attention(None)[0].notice.level, Attention::Warning);
    assert_eq!(world.stalls_in(&repo().git_dir), ["j0: stuck"]);

    open_pane(world.job_mut(id(0)).unwrap());

    assert!(world.attention(None).is_empty());
}

#[test]
fn a_merge_is_announced_before_the_start_that_it_allows() {
    let mut before = planned(&[&[1], &[]], PlanMode::Autopilot, settings());
    let entry = queue_up(&mut before, 1);
    let mut after = before.clone();
    after.land(&entry, CommitId("landed".into()), None, NOW).unwrap();
    apply_rules(&mut after, NOW);

    let events = event::between(&before, &after);

    let moves = events.iter().filter(|event| event.kind == event::Kind::JobState).map(|event| &event.value);
    assert_eq!(moves.collect::<Vec<_>>(), ["merged", "running"]);
}

#[test]
fn a_world_that_has_not_changed_gives_no_event() {
    let after = in_need_of_attention();
    assert_eq!(event::between(&after, &after.clone()), []);
}

#[test]
fn a_wait_for_completion_is_met_by_a_job_that_has_gone_on_to_the_train() {
    let mut world = world_of(running(settings()));
    let outcome = |world: &World, words: &[&str]| {
        let words: Vec<_> = words.iter().map(ToString::to_string).collect();
        Until::parse(&words).unwrap().met_by(&world.jobs[&id(0)], world)
    };
    assert_eq!(outcome(&world, &[]), None);

    let entry = queue_up(&mut world, 0);
    assert_eq!((outcome(&world, &["completed"]).as_deref(), outcome(&world, &[])), (Some("completed"), None));

    world.hold(&entry, failure(FailureKind::BaseRed), None, NOW).unwrap();
    assert_eq!(outcome(&world, &[]).as_deref(), Some("ready_to_merge"));
}

#[test]
fn the_status_line_counts_what_is_left_and_is_empty_when_nothing_is() {
    let mut world = planned(&[&[], &[0]], PlanMode::Autopilot, settings());
    let text = |world: &World| world.status_text(&HashMap::new()).replace("#[default]", "");
    assert_eq!(text(&world), "#[fg=cyan]●1 #[fg=default]…1 #[fg=default]plan 0/2");

    merge(&mut world, 0);
    merge(&mut world, 1);

    assert_eq!(text(&world), "");
}

/// Jobs 0 to 3 have ended a turn, failed one, asked for a permission, and ended a turn. Job 4 has finished.
fn in_need_of_attention() -> World {
    let mut world = planned(&[&[][..]; 6], PlanMode::Autopilot, Settings { max_parallel: 6, ..settings() });
    for (number, hook) in (0..).zip([Hook::Stop, Hook::Error, Hook::Permission, Hook::Stop]) {
        fire(edit(&mut world, number), &[Hook::Prompt]);
        edit(&mut world, number).apply_hook("hook", hook, "words".into(), Time(10 + number as i64));
    }
    edit(&mut world, 4).complete(None, Time(20)).unwrap();
    world
}

fn ranking(world: &World) -> Vec<JobId> {
    world.attention(None).iter().map(|item| item.job.unwrap().id).collect()
}

#[test]
fn within_a_level_of_attention_the_newest_comes_first() {
    assert_eq!(ranking(&in_need_of_attention()), [1, 2, 3, 0, 4].map(id));
}

#[test]
fn seeing_a_job_leaves_only_its_open_dialog() {
    let mut world = in_need_of_attention();
    (0..5).for_each(|number| edit(&mut world, number).mark_seen());
    assert_eq!(ranking(&world), [id(2)]);
}
