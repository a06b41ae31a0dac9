//! What runs outside the daemon on its behalf: the runner in a job's pane, and the guard of a test run.
//!
//! The runner outlives any daemon, so the two meet only in the run's folder.

pub mod folder;
pub mod guard;
mod guard_log;
mod job;
pub mod setup;
mod tap;

use std::{
    io,
    path::Path,
    process::ExitCode,
    sync::{Arc, atomic::AtomicBool},
};

use folder::Folder;
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM};

use crate::model::{env::Env, job::Exit};

/// The first arguments with which the binary becomes one or the other.
pub const RUNNER: &str = "__runner";
pub const GUARD: &str = "__guard";

/// The version of what the daemon and its helpers hand each other. After an upgrade, each may meet
/// an older or a newer one. Version 1 wrote no number, and is read as 0.
pub const FORMAT: u32 = 2;

fn refuse_newer(format: u32) -> io::Result<()> {
    match format > FORMAT {
        true => {
            Err(io::Error::other(format!("it has format {format}, from a newer mission than this program")))
        }
        false => Ok(()),
    }
}

/// Runs the set-up commands and the agent, and records how they ended.
pub fn run(dir: &Path) -> io::Result<ExitCode> {
    let folder = Folder::new(dir.to_owned());
    let line = folder.hold_lifeline()?;
    let launch = folder.claim()?;
    // These reach the whole process group. The agent decides what they mean, and we stay to record
    // it. SIGHUP does end us: a pane that was killed must never pass for one that finished.
    let terminated = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(SIGTERM, terminated.clone())?;
    for signal in [SIGINT, SIGQUIT] {
        signal_hook::flag::register(signal, Arc::new(AtomicBool::new(false)))?;
    }
    line.notify();
    let tap = tap::Tap::start(&folder, launch.first_seq, line.clone());

    let work = job::Work { folder: &folder, launch: &launch, line: &line, terminated: &terminated };
    let outcome = refuse_newer(launch.format).and_then(|()| work.run());
    let mut exit = outcome.unwrap_or_else(|error| Exit::CannotStart(error.to_string()));
    if rustix::termios::tcgetpgrp(io::stdin()).is_err() {
        exit = Exit::Vanished;
    }
    tap.flush(match &exit {
        Exit::SetupFailed { .. } | Exit::CannotStart(_) => format!("mission: {exit}\r\n"),
        _ => String::new(),
    });
    folder.record_exit(&exit, launch.format)?;
    line.notify();
    Ok(ExitCode::from(exit.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(127)))
}

/// This process's variables. The daemon passes on none that is not UTF-8.
fn own_env() -> Env {
    let mut env = Env::default();
    for (key, value) in std::env::vars_os() {
        env.set(&key.to_string_lossy(), value.to_string_lossy());
    }
    env
}
