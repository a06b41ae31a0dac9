//! Where a standalone job starts: as its launch asks, and as that is by the time that the job has room.

use super::launch_options::LaunchOptions;
use crate::{
    engine::{
        Engine, Permit,
        find::find_job,
        owners::workspaces::{WorkspaceRequest, empty_place},
        pull_request::bases::or_upstream,
    },
    git::Git,
    model::{
        Branch, CommitId, Job, Reason, Repo, Result,
        job::backlog::{Predecessor, StartsFrom, WantedWorkspace},
        refuse,
    },
    system::blocking,
};

pub(super) async fn workspace_request(
    engine: &Engine,
    git: &Git,
    repo: &Repo,
    launch: &LaunchOptions,
) -> Result<WorkspaceRequest> {
    // A pull request's base and branch have been fetched already.
    if launch.pull_request.is_none() {
        for name in launch.base.iter().chain(&launch.branch) {
            if launch.fetch && git.resolve(name).await?.is_none() {
                git.fetch_origin().await?;
            }
            git.track_if_remote(name).await?;
        }
    }
    let heads = git.heads().await?;
    let (base, target) = match heads.current {
        Some((commit, branch)) if launch.base.is_none() && !launch.fetch => (commit, Some(branch)),
        _ => base(git, launch).await?,
    };
    if let Some(garbled) = target.as_ref().filter(|target| target.contains(char::REPLACEMENT_CHARACTER)) {
        let error = Reason::NoTarget.because(format!("the name of the branch {garbled} is not UTF-8"));
        return Err(error.hint("rename it with `git branch -m`"));
    }
    let base = launch.starts_at.clone().unwrap_or(base);
    let mut request = WorkspaceRequest::new(engine.home, repo, base, target, heads.tips).await?;
    if let Some(name) = &launch.branch {
        let branch = git.branch_name(name).await?;
        if request.target.as_ref() == Some(&branch) || git.is_in_use(&repo.git_dir, &branch).await? {
            let error = Reason::BadRequest
                .because(format!("the branch {branch} is checked out or is the job's target"));
            return Err(error.hint("start from it with --base"));
        }
        // A branch that exists starts where it left the base.
        if let Some(tip) = request.existing.get(&branch)
            && let Some(fork) = git.merge_base(tip, std::slice::from_ref(&request.base)).await?
        {
            request.base = fork;
        }
        request.branch = Some(branch);
    }
    if let Some(path) = launch.path.clone() {
        request.path = Some(blocking(move || empty_place(&path)).await?);
    }
    Ok(request)
}

async fn base(git: &Git, launch: &LaunchOptions) -> Result<(CommitId, Option<Branch>)> {
    if launch.fetch {
        git.fetch_origin().await?;
    }
    let (commit, target) = git.base(launch.base.as_deref().unwrap_or("HEAD")).await?;
    match target.as_ref().filter(|_| launch.fetch) {
        Some(branch) => Ok((or_upstream(git, commit, branch).await?, target)),
        None => Ok((commit, target)),
    }
}

pub(super) async fn predecessors(
    engine: &Engine,
    permit: &Permit,
    names: &[String],
) -> Result<Vec<Predecessor>> {
    let mut after = Vec::<Predecessor>::new();
    for name in names {
        if name.is_empty() {
            refuse!(BadRequest, "a name for --after is empty");
        }
        let job = find_job(engine, permit, name).await?;
        if !job.role.delivers() {
            refuse!(BadRequest, "job \"{}\" has no work to land, so nothing can start after it", job.name);
        }
        if after.iter().all(|known| known.id != job.id) {
            after.push(Predecessor { id: job.id, name: job.name.clone(), trouble: None });
        }
    }
    Ok(after)
}

pub(super) fn starts_from(
    launch: &LaunchOptions,
    request: &WorkspaceRequest,
    is_for_pull_request: bool,
) -> Result<StartsFrom> {
    let is_adopted = request.branch.as_ref().is_some_and(|branch| request.existing.contains_key(branch));
    let is_fixed = launch.with_changes
        || launch.starts_at.is_some()
        || launch.pull_request.is_some()
        || is_adopted
        || request.target.is_none();
    if is_fixed && !launch.after.is_empty() {
        let error = Reason::BadRequest.because("with --after, a job starts from a branch as that is later");
        return Err(
            error.hint("give no commit as its base, no existing --branch, no --pr and no --with-changes")
        );
    }
    Ok(match () {
        () if is_fixed => StartsFrom::Base,
        () if launch.fetch => StartsFrom::FetchedUpstream,
        () if is_for_pull_request => StartsFrom::Upstream,
        () => StartsFrom::Target,
    })
}

/// For a job that has waited in the backlog.
pub(super) async fn request_as_of_now(
    engine: &Engine,
    git: &Git,
    job: &Job,
    wanted: &WantedWorkspace,
) -> Result<WorkspaceRequest> {
    let branches = git.branches().await?;
    let mut base = wanted.base.clone();
    if let Some(target) = wanted.target.as_ref().filter(|_| wanted.starts_from != StartsFrom::Base) {
        let Some(tip) = branches.get(target) else { refuse!(NoTarget, "its target {target} is gone") };
        base = tip.clone();
        if wanted.starts_from == StartsFrom::FetchedUpstream {
            git.fetch_origin().await?;
        }
        if wanted.starts_from >= StartsFrom::Upstream {
            base = or_upstream(git, base, target).await?;
        }
    }
    let mut request =
        WorkspaceRequest::new(engine.home, &job.repo, base, wanted.target.clone(), branches).await?;
    request.branch = wanted.branch.clone();
    if let Some(path) = wanted.path.clone() {
        request.path = Some(blocking(move || empty_place(&path)).await?);
    }
    Ok(request)
}
