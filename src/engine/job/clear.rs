//! `autoCleanup`: removes a merged job's pane and worktree.
//!
//! The job and its branch stay. Nobody has asked for this removal, so any doubt leaves the worktree in place.

use crate::{
    engine::{
        Engine, JobLock,
        job::{
            cleanup::{refuse_if_locked, refuse_nested_work},
            lock::lock_for,
            remove::remove_worktree,
        },
        owners::{panes::Force, workspaces::require_worktree},
    },
    git::Git,
    model::{
        Job, JobId, Result, Step,
        job::{
            WorktreeRemoval,
            auto_cleanup::set_worktree_removal,
            trash::{Cause, TrashEntry},
        },
        refuse,
    },
    store::Write,
    system::{blocking, leftovers},
};

pub(in crate::engine) async fn clear_step(engine: &Engine, id: JobId) -> Result<()> {
    let Ok(job) = engine.state.job(id) else { return Ok(()) };
    let _turn = engine.locks.auto_cleanup(&job.repo).await;
    let Some((lock, job)) = lock_for(engine, &Step::Clear(id), id).await else { return Ok(()) };
    if job.worktree_removal() == WorktreeRemoval::NotYet && !begin(engine, &lock).await? {
        return Ok(());
    }
    engine.home.failpoint("clear.recorded");
    remove_worktree(engine, &job).await?;
    Git::delete_files(&engine.home.job_files(id)).await?;
    engine.state.edit_job(id, |job| set_worktree_removal(job, WorktreeRemoval::Done)).await
}

/// Closes the pane, and records whether the worktree may go.
async fn begin(engine: &Engine, lock: &JobLock) -> Result<bool> {
    let id = lock.id();
    engine.panes.close(lock, Force::Gently).await?;
    let checked = save_what_is_left(engine, &*engine.state.job(id)?).await;
    let record = engine.state.update(|tx| match checked {
        Ok(saved) => {
            if let Some(entry) = saved {
                tx.write(Write::Trash(Box::new(entry)));
            }
            set_worktree_removal(tx.job_mut(id)?, WorktreeRemoval::Begun);
            Ok(true)
        }
        Err(error) => {
            if let Some(workspace) = &mut tx.job_mut(id)?.workspace {
                workspace.removal = WorktreeRemoval::Declined;
                workspace.warnings.push(format!("autoCleanup left its worktree: {}", error.message));
            }
            Ok(false)
        }
    });
    record.await
}

/// Refuses if the worktree is in use or has uncommitted work. What else its branch lacks, such as a commit
/// that was amended, goes to the trash.
async fn save_what_is_left(engine: &Engine, job: &Job) -> Result<Option<TrashEntry>> {
    let workspace = require_worktree(job)?;
    let path = workspace.path.clone();
    if blocking(move || Ok(leftovers::is_in_use(&path))).await? {
        refuse!(WorktreeInUse, "a program was running in it");
    }
    let git = engine.workspaces.git_in(job).await?;
    refuse_if_locked(&git, &workspace.path).await?;
    let status = git.status(&workspace.provided).await?;
    if status.is_dirty() || git.unfinished().await?.is_some() {
        refuse!(UnsavedWork, "it held uncommitted work");
    }
    refuse_nested_work(&git, job, &status).await?;
    engine.workspaces.save_beyond_branch(job, Cause::AutoCleanup).await
}
