//! Fixes the one commit of a finished job that is tested and merged, and queues it.

use std::time::Duration;

use crate::{
    engine::{Engine, job::lock::lock_for, owners::workspaces::WorkError},
    model::{
        error::Result,
        id::JobId,
        job::{Job, state::JobState},
        rules::admission::Consent,
        world::{World, step::Step},
    },
};

/// Agents often commit just after they report, but a turn may also never end.
const TURN_LIMIT: Duration = Duration::from_secs(60);

pub async fn pin_step(engine: &Engine, id: JobId) -> Result<()> {
    await_turn(engine, id).await;
    let Some((lock, job)) = lock_for(engine, &Step::Pin(id), id).await else { return Ok(()) };
    let job = engine.workspaces.follow(job).await?;
    let work = match job.target_or(None) {
        Ok(target) => engine.workspaces.check_work(&lock, &job, &target, None).await,
        Err(error) => Err(WorkError::Fault(error)),
    };
    let work = work.map_err(WorkError::into_failure);
    let admit = |world: &mut World, now| {
        // The landing may have been cancelled meanwhile.
        let is_wanted = world.still_has(&job) && world.awaits_pin(world.job(id)?);
        if is_wanted { world.admit(&job, work, Consent::NOTHING, now) } else { Ok(()) }
    };
    engine.store.apply(admit).await
}

/// Waits for the agent's turn to end, so that its files are at rest.
pub async fn await_turn(engine: &Engine, id: JobId) {
    let over = engine.store.until(|world| !world.jobs.get(&id).is_some_and(|job| job.is_mid_turn()));
    // Past the limit we take what is there.
    let _ = tokio::time::timeout(TURN_LIMIT, over).await;
}

pub async fn await_turn_if_finished(engine: &Engine, job: &Job) {
    if job.state() != JobState::Running {
        await_turn(engine, job.id).await;
    }
}
