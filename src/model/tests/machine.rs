//! Plays random events on a plan and a job beside it, as the engine would, and checks the invariants.

use std::collections::BTreeSet;

use strum::VariantArray;

use super::*;
use crate::model::{
    Consent, DialogKind, Hook, LandRequest, Limits, Phase, Repair, Start, Step, Usage,
    agent::dialog::{Always, Question},
    job::{MergeStatus, auto_cleanup::is_dormant, parking, spending::record_usage},
    rules::{apply_rules, radar::is_on_radar, reviewers::awaits_reviewer},
    view::{action::ActionKind, event},
};

const SEEDS: u64 = 400;
const EVENTS: i64 = 172;
const STANDALONE: u64 = 5;

/// Something that the engine may do to one job now. What it would not do in this state changes nothing.
fn happen(world: &mut World, random: &mut fastrand::Rng, now: Time) -> Result<()> {
    let job = world.job(id(random.u64(0..=STANDALONE)))?.clone();
    let id = job.id;
    let steps = world.steps();
    let is_live = job.agent.live_run().is_some();
    let statuses =
        [ReportStatus::Progress, ReportStatus::Blocked, ReportStatus::Completed, ReportStatus::Failed];
    match (random.u8(0..46), entry(world, id)) {
        (0..8, _) if steps.contains(&Step::Start(id)) => open_pane(world.job_mut(id)?),
        (0..8, _) if steps.contains(&Step::Pin(id)) => {
            let commit = format!("{id}-{}", now.0);
            let work = match random.u8(0..10) {
                0 => Err(failure(FailureKind::Touchset)),
                1 => Err(failure(FailureKind::Infrastructure)),
                other => Ok(checked(&commit, other == 2)),
            };
            let consent = random.choice([Consent::Nobody, Consent::Named, Consent::Accept]).unwrap();
            world.admit(&job, work, consent, now)?;
        }
        (0..8, _) if steps.contains(&Step::Halt(id)) || steps.contains(&Step::Repair(id)) => {
            let job = world.job_mut(id)?;
            job.exited(Exit::Stopped, true, "", now)?;
            job.agent.run.iter_mut().for_each(|run| run.pane = None);
            job.deliver_repair(String::new(), now);
        }
        (8..14, _) if is_live => world.job_mut(id)?.exited(Exit::Code(0), true, "", now)?,
        (14, _) if is_live => world.job_mut(id)?.exited(Exit::Code(1), true, "", now)?,
        (15..18, _) if is_live => {
            let said = Report { at: now, ..report(random.choice(statuses).unwrap(), "said") };
            world.job_mut(id)?.take_report(said, "")?;
        }
        (18..21, Some(entry)) => {
            world.release_hold(&entry);
            let is_under_test = random.bool();
            let ticket = world.ticket_of(&entry).cloned().unwrap();
            world.job_mut(id)?.enter(Phase::InTrain { ticket, is_under_test }, now)?;
        }
        (21..28, Some(entry)) => world.land(&entry, CommitId("landed".into()), None, now)?,
        (28, Some(entry)) => world.eject(&entry, failure(FailureKind::TestFailure), None, now)?,
        (29, Some(entry)) => world.eject(&entry, failure(FailureKind::MergeConflict), None, now)?,
        (30, Some(entry)) => world.hold(&entry, failure(FailureKind::BaseRed), None, now)?,
        (31, _) => drop(world.stop(id, now)?),
        (32, _) if world.live_plan_of(&job).is_some() && random.u8(0..4) == 0 => drop(world.skip(id, now)?),
        (33 | 34, _) => world.approve_plan(plan_id(), now)?,
        (35 | 36, _)
            if job.agent.run.is_some()
                && let Some(failure) = job.failure().cloned() =>
        {
            world.job_mut(id)?.queue_for(Start::Repair(Repair::of(failure, String::new())), now);
        }
        (37, _) if is_live && !job.phase.is_with_agent() => {
            world.job_mut(id)?.queue_for(Start::Resume("go on".into()), now);
        }
        (37, _) if steps.contains(&Step::Deliver(id)) => drop(world.job_mut(id)?.agent.outbox.remove(0)),
        (39, _) if job.state() == JobState::Merged => world
            .job_mut(id)?
            .correct_merge(MergeStatus::Stands { has_new_work: true, taken_out_by: None }, now)?,
        (39, _) if job.is_at_work() && random.bool() => {
            world.job_mut(id)?.apply_hook("Stop", Hook::Stop, "done".into(), now)
        }
        (39, _) if job.is_at_work() => open_dialog(world.job_mut(id)?, random, now),
        (40, _) if is_live => world.job_mut(id)?.apply_hook("Limit", Hook::Limit, String::new(), now),
        (41, _) if is_live => {
            let total = Usage { output: now.0.unsigned_abs(), ..Usage::default() };
            record_usage(world.job_mut(id)?, "shell", "session", total);
        }
        (42..46, _) if steps.contains(&Step::Wake(id)) => {
            parking::wake(world.job_mut(id)?, now);
            world.job_mut(id)?.apply_hook("Prompt", Hook::Prompt, String::new(), now);
        }
        (38, _) if random.u8(0..20) == 0 => world.abandon(plan_id(), None, now)?,
        _ => {}
    }
    Ok(())
}

/// A plain request, one with an offer to stop asking, or a question. A message may be queued at it.
fn open_dialog(job: &mut Job, random: &mut fastrand::Rng, now: Time) {
    job.apply_hook("Ask", Hook::Permission, "ls".into(), now);
    let Some(dialog) = job.agent.dialog_mut() else { return };
    match random.u8(0..4) {
        0 => dialog.details.always = Some(Always { grants: "ls".into(), key: None }),
        1 => {
            dialog.kind = DialogKind::Question;
            dialog.details.questions =
                vec![Question { text: "?".into(), options: Vec::new(), multiple: false }];
        }
        2 => job.agent.queue_message("go on".into()),
        _ => {}
    }
}

fn check_job(before: &Job, job: &Job, world: &World) {
    assert_eq!(job.ticket().is_some(), job.state().is_in_train(), "a ticket is a place in the train");
    assert!(!job.state().has_merged() || job.work.landing().is_some(), "merged work has a landing");
    assert!(job.repair().is_none() || job.state() == JobState::Running);
    assert!(job.agent.parking.is_none() && job.agent.question.is_none() || job.state() == JobState::Running);
    assert!(job.spending.cap.is_none() || job.phase.is_with_agent());
    assert!(job.work.way_out.repair_rounds <= job.settings().repair);
    if matches!(job.state(), JobState::Failed | JobState::Conflict) {
        assert!(job.failure().is_some(), "a failure has its evidence");
    }
    if before.phase.is_unstarted() && job.state() == JobState::Running {
        assert!(job.depends_on().iter().all(|needed| world.jobs[needed].work.landing().is_some()));
    }

    let numbers: Vec<_> = job.attempts.iter().map(|attempt| attempt.number).collect();
    assert_eq!(numbers, (1..=job.attempts.number()).collect::<Vec<_>>(), "every attempt is kept");
    let open = job.attempts.iter().filter(|attempt| attempt.ended.is_none()).count();
    assert_eq!(open, usize::from(job.state() == JobState::Running));
    let settled = before.attempts.len().saturating_sub(1);
    assert_eq!(job.attempts[..settled], before.attempts[..settled], "history is not rewritten");
}

fn check_plan(before: &World, world: &World) {
    let plan = &world.plans[&plan_id()];
    let running = |job: &&Job| job.state() == JobState::Running;
    assert!(
        !plan.state.is_live() || world.jobs_of(plan).filter(running).count() <= plan.settings.max_parallel
    );
    let max_jobs = world.limits[&repo().git_dir].in_all.unwrap();
    assert!(world.jobs.awake().filter(running).count() <= max_jobs);
    if !plan_state(before).is_live() {
        assert_eq!(plan.state, plan_state(before), "an ended plan stays so");
    } else if plan.state == PlanState::Completed {
        assert!(world.jobs_of(plan).all(|job| job.state().is_done()));
    } else if plan.state == PlanState::Paused {
        assert!(
            !world.checkpoints(plan).is_empty() || world.standstill(plan).is_some(),
            "a paused plan says why"
        );
    }
}

/// The rules pass over the jobs that are not awake, so those must have nothing that a rule looks for.
fn check_dormant(world: &World) {
    let awake: BTreeSet<_> = world.jobs.awake().map(|job| job.id).collect();
    for job in world.jobs.values().filter(|job| !awake.contains(&job.id)) {
        assert!(is_dormant(job));
        assert!(world.blocker_for_person(job).is_none() && !awaits_reviewer(job) && !is_on_radar(job));
        assert!(job.agent.parking.is_none() && job.ticket().is_none() && job.repair().is_none());
        assert_eq!(job.spending.budget_use.deadline(), None);
    }
}

/// A job that has not ended has a blocker, or a step that takes it further.
fn check_progress(world: &World) {
    let mut steps = world.steps();
    steps.retain(|step| {
        step.is_needed_for_progress() && !matches!(step, Step::ReadLimits(_) | Step::TimeBudget(_))
    });
    let capacity = world.capacity();
    for job in world.jobs.values() {
        let has_step = || steps.iter().any(|step| world.calls_for(step, Owner::Job(job.id)));
        assert!(
            world.has_ended(job) || world.blocker(job, &capacity).is_some() || has_step(),
            "nothing moves {job:#?}"
        );
    }
}

fn check(before: &World, world: &World) {
    let events = event::between(before, world);
    for job in world.jobs.values() {
        let old = &before.jobs[&job.id];
        check_job(old, job, world);

        let is_announced = events.iter().any(|event| {
            event.kind == event::Kind::JobState && event.job.as_ref().is_some_and(|(id, _)| *id == job.id)
        });
        assert_eq!(is_announced, old.state() != job.state());
    }
    check_plan(before, world);
    check_dormant(world);
    check_progress(world);
    let mut again = world.clone();
    apply_rules(&mut again, Time(i64::MAX));
    assert_eq!(
        (&again.jobs, &again.plans),
        (&world.jobs, &world.plans),
        "the rules leave nothing for a second call"
    );
}

/// Returns the states that its jobs went through, and the actions that were offered.
fn play(seed: u64) -> (Vec<JobState>, Vec<ActionKind>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mode = random.choice([PlanMode::Autopilot, PlanMode::Supervisor]).unwrap();
    let mut settings = Settings { repair: random.u32(0..2), ..settings() };
    settings.unattended.budget.tokens = random.bool().then_some(100);
    let mut world = planned(&[&[], &[], &[0], &[1, 2], &[]], mode, settings.clone());
    let mut standalone = job(STANDALONE, settings);
    standalone.work.way_out.request = random.bool().then(LandRequest::default);
    Arc::make_mut(&mut Arc::make_mut(&mut standalone.spec).agent).answers_by_hook = true;
    world.add_jobs(vec![standalone]).unwrap();
    world.limits.insert(repo().git_dir, Limits { in_all: Some(random.usize(2..5)), ..Limits::default() });
    apply_rules(&mut world, NOW);
    let mut seen = Vec::new();
    let mut offered = Vec::new();
    for now in (2..EVENTS).map(Time) {
        let mut next = world.clone();
        // The store drops a change that is refused.
        if happen(&mut next, &mut random, now).is_ok() {
            apply_rules(&mut next, now);
            check(&world, &next);
            if next.jobs != world.jobs || next.plans != world.plans {
                offered.extend(super::offers::check_offers(&next, now));
            }
            world = next;
        }
        seen.extend(states(&world));
    }
    (seen, offered)
}

#[test]
fn no_sequence_of_events_breaks_an_invariant_or_offers_an_action_that_is_refused() {
    let mut states = BTreeSet::new();
    let mut actions = BTreeSet::new();
    for seed in 0..SEEDS {
        let played = std::panic::catch_unwind(|| play(seed));
        let (seen, offered) = played.unwrap_or_else(|_| panic!("seed {seed} broke an invariant"));
        states.extend(seen);
        actions.extend(offered);
    }
    assert_eq!(Vec::from_iter(states), JobState::VARIANTS);
    let missed = ActionKind::VARIANTS.iter().filter(|kind| !kind.is_read_only() && !actions.contains(kind));
    assert_eq!(missed.collect::<Vec<_>>(), [] as [&ActionKind; 0]);
}
