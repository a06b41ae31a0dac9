//! Hands a failure back to the job's agent, in a worktree where it can be reproduced.

use std::sync::Arc;

use crate::{
    engine::{
        Engine,
        access::Permit,
        job::{
            launch::once_started,
            lock::{lock_for, lock_recovered},
            sync::{move_onto, record_base},
            turn::await_turn,
        },
        limits::read_limits,
        owners::panes::Force,
        pull_request::round::catch_up,
    },
    git::Git,
    model::{
        commit_message::merge_subject,
        env::Env,
        error::Result,
        failure::FailureKind,
        id::{Branch, CommitId, JobId, Owner},
        job::{Job, Repair, Start},
        rules::permits,
        text,
        view::prompt,
        world::step::Step,
    },
};

/// What was done in a job's worktree before its repair.
#[derive(Default)]
pub(in crate::engine) struct Preparation {
    /// What its agent is told of that.
    told: String,
    /// The files that are now in conflict.
    conflicts: Vec<String>,
}

impl Preparation {
    pub fn without_conflicts(told: impl ToString) -> Self {
        Self { told: told.to_string(), conflicts: Vec::new() }
    }
}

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
    read_limits(engine, &job.repo).await?;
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

async fn bring_in_target(engine: &Engine, job: &Job) -> Result<Preparation> {
    let git = engine.workspaces.git_in(job).await?;
    let target = job.queue_branch()?;
    let tip = git.require_tip(&target).await?.commit;
    let work = engine.workspaces.work_on_branch(&git, job, Some(&target)).await?;
    if git.unfinished().await?.is_none()
        && !engine.repositories.merges_plainly(&job.repo, &work, &tip).await?
    {
        // A merge would keep the commits that the target has dropped.
        if move_onto(engine, &git, job, &work, (&target, &tip), false).await.is_ok() {
            record_base(engine, job.id, tip).await?;
            return Ok(Preparation::without_conflicts(format!(
                "Your branch has been rebased onto {target}."
            )));
        }
        if let [base] = &work.bases[..] {
            let rebase = format!("git rebase --onto {target} {base}");
            let told = format!("{target} no longer holds the commit that you built on. Run `{rebase}`.");
            return Ok(Preparation::without_conflicts(told));
        }
    }
    merge_in(&git, job, &target, &tip).await
}

/// Merges the tip of `target` into the job's worktree, and leaves any conflict there.
pub(in crate::engine) async fn merge_in(
    git: &Git,
    job: &Job,
    target: &Branch,
    tip: &CommitId,
) -> Result<Preparation> {
    let submodules = git.gitlinks().await?;
    let subject = merge_subject(target, &job.require_workspace()?.branch);
    let mut conflicts = match git.unfinished().await? {
        Some("merge") => git.status(&[]).await?.unmerged,
        _ => git.merge_here(tip, &subject).await?,
    };
    if !conflicts.is_empty() {
        conflicts = git.keep_both_here(&job.settings().resolve).await?;
        if conflicts.is_empty() {
            git.conclude_merge(&subject).await?;
        }
    }
    git.follow_submodules(&job.repo.checkout, &submodules).await?;
    if conflicts.is_empty() {
        return Ok(Preparation::without_conflicts(format!("{target} has been merged into your branch.")));
    }
    let files = text::list(&conflicts);
    let told = format!("A merge of {target} is in progress in your worktree, with conflicts in {files}.");
    Ok(Preparation { told, conflicts })
}
