//! What runs outside the daemon on its behalf: the runner in a job's pane, and the guard of a test run.
//!
//! The runner outlives any daemon, so the two meet only in the run's folder.

pub mod enter;
pub mod folder;
pub mod guard;
mod guard_log;
mod guarded_check;

mod job;
pub mod setup;
mod started;
mod supervisor;
mod suspend;
mod tap;
pub mod teardown;
mod workplace;

use std::{
    io,
    os::unix::net::UnixStream,
    path::Path,
    process::{Command, ExitCode},
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use folder::Folder;
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM};

use crate::model::{Env, Exit};

/// As its first argument, these make the binary the runner or the guard.
pub const RUNNER: &str = "__runner";
pub const GUARD: &str = "__guard";

const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// Runs the set-up commands and the agent, and records how they ended.
pub fn run(dir: &Path) -> io::Result<ExitCode> {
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
    record_exit(&folder, &exit)?;
    line.notify();
    if let Err(error) = revive_daemon(&launch.env, dir) {
        println!("mission: cannot start the daemon: {error}");
    }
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

/// Does what tmux's `pane-died` hook does, if no daemon answers. That hook may be missing, or not fire.
fn revive_daemon(env: &Env, run_folder: &Path) -> io::Result<()> {
    let (Some(socket), Some(program)) = (env.get("MISSION_SOCKET"), env.get("MISSION_BIN")) else {
        return Ok(());
    };
    if daemon_lives(socket) {
        return Ok(());
    }
    let mut command = Command::new(program);
    command.args(["tmux", "died"]).args(run_folder.file_name());
    command.current_dir("/").env_clear().envs(env.iter()).status().map(drop)
}

/// A daemon that has just been killed still takes connections, so only its answer shows that it lives.
fn daemon_lives(socket: &str) -> bool {
    use std::io::{Read, Write};

    const HTTP2_GREETING: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    let greet = || {
        let mut stream = UnixStream::connect(socket)?;
        stream.set_read_timeout(Some(Duration::from_secs(1)))?;
        stream.write_all(HTTP2_GREETING)?;
        stream.read_exact(&mut [0])
    };
    // One that keeps the connection open in silence is only busy.
    greet().map_or_else(|error| error.kind() == io::ErrorKind::WouldBlock, |()| true)
}
