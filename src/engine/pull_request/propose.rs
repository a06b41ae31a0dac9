//! Gives jobs their proposal, and keeps its branch where the remote is, for the train to build on.

use std::sync::Arc;

use crate::{
    engine::Engine,
    forge,
    forge::Forge,
    git::{Git, remote::Remotes},
    model::{
        Branch, CommitId, Job, JobId, OwnWork, Point, Reason, RemoteBranch, Repo, Result, World,
        job::Proposal,
        name::{first_free, slug},
        refuse,
        settings::PullRequestSettings,
    },
};

/// A name for a proposal's branch that no branch, job or other proposal has.
pub(in crate::engine) fn free_branch(world: &World, job: &Job, existing: &[Branch]) -> Branch {
    let jobs = world.jobs_in(Some(&job.repo.git_dir));
    let own = jobs.iter().filter_map(|job| Some(&job.workspace.as_ref()?.branch));
    let proposed = jobs.iter().filter_map(|job| Some(&job.work.proposal()?.branch));
    Branch::derive(&format!("pr-{}", slug(&job.name)), existing.iter().chain(own).chain(proposed))
}

/// The pull request that some jobs are bound for.
#[derive(Clone)]
pub(in crate::engine) struct Route {
    pub proposal: Proposal,
    /// `None` until it has been opened.
    url: Option<String>,
}

impl Route {
    pub fn bind(&self, job: &mut Job) {
        if job.work.proposal().is_none() {
            job.work.propose(Proposal { tested: None, ..self.proposal.clone() }, self.url.as_deref());
        }
    }
}

/// One pull request to `target` for these jobs of one repository. Where one has a proposal, the others join it.
///
/// It changes nothing. A new proposal's branch gets none of the names that are `taken`.
pub(in crate::engine) async fn choose_route(
    engine: &Engine,
    git: &Git,
    jobs: &[Arc<Job>],
    target: &Branch,
    mut taken: Vec<Branch>,
) -> Result<Route> {
    let world = engine.state.world();
    let has_proposal = jobs.iter().any(|job| job.work.proposal().is_some());
    let mut sources = jobs.iter().filter(|job| !has_proposal || job.work.proposal().is_some());
    let url = sources.find_map(|job| world.open_pull_request(job)).map(|known| known.url.clone());
    let mut known = jobs.iter().filter_map(|job| Some((job, job.work.proposal()?)));
    let proposal = match known.next() {
        Some((_, first)) if known.any(|(_, other)| other.branch != first.branch) => {
            refuse!(WrongState, "these jobs are bound for different pull requests already")
        }
        Some((job, first)) if first.base.branch != *target => {
            refuse!(WrongState, "job \"{}\" is bound for a pull request to {} already", job.name, first.base)
        }
        Some((_, first)) => first.clone(),
        None => {
            taken.extend(git.branches().await?.into_keys());
            new_proposal(engine, git, jobs, target, free_branch(&world, &jobs[0], &taken)).await?
        }
    };
    Ok(Route { proposal, url })
}

async fn new_proposal(
    engine: &Engine,
    git: &Git,
    jobs: &[Arc<Job>],
    target: &Branch,
    branch: Branch,
) -> Result<Proposal> {
    let remotes = git.remotes().await?;
    let base = Forge::base(&remotes, target)?;
    forge::of(git).require()?;
    // One of them may have been pushed by `mission pr`.
    let pushed = jobs.iter().find(|job| engine.state.world().open_pull_request(job).is_some());
    let first = pushed.unwrap_or(&jobs[0]);
    let workspace = first.require_workspace()?;
    let mut head = remotes.push_destination(&workspace.branch)?;

    let _remote = engine.locks.remote(&first.repo).await;
    fetch_base(git, &base).await?;
    let mut builds_on_head = false;
    if pushed.is_some() || workspace.adopted && jobs.len() == 1 {
        // What we have pushed untested is replaced. What others have pushed is kept.
        builds_on_head = git.fetch_pushed(&head).await?.is_some_and(|tip| Some(&tip) != first.work.pushed());
    } else {
        if jobs.len() > 1 {
            head.branch = Branch(format!("{}-and-more", head.branch));
        }
        head.branch = free_head(git, &head, first.work.pushed()).await?;
    }
    Ok(Proposal::new(branch, base, head, builds_on_head))
}

/// The first numbered form of the branch's name that the remote lacks, or has only at our own last push.
pub(in crate::engine) async fn free_head(
    git: &Git,
    head: &RemoteBranch,
    ours: Option<&CommitId>,
) -> Result<Branch> {
    let remotes = git.remotes().await?;
    let listed_at = remotes.setting(&head.remote, "pushurl").unwrap_or(&head.remote);
    let mut taken = git.list_remote(listed_at, &format!("{}*", head.branch)).await?;
    taken.retain(|(_, tip)| Some(tip) != ours);
    Ok(Branch(first_free(&head.branch, |name| taken.iter().any(|(branch, _)| **branch == *name))))
}

/// Follows the pull request that `mission pr` has pushed. From now on it takes the job's work through the train.
pub(in crate::engine) async fn follow_pushed(
    engine: &Engine,
    git: &Git,
    job: &Job,
    work: &OwnWork,
    remotes: &Remotes,
    url: &str,
    settings: PullRequestSettings,
) -> Result<()> {
    let base = Forge::base(remotes, &job.target_or(None)?)?;
    let head = remotes.push_destination(&job.require_workspace()?.branch)?;
    let existing: Vec<_> = git.branches().await?.into_keys().collect();
    let record = engine.state.apply(|world, _| {
        let branch = free_branch(world, job, &existing);
        world.propose_pushed(job.id, Proposal::new(branch, base, head, true), work)?;
        world.follow(url, settings);
        Ok(())
    });
    record.await
}

/// Fetches the branch that a pull request goes to, and returns its tip.
pub(in crate::engine) async fn fetch_base(git: &Git, base: &RemoteBranch) -> Result<CommitId> {
    require_tip(git.fetch_branch(base).await?, base)
}

/// The same for the remote's side of a branch here. It takes the lock on the remote.
pub(in crate::engine) async fn fetch_target(
    engine: &Engine,
    git: &Git,
    repo: &Repo,
    target: &Branch,
) -> Result<Point> {
    let base = Forge::base(&git.remotes().await?, target)?;
    let _remote = engine.locks.remote(repo).await;
    let commit = fetch_base(git, &base).await?;
    Ok(Point { tree: git.tree_of(&commit).await?, commit })
}

/// Fetches the branch that a pull request comes from, and returns its tip.
pub(in crate::engine) async fn fetch_head(git: &Git, head: &RemoteBranch) -> Result<CommitId> {
    require_tip(git.fetch_pushed(head).await?, head)
}

pub(in crate::engine) fn require_tip(tip: Option<CommitId>, of: &RemoteBranch) -> Result<CommitId> {
    tip.ok_or_else(|| Reason::NoTarget.because(format!("{} has no branch {}", of.remote, of.branch)))
}

/// Fetches, and sets the branch of the job's proposal to what its work must go on top of.
/// Tested work that waits there to be pushed stays.
pub(in crate::engine) async fn update_branch(
    engine: &Engine,
    git: &Git,
    repo: &Repo,
    proposal: &Proposal,
) -> Result<()> {
    let _remote = engine.locks.remote(repo).await;
    // A push may have changed it while we waited.
    let world = engine.state.world();
    let member = world.proposers(&repo.git_dir, &proposal.branch).first().copied();
    let proposal = member.and_then(|job| job.work.proposal()).unwrap_or(proposal);
    let mut start = fetch_base(git, &proposal.base).await?;
    if proposal.builds_on_head {
        start = fetch_head(git, &proposal.head).await?;
    }
    let _queue = engine.locks.landing(repo).await;
    let tip = git.tip(&proposal.branch).await?.map(|tip| tip.commit);
    let is_taken = engine
        .state
        .world()
        .proposers(&repo.git_dir, &proposal.branch)
        .into_iter()
        .any(|job| job.work.awaits_push());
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
    let Some(member) = member else { return Ok(()) };
    engine
        .state
        .apply(|world, _| world.edit_proposal(member.id, |proposal| proposal.needs_rebuild = false))
        .await
}

/// Deletes the branch of a proposal, unless a job still has it that is not `leaving`.
/// All that it holds is on the remote, or in a job's own branch.
pub(in crate::engine) async fn delete_unused_branch(
    engine: &Engine,
    repo: &Repo,
    branch: &Branch,
    leaving: Option<JobId>,
) -> Result<()> {
    let world = engine.state.world();
    let is_needed =
        |job: &&Job| Some(job.id) != leaving && job.removal.is_none() && !world.awaits_conclusion(job);
    if !repo.git_dir.exists() || world.proposers(&repo.git_dir, branch).iter().any(is_needed) {
        return Ok(());
    }
    let git = engine.repositories.git(repo);
    match git.tip(branch).await? {
        Some(tip) => engine.workspaces.delete_branch(&git, repo, branch, &tip.commit).await.map(drop),
        None => Ok(()),
    }
}

/// The person may have changed these since the launch. If their file cannot be read, the job's own stand.
pub(in crate::engine) async fn current_settings(engine: &Engine, job: &Job) -> PullRequestSettings {
    let own = &job.settings().pr;
    match engine.repositories.config(&job.repo).await.map(|config| config.pull_requests()) {
        Ok(current) => PullRequestSettings { follow: current.follow || own.follow, ..current },
        Err(_) => own.clone(),
    }
}
