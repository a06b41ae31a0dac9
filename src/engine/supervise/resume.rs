//! Brings an agent back to its job, in its own session where it has one.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use tokio::time::timeout;

use crate::{
    engine::{
        Caller, Engine, Skipped,
        access::Permit,
        job::{
            batch::{Batch, Jobs},
            launch::once_started,
            lock::lock_recovered,
            repair::repair,
        },
        owners::{panes::Force, workspaces::require_worktree},
        supervise::{budget::set_budget, handover::hand_over, send::queue_message},
    },
    model::{
        budget::Budget,
        error::Result,
        id::{JobId, Owner},
        job::{AttemptCause, Exit, Job, Opening, WakeStage, state::JobState},
        view::prompt,
    },
};

/// How long a request waits to see that a woken agent has begun.
const WAKING: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub struct ResumeOptions {
    pub message: String,
    /// Another agent, to take the job over.
    pub agent: Option<String>,
    /// The caps to change.
    pub budget: Budget,
}

pub async fn resume(
    engine: &Engine,
    permit: &Permit,
    name: &str,
    options: ResumeOptions,
) -> Result<Arc<Job>> {
    let ResumeOptions { message, agent, budget } = options;
    prompt::validate(&message)?;
    let job = permit.job(engine, name).await?;
    collect_exit(engine, &job).await?;
    if budget.is_set() {
        set_budget(engine, permit, Owner::Job(job.id), budget).await?;
    }
    let job = once_started(engine, &job).await?;
    match agent.filter(|agent| *agent != job.spec.agent.name) {
        Some(agent) => hand_over(engine, permit, job.id, &agent, &message).await,
        // The new budget has set it going, or it never stopped.
        None if budget.is_set() && job.state() == JobState::Running && !job.can_be_woken() => {
            if !message.is_empty() {
                queue_message(engine, &job, AttemptCause::Message, message).await?;
            }
            engine.store.job(job.id)
        }
        None => {
            resume_job(engine, permit, job.id, &message).await?;
            once_awake(engine, job.id).await
        }
    }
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
        job.is_starting() || job.parking.as_ref().is_some_and(|parking| parking.stage != WakeStage::Waiting)
    };
    let _ = timeout(WAKING, engine.store.until(|world| !world.jobs.get(&id).is_some_and(is_waking))).await;
    engine.store.job(id)
}

/// Every job of the repository that is parked, rests after an error, or lost its pane while it ran.
/// Unlike `Jobs::All`, it lists as skipped those that the caller may not control.
pub async fn resume_all(engine: &Engine, permit: &Permit, message: &str) -> Result<Batch<Arc<Job>>> {
    let git_dir = engine.repositories.repo(&permit.dir).await?.git_dir;
    let world = engine.store.world();
    let mut resumed = Vec::new();
    let mut skipped = Vec::new();
    for job in world.jobs_in(Some(&git_dir)) {
        collect_exit(engine, job).await?;
        if !engine.store.job(job.id).is_ok_and(|job| has_vanished(&job) || job.can_be_woken()) {
            continue;
        }
        let outcome = match permit.covers(&world, job) {
            Ok(()) => resume_job(engine, permit, job.id, message).await,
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
    job.state() == JobState::Failed
        && job.has_crashed()
        && job.run.as_ref().is_some_and(|run| run.exit == Some(Exit::Vanished))
}

/// A daemon that this very request started may not have looked yet.
async fn collect_exit(engine: &Engine, job: &Job) -> Result<()> {
    match job.run_id() {
        Some(run) => engine.panes.pane_died(run).await,
        None => Ok(()),
    }
}

async fn resume_job(engine: &Engine, caller: &Caller, id: JobId, message: &str) -> Result<Arc<Job>> {
    prompt::validate(message)?;
    let (lock, job) = lock_recovered(engine, id).await?;
    let env = engine.environments.of_caller(caller).await?;
    job.may_resume(engine.store.world().running_jobs())?;
    if job.ready_workspace().is_some() {
        require_worktree(&job)?;
    }
    if job.can_be_woken() {
        let order = engine.store.update_job(id, |job, now| {
            job.order_wake(message, now);
            Ok(())
        });
        order.await?;
        return engine.store.job(id);
    }
    let is_listening = job.live_run().is_some() && job.spec.agent.has_turn_signals();
    if is_listening && !matches!(job.state(), JobState::Stopped | JobState::Canceled) {
        let text = if message.is_empty() { prompt::GO_ON } else { message };
        queue_message(engine, &job, AttemptCause::Resume, text.to_owned()).await?;
        return engine.store.job(id);
    }
    engine.panes.stop_agent(&lock, Force::Gently).await?;
    let terminal = if caller.tmux_socket.is_none() || engine.panes.server_is_up(&job).await {
        job.terminal.clone()
    } else {
        caller.terminal(engine.store, &env)
    };
    let queue = engine.locks.landing(&job.repo).await;
    let record = engine.store.update(|tx| {
        job.require_room(tx.running_jobs())?;
        engine.environments.adopt(tx, Owner::Job(id), env);
        let now = tx.now;
        let job = tx.job_mut(id)?;
        job.terminal = terminal;
        job.begin_attempt(AttemptCause::Resume, now)?;
        job.begin_run(Opening::Resume(message.to_owned()), now);
        Ok(())
    });
    record.await?;
    drop((queue, lock));
    once_started(engine, &job).await
}
