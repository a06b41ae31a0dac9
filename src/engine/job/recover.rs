//! Finishes or undoes a merge that a daemon's death cut short, and brings back a cleared worktree.

use crate::{
    engine::{
        Engine,
        job::{clear::bring_back_worktree, lock::lock_for},
    },
    model::{error::Result, id::JobId, job::Job, world::step::Step},
};

pub(in crate::engine) async fn recover_step(engine: &Engine, id: JobId) -> Result<()> {
    match lock_for(engine, &Step::Recover(id), id).await {
        Some((_lock, job)) => recover(engine, &job).await,
        None => Ok(()),
    }
}

pub(super) async fn recover(engine: &Engine, job: &Job) -> Result<()> {
    if job.is_worktree_removed() {
        bring_back_worktree(engine, job.id).await?;
    }
    let Some(merge) = job.work.merging() else { return Ok(()) };
    let git = engine.repositories.git(&job.repo);
    let (tip, landed) = tokio::try_join!(git.tip(&merge.target), git.resolve(&merge.landed))?;
    if let Some((tip, landed)) = tip.zip(landed)
        && git.is_ancestor(&landed, &tip.commit).await?
    {
        return engine.state.apply(|world, now| world.record_merge(job.id, merge.clone(), now)).await;
    }
    engine.state.edit_job(job.id, |job| job.work.set_merging(None)).await
}
