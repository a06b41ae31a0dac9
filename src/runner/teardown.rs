//! Runs the `teardown` commands: for a job before its worktree is removed, and for the guard after a test run.

use std::{
    io,
    process::{Command, ExitCode, Stdio},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::workplace;
use crate::{
    isolation::{Isolation, Site},
    model::Result,
    sandbox::Network,
    system::{leftovers, process::own_env},
};

/// The first argument with which the binary does this for a job. The orders are its input.
pub const TEARDOWN: &str = "__teardown";

/// For all the commands together.
pub const LIMIT: Duration = Duration::from_mins(2);

#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub site: Site,
    pub commands: Vec<String>,
}

pub fn command(script: &str, isolation: &Isolation) -> Result<Command> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).env_clear().envs(isolation.env.iter());
    isolation.confine(command, Network::Outside)
}

/// One that fails does not keep the next from running.
pub fn run() -> io::Result<ExitCode> {
    let Orders { site, commands } = serde_json::from_reader(io::stdin())?;
    let mut env = own_env();
    env.set("PWD", site.worktree.display());
    leftovers::mark(&site.worktree, &mut env);
    let isolation = workplace::enter(site, env)?;
    let mut code = ExitCode::SUCCESS;
    for script in &commands {
        let status = command(script, &isolation).map_err(io::Error::other)?.stdin(Stdio::null()).status()?;
        if !status.success() {
            eprintln!("`{script}` ended with {status}");
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}
