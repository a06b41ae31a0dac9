//! Stops a job. The state changes first, so no exit can pass for success.

use std::sync::Arc;

use futures::future::join_all;

use crate::{
    engine::{
        Engine, Permit,
        job::{
            batch::{Batch, Jobs},
            lock::lock_for,
        },
        owners::{interrupts::HooksOf, panes::Force},
        train::target::seize_landing_lock,
    },
    model::{Job, JobId, Result, Step, World},
};

pub struct Killed {
    pub job: Arc<Job>,
    pub had_stopped: bool,
}

/// The jobs are stopped side by side, as each may take its seconds of grace.
pub async fn kill_many(engine: &Engine, permit: &Permit, which: Jobs, force: Force) -> Result<Batch<Killed>> {
    let jobs = which.find(engine, permit, World::can_be_killed).await?;
    let ids: Vec<_> = jobs.iter().map(|job| job.id.to_string()).collect();
    which.collect(&jobs, join_all(ids.iter().map(|id| kill(engine, permit, id, force))).await)
}

/// Stops a job, whatever it is doing.
pub async fn kill(engine: &Engine, permit: &Permit, name: &str, force: Force) -> Result<Killed> {
    let id = permit.job(engine, name).await?.id;
    // Whoever holds the job's lock may be waiting for one of the user's hooks. The stop is on
    // record first, so that the interrupted work cannot pass for a failure of the job's.
    let had_stopped = record_stop(engine, id).await?;
    let interruption = engine.interrupts.interrupt(HooksOf::Job(id));
    let lock = engine.locks.job(id).await;
    drop(interruption);
    // That holder may have set the job going again.
    record_stop(engine, id).await?;
    engine.home.failpoint("kill.recorded");
    engine.panes.close(&lock, force).await?;
    Ok(Killed { job: engine.state.job(id)?, had_stopped })
}

/// Returns whether the job had stopped already.
async fn record_stop(engine: &Engine, id: JobId) -> Result<bool> {
    let outside_the_train = engine.state.apply(|world, now| match world.job(id)?.ticket() {
        Some(_) => Ok(None),
        None => world.stop(id, now).map(Some),
    });
    if let Some(had_stopped) = outside_the_train.await? {
        return Ok(had_stopped);
    }
    // The train may be moving the target to this job's work, and then it is too late.
    let _queue = seize_landing_lock(engine, &engine.state.job(id)?.repo).await;
    engine.state.apply(|world, now| world.stop(id, now)).await
}

pub(in crate::engine) async fn halt_step(engine: &Engine, id: JobId) -> Result<()> {
    let Some((lock, _)) = lock_for(engine, &Step::Halt(id), id).await else { return Ok(()) };
    engine.panes.close(&lock, Force::Gently).await
}
