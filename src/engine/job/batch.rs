//! Requests about several jobs: which jobs they are, and what became of each.

use std::sync::Arc;

use crate::{
    engine::{Engine, Permit, Skipped},
    model::{Job, Result, World},
};

/// The jobs that a request is about.
pub enum Jobs {
    /// With no name: the caller's own job, or the one whose worktree it is in.
    Named(Vec<String>),
    /// Those of the repository that the request makes sense for.
    All,
}

/// What was done for each job of a request.
pub struct Batch<T> {
    pub done: Vec<T>,
    pub skipped: Vec<Skipped>,
}

impl Jobs {
    /// One name that is not known refuses the whole request. `All` leaves out the caller's own job.
    pub(in crate::engine) async fn find(
        &self,
        engine: &Engine,
        permit: &Permit,
        is_wanted: impl Fn(&World, &Job) -> bool,
    ) -> Result<Vec<Arc<Job>>> {
        let mut jobs = Vec::<Arc<Job>>::new();
        match self {
            Self::Named(names) => {
                for name in names.iter().map(String::as_str).chain(names.is_empty().then_some("")) {
                    let job = permit.job(engine, name).await?;
                    if jobs.iter().all(|known| known.id != job.id) {
                        jobs.push(job);
                    }
                }
            }
            Self::All => {
                let git_dir = engine.repositories.repo(&permit.dir).await?.git_dir;
                let world = engine.state.world();
                for job in world.jobs_in(Some(&git_dir)) {
                    let is_allowed = permit.job != Some(job.id) && permit.covers(&world, job).is_ok();
                    if is_allowed && is_wanted(&world, job) {
                        jobs.push(world.job(job.id)?.clone());
                    }
                }
            }
        }
        Ok(jobs)
    }

    /// A request that names one job fails as that job does. Any other goes on, and lists what it skipped.
    pub(in crate::engine) fn collect<T>(
        &self,
        jobs: &[Arc<Job>],
        outcomes: Vec<Result<T>>,
    ) -> Result<Batch<T>> {
        let is_single = matches!(self, Self::Named(names) if names.len() <= 1);
        let mut batch = Batch { done: Vec::new(), skipped: Vec::new() };
        for (job, outcome) in jobs.iter().zip(outcomes) {
            match outcome {
                Ok(done) => batch.done.push(done),
                Err(error) if is_single => return Err(error),
                Err(error) => batch.skipped.push(Skipped { name: job.name.to_string(), error }),
            }
        }
        Ok(batch)
    }
}
