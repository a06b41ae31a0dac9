//! Waits out a job's parking, and ends it as `rules::accounts` says.

use std::time::Duration;

use super::interrupt::{interrupt, leave_error_menu};
use crate::{
    engine::{Engine, job::lock::lock_for, owners::panes::Force},
    model::{
        Job, JobId, Look, Result, Step, Time, World,
        job::{Handover, WakeStage, handover, parking},
        rules::accounts::Unparking,
    },
    system::clock,
};

/// Timers stand still while a laptop sleeps, so the wall clock is looked at this often.
const CLOCK_CHECK: Duration = Duration::from_secs(20);
/// An agent that says it will go on by itself gets this long past the reset.
const OWN_RESUME: Duration = Duration::from_mins(3);
/// The gap between two wakes on one account, in which the first may meet the limit again.
const STAGGER: Duration = Duration::from_secs(2);

fn next_for(world: &World, id: JobId) -> Option<(Time, Unparking)> {
    world.usage_limits().next_for(world.jobs.get(&id).filter(|job| job.spending.cap().is_none())?)
}

/// False if `has_changed` came true first.
pub(super) async fn sleep_until(engine: &Engine, due: Time, has_changed: impl Fn(&World) -> bool) -> bool {
    while clock::now() < due {
        tokio::select! {
            () = clock::sleep(due.since(clock::now()).min(CLOCK_CHECK)) => {}
            _ = engine.state.until(&has_changed) => return false,
        }
    }
    true
}

pub(in crate::engine) async fn wake_step(engine: &Engine, id: JobId) -> Result<()> {
    let Ok(job) = engine.state.job(id) else { return Ok(()) };
    leave_error_menu(engine, &job).await?;
    let next = next_for(&engine.state.world(), id);
    let Some((due, unparking)) = next.clone() else { return Ok(()) };
    let has_changed = |world: &World| next_for(world, id) != next;
    if !sleep_until(engine, due, has_changed).await {
        return Ok(());
    }
    let Ok(job) = engine.state.job(id) else { return Ok(()) };
    let is_unasked = job.agent.parking().is_some_and(|parking| parking.stage == WakeStage::Waiting);
    let mut turn = None;
    if unparking == Unparking::Wake && is_unasked {
        if waits_by_itself(engine, &job).await?
            && !sleep_until(engine, due.plus(OWN_RESUME), has_changed).await
        {
            return Ok(());
        }
        turn = Some(engine.locks.account(&job.spec.agent.name).await);
    }
    if unpark(engine, id, unparking, has_changed).await? && turn.is_some() {
        clock::sleep(STAGGER).await;
    }
    Ok(())
}

async fn waits_by_itself(engine: &Engine, job: &Job) -> Result<bool> {
    engine.panes.shows(job, job.spec.agent.waiting_when.as_deref()).await
}

/// False if the job had moved on meanwhile.
async fn unpark(
    engine: &Engine,
    id: JobId,
    unparking: Unparking,
    has_changed: impl Fn(&World) -> bool,
) -> Result<bool> {
    let Some((lock, job)) = lock_for(engine, &Step::Wake(id), id).await else { return Ok(false) };
    if has_changed(&engine.state.world()) {
        return Ok(false);
    }
    if job.agent.is_looping() {
        engine.panes.stop_agent(&lock, Force::Gently).await?;
    } else if matches!(unparking, Unparking::Wake | Unparking::GiveUp) && is_retrying(engine, &job).await? {
        interrupt(engine, &lock, &job).await?;
    }
    let record = engine.state.apply(|world, now| {
        if has_changed(world) {
            return Ok(false);
        }
        let job = world.job_mut(id)?;
        match unparking {
            Unparking::Wake => parking::wake(job, now),
            Unparking::TryLater => parking::miss_wake(job, now),
            Unparking::GiveUp => parking::give_up_waking(job, now)?,
            Unparking::HandOver(to) => {
                let why = job.agent.parking().map(|parking| parking.fault.describe()).unwrap_or_default();
                handover::order(job, Handover { to, why: format!("it met {why}"), note: String::new() }, now);
            }
        }
        Ok(true)
    });
    record.await
}

/// A message would only queue up behind the agent's own retries.
async fn is_retrying(engine: &Engine, job: &Job) -> Result<bool> {
    Ok(waits_by_itself(engine, job).await? || engine.panes.look(job).await? == Look::Working)
}
