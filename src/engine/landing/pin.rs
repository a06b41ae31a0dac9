//! Takes the commit of a job that goes to the train by itself or by its plan, and queues it.

use std::sync::Arc;

use crate::{
    engine::{
        Engine,
        job::{lock::lock_for, recover::lock_recovered, turn::await_turn},
        owners::workspaces::WorkError,
        pull_request::propose::{choose_route, update_branch},
    },
    git::Git,
    model::{
        Consent, Env, Failure, Job, JobId, LandAs, Owner, Plan, Result, Step, World, rules::gate::Approval,
    },
};

pub async fn pin_step(engine: &Engine, id: JobId) -> Result<()> {
    await_turn(engine, id).await;
    let Some((lock, job)) = lock_for(engine, &Step::Pin(id), id).await else { return Ok(()) };
    let job = engine.workspaces.follow(job).await?;
    let git = engine.workspaces.git_for(&job).await?;
    let taken = async {
        let job = prepare_queue(engine, &git, &job).await?;
        let approval =
            Approval::of(None, job.work.way_out().approved.as_ref().map(|approved| &approved.commit));
        engine.workspaces.check_work(&lock, &git, &job, Some(&job.queue_branch()?), approval).await
    };
    let work = taken.await.map_err(WorkError::into_failure);
    let admit = |world: &mut World, now| {
        // The landing may have been cancelled meanwhile, or its target may have changed.
        let current = world.job(id)?;
        let is_wanted =
            world.still_has(&job) && world.awaits_pin(current) && current.target() == job.target();
        if is_wanted { world.admit(&job, work, Consent::Nobody, now) } else { Ok(()) }
    };
    engine.state.apply(admit).await
}

/// Work for a pull request goes on top of what the remote has now. Returns the job as it then is.
async fn prepare_queue(engine: &Engine, git: &Git, job: &Arc<Job>) -> Result<Arc<Job>> {
    if job.work.proposal().is_none()
        && job.work.request().is_none_or(|request| request.land_as == LandAs::Local)
    {
        return Ok(job.clone());
    }
    let route =
        choose_route(engine, git, std::slice::from_ref(job), &job.target_or(None)?, Vec::new()).await?;
    engine.state.edit_job(job.id, |job| route.bind(job)).await?;
    update_branch(engine, git, &job.repo, &route.proposal).await?;
    engine.state.job(job.id)
}

/// For a person's decision on a job of a live plan, which then takes their environment.
///
/// Work that fails a check goes on record as failed, and that is also the error.
pub async fn requeue(
    engine: &Engine,
    read: &Job,
    env: &Env,
    consent: Consent,
    approval: Approval,
) -> Result<()> {
    await_turn(engine, read.id).await;
    let (lock, job) = lock_recovered(engine, read.id).await?;
    let git = engine.workspaces.git_with(&job, env);
    let work = engine.workspaces.check_work(&lock, &git, &job, Some(&job.queue_branch()?), approval).await;
    let _queue = engine.locks.landing(&job.repo).await;
    let record = engine.state.update(|tx| {
        tx.plan_of(read).map(Plan::require_live).transpose()?;
        engine.environments.adopt(tx, Owner::Job(read.id), env.clone());
        let now = tx.now;
        tx.admit(read, work.map_err(WorkError::into_failure), consent, now)?;
        let job = tx.job(read.id)?;
        Ok(job.failure().or(job.phase.coming_repair().map(|repair| &repair.failure)).map(Failure::to_error))
    });
    record.await?.map_or(Ok(()), |error| Err(error.about(format!("job \"{}\"", job.name))))
}
