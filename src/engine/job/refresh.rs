//! Keeps "merged" true. Branches move without us, so reads compare merged jobs with git first.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::{Arc, Mutex},
};

use crate::{
    engine::{Engine, locks::enter},
    git::{Git, objects::Objects},
    model::{
        attention::Attention,
        error::Result,
        id::{Branch, CommitId},
        job::{Job, Landing},
        state::JobState,
        world::World,
    },
};

const REMEMBERED: usize = 10_000;

/// Whether one commit is an ancestor of another, which never changes.
#[derive(Default)]
pub struct Checked(Mutex<HashMap<(CommitId, CommitId), bool>>);

impl Engine {
    /// `None` means every repository.
    pub async fn fresh_world(&self, git_dir: Option<&Path>) -> Arc<World> {
        let world = self.store.world();
        let merged = || {
            world
                .jobs
                .values()
                .filter(|job| job.state.has_merged() && git_dir.is_none_or(|dir| job.repo.git_dir == dir))
        };
        for dir in merged().map(|job| &job.repo.git_dir).collect::<HashSet<_>>() {
            let jobs: Vec<_> = merged().filter(|job| job.repo.git_dir == *dir).cloned().collect();
            self.refresh(&jobs).await;
        }
        self.store.world()
    }

    pub async fn fresh_job(&self, job: Arc<Job>) -> Result<Arc<Job>> {
        if job.state.has_merged() {
            self.refresh(std::slice::from_ref(&job)).await;
        }
        self.store.job(job.id)
    }

    /// A repository that is gone or broken must not fail the read.
    async fn refresh(&self, jobs: &[Arc<Job>]) {
        if let Err(error) = self.compare(jobs).await {
            tracing::debug!(%error, "could not check merged jobs");
        }
    }

    /// The jobs are of one repository, and were read before its branches are.
    async fn compare(&self, jobs: &[Arc<Job>]) -> Result<()> {
        let Some(git) = jobs.first().map(|job| Git::of(&job.repo, &self.env)) else { return Ok(()) };
        let tips = git.branches().await?;
        for read in jobs.iter().filter(|job| job.pending.is_none() && job.removal.is_none()) {
            let Some(landing) = &read.landing else { continue };
            let state = self.true_state(&git, read, landing, &tips).await?;
            if state == read.state {
                continue;
            }
            self.store
                .update_job(read.id, |job, now| {
                    if (job.state, &job.landing) != (read.state, &read.landing) {
                        return Ok(());
                    }
                    if state == JobState::Completed {
                        job.landing = None;
                        job.raise(
                            Attention::Warning,
                            format!("its merge is no longer on {}", landing.target),
                            now,
                        );
                    }
                    job.move_to(state, now)
                })
                .await?;
        }
        Ok(())
    }

    async fn true_state(
        &self,
        git: &Git,
        job: &Job,
        landing: &Landing,
        tips: &HashMap<Branch, CommitId>,
    ) -> Result<JobState> {
        let target = tips.get(&landing.target);
        // A live plan's branch is ours, and taking the job again would need no person's say.
        if let Some(target) = target.filter(|_| self.store.world().live_plan_of(job).is_none())
            && !self.reaches(git, job, target, &landing.landed).await?
        {
            return Ok(JobState::Completed);
        }
        let Some(own) = job.workspace.as_ref().and_then(|workspace| tips.get(&workspace.branch)) else {
            return Ok(JobState::Merged);
        };
        for holder in [&landing.taken].into_iter().chain(target) {
            if self.reaches(git, job, holder, own).await? {
                return Ok(JobState::Merged);
            }
        }
        Ok(JobState::NeedsRebase)
    }

    async fn reaches(&self, git: &Git, job: &Job, tip: &CommitId, commit: &CommitId) -> Result<bool> {
        let key = (tip.clone(), commit.clone());
        if let Some(known) =
            (tip == commit).then_some(true).or_else(|| enter(&self.checked.0).get(&key).copied())
        {
            return Ok(known);
        }
        let pair = key.clone();
        let answer =
            match Objects::read(&job.repo.git_dir, move |objects| objects.reaches(&pair.0, &pair.1)).await? {
                Some(answer) => answer,
                None => git.is_ancestor(commit, tip).await?,
            };
        let mut checked = enter(&self.checked.0);
        if checked.len() >= REMEMBERED {
            checked.clear();
        }
        checked.insert(key, answer);
        Ok(answer)
    }
}
