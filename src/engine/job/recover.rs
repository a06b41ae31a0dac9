//! Finishes or undoes a merge or a sync that a daemon's death cut short, and brings back a cleared worktree.

use crate::{
    engine::{
        Engine,
        job::{clear::bring_back_worktree, lock::lock_for},
    },
    model::{
        error::Result,
        id::JobId,
        job::{Job, Landing, Pending},
        world::step::Step,
    },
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
    let landed = match &job.pending {
        None => return Ok(()),
        Some(Pending::Sync) => {
            // The work is in the trash, and whatever is left in progress fails the job's next check.
            if let Err(error) = async { engine.workspaces.git_in(job).await?.abort().await }.await {
                tracing::warn!(%error, job = %job.id, "could not undo a sync");
            }
            None
        }
        Some(Pending::Merge(landing)) => {
            let git = engine.repositories.git(&job.repo);
            let (tip, landed) = tokio::try_join!(git.tip(&landing.target), git.resolve(&landing.landed))?;
            match tip.zip(landed) {
                Some((tip, landed)) => git.is_ancestor(&landed, &tip.commit).await?.then(|| landing.clone()),
                None => None,
            }
        }
    };
    conclude(engine, job, landed).await
}

/// Clears the job's pending request. With a landing, that was a merge which went through.
pub(super) async fn conclude(engine: &Engine, job: &Job, landed: Option<Landing>) -> Result<()> {
    engine
        .store
        .update_job(job.id, |job, now| {
            job.pending = None;
            landed.map_or(Ok(()), |landing| job.merged(landing, now))
        })
        .await
}
