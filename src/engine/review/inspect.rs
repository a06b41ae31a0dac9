//! Reads work that nobody has asked to land, so that its concerns show before anyone does.

use std::sync::Arc;

use crate::{
    engine::Engine,
    model::{
        Job, JobId, Result,
        job::review::{Submission, has_loose_work, record_inspection},
    },
};

pub(in crate::engine) async fn inspect_step(engine: &Engine, id: JobId) -> Result<()> {
    let Ok(job) = engine.state.job(id) else { return Ok(()) };
    // Whatever keeps the work from being read now is reported when someone asks to land it.
    let submission = engine.workspaces.inspect(&job).await.inspect_err(|error| {
        tracing::debug!(%error, "could not read a job's work");
    });
    record(engine, &job, submission.ok()).await
}

/// The job, with its concerns known. "No changes" is checked anew, as a person may have made some.
pub async fn inspected(engine: &Engine, job: Arc<Job>) -> Result<Arc<Job>> {
    let world = engine.state.world();
    let may_be_stale = job.has_no_changes() && has_loose_work(&job) && !world.awaits_pin(&job);
    if (world.awaits_inspection(&job) || may_be_stale)
        && let Err(error) = inspect_step(engine, job.id).await
    {
        // A full disk must not fail the read.
        tracing::debug!(%error, "could not record a job's concerns");
    }
    engine.state.job(job.id)
}

/// Does nothing if the job has moved on since it was read.
pub(in crate::engine) async fn record(
    engine: &Engine,
    read: &Job,
    submission: Option<Submission>,
) -> Result<()> {
    let change = engine.state.apply(|world, _| {
        let is_same = |job: &Arc<Job>| {
            (has_loose_work(job) || job.has_failed_on_its_target())
                && job.agent.turns() == read.agent.turns()
                && job.work.review() == read.work.review()
        };
        if world.still_has(read) && world.jobs.get(&read.id).is_some_and(is_same) {
            record_inspection(world.job_mut(read.id)?, submission);
        }
        Ok(())
    });
    change.await
}
