//! What a launch has asked for, kept until the job starts.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Snapshot;
use crate::model::{Branch, CommitId, JobId, Name, Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Backlog {
    /// `None` once it has its workspace, and for a plan's job, which gets one on the plan's branch.
    pub(in crate::model) workspace: Option<WantedWorkspace>,
    /// The jobs that `--after` names, and that have yet to land.
    pub(in crate::model) after: Vec<Predecessor>,
    /// Those that have landed. Until it starts, a revert can take that back.
    pub(in crate::model) landed: Vec<Predecessor>,
    /// When a person last moved it to the front.
    pub(in crate::model) moved_up: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Predecessor {
    pub id: JobId,
    pub name: Name,
    /// Why it will not land without a person's help, such as "has failed".
    pub trouble: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WantedWorkspace {
    /// Where it would have started at the launch.
    pub base: CommitId,
    pub starts_from: StartsFrom,
    pub target: Option<Branch>,
    pub branch: Option<Branch>,
    pub path: Option<PathBuf>,
    pub carried: Option<Snapshot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum StartsFrom {
    /// The launch named a commit, or brought work that was made on one.
    Base,
    /// The target's tip, as that is when the job starts.
    Target,
    /// The same, or the target's upstream where that is ahead.
    Upstream,
    /// The same, after a fetch.
    FetchedUpstream,
}

impl Backlog {
    pub fn new(workspace: WantedWorkspace, after: Vec<Predecessor>) -> Self {
        Self { workspace: Some(workspace), after, landed: Vec::new(), moved_up: None }
    }

    pub fn workspace(&self) -> Option<&WantedWorkspace> {
        self.workspace.as_ref()
    }

    /// The person's uncommitted changes, until it has a worktree for them.
    pub fn carried(&self) -> Option<&Snapshot> {
        self.workspace()?.carried.as_ref()
    }

    pub fn after(&self) -> &[Predecessor] {
        &self.after
    }

    /// One of the jobs that it waits for, if that will not land by itself.
    pub fn troubled_predecessor(&self) -> Option<&Predecessor> {
        self.after.iter().find(|predecessor| predecessor.trouble.is_some())
    }
}
