//! Gives jobs their proposal, and keeps its branch where the remote is, for the train to build on.

use std::sync::Arc;

use super::forge_of;
use crate::{
    engine::Engine,
    forge::Forge,
    git::{Git, remote::Remotes},
    model::{
        error::{Reason, Result},
        id::{Branch, CommitId, JobId, RemoteBranch},
        job::{Job, Proposal},
        name::{first_free, slug},
        repo::Repo,
        settings::PullRequestSettings,
        world::World,
    },
    refuse,
};

/// A name for a proposal's branch that no branch, job or other proposal has.
pub(in crate::engine) fn free_branch(world: &World, job: &Job, existing: &[Branch]) -> Branch {
    let jobs = world.jobs_in(Some(&job.repo.git_dir));
    let own = jobs.iter().filter_map(|job| Some(&job.workspace.as_ref()?.branch));
    let proposed = jobs.iter().filter_map(|job| Some(&job.proposal.as_ref()?.branch));
    Branch::derive(&format!("pr-{}", slug(&job.name)), existing.iter().chain(own).chain(proposed))
}

/// Binds these jobs of one repository for one pull request to `target`. Where one has a proposal, the others join it.
pub(in crate::engine) async fn propose(
    engine: &Engine,
    git: &Git,
    jobs: &[Arc<Job>],
    target: &Branch,
) -> Result<()> {
    let mut known = jobs.iter().filter_map(|job| Some((job, job.proposal.as_ref()?)));
    let (proposal, url) = match known.next() {
        Some((_, first)) if known.any(|(_, other)| other.branch != first.branch) => {
            refuse!(WrongState, "these jobs are bound for different pull requests already")
        }
        Some((job, first)) if first.base.branch != *target => {
            refuse!(WrongState, "job \"{}\" is bound for a pull request to {} already", job.name, first.base)
        }
        Some((job, first)) => (first.clone(), job.open_pull_request().map(|known| known.url.clone())),
        None => new_proposal(engine, git, jobs, target).await?,
    };
    let existing: Vec<_> = git.branches().await?.into_keys().collect();
    let is_new = jobs.iter().all(|job| job.proposal.is_none());
    let record = engine.store.apply(|world, now| {
        let branch = if is_new { free_branch(world, &jobs[0], &existing) } else { proposal.branch.clone() };
        for read in jobs.iter().filter(|job| job.proposal.is_none()) {
            let job = world.job_mut(read.id)?;
            if job.pull_request.as_ref().map(|known| &known.url) != url.as_ref() {
                job.pull_request = None;
                job.pushed = None;
                job.deliveries.clear();
            }
            job.proposal = Some(Proposal { branch: branch.clone(), tested: None, ..proposal.clone() });
            if let Some(url) = &url {
                world.join_pull_request(read.id, url, now)?;
            }
        }
        Ok(())
    });
    record.await
}

/// Also the URL of the pull request that it goes on with. Its branch is yet to be chosen.
async fn new_proposal(
    engine: &Engine,
    git: &Git,
    jobs: &[Arc<Job>],
    target: &Branch,
) -> Result<(Proposal, Option<String>)> {
    let remotes = git.remotes().await?;
    let base = Forge::base(&remotes, target)?;
    forge_of(git).require()?;
    // One of them may have been pushed by `mission pr`.
    let pushed = jobs.iter().find(|job| job.open_pull_request().is_some());
    let first = pushed.unwrap_or(&jobs[0]);
    let workspace = first.require_workspace()?;
    let mut head = remotes.push_destination(&workspace.branch)?;

    let _remote = engine.locks.remote(&first.repo).await;
    fetch_base(git, &base).await?;
    let mut builds_on_head = false;
    if pushed.is_some() || workspace.adopted && jobs.len() == 1 {
        // What we have pushed untested is replaced. What others have pushed is kept.
        builds_on_head =
            git.fetch_pushed(&head).await?.is_some_and(|tip| Some(&tip) != first.pushed.as_ref());
    } else {
        if jobs.len() > 1 {
            head.branch = Branch(format!("{}-and-more", head.branch));
        }
        head.branch = free_head(git, &head, first.pushed.as_ref()).await?;
    }
    let url = pushed.and_then(|job| job.open_pull_request()).map(|known| known.url.clone());
    Ok((Proposal::new(head.branch.clone(), base, head, builds_on_head), url))
}

/// The first numbered form of the branch's name that the remote lacks, or has only at our own last push.
pub(super) async fn free_head(git: &Git, head: &RemoteBranch, ours: Option<&CommitId>) -> Result<Branch> {
    let remotes = git.remotes().await?;
    let listed_at = remotes.setting(&head.remote, "pushurl").unwrap_or(&head.remote);
    let mut taken = git.list_remote(listed_at, &format!("{}*", head.branch)).await?;
    taken.retain(|(_, tip)| Some(tip) != ours);
    Ok(Branch(first_free(&head.branch, |name| taken.iter().any(|(branch, _)| **branch == *name))))
}

/// Follows the pull request that `mission pr` has pushed. From now on it takes the job's work through the train.
pub(super) async fn follow_pushed(
    engine: &Engine,
    git: &Git,
    job: &Job,
    remotes: &Remotes,
    url: &str,
    settings: PullRequestSettings,
) -> Result<()> {
    let base = Forge::base(remotes, &job.target_or(None)?)?;
    let head = remotes.push_destination(&job.require_workspace()?.branch)?;
    let existing: Vec<_> = git.branches().await?.into_keys().collect();
    let record = engine.store.apply(|world, _| {
        let branch = free_branch(world, job, &existing);
        let job = world.job_mut(job.id)?;
        job.proposal = Some(Proposal::new(branch, base, head, true));
        job.note_delivered_attempt();
        world.follow(url, settings);
        Ok(())
    });
    record.await
}

/// Fetches the branch that a pull request goes to, and returns its tip.
pub(super) async fn fetch_base(git: &Git, base: &RemoteBranch) -> Result<CommitId> {
    require_tip(git.fetch_branch(base).await?, base)
}

/// Fetches the branch that a pull request comes from, and returns its tip.
pub(super) async fn fetch_head(git: &Git, head: &RemoteBranch) -> Result<CommitId> {
    require_tip(git.fetch_pushed(head).await?, head)
}

pub(super) fn require_tip(tip: Option<CommitId>, of: &RemoteBranch) -> Result<CommitId> {
    tip.ok_or_else(|| Reason::NoTarget.because(format!("{} has no branch {}", of.remote, of.branch)))
}

/// Fetches, and sets the branch of the job's proposal to what its work must go on top of.
/// Tested work that waits there to be pushed stays.
pub(in crate::engine) async fn update_branch(engine: &Engine, git: &Git, id: JobId) -> Result<()> {
    let repo = engine.store.job(id)?.repo.clone();
    let _remote = engine.locks.remote(&repo).await;
    let Some(proposal) = engine.store.job(id)?.proposal.clone() else { return Ok(()) };
    let mut start = fetch_base(git, &proposal.base).await?;
    if proposal.builds_on_head {
        start = fetch_head(git, &proposal.head).await?;
    }
    let _queue = engine.locks.landing(&repo).await;
    let tip = git.tip(&proposal.branch).await?.map(|tip| tip.commit);
    let is_taken =
        engine.store.world().proposers(&repo.git_dir, &proposal.branch).into_iter().any(Job::awaits_push);
    if is_taken {
        return Ok(());
    }
    if tip.is_some() && git.is_in_use(&repo.git_dir, &proposal.branch).await? {
        let error = format!(
            "the branch {} is checked out, and mission builds the pull request there",
            proposal.branch
        );
        return Err(Reason::TargetBusy.because(error).hint("switch to another branch"));
    }
    git.reset_branch(&proposal.branch, tip.as_ref(), &start).await?;
    engine.store.apply(|world, _| world.edit_proposal(id, |proposal| proposal.needs_rebuild = false)).await
}

/// Deletes the branch of a proposal that this job has left or is about to, unless another job still has it.
/// All that it holds is on the remote, or in a job's own branch.
pub(in crate::engine) async fn delete_branch(
    engine: &Engine,
    repo: &Repo,
    id: JobId,
    branch: &Branch,
) -> Result<()> {
    let is_needed = |job: &&Job| job.id != id && job.removal.is_none() && !job.awaits_conclusion();
    if !repo.git_dir.exists() || engine.store.world().proposers(&repo.git_dir, branch).iter().any(is_needed) {
        return Ok(());
    }
    let git = engine.repositories.git(repo);
    match git.tip(branch).await? {
        Some(tip) => engine.workspaces.delete_branch(&git, repo, branch, &tip.commit).await.map(drop),
        None => Ok(()),
    }
}
