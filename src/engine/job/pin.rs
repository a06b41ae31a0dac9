//! Fixes the one commit of a finished job that is tested and merged, and queues it.

use std::sync::Arc;

use crate::{
    engine::{
        Engine,
        job::{lock::lock_for, turn::await_turn},
        owners::workspaces::WorkError,
        pull_request::propose::{propose, update_branch},
    },
    model::{
        error::Result,
        id::JobId,
        job::Job,
        rules::admission::Consent,
        settings::LandAs,
        world::{World, step::Step},
    },
};

pub async fn pin_step(engine: &Engine, id: JobId) -> Result<()> {
    await_turn(engine, id).await;
    let Some((lock, job)) = lock_for(engine, &Step::Pin(id), id).await else { return Ok(()) };
    let job = engine.workspaces.follow(job).await?;
    let prepared = prepare_queue(engine, &job).await;
    let job = engine.store.job(id).ok().filter(|now| now.attempt == job.attempt).unwrap_or(job);
    let work = match prepared.and_then(|()| job.queue_branch()) {
        Ok(branch) => engine.workspaces.check_work(&lock, &job, &branch, None).await,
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

/// Work for a pull request goes on top of what the remote has now.
async fn prepare_queue(engine: &Engine, job: &Arc<Job>) -> Result<()> {
    let is_planned = engine.store.world().live_plan_of(job).is_some();
    if job.proposal.is_none() && (is_planned || job.settings().land_as == LandAs::Local) {
        return Ok(());
    }
    let git = engine.workspaces.git_for(job).await?;
    propose(engine, &git, std::slice::from_ref(job), &job.target_or(None)?).await?;
    update_branch(engine, &git, job.id).await
}
