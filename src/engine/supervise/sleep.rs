//! Closes an agent that has rested for long, and wakes it for a person who comes to look.

use std::time::Duration;

use crate::{
    engine::{
        Engine, JobLock,
        job::{launch::once_started, lock::lock_for, recover::lock_recovered},
        owners::{panes::Force, workspaces::require_worktree},
    },
    model::{Job, JobId, Look, Result, Step, Time, World, job::sleep},
    system::clock,
};

/// No event tells when a draft, a viewer or a command in the background has gone.
const LOOK_AGAIN: std::ops::Range<Duration> = Duration::from_secs(1)..Duration::from_mins(1);

/// Since when the agent has rested, and for how long it may.
fn rest_of(world: &World, id: JobId) -> Option<(Time, Duration)> {
    let job = world.jobs.get(&id)?;
    Some((world.rests_since(job)?, sleep::rest_allowed(job, &world.machine)))
}

pub(in crate::engine) async fn sleep_step(engine: &Engine, id: JobId) -> Result<()> {
    let is_decided = || engine.state.job(id).is_ok_and(|job| sleep::is_falling_asleep(&job));
    while let Some(rest) = rest_of(&engine.state.world(), id).filter(|_| !is_decided()) {
        let (since, allowed) = rest;
        let changes = || engine.state.until(|world| rest_of(world, id) != Some(rest));
        if clock::timeout(since.plus(allowed).since(clock::now()), changes()).await.is_ok() {
            continue;
        }
        let Some((lock, job)) = lock_for(engine, &Step::Sleep(id), id).await else { return Ok(()) };
        if !is_in_use(engine, &lock, &job).await? {
            engine.state.edit_job(id, |job| sleep::begin_to_sleep(job, since)).await?;
            engine.home.failpoint("sleep.recorded");
            return close(engine, &lock).await;
        }
        drop(lock);
        clock::at_most(allowed.clamp(LOOK_AGAIN.start, LOOK_AGAIN.end), changes()).await;
    }
    // The last daemon may have died between the decision and the deed.
    match lock_for(engine, &Step::Sleep(id), id).await {
        Some((lock, _)) => close(engine, &lock).await,
        None => Ok(()),
    }
}

async fn close(engine: &Engine, lock: &JobLock) -> Result<()> {
    if sleep::is_falling_asleep(&*engine.state.job(lock.id())?) {
        engine.panes.stop_agent(lock, Force::Gently).await?;
    }
    Ok(())
}

/// What only its pane and its processes can tell.
async fn is_in_use(engine: &Engine, lock: &JobLock, job: &Job) -> Result<bool> {
    let keyboard = engine.panes.keyboard(lock, job).await?;
    let look = keyboard.look().await?;
    Ok(look == Look::Working
        || look.takes_keys()
        || engine.panes.has_background_work(job).await?
        || keyboard.has_draft().await?
        || keyboard.is_looked_at().await?)
}

/// Does nothing unless the agent is asleep. Returns once its pane is open.
pub async fn wake_for_visit(engine: &Engine, id: JobId) -> Result<()> {
    let job = engine.state.job(id)?;
    if job.agent.is_asleep() || sleep::is_falling_asleep(&job) {
        let (_lock, job) = lock_recovered(engine, id).await?;
        require_worktree(&job)?;
        let wake = |job: &mut Job, now| {
            sleep::wake_for_visit(job, now);
            Ok(())
        };
        engine.state.update_job(id, wake).await?;
    } else if !sleep::is_waking_for_visit(&job) {
        return Ok(());
    }
    once_started(engine, &job).await.map(drop)
}
