//! The repositories that callers are in: where they are, their settings, and what git has said of them.

use std::{
    collections::HashMap,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::SystemTime,
};

use ancestry::KnownAncestry;
use projects::KnownListings;

use crate::{
    config::Config,
    engine::owners::{environments::Environments, state::State},
    git::{Git, Place, Scratch, merge::Merger},
    model::{CommitId, Job, OwnWork, Repo, Result, refuse},
    system::{Home, blocking, lock_ignoring_poison},
};

mod ancestry;
mod projects;
mod reattach;
mod standings;

const REMEMBERED_PLACES: usize = 1000;

/// A folder, and the inode and birth of the nearest `.git` above it.
type PlaceKey = (PathBuf, u64, Option<SystemTime>);

pub struct Repositories {
    home: &'static Home,
    state: &'static State,
    environments: &'static Environments,
    /// What git has said about each folder, so that a read starts no process.
    places: Mutex<HashMap<PlaceKey, Arc<Place>>>,
    ancestry: KnownAncestry,
    standings: standings::KnownStandings,
    listings: KnownListings,
}

impl Repositories {
    pub fn new(home: &'static Home, state: &'static State, environments: &'static Environments) -> Self {
        Self {
            home,
            state,
            environments,
            places: Mutex::default(),
            ancestry: KnownAncestry::default(),
            standings: standings::KnownStandings::default(),
            listings: KnownListings::default(),
        }
    }

    pub async fn place(&self, dir: &Path) -> Result<Arc<Place>> {
        if !dir.is_absolute() {
            refuse!(BadRequest, "`dir` must be the absolute path of a folder in the repository, not {dir:?}");
        }
        let key = place_key(dir);
        let known = key.as_ref().and_then(|key| lock_ignoring_poison(&self.places).get(key).cloned());
        if let Some(place) = known.filter(|place| place.git_dir.exists()) {
            return Ok(place);
        }
        let place = Arc::new(Git::new(dir, self.environments.own()).locate().await?);
        self.reattach(&place).await?;
        let mut places = lock_ignoring_poison(&self.places);
        if places.len() >= REMEMBERED_PLACES {
            places.clear();
        }
        places.extend(key.map(|key| (key, place.clone())));
        Ok(place)
    }

    /// The job whose worktree this is.
    pub fn job_at(&self, place: &Place) -> Option<Arc<Job>> {
        let is_here = |job: &&Arc<Job>| job.workspace.as_ref().is_some_and(|own| own.path == place.root);
        self.state.world().jobs.values().find(is_here).cloned()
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

    pub async fn config(&self, repo: &Repo) -> Result<Config> {
        let user = self.home.config.clone();
        let checkout = repo.checkout.clone();
        blocking(move || Config::load(&user, &checkout)).await
    }

    /// A config that cannot be read changes no limit. The commands that need the rest of it say what is wrong.
    pub async fn read_limits(&self, repo: &Repo) -> Result<()> {
        let limits = self.config(repo).await.ok().map(|config| config.limits());
        if limits.is_some() && self.state.world().limits.get(&repo.git_dir) == limits.as_ref() {
            return Ok(());
        }
        let record = self.state.apply(|world, _| {
            let known = world.limits.entry(repo.git_dir.clone()).or_default();
            *known = limits.unwrap_or(*known);
            Ok(())
        });
        record.await
    }

    /// git with the daemon's own environment, for work that belongs to no job.
    pub fn git(&self, repo: &Repo) -> Git {
        Git::of(repo, self.environments.own())
    }

    pub async fn scratch(&self, repo: &Repo) -> Result<Scratch> {
        Scratch::new(&self.home.scratch(), &repo.git_dir).await
    }

    /// Whether an ordinary merge into `onto` brings exactly this work. Otherwise it must be carried over.
    pub async fn merges_plainly(&self, repo: &Repo, work: &OwnWork, onto: &CommitId) -> Result<bool> {
        // A merge leaves out the commits that `onto` has in its history, even if it has reverted them.
        for earlier in &work.repeats {
            if self.git(repo).has_object(&repo.git_dir, earlier).await?
                && self.reaches(repo, onto, earlier).await?
            {
                return Ok(false);
            }
        }
        for base in &work.bases {
            if !self.reaches(repo, onto, base).await? || !self.reaches(repo, &work.head, base).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// It merges with the attributes that this commit has.
    pub async fn merger(&self, git: &Git, repo: &Repo, attributes_of: &CommitId) -> Result<Merger> {
        Ok(Merger::new(git, &repo.git_dir, attributes_of, self.scratch(repo).await?))
    }
}

fn place_key(dir: &Path) -> Option<PlaceKey> {
    let real = dir.canonicalize().ok()?;
    let marker = real.ancestors().find_map(|dir| dir.join(".git").metadata().ok())?;
    Some((real, marker.ino(), marker.created().ok()))
}
