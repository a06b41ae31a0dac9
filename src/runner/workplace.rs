//! A job's worktree as each of its processes finds it: isolated, with what its set-up has exported, and pointed at its services.

use std::{fs, io, path::PathBuf};

use super::setup::Exports;
use crate::{
    isolation::{Isolation, Site},
    model::{Context, Env, Reason, Result, text},
    services::{ServicePlan, Services},
    system::home::own_dir,
};

/// For a command that comes after the job's own runs. It starts no service.
pub fn enter(site: Site, env: Env) -> io::Result<Isolation> {
    std::env::set_current_dir(&site.worktree)
        .map_err(|error| io::Error::other(format!("{}: {error}", site.worktree.display())))?;
    let services = Services::new(&ServicePlan::saved(&site), &site, &env).map_err(io::Error::other)?;
    let mut isolation = Isolation::new(site, env).map_err(io::Error::other)?;
    let started = isolation.start();
    services.point(&mut isolation.env);
    if let Err(error) = restore_set_up(&mut isolation).and(started) {
        eprintln!("mission: warning: {}", text::plain(&error.to_string()));
    }
    Ok(isolation)
}

/// Gives a later process in the worktree what the set-up of the job's first run left.
pub fn restore_set_up(isolation: &mut Isolation) -> Result<()> {
    isolation.activate_installed();
    let file = exports_file(&isolation.site);
    // A job without set-up commands has no such file.
    let Ok(saved) = fs::read(&file) else { return Ok(()) };
    let exports: Exports = serde_json::from_slice(&saved).or_fail(Reason::Storage, file.display())?;
    exports.apply(&mut isolation.env);
    isolation.enforce()
}

pub fn save_exports(site: &Site, exports: &Exports) -> io::Result<()> {
    own_dir(&site.private)?;
    fs::write(exports_file(site), serde_json::to_vec(exports)?)
}

fn exports_file(site: &Site) -> PathBuf {
    site.private.join("exports")
}
