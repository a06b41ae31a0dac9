//! Which agents may be closed, and what wakes them.

use super::*;
use crate::model::{
    Step,
    job::{Opening, review::send_review, sleep, turns},
};

/// Its agent can be resumed, and has had these hooks.
fn after(hooks: &[Hook]) -> World {
    let mut job = running(settings());
    agent(&mut job).resume_args = vec!["--resume".into()];
    job.agent.run_mut().unwrap().signals.learn_session("session");
    fire(&mut job, hooks);
    world_of(job)
}

fn may_sleep(world: &World) -> bool {
    world.steps().contains(&Step::Sleep(id(0)))
}

fn fall_asleep(world: &mut World) {
    sleep::begin_to_sleep(edit(world, 0), NOW);
    exit(world, 0, 143);
    assert!(world.jobs[&id(0)].agent.is_asleep());
}

fn opening(world: &mut World) -> Opening {
    apply_rules(world, NOW);
    assert!(world.steps().contains(&Step::Start(id(0))));
    world.jobs[&id(0)].agent.run().unwrap().opening.clone()
}

#[test]
fn only_an_agent_that_rests_and_can_come_back_may_be_closed() {
    assert!(may_sleep(&after(&[Hook::Prompt, Hook::Stop])));
    for hooks in
        [&[Hook::Start][..], &[Hook::Prompt], &[Hook::Prompt, Hook::Permission], &[Hook::Prompt, Hook::Limit]]
    {
        assert!(!may_sleep(&after(hooks)), "{hooks:?}");
    }
    let mut unresumable = after(&[Hook::Prompt, Hook::Stop]);
    agent(edit(&mut unresumable, 0)).resume_args.clear();
    assert!(!may_sleep(&unresumable));
}

#[test]
fn work_in_the_background_or_a_launched_job_keeps_an_agent_open() {
    let mut world = after(&[Hook::Prompt]);
    turns::hear_pause(edit(&mut world, 0), "Stop", String::new(), NOW);
    turns::outlast_background(edit(&mut world, 0), NOW);
    assert!(!may_sleep(&world));

    fire(edit(&mut world, 0), &[Hook::Prompt, Hook::Stop]);
    assert!(may_sleep(&world));
    world.add_jobs(vec![job(1, settings())]).unwrap();
    launched_by(&mut world, 1, 0);
    assert!(!may_sleep(&world));
}

#[test]
fn a_sleeping_job_shows_as_it_did_and_a_visit_leaves_its_question_open() {
    let mut world = after(&[Hook::Prompt, Hook::Stop]);
    let shown = |world: &World| (world.status(&world.jobs[&id(0)]), blocker_of(world, 0));
    let before = shown(&world);
    fall_asleep(&mut world);
    assert_eq!(shown(&world), before);
    sleep::wake_for_visit(edit(&mut world, 0), NOW);
    assert_eq!((opening(&mut world), shown(&world)), (Opening::Visit, before));
}

#[test]
fn a_message_or_a_review_wakes_it() {
    let mut world = after(&[Hook::Prompt, Hook::Stop]);
    fall_asleep(&mut world);
    let mut finished = world.clone();
    edit(&mut world, 0).agent.queue_message("more".into());
    assert_eq!(opening(&mut world), Opening::Resume("more".into()));

    edit(&mut finished, 0).complete(None, NOW).unwrap();
    send_review(edit(&mut finished, 0), "a person", "rename it", &[], NOW);
    apply_rules(&mut finished, NOW);
    edit(&mut finished, 0).deliver_repair("rename it".into(), NOW);
    assert_eq!(opening(&mut finished), Opening::Feedback("rename it".into()));
}
