//! Runs each step that the state calls for, once at a time, for as long as it is called for.

use std::{
    collections::{HashMap, HashSet},
    panic::AssertUnwindSafe,
    time::Duration,
};

use futures::FutureExt;
use tokio::task::JoinSet;
use tracing::Instrument;

use super::{
    Engine,
    review::{inspect::inspect_step, reviewer::assign_step},
    watchdog::Watchdog,
};
use crate::{
    engine::{
        job::{
            clear::clear_step, kill::halt_step, recover::recover_step, refresh::await_merge_step,
            remove::remove_step, repair::repair_step, start::start_step,
        },
        landing::{pin::pin_step, plan::finish_step, push::push_step},
        limits::read_limits_step,
        plan::{cancel::shelve_step, run::prepare_step},
        pull_request::{
            catch_up::catch_up_step, conclude::conclude_step, merge_test::merge_test_step, poll::poll_step,
        },
        supervise::{
            budget::{interrupt_step, time_budget_step},
            handover::handover_step,
            send::deliver_step,
            sleep::sleep_step,
            transcript::read_transcript_step,
            wake::wake_step,
        },
        train::{drive::drive_train, trial::trial_step},
    },
    model::{Reason, Result, Step, World, text, view::event::job_events, world::step::Stall},
    system::clock,
};

/// A step that has failed this often in a row is stuck.
const FAILURES_TO_STALL: u32 = 3;
/// So is a brief step that has run this long. Waiting for an agent's turn to end takes up to a minute.
const TIME_TO_STALL: Duration = Duration::from_secs(90);
/// A lasting step that has run this long without failing is stuck no more.
const TIME_TO_RECOVER: Duration = Duration::from_secs(5);

/// A step that ends sooner, changes nothing and is still due has failed: it would only spin.
const AT_ONCE: Duration = Duration::from_millis(100);

pub(super) async fn reconcile(engine: &'static Engine) {
    let mut changes = engine.state.watch();
    let mut active = HashSet::new();
    let mut tasks = JoinSet::new();
    let mut failures = HashMap::<Step, u32>::new();
    let mut watchdog = Watchdog::new(engine.home);
    loop {
        let world = changes.borrow_and_update().clone();
        let steps = world.steps();
        watchdog.set_busy(steps.iter().any(Step::needs_a_daemon)).await;
        failures.retain(|step, _| steps.contains(step));
        for step in world.stalls.keys().filter(|step| !steps.contains(step)) {
            set_stall(engine, step, None).await;
        }
        for step in steps.into_iter().filter(|step| active.insert(step.clone())) {
            let failed = failures.get(&step).copied().unwrap_or(0);
            let span = tracing::info_span!("step", ?step);
            tasks.spawn(async move { (attempt(engine, &step, failed).await, step) }.instrument(span));
        }
        tokio::select! {
            _ = changes.changed() => {}
            Some(Ok((worked, step))) = tasks.join_next() => {
                active.remove(&step);
                let failed = failures.entry(step).or_default();
                *failed = if worked { 0 } else { *failed + 1 };
            }
        }
    }
}

/// A step puts its own failures on record. One that could not, as on a full disk, is tried
/// again after a pause that grows: no event tells when there is room.
async fn attempt(engine: &'static Engine, step: &Step, failed: u32) -> bool {
    tracing::info!("began");
    engine.home.failpoint(step.purpose());
    let (before, began) = (engine.state.world(), clock::instant());
    let outcome = tokio::select! {
        outcome = AssertUnwindSafe(perform(engine, step)).catch_unwind() => outcome,
        never = report_if_slow(engine, step) => match never {},
    };
    let outcome = match outcome {
        Err(_) => Err(Reason::Internal.because("it panicked")),
        Ok(Ok(()))
            if clock::instant() - began < AT_ONCE && engine.state.world().is_left_undone(step, &before) =>
        {
            Err(Reason::Internal.because("it makes no progress"))
        }
        Ok(outcome) => outcome,
    };
    let Err(error) = outcome else {
        tracing::info!("done");
        set_stall(engine, step, None).await;
        return true;
    };
    tracing::warn!(%error, "a step failed");
    if failed + 1 >= FAILURES_TO_STALL {
        let cause = text::one_line(&error.to_string(), 600);
        let message = format!("mission cannot {}, and keeps trying: {cause}", step.purpose());
        set_stall(engine, step, Some(Stall { message, since: clock::now(), is_failing: true })).await;
    }
    clock::sleep(Duration::from_millis(100 << failed.min(7))).await;
    false
}

/// Runs beside a step. It marks a brief one that is slow as stalled, and clears the stall of a lasting one.
async fn report_if_slow(engine: &Engine, step: &Step) -> std::convert::Infallible {
    if step.is_brief() {
        clock::sleep(TIME_TO_STALL).await;
        let message =
            format!("mission is slow to {}; it may be waiting for a git hook or a server", step.purpose());
        set_stall(engine, step, Some(Stall { message, since: clock::now(), is_failing: false })).await;
    } else {
        clock::sleep(TIME_TO_RECOVER).await;
        set_stall(engine, step, None).await;
    }
    std::future::pending().await
}

/// Stalls are kept in memory, so they show even when the disk is what is stuck. Their events are a change of their own.
async fn set_stall(engine: &Engine, step: &Step, stall: Option<Stall>) {
    let before = engine.state.world();
    let known = before.stalls.get(step);
    if known.map(|known| &known.message) == stall.as_ref().map(|stall| &stall.message) {
        return;
    }
    let stall = stall.map(|stall| Stall { since: known.map_or(stall.since, |known| known.since), ..stall });
    let mut tx = engine.state.begin().await;
    let before = World::clone(&tx);
    tx.stalls.remove(step);
    tx.stalls.extend(stall.map(|stall| (step.clone(), stall)));
    let events: Vec<_> = tx.jobs.awake().flat_map(|job| job_events(Some(job), job, &before, &tx)).collect();
    let shown = engine.state.commit(tx).await;
    let told = engine.state.update(|tx| {
        events.into_iter().for_each(|event| tx.emit(event));
        Ok(())
    });
    if let Err(error) = shown.and(told.await) {
        tracing::warn!(%error, "could not announce a stall");
    }
}

async fn perform(engine: &'static Engine, step: &Step) -> Result<()> {
    match step {
        Step::Start(id) => start_step(engine, *id).await,
        Step::Watch(run) => engine.panes.watch(*run).await,
        Step::Halt(id) => halt_step(engine, *id).await,
        Step::Sleep(id) => sleep_step(engine, *id).await,
        Step::Pin(id) => pin_step(engine, *id).await,
        Step::Inspect(id) => inspect_step(engine, *id).await,
        Step::Trial(id) => trial_step(engine, *id).await,
        Step::AssignReviewer(id) => assign_step(engine, *id).await,
        Step::Repair(id) => repair_step(engine, *id).await,
        Step::ReadTranscript(run) => read_transcript_step(engine, *run).await,
        Step::Wake(id) => wake_step(engine, *id).await,
        Step::HandOver(id) => handover_step(engine, *id).await,
        Step::Interrupt(id) => interrupt_step(engine, *id).await,
        Step::TimeBudget(owner) => time_budget_step(engine, *owner).await,
        Step::Deliver(id) => deliver_step(engine, *id).await,
        Step::Recover(id) => recover_step(engine, *id).await,
        Step::Clear(id) => clear_step(engine, *id).await,
        Step::Remove(id) => remove_step(engine, *id).await,
        Step::Train(queue_id) => drive_train(engine, queue_id).await,
        Step::Prepare(id) => prepare_step(engine, *id).await,
        Step::Finish(id) => finish_step(engine, *id).await,
        Step::AwaitMerge(id) => await_merge_step(engine, *id).await,
        Step::Shelve(id) => shelve_step(engine, *id).await,
        Step::Push(id) => push_step(engine, *id).await,
        Step::PollPullRequests(git_dir) => poll_step(engine, git_dir).await,
        Step::TestMerge(url) => merge_test_step(engine, url).await,
        Step::CatchUp(url) => catch_up_step(engine, url).await,
        Step::Conclude(id) => conclude_step(engine, *id).await,
        Step::ReadLimits(git_dir) => read_limits_step(engine, git_dir).await,
        Step::KeepHooks(git_dir) => engine.workspaces.watch_hooks(git_dir).await,
        Step::Radar(git_dir) => engine.radar.follow_repository(git_dir).await,
    }
}
