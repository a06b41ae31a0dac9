//! Keeps a repository's forecast current. File events say whose work to read again.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use futures::StreamExt;

use super::locks::enter;
use crate::{
    engine::owners::{
        file_events::{Changes, Files, ref_folders},
        repositories::Repositories,
        workspaces::Workspaces,
    },
    git::{
        KeptIndex,
        forecast::{Forecaster, Work},
    },
    model::{
        error::Result,
        id::{Branch, JobId},
        job::{Job, Workspace},
        view::event::Event,
        world::{World, finding::Finding},
    },
    process::blocking,
    store::Store,
};

/// Edits come in bursts, and a job that is over this soon needs no forecast.
const QUIET: Duration = Duration::from_millis(400);

/// Worktrees read at once. Agents need the machine more than we do.
const AT_ONCE: usize = 2;

pub struct Radar {
    store: &'static Store,
    repositories: &'static Repositories,
    workspaces: &'static Workspaces,
    /// By git directory.
    watched: Mutex<HashMap<PathBuf, Weak<Watched>>>,
}

/// What the radar knows of one repository.
struct Watched {
    files: Files,
    known: tokio::sync::Mutex<(HashMap<JobId, Followed>, Forecaster)>,
}

#[derive(Default)]
struct Followed {
    folders: BTreeSet<PathBuf>,
    index: Option<KeptIndex>,
    work: Option<Arc<Work>>,
}

/// All about the jobs on the radar that a forecast depends on, beside their files.
fn subjects(world: &World, git_dir: &Path) -> Vec<(JobId, Option<Branch>, usize)> {
    let jobs = world.jobs.values().filter(|job| job.is_on_radar() && job.repo.git_dir == git_dir);
    jobs.map(|job| (job.id, job.target_or(None).ok(), job.accepted.len())).collect()
}

impl Radar {
    pub fn new(
        store: &'static Store,
        repositories: &'static Repositories,
        workspaces: &'static Workspaces,
    ) -> Self {
        Self { store, repositories, workspaces, watched: Mutex::default() }
    }

    pub async fn follow_repository(&self, git_dir: &Path) -> Result<()> {
        let radar = self.radar_of(git_dir)?;
        loop {
            radar.files.await_quiet(QUIET).await;
            let seen = subjects(&self.store.world(), git_dir);
            self.sweep_radar(&radar, git_dir).await?;
            if seen.is_empty() {
                return Ok(());
            }
            tokio::select! {
                () = radar.files.changed() => {}
                _ = self.store.until(|world| subjects(world, git_dir) != seen) => {}
            }
        }
    }

    /// The findings as of now, with the world that names their jobs.
    pub async fn findings(&self, dir: &str) -> Result<(Arc<World>, Vec<Finding>)> {
        let (scope, world) = (self.repositories.scope(dir).await?, self.store.world());
        let jobs = world.jobs_in(scope.as_deref());
        let mut findings = Vec::new();
        for git_dir in
            jobs.iter().filter(|job| job.is_on_radar()).map(|job| &job.repo.git_dir).collect::<BTreeSet<_>>()
        {
            findings.extend(self.sweep_radar(&*self.radar_of(git_dir)?, git_dir).await?);
        }
        Ok((self.store.world(), findings))
    }

    fn radar_of(&self, git_dir: &Path) -> Result<Arc<Watched>> {
        let mut radars = enter(&self.watched);
        if let Some(radar) = radars.get(git_dir).and_then(Weak::upgrade) {
            return Ok(radar);
        }
        let (own, heads) = (git_dir.to_owned(), git_dir.join("refs/heads"));
        let is_branch = move |path: &Path| {
            path.starts_with(&heads) && path.extension().is_none_or(|extension| extension != "lock")
        };
        let files =
            Files::new(move |path| !path.starts_with(&own) || is_branch(path) || holds_all_refs(path));
        let radar = Arc::new(Watched { files, known: Default::default() });
        radars.retain(|_, radar| radar.strong_count() > 0);
        radars.insert(git_dir.to_owned(), Arc::downgrade(&radar));
        Ok(radar)
    }

    async fn sweep_radar(&self, radar: &Watched, git_dir: &Path) -> Result<Vec<Finding>> {
        let mut known = radar.known.lock().await;
        let (changes, world) = (radar.files.take(), self.store.world());
        let mut jobs: Vec<_> =
            subjects(&world, git_dir).iter().map(|(id, ..)| world.jobs[id].clone()).collect();
        jobs.sort_by_key(|job| job.serial);
        let mut before = std::mem::take(&mut known.0);
        let mut reads = Vec::new();
        for job in &jobs {
            reads.push(self.follow(&radar.files, job, before.remove(&job.id).unwrap_or_default(), &changes));
        }
        radar.files.unwatch(before.into_values().flat_map(|left| left.folders).collect()).await?;
        known.0 = futures::stream::iter(reads).buffer_unordered(AT_ONCE).collect().await;

        let mut findings = Vec::new();
        if let Some(job) = jobs.first().filter(|_| git_dir.exists()) {
            let branches = jobs
                .iter()
                .flat_map(|job| &job.workspace)
                .flat_map(|own| own.target.iter().chain([&own.branch]));
            radar
                .files
                .watch(
                    branches
                        .flat_map(|branch| ref_folders(git_dir, branch))
                        .collect::<BTreeSet<_>>()
                        .into_iter()
                        .collect(),
                )
                .await?;
            let tips = self.repositories.git(&job.repo).branches().await?;
            let works: Vec<_> = jobs
                .iter()
                .filter_map(|job| Some((job.clone(), known.0.get(&job.id)?.work.clone()?)))
                .collect();
            let (mut forecaster, objects) = (std::mem::take(&mut known.1), git_dir.join("objects"));
            (findings, known.1) =
                blocking(move || Ok((forecaster.findings(objects, &works, &tips), forecaster))).await?;
        }
        if world.radar.get(git_dir).map_or(&[][..], |old| old) != findings {
            let publish = self.store.update(|tx| {
                let now = tx.now;
                for change in tx.set_findings(git_dir, findings.clone(), now)? {
                    if let Some(event) = Event::of_finding(&change, tx) {
                        tx.emit(event);
                    }
                }
                Ok(())
            });
            publish.await?;
        }
        Ok(findings)
    }

    /// A worktree that cannot be read keeps what was last known of it.
    async fn follow(
        &self,
        files: &Files,
        job: &Job,
        mut followed: Followed,
        changes: &Changes,
    ) -> (JobId, Followed) {
        if let Some(workspace) = &job.workspace
            && let Err(error) = self.reread(files, job, workspace, &mut followed, changes).await
        {
            tracing::warn!(%error, job = %job.id, "the radar could not follow a worktree");
        }
        (job.id, followed)
    }

    async fn reread(
        &self,
        files: &Files,
        job: &Job,
        workspace: &Workspace,
        followed: &mut Followed,
        changes: &Changes,
    ) -> Result<()> {
        let edited: Vec<_> = changes.paths.iter().filter(|path| path.starts_with(&workspace.path)).collect();
        let unknown = changes.overflowed || followed.folders.is_empty();
        let moved =
            changes.paths.iter().any(|path| holds_all_refs(path) || path.ends_with(workspace.branch.full()));
        if !unknown && !moved && edited.is_empty() {
            return Ok(());
        }
        let git = self.workspaces.git_in(job).await?;
        if unknown || edited.iter().any(|path| path.is_dir()) {
            // A folder that was made anew has lost its watch.
            followed.folders.retain(|folder| !unknown && !edited.iter().any(|path| folder.starts_with(path)));
            // Until no more turn up, as one may be made while its parent is not yet watched.
            while let new @ [_, ..] =
                &git.folders().await?.difference(&followed.folders).cloned().collect::<Vec<_>>()[..]
            {
                followed.folders.extend(new.iter().cloned());
                files.watch(new.to_vec()).await?;
            }
        }
        let index = match &mut followed.index {
            Some(index) => index,
            none => none.insert(KeptIndex::new(self.repositories.scratch(&job.repo).await?)),
        };
        let git = git.on_kept_index(index).await?;
        let status = git.status(&workspace.provided).await?;
        // In the middle of a rebase or merge, its files are not its work.
        let at_rest = status.branch.as_ref() == Some(&workspace.branch) && status.unmerged.is_empty();
        if let Some(head) = status.head.clone().filter(|_| at_rest) {
            let mut work = Work { files: head.to_string(), head, scratch: None };
            if status.is_dirty() {
                let scratch = self.repositories.scratch(&job.repo).await?;
                work.files = git.writing_to(&scratch).working_tree(&status, &scratch).await?.0;
                work.scratch = Some(scratch);
            }
            followed.work = Some(Arc::new(work));
        }
        Ok(())
    }
}

fn holds_all_refs(path: &Path) -> bool {
    path.ends_with("packed-refs") || path.ends_with("reftable/tables.list")
}
