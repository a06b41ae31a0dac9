//! Finishes or undoes a merge that a daemon's death cut short, and brings back a cleared worktree.

use std::sync::Arc;

use crate::{
    engine::{
        Engine, JobLock,
        job::lock::{lock_for, lock_job},
        owners::workspaces::empty_place,
    },
    model::{
        Job, JobId, Result, Step,
        job::{WorktreeRemoval, auto_cleanup::set_worktree_removal},
        rules::permits,
    },
    system::blocking,
};

pub(in crate::engine) async fn recover_step(engine: &Engine, id: JobId) -> Result<()> {
    match lock_for(engine, &Step::Recover(id), id).await {
        Some((_lock, job)) => recover(engine, &job).await,
        None => Ok(()),
    }
}

async fn recover(engine: &Engine, job: &Job) -> Result<()> {
    if job.is_worktree_removed() {
        bring_back_worktree(engine, job.id).await?;
    }
    let Some(merge) = job.work.merging() else { return Ok(()) };
    let git = engine.repositories.git(&job.repo);
    let (tip, landed) = tokio::try_join!(git.tip(&merge.target), git.resolve(&merge.landed))?;
    if let Some((tip, landed)) = tip.zip(landed)
        && git.is_ancestor(&landed, &tip.commit).await?
    {
        return engine.state.apply(|world, now| world.record_merge(job.id, merge.clone(), now)).await;
    }
    engine.state.edit_job(job.id, |job| job.work.set_merging(None)).await
}

/// For a request: the job is not being removed, and nothing is left half done in it.
pub async fn lock_recovered(engine: &Engine, id: JobId) -> Result<(JobLock, Arc<Job>)> {
    let (lock, job) = lock_job(engine, id).await?;
    permits::require_present(&job)?;
    recover(engine, &job).await?;
    Ok((lock, engine.workspaces.follow(engine.state.job(id)?).await?))
}

/// Makes a cleared job's worktree again. Its next run does the set-up again too.
async fn bring_back_worktree(engine: &Engine, id: JobId) -> Result<()> {
    let job = engine.state.job(id)?;
    if job.worktree_removal() == WorktreeRemoval::Done {
        let path = job.require_workspace()?.path.clone();
        let checked = blocking(move || empty_place(&path)).await;
        checked.map_err(|error| error.about("its worktree cannot be made again").hint("move that away"))?;
    }
    let made = make_worktree(engine, id).await;
    if made.is_err() {
        engine.workspaces.delete_worktree_of(&*engine.state.job(id)?).await?;
        engine.state.edit_job(id, |job| set_worktree_removal(job, WorktreeRemoval::Done)).await?;
    }
    made
}

async fn make_worktree(engine: &Engine, id: JobId) -> Result<()> {
    let intend = |job: &mut Job| {
        if let Some(workspace) = &mut job.workspace {
            workspace.removal = WorktreeRemoval::Begun;
            workspace.is_marked = false;
        }
    };
    engine.state.edit_job(id, intend).await?;
    let job = engine.state.job(id)?;
    engine.workspaces.delete_worktree_of(&job).await?;
    let workspace = job.require_workspace()?;
    let git = engine.workspaces.git_for(&job).await?;
    let last_commit = job.attempts.iter().rev().find_map(|attempt| attempt.commit.as_ref());
    let new_branch_at = match git.tip(&workspace.branch).await? {
        Some(_) => None,
        None => Some(last_commit.unwrap_or(&workspace.base)),
    };
    let set_up = engine.workspaces.build(&git, &job, workspace, new_branch_at).await?;
    engine.workspaces.restore_ignored(id, &workspace.path).await?;
    let record = engine.state.update_job(id, |job, now| {
        set_up.record(job, now);
        set_worktree_removal(job, WorktreeRemoval::NotYet);
        if let Some(run) = job.agent.run_mut() {
            run.set_up = false;
        }
        Ok(())
    });
    record.await
}
