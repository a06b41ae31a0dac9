//! Runs each step that the state calls for, once at a time, for as long as it is called for.

use std::{
    collections::{HashMap, HashSet},
    panic::AssertUnwindSafe,
    time::Duration,
};

use futures::FutureExt;
use tokio::{task::JoinSet, time::sleep};
use tracing::Instrument;

use super::{
    Engine,
    review::{inspect::inspect_step, reviewer::assign_step},
};
use crate::{
    engine::{
        job::{
            clear::clear_step, kill::halt_step, pin::pin_step, recover::recover_step, remove::remove_step,
            repair::repair_step, start::start_step,
        },
        plan::{cancel::shelve_step, finish::finish_step, run::prepare_step},
        pull_request::{conclude::conclude_step, poll::poll_step, push::push_step},
        supervise::{
            budget::{interrupt_step, time_budget_step},
            handover::handover_step,
            send::deliver_step,
            transcript::read_transcript_step,
            wake::wake_step,
        },
        train::drive::drive_train,
    },
    model::{
        error::{Reason, Result},
        id::Owner,
        text,
        view::event::{Event, Kind},
        world::step::{Stall, Step},
    },
};

/// A step that has failed this often in a row is stuck.
const FAILURES_TO_STALL: u32 = 3;
/// So is a brief step that has run this long. Waiting for an agent's turn to end takes up to a minute.
const TIME_TO_STALL: Duration = Duration::from_secs(90);
/// A lasting step that has run this long without failing is stuck no more.
const TIME_TO_RECOVER: Duration = Duration::from_secs(5);

pub(super) async fn reconcile(engine: &'static Engine) {
    let mut changes = engine.store.watch();
    let mut active = HashSet::new();
    let mut tasks = JoinSet::new();
    let mut failures = HashMap::<Step, u32>::new();
    loop {
        let world = changes.borrow_and_update().clone();
        let steps = world.steps();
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
    let outcome = tokio::select! {
        outcome = AssertUnwindSafe(perform(engine, step)).catch_unwind() => outcome,
        never = report_if_slow(engine, step) => match never {},
    };
    let Err(error) = outcome.unwrap_or_else(|_| Err(Reason::Internal.because("it panicked"))) else {
        tracing::info!("done");
        set_stall(engine, step, None).await;
        return true;
    };
    tracing::warn!(%error, "a step failed");
    if failed + 1 >= FAILURES_TO_STALL {
        let cause = text::one_line(&error.to_string(), 600);
        set_stall(
            engine,
            step,
            Some(format!("mission cannot {}, and keeps trying: {cause}", step.purpose())),
        )
        .await;
    }
    sleep(Duration::from_millis(100 << failed.min(7))).await;
    false
}

/// Runs beside a step. It marks a brief one that is slow as stalled, and clears the stall of a lasting one.
async fn report_if_slow(engine: &Engine, step: &Step) -> std::convert::Infallible {
    if step.is_brief() {
        sleep(TIME_TO_STALL).await;
        let slow =
            format!("mission is slow to {}; it may be waiting for a git hook or a server", step.purpose());
        set_stall(engine, step, Some(slow)).await;
    } else {
        sleep(TIME_TO_RECOVER).await;
        set_stall(engine, step, None).await;
    }
    std::future::pending().await
}

/// Stalls are kept in memory, so they show even when the disk is what is stuck.
async fn set_stall(engine: &Engine, step: &Step, message: Option<String>) {
    if engine.store.world().stalls.get(step).map(|stall| &stall.message) == message.as_ref() {
        return;
    }
    let shown = engine.store.apply(|world, now| {
        let since = world.stalls.remove(step).map_or(now, |stall| stall.since);
        world.stalls.extend(message.map(|message| (step.clone(), Stall { message, since })));
        Ok(())
    });
    let told = engine.store.update(|tx| {
        let waiting = tx.jobs.values().filter(|job| tx.calls_for(step, Owner::Job(job.id)));
        let events: Vec<_> = waiting.map(|job| Event::of_job(Kind::JobUpdated, job, "", "")).collect();
        events.into_iter().for_each(|event| tx.emit(event));
        Ok(())
    });
    if let Err(error) = shown.await.and(told.await) {
        tracing::warn!(%error, "could not announce a stall");
    }
}

/// Each is boxed, so that a task is as large as its own step and not as the largest.
async fn perform(engine: &'static Engine, step: &Step) -> Result<()> {
    match step {
        Step::Start(id) => start_step(engine, *id).boxed(),
        Step::Watch(run) => engine.panes.watch(*run).boxed(),
        Step::Halt(id) => halt_step(engine, *id).boxed(),
        Step::Pin(id) => pin_step(engine, *id).boxed(),
        Step::Inspect(id) => inspect_step(engine, *id).boxed(),
        Step::AssignReviewer(id) => assign_step(engine, *id).boxed(),
        Step::Repair(id) => repair_step(engine, *id).boxed(),
        Step::ReadTranscript(run) => read_transcript_step(engine, *run).boxed(),
        Step::Wake(id) => wake_step(engine, *id).boxed(),
        Step::HandOver(id) => handover_step(engine, *id).boxed(),
        Step::Interrupt(id) => interrupt_step(engine, *id).boxed(),
        Step::TimeBudget(owner) => time_budget_step(engine, *owner).boxed(),
        Step::Deliver(id) => deliver_step(engine, *id).boxed(),
        Step::Recover(id) => recover_step(engine, *id).boxed(),
        Step::Clear(id) => clear_step(engine, *id).boxed(),
        Step::Remove(id) => remove_step(engine, *id).boxed(),
        Step::Train(queue_id) => drive_train(engine, queue_id).boxed(),
        Step::Prepare(id) => prepare_step(engine, *id).boxed(),
        Step::Finish(id) => finish_step(engine, *id).boxed(),
        Step::Shelve(id) => shelve_step(engine, *id).boxed(),
        Step::Push(id) => push_step(engine, *id).boxed(),
        Step::PollPullRequests(git_dir) => poll_step(engine, git_dir).boxed(),
        Step::Conclude(id) => conclude_step(engine, *id).boxed(),
        Step::Radar(git_dir) => engine.radar.follow_repository(git_dir).boxed(),
    }
    .await
}
