//! Queues standalone jobs, all in one change, so that the train sees them as one batch.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
    sync::Arc,
};

use super::{route, target::seize_landing_lock};
use crate::{
    engine::{
        Engine,
        access::Permit,
        gate::as_shown,
        job::{batch::Jobs, lock::lock_recovered, refresh::fresh_job, turn::await_turn_if_finished},
        owners::{locks::JobLock, workspaces::WorkError},
        train::target::{named_branch, require_target},
    },
    git::Git,
    model::{
        error::{Reason, Result},
        failure::Failure,
        id::{Branch, CommitId, Owner, Time},
        job::{Job, state::JobState},
        repo::Repo,
        rules::admission::{CheckedWork, Consent},
        settings::{History, LandAs, OnIdle, Recipe},
        text,
        train::Point,
        view::prompt,
        world::World,
    },
    refuse,
};

#[derive(Default)]
pub struct Queued {
    pub jobs: Vec<Arc<Job>>,
    /// Says which tests they must pass.
    pub tests: String,
}

#[derive(Default)]
pub struct LandOptions {
    pub into: Option<String>,
    pub accept: bool,
    /// The commit that the person has seen. `None`: the one that the job's open checkpoint shows.
    pub commit: Option<String>,
    /// It comes from a review. So it takes an idle agent's work, or a plan's job, even without `accept`.
    pub is_approval: bool,
    pub history: Option<History>,
    pub message: Option<String>,
    /// With `Pr`, all the jobs go into one pull request. `None`: each goes where its settings say.
    pub land_as: Option<LandAs>,
    /// Land as pull requests, and follow those.
    pub follow: bool,
}

/// One job's part of the request.
struct Entry {
    /// As it was read, with the paths that the request accepts.
    job: Job,
    target: Branch,
    land_as: LandAs,
    recipe: Recipe,
    /// The commit that the request is an approval of.
    approved: Option<CommitId>,
    /// Its agent is idle, and its work is taken as it is.
    is_taken: bool,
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
        prompt::validate(message)?;
        if names.len() > 1 || message.trim().is_empty() {
            refuse!(BadRequest, "a commit message is for one job, and is not empty");
        }
    }
    if options.commit.is_some() && names.len() > 1 {
        refuse!(BadRequest, "a commit is the work of one job");
    }
    let mut ids = Vec::new();
    for job in Jobs::Named(names.to_vec()).find(engine, permit, |_, _| true).await? {
        let job = fresh_job(engine, job).await?;
        await_turn_if_finished(engine, &job).await;
        ids.push(job.id);
    }
    let env = engine.environments.of_caller(permit).await?;
    let mut locks = HashMap::new();
    // In one order, so that two requests cannot wait for each other.
    for id in ids.iter().collect::<BTreeSet<_>>() {
        locks.insert(*id, lock_recovered(engine, *id).await?.0);
    }
    let mut entries = Vec::new();
    let mut gates = KnownGates::default();
    for id in &ids {
        let job = engine.store.job(*id)?;
        let git = Git::of(&job.repo, &env);
        let into = named_branch(&git, options.into.as_deref()).await?;
        let is_taken = job.is_idle() && (options.accept || options.is_approval);
        let is_planned = engine.store.world().live_plan_of(&job).is_some();
        let target =
            engine.store.world().may_land(&job, into, options.accept || options.is_approval && is_planned)?;
        if (options.commit.is_some() || options.is_approval) && job.state() == JobState::Running && !is_taken
        {
            let error = Reason::JobRunning.because(format!("job \"{}\" is at work", job.name));
            return Err(error.hint("look at its work once it has finished"));
        }
        let approved = match &options.commit {
            Some(commit) => Some(named_commit(&git, commit).await?),
            // Without `accept` it approves no concern, and only has the work looked at again.
            None if !options.accept && (job.is_held_by_concerns() || job.failure().is_some()) => None,
            None if options.accept => job.commit_under_review().or(job.commit_last_shown()).cloned(),
            None => job.commit_under_review().cloned(),
        };
        let land_as = route::choose(engine, &job, &options).await?;
        if land_as == LandAs::Local {
            require_target(&git, &target).await?;
        }
        let recipe = recipe_for(engine, &git, &job, &target, &mut gates).await?;
        let mut job = Job::clone(&job);
        job.message = options.message.clone().or(job.message);
        if let Some(history) = options.history {
            Arc::make_mut(&mut job.spec).settings.history = history;
        }
        entries.push(Entry { job, target, land_as, recipe, approved, is_taken, work: None });
    }
    let adopt_env = engine.store.update(|tx| {
        for id in &ids {
            engine.environments.adopt(tx, Owner::Job(*id), env.clone());
        }
        Ok(())
    });
    adopt_env.await?;
    let routes: Vec<_> = entries.iter().map(|entry| (entry.job.id, entry.land_as, &entry.target)).collect();
    route::prepare(engine, &env, &routes, &options).await?;
    for entry in &mut entries {
        entry.job.take_route_of(&*engine.store.job(entry.job.id)?);
        entry.check_work(engine, &locks[&entry.job.id], &options).await;
    }
    let tests: BTreeSet<_> = gates.into_values().flatten().collect();
    let mut queues = Vec::new();
    for repo in repositories_of(entries.iter().map(|entry| &entry.job)) {
        queues.push(engine.locks.landing(repo).await);
    }
    engine
        .store
        .apply(|world, now| {
            entries.into_iter().try_for_each(|entry| entry.record(world, options.accept, now))
        })
        .await?;
    let jobs = ids.iter().map(|id| engine.store.job(*id)).collect::<Result<_>>()?;
    Ok(Queued { jobs, tests: tests.into_iter().collect::<Vec<_>>().join("\n") })
}

/// Disarms the jobs' landings, and takes them out of the queue.
pub async fn cancel_landing(engine: &Engine, permit: &Permit, which: Jobs) -> Result<Vec<Arc<Job>>> {
    let is_armed = |world: &World, job: &Job| job.lands && world.may_cancel_landing(job).is_ok();
    let jobs = which.find(engine, permit, is_armed).await?;
    // The train may be moving a target to one of them, and then it is too late.
    let mut queues = Vec::new();
    for repo in repositories_of(jobs.iter().map(Arc::as_ref)) {
        queues.push(seize_landing_lock(engine, repo).await);
    }
    engine
        .store
        .apply(|world, now| jobs.iter().try_for_each(|job| world.cancel_landing(job.id, now)))
        .await?;
    jobs.iter().map(|job| engine.store.job(job.id)).collect()
}

/// Jobs that are named by id may be in several repositories. Each comes once, in the order in which
/// all requests lock them.
fn repositories_of<'a>(jobs: impl Iterator<Item = &'a Job>) -> Vec<&'a Repo> {
    let by_git_dir: BTreeMap<_, _> = jobs.map(|job| (&job.repo.git_dir, &job.repo)).collect();
    by_git_dir.into_values().collect()
}

/// Asking for a landing is not yet one: the checks may have turned the work away.
pub fn describe_landing(job: &Job) -> String {
    match job.checkpoint() {
        Some(open) => format!("did not queue {}: {}", job.name, open.message),
        None if job.state() == JobState::Running => format!("will land {} once it completes", job.name),
        None if job.awaits_reviewer() => format!("will land {} once its reviewer approves", job.name),
        None if job.is_proposed() => format!("has all of {} in its pull request already", job.name),
        None => format!("queued {}", job.name),
    }
}

/// The commit that a person names by its id, or the start of that.
pub(in crate::engine) async fn named_commit(git: &Git, id: &str) -> Result<CommitId> {
    let is_id = id.len() >= 4 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let commit = if is_id { git.resolve(id).await? } else { None };
    commit.ok_or_else(|| {
        Reason::BadRequest.because(format!("{id:?} is the id of no commit in this repository"))
    })
}

/// What each gate runs and leaves out, by repository, target and recipe. An error if it has no checks.
type KnownGates = HashMap<(PathBuf, Branch, u64), Result<String>>;

/// A job keeps the tests that it started with, unless it had none or they cannot judge it. The person
/// may have mended the settings since, and no job can change their checkout's.
async fn recipe_for(
    engine: &Engine,
    git: &Git,
    job: &Job,
    target: &Branch,
    gates: &mut KnownGates,
) -> Result<Recipe> {
    let own = &job.settings().recipe;
    let is_in_doubt =
        job.hold().and_then(|held| held.failure).is_some_and(|hold| hold.kind.may_lie_in_settings());
    if !is_in_doubt && require_gate(engine, git, job, own, target, gates).await.is_ok() {
        return Ok(own.clone());
    }
    let current = engine.repositories.config(&job.repo).await?.settings(OnIdle::Ask).recipe;
    require_gate(engine, git, job, &current, target, gates).await?;
    Ok(Recipe {
        checks: if current.written() == own.written() { own.checks.clone() } else { current.checks.clone() },
        ..current
    })
}

async fn require_gate(
    engine: &Engine,
    git: &Git,
    job: &Job,
    recipe: &Recipe,
    target: &Branch,
    gates: &mut KnownGates,
) -> Result<()> {
    let key = (job.repo.git_dir.clone(), target.clone(), recipe.fingerprint());
    if !gates.contains_key(&key) {
        gates.insert(key.clone(), describe_gate(engine, git, job, recipe, target).await);
    }
    gates[&key].clone().map(drop)
}

async fn describe_gate(
    engine: &Engine,
    git: &Git,
    job: &Job,
    recipe: &Recipe,
    target: &Branch,
) -> Result<String> {
    if recipe.written().is_some_and(|checks| checks.len() < 2) {
        return Ok(recipe.describe());
    }
    // A pull request's target may be on the remote alone.
    let base = &job.require_workspace()?.base;
    let tip = match git.tip(target).await? {
        Some(tip) => tip,
        None => Point { commit: base.clone(), tree: git.tree_in(&job.repo.git_dir, base).await? },
    };
    let gate = engine.repositories.detect(git, &job.repo, recipe, &tip.commit, Some(target)).await?.gate;
    gate.require_checks()?;
    Ok(as_shown(engine, &job.repo, &tip, gate).await?.describe())
}

impl Entry {
    async fn check_work(&mut self, engine: &Engine, lock: &JobLock, options: &LandOptions) {
        let job = &mut self.job;
        let is_reworded = options.history.is_some() || options.message.is_some();
        let is_on_its_way = job.state().is_in_train() && job.hold().is_none() || job.awaits_push();
        if job.state() == JobState::Running && !self.is_taken || is_on_its_way && !is_reworded {
            return;
        }
        let into = job.proposal.as_ref().map_or(&self.target, |proposal| &proposal.branch);
        let mut work = engine.workspaces.check_work(lock, job, into, self.approved.as_ref()).await;
        // A review does not show the touch set. Only that failure's checkpoint does.
        let has_seen_strays = !options.is_approval || job.failure().is_some();
        if options.accept
            && has_seen_strays
            && let Ok(work) = &mut work
        {
            job.accepted.append(&mut work.strayed);
        }
        self.work = Some(work.map_err(WorkError::into_failure));
    }

    fn record(mut self, world: &mut World, accept: bool, now: Time) -> Result<()> {
        let is_unchanged = world.still_has(&self.job);
        let is_planned = world.live_plan_of(&self.job).is_some();
        let job = world.job_mut(self.job.id)?;
        if self.is_taken && is_unchanged {
            if !job.is_idle() || job.turns() != self.job.turns() {
                refuse!(AgentBusy, "the agent of \"{}\" has gone back to work", job.name);
            }
            job.notice = None;
            job.complete(None, now)?;
            self.job.complete(None, now)?;
        }
        let work = if is_unchanged { self.work } else { None };
        if job.state() == JobState::Merged
            && let Some(taken) = job.taken_by(&self.target)
            && work.as_ref().is_none_or(|work| work.as_ref().is_ok_and(|work| work.commit == *taken))
        {
            if let Some(reverter) = job.landing.as_ref().and_then(|landing| landing.reverted_by.as_ref()) {
                let error = Reason::WrongState.because(format!("job \"{}\" was reverted", job.name));
                return Err(
                    error.hint(format!("`mission revert {}` brings it back", text::shell_word(reverter)))
                );
            }
            return Ok(());
        }
        let has_nothing_new = |work: &Result<CheckedWork, Failure>| {
            work.as_ref().is_ok_and(|work| job.taken_by(&work.target) == Some(&work.commit))
        };
        if job.is_proposed() && work.as_ref().is_some_and(has_nothing_new)
            || job.awaits_push() && work.is_none()
        {
            return Ok(());
        }
        job.lands = !is_planned;
        job.accepted = self.job.accepted.clone();
        job.message = self.job.message.clone();
        let settings = &mut Arc::make_mut(&mut job.spec).settings;
        settings.recipe = self.recipe;
        settings.history = self.job.settings().history;
        if let Some(workspace) = &mut job.workspace {
            workspace.target = Some(self.target);
        }
        let Some(work) = work else { return Ok(()) };
        // Naming a job is the review that its agent asked for. A reviewer's objection is shown first.
        if accept || !job.lacks_reviewers_approval() {
            job.needs_review = None;
        }
        let was_shown = job.review().is_some() || job.ticket().is_some();
        // Doubts are known only once the commit is taken, so no first request has seen them.
        let consent = Consent { goes_on: true, doubts: was_shown, concerns: accept };
        world.admit(&self.job, work, consent, now)
    }
}
