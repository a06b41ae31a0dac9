//! Waits for an agent's turn to end before its work is read.

use std::time::Duration;

use crate::{
    engine::Engine,
    model::{Job, JobId, Look, Result},
    system::clock,
};

/// Agents often commit just after they report, but a turn may also never end.
const TURN_LIMIT: Duration = Duration::from_secs(60);
const STOP_HOOK_LIMIT: Duration = Duration::from_mins(5);

/// Waits for the agent's turn to end, so that its files are at rest.
pub async fn await_turn(engine: &Engine, id: JobId) {
    let over = engine.state.until(|world| !world.jobs.get(&id).is_some_and(|job| job.agent.is_mid_turn()));
    // Past either limit we take what is there.
    if clock::timeout(TURN_LIMIT, over).await.is_ok() {
        clock::at_most(STOP_HOOK_LIMIT, await_stop_hooks(engine, id)).await;
    }
}

/// An agent may run the user's own stop hooks beside ours. Its screen shows work until they have ended.
async fn await_stop_hooks(engine: &Engine, id: JobId) -> Result<()> {
    let Some(run) = engine.state.job(id)?.live_run_id() else { return Ok(()) };
    let mut redraws = engine.panes.redraws(run);
    while engine.panes.look(&*engine.state.job(id)?).await? == Look::Working {
        tokio::select! {
            () = redraws.next() => {}
            _ = engine.state.until(|world| world.jobs.get(&id).is_none_or(|job| job.agent.live_run().is_none())) => break,
        }
    }
    Ok(())
}

pub async fn await_turn_if_finished(engine: &Engine, job: &Job) {
    if !job.phase.is_with_agent() {
        await_turn(engine, job.id).await;
    }
}
