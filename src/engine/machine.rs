//! What the daemon does for the machine: it watches for a shortage to come and go, and keeps the machine awake.

use std::{process::Stdio, time::Duration};

use tokio::process::Command;

use super::Engine;
use crate::{
    model::{World, job::sleep::rests_since},
    runner::pristine,
    system::{blocking, clock, platform},
};

/// No event tells of memory or of a disk. They are read this often while something waits for them.
const WHILE_HELD: Duration = Duration::from_millis(500);
/// And this often while an agent rests that could be closed.
const WHILE_RESTING: Duration = Duration::from_secs(5);

/// A machine does not fall asleep in this time, and much work is over by then.
const BEFORE_KEEPING_AWAKE: Duration = Duration::from_secs(1);

fn pause_between_readings(world: &World) -> Option<Duration> {
    if world.machine.holds_starts_back() && !world.repositories_with_queues().is_empty() {
        return Some(WHILE_HELD);
    }
    world.jobs.awake().any(|job| rests_since(job).is_some()).then_some(WHILE_RESTING)
}

/// Has the rules look at the machine again for as long as that may change anything. A low disk costs us our
/// copies of dependencies first.
pub(super) async fn relieve_pressure(engine: &'static Engine) {
    let mut was_low = false;
    loop {
        let world = engine.state.world();
        let is_low = world.machine.disk.is_some();
        if is_low && !was_low {
            let root = engine.home.dependencies();
            if let Err(error) = blocking(move || pristine::keep_only(&root, 0)).await {
                tracing::warn!(%error, "could not evict the copies of dependencies");
            }
        }
        was_low = is_low;

        let pause = pause_between_readings(&world);
        let has_news =
            |world: &World| pause_between_readings(world) != pause || world.machine.disk.is_some() != is_low;
        let news = clock::timeout(pause.unwrap_or(Duration::MAX), engine.state.until(has_news)).await;
        if news.is_err()
            && let Err(error) = engine.state.look_again().await
        {
            tracing::warn!(%error, "could not act on the machine's room");
        }
    }
}

/// The program holds the machine awake for as long as `cat` runs, and that ends with its input. So it ends with us.
pub(super) fn keep_awake_command() -> &'static [&'static str] {
    if platform::is_like_macos() {
        &["caffeinate", "-i", "cat"]
    } else {
        &["systemd-inhibit", "--what=sleep", "--who=mission", "--why=Agents or tests are at work", "cat"]
    }
}

pub(super) async fn keep_awake(engine: &'static Engine) {
    let work_ends = || engine.state.until(|world| !world.must_stay_awake());
    loop {
        engine.state.until(World::must_stay_awake).await;
        if clock::timeout(BEFORE_KEEPING_AWAKE, work_ends()).await.is_ok() {
            continue;
        }
        let words = keep_awake_command();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let holder = command.kill_on_drop(true).spawn();
        if let Err(error) = &holder {
            tracing::info!(%error, program = words[0], "cannot keep the machine awake");
        }
        work_ends().await;
    }
}
