//! Follows an agent's transcript. It is read when the agent shows a sign of life, so an idle one costs nothing.

use std::{sync::Arc, time::Duration};

use crate::{
    agent::transcript::{Reading, Transcript},
    engine::Engine,
    model::{
        Job, Owner, Result, RunId, Time, World,
        job::{spending::record_usage, turns},
    },
    system::{blocking, clock},
};

/// The pause between two readings.
const PACE: Duration = Duration::from_millis(250);
/// Agents write a record a little after they have shown it, or told a hook.
const LAG: Duration = Duration::from_secs(2);

pub(in crate::engine) async fn read_transcript_step(engine: &Engine, run: RunId) -> Result<()> {
    let Ok(mut job) = engine.state.job(run.job) else { return Ok(()) };
    let path_of =
        |job: &Job| job.agent.run().filter(|own| own.number == run.number)?.signals.transcript.clone();
    let format = job.spec.agent.transcript.as_deref().and_then(|format| format.parse().ok());
    let (Some(format), Some(path)) = (format, path_of(&job)) else { return Ok(()) };
    let agent = job.spec.agent.name.clone();
    let session = job.agent.session_key();
    let mut transcript = Transcript::new(format, path, &engine.environments.of(Owner::Job(job.id)).await?);
    let mut redraws = engine.panes.redraws(run);
    let mut known = Reading::default();
    let mut has_waited_out_lag = false;
    loop {
        let is_last = job.agent.has_exited() || path_of(&job).as_deref() != Some(transcript.path());
        let reading;
        (reading, transcript) = blocking(move || Ok((transcript.read(clock::now()), transcript))).await?;
        if reading != known || is_last {
            let record = engine.state.apply(|world, now| {
                let Ok(job) = world.job_mut(run.job) else { return Ok(()) };
                record_usage(job, &agent, &session, reading.usage);
                if path_of(job).as_deref() == Some(transcript.path()) {
                    take_in(job, &reading, is_last, now);
                }
                Ok(())
            });
            record.await?;
            known = reading;
        }
        if is_last {
            return Ok(());
        }
        clock::sleep(PACE).await;
        let has_changed = |world: &World| !world.jobs.get(&run.job).is_some_and(|now| Arc::ptr_eq(now, &job));
        has_waited_out_lag = tokio::select! {
            () = redraws.next() => false,
            _ = engine.state.until(has_changed) => false,
            () = clock::sleep(LAG), if !has_waited_out_lag => true,
        };
        let Ok(latest) = engine.state.job(run.job) else { return Ok(()) };
        job = latest;
    }
}

fn take_in(job: &mut Job, reading: &Reading, is_last: bool, now: Time) {
    job.spending.record_quotas(reading.quotas.clone(), now);
    if let Some(error) = reading.error.as_ref().filter(|error| job.spending.note_error(error.id)) {
        turns::read_fault(job, error.fault.clone(), now);
    }
    if is_last && let Some(run) = job.agent.run_mut() {
        run.signals.transcript = None;
    }
}
