//! Takes a job's lock, and reads the job as it is once the lock is ours.

use std::sync::Arc;

use crate::{
    engine::{Engine, JobLock},
    model::{Job, JobId, Owner, Result, Step},
};

/// For a step: `None` if it is no longer called for.
pub async fn lock_for(engine: &Engine, step: &Step, id: JobId) -> Option<(JobLock, Arc<Job>)> {
    let (lock, job) = lock_job(engine, id).await.ok()?;
    engine.state.world().calls_for(step, Owner::Job(id)).then_some((lock, job))
}

pub async fn lock_job(engine: &Engine, id: JobId) -> Result<(JobLock, Arc<Job>)> {
    let lock = engine.locks.job(id).await;
    Ok((lock, engine.state.job(id)?))
}
