//! What a launch asks for.

use std::path::PathBuf;

use crate::{
    config::JobFile,
    model::{CommitId, LandAs, RequestKey, Role, Setup, job::Relationship},
};

#[derive(Clone, Default)]
pub struct LaunchOptions {
    /// All that a plan's job can be given too.
    pub job: JobFile,
    pub base: Option<String>,
    /// The jobs that must have landed before it starts.
    pub after: Vec<String>,
    /// The commit to start from, in place of the base's tip.
    pub starts_at: Option<CommitId>,
    pub branch: Option<String>,
    pub path: Option<PathBuf>,
    /// Adds to the configured set-up. Its commands run beside the detected install.
    pub setup: Setup,
    /// If the job has no name, it gets a free one from its prompt.
    pub derives_name: bool,
    /// The caller's uncommitted work is copied into the worktree.
    pub with_changes: bool,
    pub auto: bool,
    pub fetch: bool,
    pub land: bool,
    pub land_as: Option<LandAs>,
    /// Land it as a pull request, and follow that.
    pub follow: bool,
    /// The number of the pull request that it starts on.
    pub pull_request: Option<u32>,
    pub role: Role,
    pub relationship: Relationship,
    pub request: RequestKey,
}
