//! Ends an agent's turn with its own keys.

use std::time::Duration;

use crate::{
    engine::{Engine, JobLock},
    model::{Job, Look, Result},
    system::clock,
};

/// How long an agent may take to come to rest.
const LIMIT: Duration = Duration::from_secs(10);
/// Keys that arrive together can pass for one, and a menu ignores keys in its first moments.
const KEY_PAUSE: Duration = Duration::from_millis(500);

/// Returns whether the agent has come to rest.
pub async fn interrupt(engine: &Engine, lock: &JobLock, job: &Job) -> Result<bool> {
    let keys = &job.spec.agent.interrupt_keys;
    if keys.is_empty() {
        return Ok(false);
    }
    let keyboard = engine.panes.keyboard(lock, job).await?;
    let mut redraws = engine.panes.redraws(keyboard.run());
    for key in keys.chunks(1) {
        keyboard.press(key).await?;
        clock::sleep(KEY_PAUSE).await;
    }
    let deadline = clock::instant() + LIMIT;
    while engine.panes.look(job).await? == Look::Working {
        if !redraws.next_before(deadline).await {
            return Ok(false);
        }
    }
    let rests =
        engine.state.until(|world| !world.jobs.get(&job.id).is_some_and(|job| job.agent.is_mid_turn()));
    Ok(clock::timeout(deadline.saturating_duration_since(clock::instant()), rests).await.is_ok())
}

/// If the agent shows its error in a menu, this chooses to end the turn.
pub async fn leave_error_menu(engine: &Engine, job: &Job) -> Result<()> {
    const TRIES: usize = 5;
    for _ in 0..TRIES {
        if !matches!(engine.panes.look(job).await?, Look::Failed { menu_key: Some(_), .. }) {
            break;
        }
        clock::sleep(KEY_PAUSE).await;
        let lock = engine.locks.job(job.id).await;
        let keyboard = engine.panes.keyboard(&lock, job).await?;
        if let Look::Failed { menu_key: Some(key), .. } = keyboard.look().await? {
            // The spinner that shows for a moment afterwards is no new work.
            let confirm = |job: &mut Job| {
                if let Some(run) = job.agent.run_mut() {
                    run.signals.ended_by_screen = false;
                }
            };
            engine.state.edit_job(job.id, confirm).await?;
            keyboard.press(&[key]).await?;
            clock::sleep(KEY_PAUSE).await;
        }
    }
    Ok(())
}
