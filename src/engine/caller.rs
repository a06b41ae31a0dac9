//! Who is asking, from where, about which job or plan, and whether they may.

use std::{
    collections::HashMap,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::SystemTime,
};

use super::{Engine, locks::enter};
use crate::{
    git::{Git, Place},
    model::{
        env::Env,
        error::{Reason, Result},
        id::{JobId, PaneId},
        job::{Job, Repo, Terminal},
        plan::Plan,
    },
    refuse,
    tmux::Tmux,
};

const REMEMBERED_PLACES: usize = 1000;

#[derive(Clone, Default)]
pub struct Caller {
    pub dir: PathBuf,
    pub env: Option<Env>,
    pub tmux_socket: Option<PathBuf>,
    pub pane: Option<PaneId>,
    /// It counts only if it is a job of this daemon's.
    pub job: Option<JobId>,
    pub agent: Option<String>,
    pub model: Option<String>,
}

/// A folder, and the inode and birth of the nearest `.git` above it.
type Whereabouts = (PathBuf, u64, Option<SystemTime>);

/// What git has said about each folder, so that a read starts no process.
#[derive(Default)]
pub struct Places(Mutex<HashMap<Whereabouts, Arc<Place>>>);

impl Engine {
    pub(super) async fn place(&self, dir: &Path) -> Result<Arc<Place>> {
        if !dir.is_absolute() {
            refuse!(BadRequest, "`dir` must be the absolute path of a folder in the repository, not {dir:?}");
        }
        let real = dir.canonicalize().ok();
        let marker =
            real.iter().flat_map(|dir| dir.ancestors()).find_map(|dir| dir.join(".git").metadata().ok());
        let key = real.zip(marker).map(|(dir, marker)| (dir, marker.ino(), marker.created().ok()));
        let known = key.as_ref().and_then(|key| enter(&self.places.0).get(key).cloned());
        if let Some(place) = known.filter(|place| place.git_dir.exists()) {
            return Ok(place);
        }
        let place = Arc::new(Git::new(dir, &self.env).locate().await?);
        let mut places = enter(&self.places.0);
        if places.len() >= REMEMBERED_PLACES {
            places.clear();
        }
        places.extend(key.map(|key| (key, place.clone())));
        Ok(place)
    }

    fn job_at(&self, place: &Place) -> Option<Arc<Job>> {
        let world = self.store.world();
        world
            .jobs
            .values()
            .find(|job| job.workspace.as_ref().is_some_and(|own| own.path == place.root))
            .cloned()
    }

    /// Settings come from the user's checkout, never from a job's worktree.
    pub async fn repo(&self, dir: &Path) -> Result<Repo> {
        let place = self.place(dir).await?;
        let own = || Repo { git_dir: place.git_dir.clone(), checkout: place.root.clone() };
        Ok(self.job_at(&place).map_or_else(own, |job| job.repo.clone()))
    }

    /// The git directory that a listing is limited to. An empty `dir` means every repository.
    pub async fn scope(&self, dir: &str) -> Result<Option<PathBuf>> {
        if dir.is_empty() { Ok(None) } else { Ok(Some(self.place(Path::new(dir)).await?.git_dir.clone())) }
    }

    /// The job that is asking.
    pub(super) fn worker(&self, caller: &Caller) -> Option<Arc<Job>> {
        self.store.job(caller.job?).ok()
    }

    /// By name or id. With neither: the caller's own job, or the one whose worktree it is in.
    pub async fn find_job(&self, caller: &Caller, name: &str) -> Result<Arc<Job>> {
        if let Some(own) = self.worker(caller).filter(|_| name.is_empty()) {
            return Ok(own);
        }
        let place = match self.place(&caller.dir).await {
            Ok(place) => place,
            Err(error) => return name.parse().ok().and_then(|id| self.store.job(id).ok()).ok_or(error),
        };
        if !name.is_empty() {
            return self.store.world().find_job(&place.git_dir, name).cloned();
        }
        let nameless = Reason::BadRequest
            .because("no job is named, and this is neither a job nor inside a job's worktree");
        self.job_at(&place).ok_or(nameless.hint("give its name; `mission jobs` lists them"))
    }

    /// The same, for a change: a worker may control only itself and the jobs that it launched.
    pub(super) async fn controlled_job(&self, caller: &Caller, name: &str) -> Result<Arc<Job>> {
        let job = self.find_job(caller, name).await?;
        self.may_control(caller, &job).map(|()| job)
    }

    pub(super) fn may_control(&self, caller: &Caller, job: &Job) -> Result<()> {
        match self.worker(caller) {
            Some(worker) if !self.store.world().descends_from(job, worker.id) => {
                refuse!(
                    WorkerLimit,
                    "the worker \"{}\" may control only its own children, and \"{}\" is none",
                    worker.name,
                    job.name
                )
            }
            _ => Ok(()),
        }
    }

    pub(super) fn refuse_workers(&self, caller: &Caller, act: &str) -> Result<()> {
        match self.worker(caller) {
            Some(worker) => refuse!(
                WorkerLimit,
                "the worker \"{}\" may not {act}\nhint: report, and leave that to the lead or a person",
                worker.name
            ),
            None => Ok(()),
        }
    }

    pub async fn find_plan(&self, caller: &Caller, name: &str) -> Result<Option<Arc<Plan>>> {
        let place = self.place(&caller.dir).await?;
        let world = self.store.world();
        world.find_plan(&place.git_dir, name)?.map(|plan| world.plan(plan.id).cloned()).transpose()
    }

    pub async fn require_plan(&self, caller: &Caller, name: &str) -> Result<Arc<Plan>> {
        let none =
            Reason::PlanNotFound.because("No active plan").hint("start one with `mission plan run FILE`");
        self.find_plan(caller, name).await?.ok_or(none)
    }

    pub(super) fn terminal(&self, caller: &Caller, env: &Env) -> Terminal {
        match (&caller.tmux_socket, self.worker(caller)) {
            (Some(socket), _) => Terminal { socket: socket.clone(), beside: caller.pane.clone() },
            (None, Some(parent)) => parent.terminal.clone(),
            (None, None) => Terminal { socket: Tmux::default_socket(env), beside: None },
        }
    }
}
