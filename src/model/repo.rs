//! Where work happens: a repository, and a tmux server.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::PaneId;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Repo {
    /// The git directory that all its worktrees share. It is the repository's identity.
    pub git_dir: PathBuf,
    /// The user's checkout, from which settings and copied files come.
    pub checkout: PathBuf,
}

/// Where a job's pane opens.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Terminal {
    pub socket: PathBuf,
    /// The launcher's own pane, beside which a window opens.
    pub beside: Option<PaneId>,
}
