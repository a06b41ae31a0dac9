//! Runs a person's command in a job's worktree: in their own environment, changed as the agent's was.

use std::{
    ffi::OsString,
    io,
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

use serde::{Deserialize, Serialize};

use super::workplace;
use crate::{
    isolation::Site,
    model::Env,
    system::{leftovers, process::own_env},
};

/// The first argument with which the binary does this. The orders follow, and then the command.
pub const ENTER: &str = "__enter";

/// They are passed as an argument, so they hold no secret.
#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub site: Site,
    pub variables: Env,
}

/// Becomes the command, or with none the user's shell. It returns only if that cannot be run.
pub fn run(orders: &str, command: &[OsString]) -> io::Result<ExitCode> {
    let Orders { site, variables } = serde_json::from_str(orders)?;
    let worktree = site.worktree.clone();

    let mut env = own_env();
    variables.iter().for_each(|(key, value)| env.set(key, value));
    env.set("PWD", worktree.display());
    env.set(leftovers::VARIABLE, worktree.display());
    env.set(leftovers::PERSONS_OWN, 1);

    let isolation = workplace::enter(site, env)?;
    let shell = OsString::from(isolation.env.get("SHELL").unwrap_or("/bin/sh"));
    let (program, args) = command.split_first().unwrap_or((&shell, &[]));
    let error = Command::new(program).args(args).env_clear().envs(isolation.env.iter()).exec();
    eprintln!("mission: cannot run {}: {error}", program.display());
    // A shell's statuses for the same.
    Ok(ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }))
}
