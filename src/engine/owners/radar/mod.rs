//! Keeps a repository's forecast current. File events say whose work to read again.

mod worktree;

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use futures::StreamExt;
use worktree::Followed;

use crate::{
    engine::owners::{
        file_events::{Files, holds_all_refs, ref_folders},
        repositories::Repositories,
        state::State,
        workspaces::Workspaces,
    },
    git::{forecast::Forecaster, lookout::Lookout, objects::Objects},
    model::{
        Branch, Job, JobId, Result, World,
        rules::radar::is_on_radar,
        view::event::Event,
        world::finding::{BlindSpot, Finding, Forecast},
    },
    system::{Home, blocking, clock, lock_ignoring_poison},
};

/// Edits come in bursts, and a job that is over this soon needs no forecast.
const QUIET: Duration = Duration::from_millis(400);
/// How long a forecast waits for a pause in the launches.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// Worktrees read at once. Agents need the machine more than we do.
const AT_ONCE: usize = 2;

pub struct Radar {
    home: &'static Home,
    state: &'static State,
    repositories: &'static Repositories,
    workspaces: &'static Workspaces,
    /// By git directory.
    watched: Mutex<HashMap<PathBuf, Weak<Watched>>>,
}

/// What the radar knows of one repository.
struct Watched {
    files: Files,
    known: tokio::sync::Mutex<Known>,
}

#[derive(Default)]
struct Known {
    followed: HashMap<JobId, Followed>,
    forecaster: Forecaster,
}

/// All about the jobs on the radar that a forecast depends on, beside their files.
fn subjects(world: &World, git_dir: &Path) -> Vec<(JobId, Option<Branch>, usize)> {
    let jobs = world.jobs.awake().filter(|job| is_on_radar(job) && job.repo.git_dir == git_dir);
    jobs.map(|job| (job.id, job.target_or(None).ok(), job.work.accepted_paths().len())).collect()
}

impl Radar {
    pub fn new(
        home: &'static Home,
        state: &'static State,
        repositories: &'static Repositories,
        workspaces: &'static Workspaces,
    ) -> Self {
        Self { home, state, repositories, workspaces, watched: Mutex::default() }
    }

    pub async fn follow_repository(&self, git_dir: &Path) -> Result<()> {
        let radar = self.radar_of(git_dir);
        loop {
            tokio::join!(radar.files.await_quiet(QUIET), self.await_steady_subjects(git_dir));
            let seen = subjects(&self.state.world(), git_dir);
            self.sweep_radar(&radar, git_dir).await?;
            if seen.is_empty() {
                return Ok(());
            }
            tokio::select! {
                () = radar.files.changed() => {}
                _ = self.state.until(|world| subjects(world, git_dir) != seen) => {}
            }
        }
    }

    /// Lets a burst of launches end first, as a look at each new worktree would slow the next start.
    async fn await_steady_subjects(&self, git_dir: &Path) {
        let count = |world: &World| subjects(world, git_dir).len();
        let steady = async {
            loop {
                let before = count(&self.state.world());
                if clock::timeout(QUIET, self.state.until(|world| count(world) > before)).await.is_err() {
                    break;
                }
            }
        };
        // Either way it is time to look.
        clock::at_most(LONGEST_WAIT, steady).await;
    }

    /// The forecast as of now, with the world that names its jobs.
    pub async fn forecast(&self, dir: &str) -> Result<(Arc<World>, Forecast)> {
        let scope = self.repositories.scope(dir).await?;
        let world = self.state.world();
        let jobs = world.jobs_in(scope.as_deref());
        let mut all = Forecast::default();
        let repositories: BTreeSet<_> =
            jobs.iter().filter(|job| is_on_radar(job)).map(|job| &job.repo.git_dir).collect();
        for git_dir in repositories {
            let forecast = self.sweep_radar(&self.radar_of(git_dir), git_dir).await?;
            all.findings.extend(forecast.findings);
            all.blind_spots.extend(forecast.blind_spots);
        }
        let unwatched = jobs.iter().filter(|job| job.state().is_under_way() && !job.settings().radar);
        all.blind_spots.extend(unwatched.map(|job| BlindSpot::new(job.id, "the radar is off for it")));
        Ok((self.state.world(), all))
    }

    fn radar_of(&self, git_dir: &Path) -> Arc<Watched> {
        let mut radars = lock_ignoring_poison(&self.watched);
        if let Some(radar) = radars.get(git_dir).and_then(Weak::upgrade) {
            return radar;
        }
        let own = git_dir.to_owned();
        let heads = git_dir.join("refs/heads");
        let is_branch = move |path: &Path| {
            path.starts_with(&heads) && path.extension().is_none_or(|extension| extension != "lock")
        };
        let files =
            Files::new(move |path| !path.starts_with(&own) || is_branch(path) || holds_all_refs(path));
        let radar = Arc::new(Watched { files, known: Default::default() });
        radars.retain(|_, radar| radar.strong_count() > 0);
        radars.insert(git_dir.to_owned(), Arc::downgrade(&radar));
        radar
    }

    async fn sweep_radar(&self, radar: &Watched, git_dir: &Path) -> Result<Forecast> {
        let Known { followed, forecaster } = &mut *radar.known.lock().await;
        let changes = radar.files.take();
        let world = self.state.world();
        let mut jobs: Vec<_> =
            subjects(&world, git_dir).iter().map(|(id, ..)| world.jobs[id].clone()).collect();
        jobs.sort_by_key(|job| job.serial);
        let left = followed.extract_if(|id, _| jobs.iter().all(|job| job.id != *id));
        radar.files.unwatch(left.flat_map(|(_, left)| left.folders).collect()).await?;
        for job in &jobs {
            followed.entry(job.id).or_default();
        }
        let mut looks = Vec::new();
        for (id, followed) in followed.iter_mut() {
            looks.push(self.follow(&radar.files, &world.jobs[id], followed, &changes));
        }
        futures::stream::iter(looks).buffer_unordered(AT_ONCE).count().await;

        let forecast = if git_dir.exists() {
            watch_branches(&radar.files, git_dir, &jobs).await?;
            self.forecast_for(&jobs, followed, forecaster).await?
        } else {
            let blind_spots = jobs.iter().map(|job| BlindSpot::new(job.id, "its repository is gone"));
            Forecast { blind_spots: blind_spots.collect(), findings: Vec::new() }
        };
        if world.radar.get(git_dir).map_or(&[][..], |old| old) != forecast.findings {
            self.publish(git_dir, &forecast.findings).await?;
        }
        Ok(forecast)
    }

    /// The jobs are of one repository.
    async fn forecast_for(
        &self,
        jobs: &[Arc<Job>],
        followed: &mut HashMap<JobId, Followed>,
        forecaster: &mut Forecaster,
    ) -> Result<Forecast> {
        let Some(repo) = jobs.first().map(|job| &job.repo) else { return Ok(Forecast::default()) };
        let git = self.repositories.git(repo);
        let tips = git.branches().await?;
        let mut subjects = Vec::new();
        let mut blind_spots = Vec::new();
        for job in jobs {
            let followed = followed.entry(job.id).or_default();
            blind_spots.extend(followed.blind_spot().map(|reason| BlindSpot::new(job.id, reason)));
            let target = job
                .target_or(None)
                .ok()
                .and_then(|branch| Some((branch.clone(), tips.get(&branch)?.clone())));
            match self.subject(job, followed, target).await {
                Ok(subject) => subjects.extend(subject),
                Err(error) => blind_spots.push(BlindSpot::new(job.id, error.message)),
            }
        }

        let uncommitted = subjects.iter().filter_map(|subject| subject.work.uncommitted.as_ref());
        let mut stores = vec![repo.git_dir.join("objects")];
        stores.extend(uncommitted.map(|files| files.store.objects()));
        let git_dir = repo.git_dir.clone();
        let scratch = self.home.scratch();
        let mut borrowed = std::mem::take(forecaster);
        let look = move || {
            let lookout = Lookout {
                git,
                git_dir,
                objects: Objects::open(&stores),
                stores,
                scratch,
                has_merge_attribute: Default::default(),
            };
            Ok((borrowed.forecast(&lookout, &subjects), borrowed))
        };
        let mut forecast;
        (forecast, *forecaster) = blocking(look).await?;
        forecast.blind_spots.extend(blind_spots);
        Ok(forecast)
    }

    async fn publish(&self, git_dir: &Path, findings: &[Finding]) -> Result<()> {
        let publish = self.state.update(|tx| {
            let now = tx.now;
            for change in tx.set_findings(git_dir, findings.to_vec(), now)? {
                if let Some(event) = Event::of_finding(&change, tx) {
                    tx.emit(event);
                }
            }
            Ok(())
        });
        publish.await
    }
}

async fn watch_branches(files: &Files, git_dir: &Path, jobs: &[Arc<Job>]) -> Result<()> {
    let workspaces = jobs.iter().flat_map(|job| &job.workspace);
    let branches = workspaces.flat_map(|workspace| workspace.target.iter().chain([&workspace.branch]));
    let folders: BTreeSet<_> = branches.flat_map(|branch| ref_folders(git_dir, branch)).collect();
    files.watch(folders.into_iter().collect()).await
}
