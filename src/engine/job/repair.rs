//! Hands a failure back to the job's agent, in a worktree where it can be reproduced.

use std::sync::Arc;

use super::prepare_repair::{Preparation, bring_in_target, catch_up};
use crate::{
    engine::{
        Engine, Permit,
        job::{launch::once_started, lock::lock_for, recover::lock_recovered, turn::await_turn},
        owners::panes::Force,
    },
    model::{Env, FailureKind, Job, JobId, Owner, Repair, Result, Start, Step, rules::permits, view::prompt},
};

pub async fn repair(engine: &Engine, permit: &Permit, name: &str, note: String) -> Result<Arc<Job>> {
    let job = permit.job(engine, name).await?;
    order_repair(engine, job.id, note, None).await?;
    once_started(engine, &job).await
}

/// With `env`, the job or its plan takes that environment.
pub(in crate::engine) async fn order_repair(
    engine: &Engine,
    id: JobId,
    note: String,
    env: Option<Env>,
) -> Result<()> {
    prompt::validate(&note)?;
    let (_lock, job) = lock_recovered(engine, id).await?;
    let failure = permits::may_repair(&job)?.clone();
    engine.repositories.read_limits(&job.repo).await?;
    let record = engine.state.update(|tx| {
        if let Some(env) = env {
            engine.environments.adopt(tx, Owner::Job(id), env);
        }
        let now = tx.now;
        tx.same_job(&job).map(|job| job.queue_for(Start::Repair(Repair::of(failure, note)), now))
    });
    record.await
}

pub(in crate::engine) async fn repair_step(engine: &Engine, id: JobId) -> Result<()> {
    await_turn(engine, id).await;
    let Some((lock, job)) = lock_for(engine, &Step::Repair(id), id).await else { return Ok(()) };
    let job = engine.workspaces.follow(job).await?;
    let Some(repair) = job.repair() else { return Ok(()) };
    let listens = job.spec.agent.interactive && job.spec.agent.has_turn_signals();
    if !listens {
        engine.panes.stop_agent(&lock, Force::Gently).await?;
    }
    let is_pushed = job.work.proposal().is_some_and(|proposal| proposal.builds_on_head);
    let needs_target = matches!(repair.failure.kind, FailureKind::MergeConflict | FailureKind::TestFailure);
    let outcome = match repair.round {
        Some(round) => catch_up(engine, &job, round.merges_base).await,
        None if needs_target && is_pushed => catch_up(engine, &job, false).await,
        None if needs_target => bring_in_target(engine, &job).await,
        None => Ok(Preparation::default()),
    };
    let prepared = outcome.unwrap_or_else(|error| {
        Preparation::without_conflicts(format!(
            "The target could not be merged into your worktree, so merge it yourself: {error}"
        ))
    });
    engine.home.failpoint("repair.prepared");
    let feedback = prompt::feedback(&job, repair, &prepared.told);
    let record = engine.state.update_job(id, |job, now| {
        job.work.note_conflicted(&prepared.conflicts);
        job.deliver_repair(feedback, now);
        Ok(())
    });
    record.await
}
