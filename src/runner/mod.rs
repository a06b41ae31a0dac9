//! What runs outside the daemon on its behalf: the runner in a job's pane, and the guard of a test run.
//!
//! The runner outlives any daemon, so the two meet only in the run's folder.

pub mod folder;
pub mod guard;
mod tap;

use std::{
    io,
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{Command, ExitCode, ExitStatus},
    sync::{Arc, atomic::AtomicBool},
};

use folder::{Folder, Launch};
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM};

use crate::model::job::Exit;

/// The first arguments with which the binary becomes one or the other.
pub const RUNNER: &str = "__runner";
pub const GUARD: &str = "__guard";

/// What tmux set for this pane, which the agent must see in place of its launcher's.
const PANE_VARIABLES: [&str; 5] = ["TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE"];

/// Runs the set-up commands and the agent, and records how they ended.
pub fn run(dir: &Path) -> io::Result<ExitCode> {
    let folder = Folder::new(dir.to_owned());
    let line = folder.hold_lifeline()?;
    let launch = folder.claim()?;
    // These reach the whole process group. The agent decides what they mean, and we stay to record
    // it. SIGHUP does end us: a pane that was killed must never pass for one that finished.
    for signal in [SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::new(AtomicBool::new(false)))?;
    }
    line.ring();
    let tap = tap::Tap::start(&folder, launch.first_seq, line.clone());

    let mut exit = work(&folder, &launch).unwrap_or_else(|error| Exit::CannotStart(error.to_string()));
    if rustix::termios::tcgetpgrp(io::stdin()).is_err() {
        exit = Exit::Vanished;
    }
    tap.flush(match &exit {
        Exit::SetupFailed { .. } | Exit::CannotStart(_) => format!("mission: {exit}\r\n"),
        _ => String::new(),
    });
    folder.record_exit(&exit)?;
    line.ring();
    Ok(ExitCode::from(exit.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(127)))
}

fn work(folder: &Folder, launch: &Launch) -> io::Result<Exit> {
    // tmux would silently start elsewhere if the folder were missing.
    std::env::set_current_dir(&launch.dir)
        .map_err(|error| io::Error::other(format!("{}: {error}", launch.dir.display())))?;
    for command in &launch.setup {
        println!("\x1b[2m$ {}\x1b[0m", crate::model::text::plain(command));
        match exit_of(execute(launch, "/bin/sh", ["-c", command])?).code() {
            Some(0) => {}
            code => return Ok(Exit::SetupFailed { command: command.clone(), code: code.unwrap_or(1) }),
        }
    }
    folder.mark_set_up()?;
    let (program, args) =
        launch.argv.split_first().ok_or_else(|| io::Error::other("its command is empty"))?;
    execute(launch, program, args.iter().map(String::as_str)).map(exit_of)
}

fn execute<'a>(
    launch: &Launch,
    program: &str,
    args: impl IntoIterator<Item = &'a str>,
) -> io::Result<ExitStatus> {
    let pane = PANE_VARIABLES.iter().filter_map(|key| Some((key, std::env::var_os(key)?)));
    let mut command = Command::new(program);
    command.args(args).env_clear().envs(launch.env.iter()).envs(pane).env("PWD", &launch.dir);
    command.status().map_err(|error| io::Error::other(format!("{program}: {error}")))
}

fn exit_of(status: ExitStatus) -> Exit {
    status.code().map_or_else(|| Exit::Signal(status.signal().unwrap_or(0)), Exit::Code)
}
