//! Removes a job whose work is saved, and what its repository no longer needs. Each part can be repeated.

use crate::{
    engine::{
        Engine, JobLock, Skipped,
        housekeeping::expire_trash,
        job::lock::lock_for,
        owners::{
            interrupts::HooksOf,
            panes::Force,
            workspaces::{SpareOrder, require_worktree},
        },
        pull_request::propose::delete_unused_branch,
    },
    git::Git,
    model::{Integration, Job, JobId, Plan, PlanState, Reason, Repo, Result, Step, job::Removal},
    system::files::set_aside_from,
};

pub(in crate::engine) async fn remove_step(engine: &Engine, id: JobId) -> Result<()> {
    let Some((lock, job)) = lock_for(engine, &Step::Remove(id), id).await else { return Ok(()) };
    remove(engine, &lock).await?;
    drop(lock);
    sweep(engine, &job.repo, false).await.map(drop)
}

/// Returns what the person should know of it.
pub(super) async fn remove_worktree(engine: &Engine, job: &Job) -> Result<Vec<String>> {
    let Some(workspace) = &job.workspace else { return Ok(Vec::new()) };
    let mut notes = Vec::new();
    if require_worktree(job).is_ok()
        && let Err(error) = engine.panes.tear_down(job).await
    {
        let note = engine.environments.secrets(job).await?.redact(&error.message);
        tracing::warn!(note, id = %job.id);
        notes.push(note);
    }
    engine.workspaces.delete_worktree_of(job).await?;
    let left = set_aside_from(&workspace.path).into_iter();
    notes.extend(left.map(|folder| {
        format!("only their owner can delete the files that are left in {}", folder.display())
    }));
    Ok(notes)
}

/// The job's removal must be on record. Returns what the person should know of it.
pub(super) async fn remove(engine: &Engine, lock: &JobLock) -> Result<Vec<String>> {
    let id = lock.id();
    let job = engine.state.job(id)?;
    // A broken tmux, which may be why a launch is being undone, must not keep the job for ever.
    if let Err(error) = engine.panes.close(lock, Force::Gently).await {
        tracing::warn!(%error, %id, "could not remove a pane");
    }
    let notes = remove_worktree(engine, &job).await?;
    if let Some(workspace) = &job.workspace
        && let Some(Removal { delete_branch_at: Some(at) }) = &job.removal
        && job.repo.git_dir.exists()
    {
        let git = engine.repositories.git(&job.repo);
        engine.workspaces.delete_branch(&git, &job.repo, &workspace.branch, at).await?;
    }
    if let Some(proposal) = job.work.proposal() {
        delete_unused_branch(engine, &job.repo, &proposal.branch, Some(id)).await?;
    }
    engine.home.failpoint("cleanup.removed");
    engine.panes.forget_runs_before(id, job.agent.run().map_or(1, |run| run.number + 1)).await?;
    Git::delete_files(&engine.home.job_files(id)).await?;
    engine.interrupts.forget(&HooksOf::Job(id));
    let record = engine.state.update(|tx| {
        tx.remove_job(id);
        if let Some(plan) = job.plan() {
            tx.plan_mut(plan)?.jobs.retain(|job| *job != id);
        }
        Ok(notes)
    });
    record.await
}

/// Forgets plans that have no jobs left, and with the last job the idle slots. Returns the
/// plans' branches that stay although they were to go.
pub(super) async fn sweep(engine: &Engine, repo: &Repo, delete_branches: bool) -> Result<Vec<Skipped>> {
    let world = engine.state.world();
    let mut kept = Vec::new();
    for plan in world.plans.values().filter(|plan| plan.repo.git_dir == repo.git_dir && plan.jobs.is_empty())
    {
        if can_forget(engine, plan, delete_branches).await? {
            engine.state.update(|tx| Ok(tx.plans.remove(&plan.id))).await?;
        } else if delete_branches && plan.state == PlanState::Completed {
            kept.push(Skipped {
                name: plan.branch.to_string(),
                error: Reason::WrongState.because("it is not merged yet"),
            });
        }
    }
    if world.jobs_in(Some(&repo.git_dir)).is_empty() {
        engine.test_runs.delete_idle_slots(repo).await?;
        // A config that cannot be read is no reason to give up spares.
        if let Ok(config) = engine.repositories.config(repo).await {
            engine.workspaces.order_spares(SpareOrder {
                repo: repo.clone(),
                git: engine.repositories.git(repo),
                count: config.spares(),
                at: None,
            });
        }
    }
    expire_trash(engine).await.map(|()| kept)
}

/// Whether nothing is left of the plan to look after. A completed one's branch stays until it is merged.
async fn can_forget(engine: &Engine, plan: &Plan, delete_branch: bool) -> Result<bool> {
    if plan.integration == Integration::Gone || !plan.repo.git_dir.exists() {
        return Ok(true);
    }
    let git = engine.repositories.git(&plan.repo);
    let tips = git.branches().await?;
    let Some(tip) = tips.get(&plan.branch) else { return Ok(true) };
    if plan.state != PlanState::Completed || !delete_branch {
        return Ok(false);
    }
    let world = engine.state.world();
    let merged_head = world.merged_pull_request(plan).map(|facts| &facts.head);
    let mut merged = plan.landing.as_ref().is_some_and(|part| part.work.head == *tip);
    for holder in merged_head.into_iter().chain(plan.base_branch.as_ref().and_then(|base| tips.get(base))) {
        merged |= git.resolve(holder).await?.is_some() && git.is_ancestor(tip, holder).await?;
    }
    Ok(merged && engine.workspaces.delete_branch(&git, &plan.repo, &plan.branch, tip).await?)
}
