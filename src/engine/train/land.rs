//! Queues standalone jobs, all in one change, so that the train sees them as one batch.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use crate::{
    engine::{
        Engine,
        access::Permit,
        job::{lock::lock_recovered, pin::await_turn_if_finished, refresh::fresh_job},
        owners::{locks::JobLock, workspaces::WorkError},
        train::target::{named_branch, require_target},
    },
    git::Git,
    model::{
        env::Env,
        error::Result,
        failure::{Failure, FailureKind},
        id::{Branch, Owner, Time},
        job::{Job, state::JobState},
        rules::admission::{CheckedWork, Consent},
        settings::{History, OnIdle, Recipe},
        world::World,
    },
    toolchain::Project,
};

pub struct Queued {
    pub jobs: Vec<Arc<Job>>,
    /// Says which tests they must pass.
    pub tests: String,
}

#[derive(Default)]
pub struct LandOptions {
    pub into: Option<String>,
    pub accept: bool,
    pub history: Option<History>,
    pub message: Option<String>,
}

/// One job's part of the request.
struct Entry {
    /// As it was read, with the paths that the request accepts.
    job: Job,
    target: Branch,
    recipe: Recipe,
    /// `None` while it runs, or is on its way already.
    work: Option<Result<CheckedWork, Failure>>,
}

pub async fn land(
    engine: &Engine,
    permit: &Permit,
    names: &[String],
    options: LandOptions,
) -> Result<Queued> {
    if let Some(message) = &options.message {
        crate::model::view::prompt::validate(message)?;
        if names.len() > 1 || message.trim().is_empty() {
            crate::refuse!(BadRequest, "a commit message is for one job, and is not empty");
        }
    }
    let mut ids = Vec::new();
    for name in names.iter().map(String::as_str).chain(names.is_empty().then_some("")) {
        let job = fresh_job(engine, permit.job(engine, name).await?).await?;
        await_turn_if_finished(engine, &job).await;
        if !ids.contains(&job.id) {
            ids.push(job.id);
        }
    }
    let env = engine.environments.of_caller(permit).await?;
    let mut locks = HashMap::new();
    // In one order, so that two requests cannot wait for each other.
    for id in ids.iter().collect::<BTreeSet<_>>() {
        locks.insert(*id, lock_recovered(engine, *id).await?.0);
    }
    let mut entries = Vec::new();
    for id in &ids {
        let job = engine.store.job(*id)?;
        let git = Git::of(&job.repo, &env);
        let into = named_branch(&git, options.into.as_deref()).await?;
        let target = engine.store.world().may_land(&job, into, options.accept)?;
        require_target(&git, &target).await?;
        let recipe = recipe_for(engine, &job, &env).await?;
        let mut job = Job::clone(&job);
        job.message = options.message.clone().or(job.message);
        if let Some(history) = options.history {
            Arc::make_mut(&mut job.spec).settings.history = history;
        }
        entries.push(Entry { job, target, recipe, work: None });
    }
    let adopt_env = engine.store.update(|tx| {
        for id in &ids {
            engine.environments.adopt(tx, Owner::Job(*id), env.clone());
        }
        Ok(())
    });
    adopt_env.await?;
    for entry in &mut entries {
        entry.check_work(engine, &locks[&entry.job.id], &options).await;
    }
    let tests: BTreeSet<_> = entries.iter().map(|entry| entry.recipe.describe()).collect();
    // Jobs that are named by id may be in several repositories.
    let repos: BTreeMap<_, _> =
        entries.iter().map(|entry| (&entry.job.repo.git_dir, &entry.job.repo)).collect();
    let mut queues = Vec::new();
    for repo in repos.into_values() {
        queues.push(engine.locks.landing(repo).await);
    }
    engine
        .store
        .apply(|world, now| entries.into_iter().try_for_each(|entry| entry.record(world, now)))
        .await?;
    let jobs = ids.iter().map(|id| engine.store.job(*id)).collect::<Result<_>>()?;
    Ok(Queued { jobs, tests: tests.into_iter().collect::<Vec<_>>().join("\n") })
}

/// A job keeps the tests that it started with, unless it had none or they cannot judge it. The person
/// may have mended the settings since, and no job can change their checkout's.
async fn recipe_for(engine: &Engine, job: &Job, env: &Env) -> Result<Recipe> {
    let mut recipe = job.settings().recipe.clone();
    let hold = job.hold().and_then(|held| held.failure);
    if recipe.command.is_none() || hold.is_some_and(|hold| hold.kind.may_lie_in_settings()) {
        let checkout = Project { root: &job.repo.checkout, env };
        recipe = engine.repositories.config(&job.repo).await?.settings(checkout, OnIdle::Ask).recipe;
    }
    recipe.require_command()?;
    Ok(recipe)
}

impl Entry {
    async fn check_work(&mut self, engine: &Engine, lock: &JobLock, options: &LandOptions) {
        let job = &mut self.job;
        let is_reworded = options.history.is_some() || options.message.is_some();
        let is_on_its_way = job.state().is_in_train() && job.hold().is_none();
        if job.state() == JobState::Running || is_on_its_way && !is_reworded {
            return;
        }
        let mut work = engine.workspaces.check_work(lock, job, &self.target).await;
        if options.accept
            && let Err(WorkError::Rejected(failure)) = &work
            && failure.kind == FailureKind::Touchset
        {
            job.accepted.extend_from_slice(&failure.files);
            work = engine.workspaces.check_work(lock, job, &self.target).await;
        }
        self.work = Some(work.map_err(WorkError::into_failure));
    }

    fn record(self, world: &mut World, now: Time) -> Result<()> {
        let is_unchanged = world.still_has(&self.job);
        let job = world.job_mut(self.job.id)?;
        let work = if is_unchanged { self.work } else { None };
        if job.state() == JobState::Merged
            && let Some(taken) = job.taken_by(&self.target)
            && work.as_ref().is_none_or(|work| work.as_ref().is_ok_and(|work| work.commit == *taken))
        {
            if let Some(reverter) = job.landing.as_ref().and_then(|landing| landing.reverted_by.as_ref()) {
                let error = crate::model::error::Reason::WrongState
                    .because(format!("job \"{}\" was reverted", job.name));
                return Err(error.hint(format!(
                    "`mission revert {}` brings it back",
                    crate::model::text::shell_word(reverter)
                )));
            }
            return Ok(());
        }
        job.lands = true;
        job.accepted = self.job.accepted.clone();
        job.message = self.job.message.clone();
        let settings = &mut Arc::make_mut(&mut job.spec).settings;
        settings.recipe = self.recipe;
        settings.history = self.job.settings().history;
        if let Some(workspace) = &mut job.workspace {
            workspace.target = Some(self.target);
        }
        let Some(work) = work else { return Ok(()) };
        // Naming a job is the review that its agent asked for.
        job.needs_review = None;
        let was_shown = job.review().is_some() || job.ticket().is_some();
        world.admit(&self.job, work, if was_shown { Consent::Reviewed } else { Consent::GoOn }, now)
    }
}
