//! Says where a job's worktree is, and how a person runs a command there.

use std::path::PathBuf;

use crate::{
    engine::{Caller, Engine, find::find_job, job::refresh::fresh_job, owners::workspaces::require_worktree},
    model::Result,
};

pub struct Entrance {
    pub worktree: PathBuf,
    /// The words to put before the command.
    pub argv: Vec<String>,
}

pub async fn enter(engine: &Engine, caller: &Caller, name: &str) -> Result<Entrance> {
    let job = fresh_job(engine, find_job(engine, caller, name).await?).await?;
    let worktree = require_worktree(&job)?.path.clone();
    Ok(Entrance { worktree, argv: engine.panes.entering_command(&job).await? })
}
