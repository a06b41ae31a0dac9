//! Keeps track of the concerns that a person has been shown, as an approval covers only those.

use std::sync::Arc;

use crate::{
    engine::Engine,
    model::{
        Job, JobId, World,
        job::review::{note_shown, unshown},
    },
};

/// For a reply that describes these jobs with their concerns.
pub async fn note_printed(engine: &Engine, jobs: &[Arc<Job>]) {
    let with_news: Vec<_> = jobs.iter().filter(|job| !unshown(job).is_empty()).collect();
    if with_news.is_empty() {
        return;
    }
    let record = engine.state.update(|tx| {
        with_news.iter().for_each(|described| tx.jobs.change(described.id, |job| note_shown(job, described)));
        Ok(())
    });
    // A full disk must not fail the read. An approval then asks once more.
    if let Err(error) = record.await {
        tracing::debug!(%error, "could not record what was shown");
    }
}

/// For a reply that tells of these jobs in brief, and so has the concerns only of those that they hold.
pub async fn note_checkpoints(engine: &Engine, world: &World, ids: &[JobId]) {
    let held = ids.iter().filter_map(|id| world.jobs.get(id)).filter(|job| job.checkpoint().is_some());
    note_printed(engine, &held.cloned().collect::<Vec<_>>()).await;
}
