//! Chooses a job's branch and folder, and makes its worktree there.

use std::{
    collections::{HashMap, HashSet},
    path::{Component, Path, PathBuf},
    time::SystemTime,
};

use super::furnish::Furnished;
use crate::{
    engine::Engine,
    git::Git,
    home::{Home, own_dir},
    model::{
        error::{Context, Reason, Result},
        id::{Branch, CommitId},
        job::{Job, Repo, Workspace},
        name::{first_free, slug},
        world::World,
    },
    process::blocking,
    refuse,
};

/// All that is needed to choose a workspace inside a transaction, where no two jobs can choose alike.
pub struct Wish {
    pub base: CommitId,
    pub target: Option<Branch>,
    pub branch: Option<Branch>,
    pub path: Option<PathBuf>,
    pub existing: HashMap<Branch, CommitId>,
    root: PathBuf,
}

impl Wish {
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

    pub fn grant(&self, world: &World, job: &Job) -> Result<Workspace> {
        let others: Vec<_> = world
            .jobs_in(Some(&job.repo.git_dir))
            .into_iter()
            .filter_map(|job| job.workspace.as_ref())
            .collect();
        if others.iter().any(|other| {
            Some(&other.branch) == self.branch.as_ref() || Some(&other.path) == self.path.as_ref()
        }) {
            refuse!(AlreadyExists, "another job has that branch or folder");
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
        let branches = self.existing.keys().chain(others.iter().map(|other| &other.branch));
        Ok(Workspace {
            path: self.path.clone().unwrap_or_else(|| self.root.join(first_free(&slug, in_use))),
            adopted: self.branch.as_ref().is_some_and(|branch| self.existing.contains_key(branch)),
            branch: self.branch.clone().unwrap_or_else(|| Branch::derive(&slug, branches)),
            base: self.base.clone(),
            target: self.target.clone(),
            provided: Vec::new(),
            virtualenvs: Vec::new(),
            warnings: Vec::new(),
            ready: false,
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

impl Engine {
    /// Makes the worktree, on a new branch at `start` or on the one that exists.
    pub(super) async fn build_workspace(
        &self,
        git: &Git,
        job: &Job,
        workspace: &Workspace,
        start: Option<&CommitId>,
    ) -> Result<Furnished> {
        let inside = git.within(&workspace.path);
        let (files_since, hooks) =
            tokio::join!(self.check_out(git, job, workspace, start), git.hooks(&job.repo.git_dir));
        let (files_since, hooks) = (files_since?, hooks?);
        let mut furnished = self.furnish(&inside, job, workspace, &hooks, files_since).await?;
        if hooks.may_run_on_checkout
            && let Err(error) = inside.announce_checkout(start.unwrap_or(&workspace.base)).await
        {
            furnished.faults.push(format!("the post-checkout hook failed: {error}"));
        }
        Ok(furnished)
    }

    /// Returns a time before which none of the worktree's files was written.
    async fn check_out(
        &self,
        git: &Git,
        job: &Job,
        workspace: &Workspace,
        start: Option<&CommitId>,
    ) -> Result<SystemTime> {
        // The branch comes first: it tells the next daemon that the folder is ours to delete.
        if let Some(start) = start {
            git.create_ref(&workspace.branch.full(), start).await?;
            if let Some(since) = self.use_spare(git, &job.repo, workspace, start).await? {
                return Ok(since);
            }
        }
        let since = SystemTime::now();
        let shared = self.locks.worktrees(&job.repo).await;
        git.add_worktree(&workspace.path, &workspace.branch, start.is_some()).await?;
        drop(shared);
        self.failpoint("worktree.added");
        git.within(&workspace.path).fill(&job.repo).await.map(|()| since)
    }

    pub(crate) async fn delete_worktree(&self, git: &Git, repo: &Repo, path: &Path) -> Result<()> {
        if Git::has_own_ignores(path) {
            let _shared = self.locks.worktrees(repo).await;
            git.forget_ignores_of(path).await?;
        }
        Git::delete_files(path).await?;
        self.failpoint("worktree.deleted");
        let _shared = self.locks.worktrees(repo).await;
        if repo.git_dir.exists() { git.forget_worktree(path).await } else { Ok(()) }
    }
}
