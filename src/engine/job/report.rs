//! Takes an agent's report on its own work.

use std::sync::Arc;

use crate::{
    engine::{Caller, Engine},
    model::{
        error::Result,
        job::Job,
        report::{Report, ReportStatus},
    },
};

impl Engine {
    pub async fn report(&self, caller: &Caller, name: &str, report: Report) -> Result<Arc<Job>> {
        // A quick agent can report before its pane is on record.
        let id = self.controlled_job(caller, name).await?.id;
        let job = self
            .store
            .until(|world| !world.jobs.get(&id).is_some_and(|job| job.is_starting()))
            .await
            .job(id)?
            .clone();
        let screen = match (report.status, job.run_id()) {
            (ReportStatus::Failed | ReportStatus::Rejected, Some(run)) => self.last_screen(run).await?,
            _ => String::new(),
        };
        self.store.update_job(id, |job, at| job.take_report(Report { at, ..report }, &screen)).await?;
        self.store.job(id)
    }
}
