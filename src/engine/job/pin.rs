//! Fixes the one commit of a finished job that is tested and merged, and queues it.

use std::{sync::Arc, time::Duration};

use tokio::time::timeout;

use crate::{
    engine::{
        Engine,
        job::lock::lock_for,
        owners::workspaces::WorkError,
        pull_request::propose::{propose, update_branch},
    },
    model::{
        agent::signals::Look,
        error::Result,
        id::JobId,
        job::{Job, state::JobState},
        rules::admission::Consent,
        settings::LandAs,
        world::{World, step::Step},
    },
};

/// Agents often commit just after they report, but a turn may also never end.
const TURN_LIMIT: Duration = Duration::from_secs(60);
const STOP_HOOK_LIMIT: Duration = Duration::from_mins(5);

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

/// Waits for the agent's turn to end, so that its files are at rest.
pub async fn await_turn(engine: &Engine, id: JobId) {
    let over = engine.store.until(|world| !world.jobs.get(&id).is_some_and(|job| job.is_mid_turn()));
    // Past either limit we take what is there.
    if timeout(TURN_LIMIT, over).await.is_ok() {
        let _ = timeout(STOP_HOOK_LIMIT, await_stop_hooks(engine, id)).await;
    }
}

/// An agent may run the user's own stop hooks beside ours. Its screen shows work until they have ended.
async fn await_stop_hooks(engine: &Engine, id: JobId) -> Result<()> {
    let Some(run) = engine.store.job(id)?.live_run_id() else { return Ok(()) };
    let mut redraws = engine.panes.redraws(run);
    while engine.panes.look(&*engine.store.job(id)?).await? == Look::Working {
        tokio::select! {
            () = redraws.next() => {}
            _ = engine.store.until(|world| world.jobs.get(&id).is_none_or(|job| job.live_run().is_none())) => break,
        }
    }
    Ok(())
}

pub async fn await_turn_if_finished(engine: &Engine, job: &Job) {
    if job.state() != JobState::Running {
        await_turn(engine, job.id).await;
    }
}
