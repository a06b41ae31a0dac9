//! Usage, budgets, and the room that waiting jobs leave.

use super::*;
use crate::model::{Budget, Hook, Start, Usage, job::spending::record_usage, rules::apply_rules};

fn output(tokens: u64) -> Usage {
    Usage { output: tokens, ..Usage::default() }
}

fn hear(world: &mut World, number: u64, hook: Hook, now: Time) {
    world.job_mut(id(number)).unwrap().apply_hook("hook", hook, "words".into(), now);
    apply_rules(world, now);
}

fn three_jobs(settings: Settings) -> World {
    let mut world = planned(&[&[], &[], &[]], PlanMode::Autopilot, settings);
    (0..2).for_each(|number| open_pane(world.job_mut(id(number)).unwrap()));
    world
}

#[test]
fn each_attempt_gets_what_the_sessions_gained_during_it() {
    let mut job = running(settings());
    assert_eq!(job.attempts.usage(), None);
    record_usage(&mut job, "shell", "a", output(10));
    record_usage(&mut job, "shell", "a", output(10));
    job.queue_for(Start::Resume(String::new()), NOW);
    job.begin_attempt(NOW);
    record_usage(&mut job, "shell", "a", output(4));
    record_usage(&mut job, "shell", "a", output(25));
    record_usage(&mut job, "shell", "b", output(1));
    let each: Vec<_> = job.attempts.iter().map(|attempt| attempt.usage.unwrap().output).collect();
    assert_eq!((each, job.attempts.usage().unwrap().usage.output), (vec![10, 16], 26));
}

#[test]
fn a_plans_budget_stops_all_of_its_jobs_until_it_is_raised_above_what_they_spent() {
    let mut world = three_jobs(Settings { max_parallel: 2, ..settings() });
    let (plan, tokens) = (Owner::Plan(plan_id()), |cap| Budget { tokens: Some(cap), ..Budget::default() });
    world.set_budget(plan, tokens(100), NOW).unwrap();
    record_usage(world.job_mut(id(0)).unwrap(), "shell", "a", output(60));
    record_usage(world.job_mut(id(1)).unwrap(), "shell", "b", output(60));
    world.job_mut(id(0)).unwrap().exited(Exit::Code(0), true, "", NOW).unwrap();
    apply_rules(&mut world, NOW);
    merge(&mut world, 0);
    assert_eq!(states(&world), [JobState::Merged, JobState::Running, JobState::Queued]);
    assert_eq!(plan_state(&world), PlanState::Paused);
    assert!(world.attention_of(&world.jobs[&id(1)]).unwrap().reason.contains("budget"));

    assert!(world.clone().set_budget(plan, tokens(110), NOW).is_err());
    world.set_budget(plan, tokens(500), NOW).unwrap();
    apply_rules(&mut world, NOW);
    assert_eq!((world.jobs[&id(1)].agent.outbox.len(), states(&world)[2]), (1, JobState::Running));
}

#[test]
fn time_counts_only_while_the_agent_works() {
    let mut settings = settings();
    settings.unattended.budget.time = Some(Duration::from_secs(10));
    let mut world = three_jobs(settings);
    hear(&mut world, 0, Hook::Prompt, Time(0));
    hear(&mut world, 0, Hook::Limit, Time(4000));
    assert_eq!(world.deadline_of(Owner::Job(id(0))), None);
    hear(&mut world, 0, Hook::Prompt, Time(100_000));
    assert_eq!(world.deadline_of(Owner::Job(id(0))), Some(Time(106_001)));
    apply_rules(&mut world, Time(106_001));
    assert_eq!(world.jobs[&id(0)].spending.cap.as_ref().unwrap().overrun.raised.to_string(), "time=20s");
}

#[test]
fn jobs_that_wait_for_a_person_starve_a_plan_unless_it_leaves_them_room() {
    for (max_waiting, third, state) in
        [(0, JobState::Queued, PlanState::Paused), (1, JobState::Running, PlanState::Running)]
    {
        let mut settings = settings();
        settings.unattended.max_waiting = max_waiting;
        let mut world = three_jobs(settings);
        hear(&mut world, 0, Hook::Question, NOW);
        hear(&mut world, 1, Hook::Stop, NOW);
        // Seeing a question does not answer it.
        world.job_mut(id(1)).unwrap().notice = None;
        apply_rules(&mut world, NOW);
        assert_eq!((states(&world)[2], plan_state(&world)), (third, state));
        let advice = world.standstill(&world.plans[&plan_id()]);
        assert_eq!(advice.is_some_and(|advice| advice.contains("maxWaiting")), max_waiting == 0);
    }
}

#[test]
fn the_time_of_a_plan_that_has_ended_stands_still() {
    let mut world = planned(&[&[]], PlanMode::Autopilot, settings());
    let plan = Owner::Plan(plan_id());
    world.set_budget(plan, Budget { time: Some(Duration::from_secs(5)), ..Budget::default() }, NOW).unwrap();
    merge(&mut world, 0);

    edit(&mut world, 0).queue_for(Start::Resume(String::new()), NOW);
    apply_rules(&mut world, NOW);

    assert_eq!((states(&world)[0], world.deadline_of(plan)), (JobState::Running, None));
}

#[test]
fn a_plans_usage_is_a_lower_bound_while_an_agent_has_told_nothing() {
    let mut world = three_jobs(settings());
    record_usage(edit(&mut world, 0), "shell", "a", output(30));
    assert_has(&world.usage_of(&world.plans[&plan_id()]).unwrap().to_string(), "at least");
}

#[test]
fn the_machines_sleep_spends_no_time() {
    let mut settings = settings();
    settings.unattended.budget.time = Some(Duration::from_secs(10));
    let mut world = three_jobs(settings);
    world.set_clock_origin(Time(3_600_000), Time(3_604_000));
    apply_rules(&mut world, Time(3_604_000));
    assert_eq!(world.deadline_of(Owner::Job(id(0))), Some(Time(3_610_001)));
    assert_eq!(world.jobs[&id(0)].spending.cap, None);
}

#[test]
fn a_budget_covers_the_jobs_that_a_job_launches_also_after_their_cleanup() {
    let mut world = empty_world();
    world.add_jobs((0..3).map(|number| job(number, settings())).collect()).unwrap();
    let tokens = |cap| Budget { tokens: Some(cap), ..Budget::default() };
    world.set_budget(Owner::Job(id(0)), tokens(100), NOW).unwrap();
    launched_by(&mut world, 1, 0);
    launched_by(&mut world, 2, 1);
    apply_rules(&mut world, NOW);
    record_usage(edit(&mut world, 1), "shell", "a", output(60));
    world.remove_job(id(1));
    exit(&mut world, 0, 0);
    record_usage(edit(&mut world, 2), "shell", "b", output(60));
    apply_rules(&mut world, NOW);
    assert_eq!(
        blocker_of(&world, 2).unwrap(),
        "the budget of j0, which launched it, is spent: 120 of 100 tokens"
    );
    assert_eq!(
        world.offers().for_job(&world.jobs[&id(2)])[0].command(),
        "mission resume j0 --budget tokens=240"
    );

    let raise = crate::model::rules::decisions::Resumption {
        message: String::new(),
        successor: None,
        budget: tokens(240),
    };
    world.resume(id(0), raise, NOW).unwrap();
    apply_rules(&mut world, NOW);
    assert_eq!((states(&world), blocker_of(&world, 2)), (vec![JobState::Completed, JobState::Running], None));
}
