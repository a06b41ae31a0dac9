//! When a pull request has ended, finds out whether it took the job's work along. Only then has the job merged.

use crate::{
    engine::{Engine, job::lock::lock_for, pull_request::propose::delete_unused_branch},
    forge::Forge,
    git::Git,
    model::{
        CommitId, Job, JobId, Result, Step,
        pull_request::{Facts, Status},
        rules::pull_requests::Conclusion,
    },
};

pub(in crate::engine) async fn conclude_step(engine: &Engine, id: JobId) -> Result<()> {
    let Some((_lock, job)) = lock_for(engine, &Step::Conclude(id), id).await else { return Ok(()) };
    let world = engine.state.world();
    let Some((facts, _)) = world.own_pull_request(&job).and_then(|known| known.facts.as_ref()) else {
        return Ok(());
    };
    // A push may be under way.
    let _remote = engine.locks.remote(&job.repo).await;
    let job = engine.state.job(id)?;
    let conclusion = match facts.status {
        Status::Merged => match merged_work(engine, &job, facts).await? {
            Some(taken) => Conclusion::Merged { since: start_of(engine, &job, facts, &taken).await?, taken },
            None => Conclusion::Unmerged("has merged without its work".to_owned()),
        },
        _ => Conclusion::Unmerged("was closed without merging".to_owned()),
    };
    let _queue = engine.locks.landing(&job.repo).await;
    if let Some(proposal) = job.work.proposal() {
        delete_unused_branch(engine, &job.repo, &proposal.branch, Some(id)).await?;
    }
    engine.state.apply(|world, now| world.conclude(id, conclusion, now)).await
}

/// The job's latest commit whose work was in the head that merged. Others may have pushed, or rewritten it.
async fn merged_work(engine: &Engine, job: &Job, facts: &Facts) -> Result<Option<CommitId>> {
    let git = engine.workspaces.git_for(job).await?;
    if git.resolve(&facts.head).await?.is_none() {
        let base = Forge::base(&git.remotes().await?, &job.target_or(facts.base.clone())?)?;
        git.fetch(&base.remote, &facts.head).await?;
    }
    for delivery in job.work.deliveries().iter().rev() {
        if holds(engine, &git, job, &facts.head, &delivery.head).await? {
            return Ok(Some(delivery.work.clone()));
        }
    }
    Ok(None)
}

/// The latest commit under the job's work that is not part of it. The job may have merged its base since it began.
async fn start_of(engine: &Engine, job: &Job, facts: &Facts, taken: &CommitId) -> Result<CommitId> {
    let git = engine.workspaces.git_for(job).await?;
    let began = job.require_workspace()?.base.clone();
    let Some(merge) = &facts.merged_as else { return Ok(began) };
    git.fetch_branch(&Forge::base(&git.remotes().await?, &job.target_or(facts.base.clone())?)?).await?;
    let known: Vec<_> = git.resolve(&format!("{merge}^")).await?.into_iter().chain([began.clone()]).collect();
    Ok(git.merge_base(taken, &known).await?.unwrap_or(began))
}

/// Whether `head` has the commit, or else all of its changes, as after a rebase.
async fn holds(engine: &Engine, git: &Git, job: &Job, head: &CommitId, commit: &CommitId) -> Result<bool> {
    if git.resolve(commit).await?.is_none() {
        return Ok(false);
    }
    if git.is_ancestor(commit, head).await? {
        return Ok(true);
    }
    let merged = engine.repositories.merger(git, &job.repo, head).await?.merge(head, commit).await?;
    let tree = git.tree_of(head).await?;
    Ok(merged.is_ok_and(|merged| merged.tree == tree))
}
