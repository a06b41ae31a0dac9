//! The first process in a sandbox: it opens the bridges, and runs the command.

use std::{
    ffi::OsString,
    fs, io,
    os::unix::{fs::symlink, process::ExitStatusExt},
    path::{Path, PathBuf},
    process::{Command, ExitCode},
    sync::{Arc, atomic::AtomicBool},
};

use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM};

use super::bridge::Bridges;
use crate::model::{Context, Reason, Result};

/// The first argument with which the binary does this. The orders follow, and then the command.
pub const INSIDE: &str = "__inside";

#[derive(Serialize, Deserialize)]
pub(super) struct Orders {
    pub bridges: Bridges,
    /// They are made in here, as a command may have left a link in their place that leads outside.
    pub links: Vec<(PathBuf, PathBuf)>,
}

impl Orders {
    /// `program` is mission.
    pub fn words(&self, program: &Path) -> Result<Vec<OsString>> {
        let program = program.canonicalize().or_fail(Reason::Internal, program.display())?;
        let orders = serde_json::to_string(self).or_fail(Reason::Internal, "cannot write the orders")?;
        Ok(vec![program.into(), INSIDE.into(), orders.into()])
    }
}

pub fn run(orders: &str, program: &OsString, args: &[OsString]) -> io::Result<ExitCode> {
    let Orders { bridges, links } = serde_json::from_str(orders)?;
    // The command gets these too, and must not inherit that bubblewrap ignores them.
    for signal in [SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::new(AtomicBool::new(false)))?;
    }
    for (file, link) in links {
        fs::create_dir_all(link.parent().unwrap_or(&link))?;
        #[expect(clippy::let_underscore_must_use, reason = "it is there already, but for the first time")]
        let _ = symlink(file, link);
    }
    bridges.open_inside()?;
    let status = Command::new(program).args(args).status();
    let status = status.map_err(|error| io::Error::other(format!("{}: {error}", program.display())))?;
    let code = status.code().unwrap_or(128 + status.signal().unwrap_or(0));
    Ok(ExitCode::from(u8::try_from(code).unwrap_or(u8::MAX)))
}
