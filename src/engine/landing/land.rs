//! `mission land`: checks the whole request, takes each job's commit, and stores all of it in one change.
//! So the train sees the jobs as one batch, and a request that is refused leaves no trace.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use super::tests_to_pass::KnownGates;
use crate::{
    engine::{
        Engine, JobLock, Permit,
        job::{batch::Jobs, recover::lock_recovered, refresh::fresh_job, turn::await_turn_if_finished},
        landing::{
            request::{LandOptions, Order},
            route::choose_routes,
        },
        owners::workspaces::WorkError,
        pull_request::propose::{Route, current_settings, delete_unused_branch, update_branch},
        train::target::seize_landing_lock,
    },
    git::Git,
    model::{
        CommitId, Env, Failure, Job, JobId, JobState, LandAs, Owner, Reason, Repo, Result, Time, World,
        refuse,
        rules::{gate::CheckedWork, reviewers::awaits_reviewer},
        text,
        view::status::nothing_to_land,
    },
    system::clock,
};

#[derive(Default)]
pub struct Queued {
    pub jobs: Vec<Arc<Job>>,
    /// Says which of them have nothing new to land, and which tests the others must pass.
    pub message: String,
}

pub async fn land(
    engine: &Engine,
    permit: &Permit,
    names: &[String],
    options: LandOptions,
) -> Result<Queued> {
    options.validate(names.len())?;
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
    let mut orders = Vec::new();
    let mut gates = KnownGates::default();
    for id in &ids {
        let job = engine.state.job(*id)?;
        orders.push(Order::read(engine, &Git::of(&job.repo, &env), job, &options, &mut gates).await?);
    }
    let routes = choose_routes(engine, &env, &orders, options.land_as == Some(LandAs::Pr)).await?;
    let parts: Vec<_> = orders.into_iter().zip(routes).map(|(order, route)| Part { order, route }).collect();
    let queued = take_and_queue(engine, &env, &parts, &locks, &options).await;
    // A job may have left its pull request's branch, or have been refused the one that was made for it.
    for Part { order, route } in &parts {
        for proposal in
            order.job.work.proposal().into_iter().chain(route.as_ref().map(|route| &route.proposal))
        {
            delete_unused_branch(engine, &order.job.repo, &proposal.branch, None).await?;
        }
    }
    queued?;
    let jobs = ids.iter().map(|id| engine.state.job(*id)).collect::<Result<Vec<_>>>()?;
    let repeats = parts.iter().zip(&jobs).filter_map(|(part, job)| nothing_to_land(&part.order.job, job));
    let message = text::joined(repeats.chain([gates.describe()]), "\n");
    Ok(Queued { jobs, message })
}

async fn take_and_queue(
    engine: &Engine,
    env: &Env,
    parts: &[Part],
    locks: &HashMap<JobId, JobLock>,
    options: &LandOptions,
) -> Result<()> {
    let mut updated = HashSet::new();
    for Part { order, route } in parts {
        if let Some(Route { proposal, .. }) = route
            && updated.insert(&proposal.branch)
        {
            update_branch(engine, &Git::of(&order.job.repo, env), &order.job.repo, proposal).await?;
        }
    }
    let is_reworded = options.history.is_some() || options.message.is_some();
    let mut taken = Vec::new();
    for part in parts {
        let work = part.take_work(engine, env, &locks[&part.order.job.id], is_reworded).await?;
        let following =
            if options.follow { Some(current_settings(engine, &part.order.job).await) } else { None };
        taken.push((part, work, following));
    }
    let mut queues = Vec::new();
    for repo in repositories_of(parts.iter().map(|part| &*part.order.job)) {
        queues.push(engine.locks.landing(repo).await);
    }
    let record = engine.state.update(|tx| {
        let now = tx.now;
        for (part, work, following) in taken {
            let id = part.order.job.id;
            engine.environments.adopt(tx, Owner::Job(id), env.clone());
            part.record(tx, work, now)?;
            if let Some(settings) = following
                && let Some(open) = tx.open_pull_request(tx.job(id)?).cloned()
            {
                tx.job_mut(id)?.mark_seen();
                tx.follow(&open.url, settings);
            }
        }
        Ok(())
    });
    record.await
}

/// One job's order, and the pull request that it sends the job to.
struct Part {
    order: Order,
    route: Option<Route>,
}

type Taken = Result<CheckedWork, Failure>;

impl Part {
    fn store_request(&self, world: &mut World, now: Time) -> Result<()> {
        let id = self.order.job.id;
        match &self.route {
            Some(route) => route.bind(world.job_mut(id)?),
            None => world.drop_proposal(id, now)?,
        }
        world.job_mut(id).map(|job| job.work.set_request(self.order.request.clone()))
    }

    /// `None` while its agent is at work, or its commit is on its way already.
    async fn take_work(
        &self,
        engine: &Engine,
        env: &Env,
        lock: &JobLock,
        is_reworded: bool,
    ) -> Result<Option<Taken>> {
        let Order { job, approval, takes_idle_work, .. } = &self.order;
        let is_on_its_way = job.ticket().is_some() && job.hold().is_none() || job.work.awaits_push();
        if job.phase.is_with_agent() && !takes_idle_work || is_on_its_way && !is_reworded {
            return Ok(None);
        }
        // The work is read as if the request were stored already.
        let mut trial = World::clone(&engine.state.world());
        self.store_request(&mut trial, clock::now())?;
        let job = trial.job(job.id)?;
        let git = engine.workspaces.git_with(job, env);
        let work =
            engine.workspaces.check_work(lock, &git, job, Some(&job.queue_branch()?), approval.clone()).await;
        Ok(Some(work.map_err(WorkError::into_failure)))
    }

    fn record(&self, world: &mut World, work: Option<Taken>, now: Time) -> Result<()> {
        let read = &self.order.job;
        let work = work.filter(|_| world.still_has(read));
        if self.order.takes_idle_work && work.is_some() {
            let job = world.job_mut(read.id)?;
            if !job.is_idle() || job.agent.turns() != read.agent.turns() {
                refuse!(AgentBusy, "the agent of \"{}\" has gone back to work", job.name);
            }
            job.complete(None, now)?;
        }
        if self.is_delivered_already(world, work.as_ref())? {
            world.job_mut(read.id)?.work.confirm_landing_on(&self.order.target);
            return Ok(());
        }
        self.store_request(world, now)?;
        let job = world.job(read.id)?.clone();
        work.map_or(Ok(()), |work| world.admit(&job, work, self.order.consent, now))
    }

    /// It refuses work that was reverted, and has not changed since.
    fn is_delivered_already(&self, world: &World, work: Option<&Taken>) -> Result<bool> {
        let job = world.job(self.order.job.id)?;
        let work = match work {
            Some(Err(_)) => return Ok(false),
            Some(Ok(work)) => Some(work),
            None => None,
        };
        let is_unchanged = |taken: &CommitId| work.is_none_or(|work| work.own.head == *taken);
        let is_whole = work.is_none_or(|work| work.own.repeats.is_empty());
        if job.state() != JobState::Merged {
            let delivered =
                self.route.as_ref().and_then(|route| job.work.delivered_to(&route.proposal.branch));
            return Ok(world.is_proposed(job) && delivered.is_some_and(is_unchanged));
        }
        let Some(landing) =
            job.work.landing_on(&self.order.target).filter(|landing| is_unchanged(&landing.taken))
        else {
            return Ok(false);
        };
        let way_back = match (&landing.reverted_by, work.and_then(|work| work.taken_out_by.as_ref())) {
            (Some(reverter), _) if !is_whole => format!("mission revert {}", text::shell_word(reverter)),
            (_, Some(commit)) => format!("git revert {}", commit.short()),
            // The work of a pull request reaches the local branch with the person's next pull.
            _ => return Ok(is_whole || landing.pull_request.is_some()),
        };
        let error = Reason::WrongState.because(format!("job \"{}\" was reverted", job.name));
        Err(error.hint(format!("`{way_back}` brings it back")))
    }
}

/// Drops the jobs' requests, and takes them out of the queue.
pub async fn cancel_landing(engine: &Engine, permit: &Permit, which: Jobs) -> Result<Vec<Arc<Job>>> {
    let is_armed =
        |world: &World, job: &Job| job.work.request().is_some() && world.may_cancel_landing(job).is_ok();
    let jobs = which.find(engine, permit, is_armed).await?;
    // The train may be moving a target to one of them, and then it is too late.
    let mut queues = Vec::new();
    for repo in repositories_of(jobs.iter().map(Arc::as_ref)) {
        queues.push(seize_landing_lock(engine, repo).await);
    }
    engine
        .state
        .apply(|world, now| jobs.iter().try_for_each(|job| world.cancel_landing(job.id, now)))
        .await?;
    drop(queues);
    for (job, proposal) in jobs.iter().filter_map(|job| Some((job, job.work.proposal()?))) {
        delete_unused_branch(engine, &job.repo, &proposal.branch, None).await?;
    }
    jobs.iter().map(|job| engine.state.job(job.id)).collect()
}

/// Jobs that are named by id may be in several repositories. Each comes once, in the order in which
/// all requests lock them.
fn repositories_of<'a>(jobs: impl Iterator<Item = &'a Job>) -> Vec<&'a Repo> {
    let by_git_dir: BTreeMap<_, _> = jobs.map(|job| (&job.repo.git_dir, &job.repo)).collect();
    by_git_dir.into_values().collect()
}

/// Asking for a landing is not yet one: the checks may have turned the work away.
pub fn describe_landing(world: &World, job: &Job) -> String {
    match job.checkpoint() {
        Some(open) => format!("did not queue {}: {}", job.name, open.message),
        None if job.phase.is_with_agent() => format!("will land {} once it completes", job.name),
        None if awaits_reviewer(job) => format!("will land {} once its reviewer approves", job.name),
        None if world.is_proposed(job) => format!("has all of {} in its pull request already", job.name),
        None => format!("queued {}", job.name),
    }
}
