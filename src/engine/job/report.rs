//! Takes an agent's report on its own work.

use std::sync::Arc;

use crate::{
    engine::{Engine, Permit},
    model::{
        Job, Result,
        job::report::{Report, ReportStatus},
    },
};

pub async fn report(engine: &Engine, permit: &Permit, name: &str, report: Report) -> Result<Arc<Job>> {
    let id = permit.job(engine, name).await?.id;
    // A quick agent can report before its pane is on record.
    let world =
        engine.state.until(|world| !world.jobs.get(&id).is_some_and(|job| job.agent.is_starting())).await;
    let job = world.job(id)?;
    let screen = match (report.status, job.run_id()) {
        (ReportStatus::Failed | ReportStatus::Rejected, Some(run)) => {
            engine.panes.last_screen(job, run).await?
        }
        _ => String::new(),
    };
    let secrets = engine.environments.secrets(job).await?;
    let (message, title) =
        (secrets.redact(&report.message), report.title.as_deref().map(|title| secrets.redact(title)));
    let artifacts = report.artifacts.iter().map(|artifact| secrets.redact(artifact)).collect();

    engine
        .state
        .update_job(id, |job, at| {
            job.take_report(Report { at, message, title, artifacts, ..report }, &screen)
        })
        .await?;
    engine.state.job(id)
}
