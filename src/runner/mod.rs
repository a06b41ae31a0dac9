//! What runs outside the daemon on its behalf: the runner in a job's pane, and the guard of a test run.
//!
//! The runner outlives any daemon, so the two meet only in the run's folder.

pub mod enter;
pub mod folder;
pub mod guard;
mod guard_log;
mod guarded_check;

mod job;
pub mod pristine;
pub mod revive;
pub mod setup;
mod started;
mod supervisor;
mod suspend;
mod tap;
pub mod teardown;
mod workplace;

use std::{
    io,
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, ExitCode},
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use folder::Folder;
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM};

use crate::{
    model::Exit,
    system::{Home, gauges::OomKills, platform},
};

/// As its first argument, these make the binary the runner or the guard.
pub const RUNNER: &str = "__runner";
pub const GUARD: &str = "__guard";

const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// Runs the set-up commands and the agent, and records how they ended.
pub fn run(dir: &Path) -> io::Result<ExitCode> {
    // After an upgrade, a daemon that still runs gets a runner of its own version.
    if let Some(daemon) = Home::daemon_of_run(dir).and_then(platform::replaced_program_of) {
        return Err(Command::new(daemon).arg(RUNNER).arg(dir).exec());
    }
    let folder = Folder::new(dir.to_owned());
    let line = folder.hold_lifeline()?;
    let output = folder.hold_output()?;
    let launch = folder.claim()?;
    // These reach the whole process group. The agent decides what they mean, and we stay to record
    // it. SIGHUP does end us: a pane that was killed must never pass for one that finished.
    let terminated = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(SIGTERM, terminated.clone())?;
    for signal in [SIGINT, SIGQUIT] {
        signal_hook::flag::register(signal, Arc::new(AtomicBool::new(false)))?;
    }
    suspend::undo_group_stops()?;
    line.notify();
    let tap = tap::Tap::start(&folder, output, launch.first_seq, line.clone());

    let work = job::JobRunner { folder: &folder, launch: &launch, line: &line, terminated: &terminated };
    let oom_kills = OomKills::so_far();
    let mut exit = work.run().unwrap_or_else(|error| Exit::CannotStart(error.to_string()));
    if rustix::termios::tcgetpgrp(io::stdin()).is_err() {
        exit = Exit::Vanished;
    }
    tap.flush(match &exit {
        Exit::SetupFailed { .. } | Exit::CannotStart(_) | Exit::Infrastructure(_) => {
            format!("mission: {exit}\r\n")
        }
        _ => String::new(),
    });
    if oom_kills.have_grown()
        && let Err(error) = folder.mark_oom_kill()
    {
        println!("mission: cannot record that memory ran out: {error}");
    }
    record_exit(&folder, &exit)?;
    line.notify();

    Ok(ExitCode::from(exit.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(127)))
}

/// Nobody else knows how the agent ended, so on a full disk this waits until there is room.
fn record_exit(folder: &Folder, exit: &Exit) -> io::Result<()> {
    let mut has_complained = false;
    while let Err(error) = folder.record_exit(exit) {
        if error.kind() == io::ErrorKind::NotFound {
            return Err(error);
        }
        if !has_complained {
            println!("mission: cannot record how the agent ended, and keeps trying: {error}");
            has_complained = true;
        }
        std::thread::sleep(RETRY_PAUSE);
    }
    Ok(())
}
