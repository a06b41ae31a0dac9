//! Finds the test log that a request means.

use crate::{
    engine::{Caller, Engine, find::find_job, owners::test_runs::log::Log},
    model::{JobId, Owner, Reason, Result, TestRunId, World},
};

/// The log of the run with the id `run`, or else of the run that tests or has decided the job.
pub async fn test_log(engine: &Engine, caller: &Caller, name: &str, run: &str) -> Result<Log> {
    let (id, missing) = if run.is_empty() {
        let job = find_job(engine, caller, name).await?;
        let missing = format!("no test log is kept for job \"{}\", which is {}", job.name, job.state());
        (run_of(&engine.state.world(), job.id), missing)
    } else {
        (run.parse().ok(), format!("the test run {run:?} was not found"))
    };
    let log = match id {
        Some(id) => engine.test_runs.follow_log(id).await?,
        None => None,
    };
    let mut log =
        log.ok_or_else(|| Reason::NotFound.because(missing).hint("`mission train` lists the latest runs"))?;
    let world = engine.state.world();
    let running = id.and_then(|id| world.testing.get(&id));
    if let Some(job) = running.and_then(|run| world.jobs.values().find(|job| run.carries(Owner::Job(job.id))))
    {
        log.secrets = engine.environments.secrets(job).await?;
    }
    Ok(log)
}

/// The smallest run that is testing the job, or else the one that last decided its fate.
pub fn run_of(world: &World, job: JobId) -> Option<TestRunId> {
    let running = world.testing.values().filter(|run| run.carries(Owner::Job(job)));
    let smallest = running.min_by_key(|run| run.entries.len()).map(|run| run.id);
    smallest.or(world.jobs.get(&job)?.work.decided_by())
}
