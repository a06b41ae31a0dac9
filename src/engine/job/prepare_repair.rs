//! Brings a job's worktree to where its failure can be reproduced: on its target, or on its pull request's head.

use crate::{
    engine::{
        Engine,
        job::sync::{move_onto, record_base},
        pull_request::propose::{require_tip, update_branch},
    },
    git::Git,
    model::{
        Branch, CommitId, Job, Reason, Result,
        commit_message::merge_subject,
        job::{Delivery, trash::Cause},
        text,
    },
    store::Write,
};

/// What was done in a job's worktree before its repair.
#[derive(Default)]
pub(super) struct Preparation {
    /// What its agent is told of that.
    pub told: String,
    /// The files that are now in conflict.
    pub conflicts: Vec<String>,
}

impl Preparation {
    pub fn without_conflicts(told: impl ToString) -> Self {
        Self { told: told.to_string(), conflicts: Vec::new() }
    }
}

pub(super) async fn bring_in_target(engine: &Engine, job: &Job) -> Result<Preparation> {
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
async fn merge_in(git: &Git, job: &Job, target: &Branch, tip: &CommitId) -> Result<Preparation> {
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

/// Puts the job's worktree on the head of its pull request, with any work of its own that is not in that yet.
pub(super) async fn catch_up(engine: &Engine, job: &Job, merges_base: bool) -> Result<Preparation> {
    let Some(proposal) = job.work.proposal() else { return Ok(Preparation::default()) };
    update_branch(engine, &engine.workspaces.git_for(job).await?, &job.repo, proposal).await?;
    let git = engine.workspaces.git_in(job).await?;
    let workspace = job.require_workspace()?;
    let tip = git.require_tip(&proposal.branch).await?.commit;
    let base = require_tip(git.resolve(&proposal.base.tracking_ref()).await?, &proposal.base)?;
    let own = git.require_tip(&workspace.branch).await?.commit;
    if git.unfinished().await?.is_none() && !engine.repositories.reaches(&job.repo, &own, &tip).await? {
        let work = engine.workspaces.own_work(&git, job, &own, Some(&proposal.branch)).await?;
        if engine.workspaces.builds_only_on_remote(&git, job, &work).await? && work.bases != [own.clone()] {
            return merge_in(&git, job, &proposal.head.branch, &tip).await;
        }
        if let Some(saved) = engine.workspaces.save(job, Cause::Sync).await? {
            engine.state.write(Write::Trash(Box::new(saved))).await?;
        }
        match move_onto(engine, &git, job, &work, (&proposal.branch, &tip), false).await {
            Err(error) if error.reason == Reason::MergeConflict => {
                return merge_in(&git, job, &proposal.branch, &tip).await;
            }
            moved => moved?,
        }
    }
    if !engine.repositories.reaches(&job.repo, &tip, &workspace.base).await?
        && let Some(fork) = git.merge_base(&tip, std::slice::from_ref(&base)).await?
    {
        record_base(engine, job.id, fork).await?;
    }
    engine.state.edit_job(job.id, |job| job.work.note_caught_up(Delivery::of(tip))).await?;
    if merges_base {
        return merge_in(&git, job, &proposal.base.branch, &base).await;
    }
    Ok(Preparation::without_conflicts("Your branch now holds all of the pull request."))
}
