//! Brings an agent back to its job, in its own session where it has one.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;

use crate::{
    engine::{
        Engine, Operation, Permit, Skipped,
        job::{
            batch::{Batch, Jobs},
            launch::once_started,
            recover::lock_recovered,
            repair::repair,
        },
        owners::{panes::Force, workspaces::require_worktree},
        supervise::{handover::successor, send::lock_queue_unless_with_agent},
    },
    model::{
        Budget, Exit, Job, JobId, JobState, Owner, Result, World,
        job::{WakeStage, has_crashed, parking},
        rules::decisions::Resumption,
        view::prompt,
    },
    system::clock,
};

/// How long a request waits to see that a woken agent has begun.
const WAKING: Duration = Duration::from_secs(10);

const SIGKILL: i32 = 9;

#[derive(Clone, Default)]
pub struct ResumeOptions {
    pub message: String,
    /// Another agent, to take the job over.
    pub agent: Option<String>,
    /// The caps to change.
    pub budget: Budget,
}

/// It takes effect whole or not at all. A job that finds no room is queued.
pub async fn resume(
    engine: &Engine,
    permit: &Permit,
    name: &str,
    options: ResumeOptions,
) -> Result<Arc<Job>> {
    let job = permit.job(engine, name).await?;
    collect_exit(engine, &job).await?;
    resume_job(engine, permit, &*once_started(engine, &job).await?, options).await?;
    once_awake(engine, job.id).await
}

/// With `repairs`, each gets its failure back, and the message is a note to go with that.
pub async fn resume_named(
    engine: &Engine,
    permit: &Permit,
    names: Vec<String>,
    options: ResumeOptions,
    repairs: bool,
) -> Result<Batch<Arc<Job>>> {
    let which = Jobs::Named(names);
    let jobs = which.find(engine, permit, |_, _| true).await?;
    let outcomes = jobs.iter().map(async |job| {
        let id = job.id.to_string();
        if repairs {
            repair(engine, permit, &id, options.message.clone()).await
        } else {
            resume(engine, permit, &id, options.clone()).await
        }
    });
    which.collect(&jobs, join_all(outcomes.collect::<Vec<_>>()).await)
}

/// If it is still parked after a while, the reply shows that.
async fn once_awake(engine: &Engine, id: JobId) -> Result<Arc<Job>> {
    let is_waking = |job: &Arc<Job>| {
        job.agent.is_starting()
            || job.agent.parking().is_some_and(|parking| parking.stage != WakeStage::Waiting)
    };
    clock::at_most(WAKING, engine.state.until(|world| !world.jobs.get(&id).is_some_and(is_waking))).await;
    engine.state.job(id)
}

/// Every job of the repository that is parked, rests after an error, or lost its pane or was killed while it ran.
/// Unlike `Jobs::All`, it lists as skipped those that the caller may not control.
pub async fn resume_all(engine: &Engine, permit: &Permit, message: &str) -> Result<Batch<Arc<Job>>> {
    let git_dir = engine.repositories.repo(&permit.dir).await?.git_dir;
    let world = engine.state.world();
    let options = ResumeOptions { message: message.to_owned(), ..Default::default() };
    let mut resumed = Vec::new();
    let mut skipped = Vec::new();
    for job in world.jobs_in(Some(&git_dir)) {
        collect_exit(engine, job).await?;
        if !engine.state.job(job.id).is_ok_and(|job| has_vanished(&job) || parking::can_be_woken(&job)) {
            continue;
        }
        let outcome = match permit.covers(&world, job) {
            Ok(()) => resume_job(engine, permit, job, options.clone()).await,
            Err(error) => Err(error),
        };
        match outcome {
            Ok(job) => resumed.push(job),
            Err(error) => skipped.push(Skipped { name: job.name.to_string(), error }),
        }
    }
    Ok(Batch { done: resumed, skipped })
}

fn has_vanished(job: &Job) -> bool {
    let exit = job.agent.run().and_then(|run| run.exit.as_ref());
    job.state() == JobState::Failed
        && has_crashed(job)
        && matches!(exit, Some(Exit::Vanished | Exit::Signal(SIGKILL)))
}

/// A daemon that this very request started may not have looked yet.
async fn collect_exit(engine: &Engine, job: &Job) -> Result<()> {
    match job.run_id() {
        Some(run) => engine.panes.pane_died(run).await,
        None => Ok(()),
    }
}

async fn resume_job(engine: &Engine, permit: &Permit, job: &Job, options: ResumeOptions) -> Result<Arc<Job>> {
    let ResumeOptions { message, agent, budget } = options;
    prompt::validate(&message)?;
    if budget.is_set() {
        permit.allows(Operation::RaiseBudget)?;
    }
    let successor = match agent.filter(|agent| *agent != job.spec.agent.name) {
        Some(agent) => Some(successor(engine, permit, job, agent).await?),
        None => None,
    };
    let env = engine.environments.of_caller(permit).await?;
    engine.repositories.read_limits(&job.repo).await?;
    let (lock, job) = lock_recovered(engine, job.id).await?;
    if job.ready_workspace().is_some() || successor.is_some() {
        require_worktree(&job)?;
    }
    let is_listening = job.agent.live_run().is_some()
        && job.spec.agent.has_turn_signals()
        && !matches!(job.state(), JobState::Stopped | JobState::Canceled);
    let message = if is_listening && message.is_empty() && successor.is_none() && !job.phase.is_with_agent() {
        prompt::GO_ON.to_owned()
    } else {
        message
    };
    let needs_new_process =
        successor.is_none() && !is_listening && !job.phase.is_with_agent() && !job.phase.is_unstarted();
    let resumption = Resumption { message, successor, budget };
    // It is tried on a copy, so that a request that is refused stops no process.
    World::clone(&engine.state.world()).resume(job.id, resumption.clone(), clock::now())?;
    let mut terminal = None;
    if needs_new_process {
        engine.panes.stop_agent(&lock, Force::Gently).await?;
        if permit.tmux_socket.is_some() && !engine.panes.server_is_up(&job).await {
            terminal = Some(permit.terminal(engine.state, &env));
        }
    }
    let queue = lock_queue_unless_with_agent(engine, job.id).await?;
    let record = engine.state.update(|tx| {
        if needs_new_process || resumption.successor.is_some() {
            engine.environments.adopt(tx, Owner::Job(job.id), env);
        }
        if let Some(terminal) = terminal {
            tx.job_mut(job.id)?.set_terminal(terminal);
        }
        let now = tx.now;
        tx.resume(job.id, resumption, now)
    });
    record.await?;
    drop((queue, lock));
    once_started(engine, &job).await
}
