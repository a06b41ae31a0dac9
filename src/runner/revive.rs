//! Starts a daemon after the last one has died with work pending.

use std::{
    fs, io,
    process::{Command, ExitCode},
    thread,
    time::Duration,
};

use crate::system::Home;

pub const REVIVE: &str = "__revive";

/// A daemon that has lived this long did not die of its start.
const STEADY: Duration = Duration::from_mins(5);

/// With the longest pause, that is most of a day.
const MAX_TRIES: usize = 1000;

pub fn run() -> io::Result<ExitCode> {
    let home = Home::from_env().map_err(io::Error::other)?;
    if home.daemon_was_stopped() {
        return Ok(ExitCode::SUCCESS);
    }
    let mut count = recent_revivals(&home);
    thread::sleep(pause_after(count));
    if home.daemon_was_stopped() {
        return Ok(ExitCode::SUCCESS);
    }
    for _ in (0..MAX_TRIES).take_while(|_| home.daemon_lock().exists()) {
        count += 1;
        #[expect(clippy::let_underscore_must_use, reason = "a full disk must not keep the daemon down")]
        let _ = fs::write(home.revivals(), count.to_string());
        if Command::new(home.program()).args(["daemon", "start"]).status()?.success() {
            return Ok(ExitCode::SUCCESS);
        }
        thread::sleep(pause_after(count));
    }
    Ok(ExitCode::FAILURE)
}

fn recent_revivals(home: &Home) -> u32 {
    let age = fs::metadata(home.revivals())
        .and_then(|file| file.modified())
        .ok()
        .and_then(|time| time.elapsed().ok());
    let text = fs::read_to_string(home.revivals()).ok().filter(|_| age.is_some_and(|age| age < STEADY));
    text.and_then(|text| text.parse().ok()).unwrap_or(0)
}

/// From a second to about a minute, so that a daemon which keeps dying does not keep a core busy.
fn pause_after(revivals: u32) -> Duration {
    Duration::from_secs(1 << (revivals / 3).min(6))
}
