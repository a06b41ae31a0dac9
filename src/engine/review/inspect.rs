//! Reads work that nobody has asked to land, so that its concerns show before anyone does.

use std::sync::Arc;

use crate::{
    engine::Engine,
    model::{
        error::Result,
        id::JobId,
        job::{Job, review::Submission},
    },
};

pub(in crate::engine) async fn inspect_step(engine: &Engine, id: JobId) -> Result<()> {
    let Ok(job) = engine.store.job(id) else { return Ok(()) };
    // Whatever keeps the work from being read now is reported when someone asks to land it.
    let submission = engine.workspaces.inspect(&job).await.inspect_err(|error| {
        tracing::debug!(%error, "could not read a job's work");
    });
    record(engine, &job, submission.ok()).await
}

/// The job, with its concerns known. "No changes" is checked anew, as a person may have made some.
pub async fn inspected(engine: &Engine, job: Arc<Job>) -> Result<Arc<Job>> {
    let world = engine.store.world();
    let may_be_stale = job.has_no_changes() && job.has_loose_work() && !world.awaits_pin(&job);
    if (world.awaits_inspection(&job) || may_be_stale)
        && let Err(error) = inspect_step(engine, job.id).await
    {
        // A full disk must not fail the read.
        tracing::debug!(%error, "could not record a job's concerns");
    }
    engine.store.job(job.id)
}

/// Does nothing if the job has moved on since it was read.
pub(super) async fn record(engine: &Engine, read: &Job, submission: Option<Submission>) -> Result<()> {
    let change = engine.store.apply(|world, _| {
        let is_same = |job: &Arc<Job>| {
            job.has_loose_work() && job.turns() == read.turns() && job.review_record == read.review_record
        };
        if world.still_has(read) && world.jobs.get(&read.id).is_some_and(is_same) {
            world.job_mut(read.id)?.record_submission(submission);
        }
        Ok(())
    });
    change.await
}
