//! Chooses a job's branch and folder.

use std::{
    collections::{HashMap, HashSet},
    path::{Component, Path, PathBuf},
};

use crate::{
    model::{
        Branch, CommitId, Context, Job, Reason, Repo, Result, Workspace, World,
        job::WorktreeRemoval,
        name::{first_free, slug},
        refuse,
    },
    system::{Home, blocking, home::own_dir},
};

/// All that is needed to choose a workspace inside a transaction, where no two jobs can choose alike.
pub struct WorkspaceRequest {
    pub base: CommitId,
    pub target: Option<Branch>,
    pub branch: Option<Branch>,
    pub path: Option<PathBuf>,
    pub existing: HashMap<Branch, CommitId>,
    root: PathBuf,
}

impl WorkspaceRequest {
    pub async fn new(
        home: &Home,
        repo: &Repo,
        base: CommitId,
        target: Option<Branch>,
        existing: HashMap<Branch, CommitId>,
    ) -> Result<Self> {
        let root = home.worktrees(repo);
        // git reports real paths, and ours must compare equal to them.
        let root = blocking(move || {
            own_dir(&root).and_then(|()| root.canonicalize()).or_fail(Reason::Storage, root.display())
        });
        Ok(Self { base, target, branch: None, path: None, existing, root: root.await? })
    }

    /// Picks a branch and a folder that no other job has.
    pub fn choose(&self, world: &World, job: &Job) -> Result<Workspace> {
        let others: Vec<_> = world
            .jobs_in(Some(&job.repo.git_dir))
            .into_iter()
            .filter_map(|job| job.workspace.as_ref())
            .collect();
        let waiting = world.jobs_in(Some(&job.repo.git_dir)).into_iter().filter(|other| other.id != job.id);
        let wanted: Vec<_> = waiting.filter_map(|other| other.backlog.workspace()).collect();
        let wanted_branches = wanted.iter().filter_map(|other| other.branch.as_ref());
        let taken_branches = others.iter().map(|other| &other.branch).chain(wanted_branches);
        let mut taken_paths = others
            .iter()
            .map(|other| &other.path)
            .chain(wanted.iter().filter_map(|other| other.path.as_ref()));
        if let Some(branch) = taken_branches.clone().find(|branch| Some(*branch) == self.branch.as_ref()) {
            refuse!(AlreadyExists, "another job has the branch {branch}");
        }
        if let Some(path) = taken_paths.find(|path| Some(*path) == self.path.as_ref()) {
            refuse!(AlreadyExists, "another job has the folder {}", path.display());
        }
        let slug = slug(&job.name);
        // Some file systems ignore case.
        let folders: HashSet<_> = others
            .iter()
            .filter_map(|other| other.path.file_name())
            .map(|name| name.to_ascii_lowercase())
            .collect();
        let in_use = |name: &str| {
            folders.contains(std::ffi::OsStr::new(&name.to_lowercase())) || self.root.join(name).exists()
        };
        let branches = self.existing.keys().chain(taken_branches);
        Ok(Workspace {
            path: self.path.clone().unwrap_or_else(|| self.root.join(first_free(&slug, in_use))),
            adopted: self.branch.as_ref().is_some_and(|branch| self.existing.contains_key(branch)),
            branch: self.branch.clone().unwrap_or_else(|| Branch::derive(&slug, branches)),
            base: self.base.clone(),
            first_base: self.base.clone(),
            former_targets: Vec::new(),
            former_branches: Vec::new(),
            stashes: Vec::new(),
            target: self.target.clone(),
            provided: Vec::new(),
            virtualenvs: Vec::new(),
            services: Vec::new(),
            warnings: Vec::new(),
            is_marked: false,
            ready: false,
            carried: None,
            removal: WorktreeRemoval::NotYet,
        })
    }
}

/// The real path of a folder that is empty or does not exist.
pub fn empty_place(path: &Path) -> Result<PathBuf> {
    let existing =
        path.ancestors().find_map(|above| Some((above.canonicalize().ok()?, path.strip_prefix(above).ok()?)));
    let plain = |rest: &Path| {
        path.is_absolute() && rest.components().all(|part| matches!(part, Component::Normal(_)))
    };
    let Some((above, rest)) = existing.filter(|(_, rest)| plain(rest)) else {
        refuse!(BadRequest, "a worktree's path must be absolute, not {path:?}");
    };
    let real: PathBuf = above.iter().chain(rest).collect();
    if real.symlink_metadata().is_ok() && !real.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        refuse!(AlreadyExists, "{} exists, and is not an empty folder", real.display());
    }
    Ok(real)
}
