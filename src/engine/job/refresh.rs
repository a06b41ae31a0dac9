//! Keeps what reads show true. Branches and worktrees move without us, so they are looked at first.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::Arc,
};

use crate::{
    engine::Engine,
    model::{Branch, CommitId, Job, JobId, JobState, Landing, Repo, Result, World, job::MergeStatus},
};

/// `None` means every repository.
pub async fn fresh_world(engine: &Engine, git_dir: Option<&Path>) -> Arc<World> {
    let is_in_scope = |job: &Job| git_dir.is_none_or(|dir| job.repo.git_dir == dir);
    for job in engine.state.world().jobs.values().filter(|job| is_in_scope(job)) {
        check_worktree(engine, job).await;
    }
    let world = engine.state.world();
    let merged = || world.jobs.values().filter(|job| job.state().has_merged() && is_in_scope(job));
    for dir in merged().map(|job| &job.repo.git_dir).collect::<HashSet<_>>() {
        let jobs: Vec<_> = merged().filter(|job| job.repo.git_dir == *dir).cloned().collect();
        refresh(engine, &jobs).await;
    }
    engine.state.world()
}

/// A full disk must not fail the read.
async fn check_worktree(engine: &Engine, job: &Arc<Job>) {
    if let Err(error) = engine.workspaces.follow_move(job.clone()).await {
        tracing::debug!(%error, "could not check a worktree");
    }
}

pub async fn fresh_job(engine: &Engine, job: Arc<Job>) -> Result<Arc<Job>> {
    check_worktree(engine, &job).await;
    if job.state().has_merged() {
        refresh(engine, std::slice::from_ref(&job)).await;
    }
    engine.state.job(job.id)
}

/// A repository that is gone or broken must not fail the read.
async fn refresh(engine: &Engine, jobs: &[Arc<Job>]) {
    if let Err(error) = compare_with_git(engine, jobs).await {
        tracing::debug!(%error, "could not check merged jobs");
    }
}

/// The jobs are of one repository, and were read before its branches are.
async fn compare_with_git(engine: &Engine, jobs: &[Arc<Job>]) -> Result<()> {
    let Some(repo) = jobs.first().map(|job| &job.repo) else { return Ok(()) };
    let tips = engine.repositories.git(repo).branches().await?;
    let undone = undone_merges(engine, repo, jobs, &tips).await?;
    for read in jobs.iter().filter(|job| job.work.merging().is_none() && job.removal.is_none()) {
        let Some(landing) = read.work.landing() else { continue };
        let status = if undone.contains(&read.id) {
            MergeStatus::Undone
        } else {
            merge_status(engine, read, landing, &tips).await?
        };
        let known =
            if read.state() == JobState::Merged { MergeStatus::Whole } else { MergeStatus::HasNewWork };
        if status == known {
            continue;
        }
        let correct = |job: &mut Job, now| {
            let is_unchanged = job.state() == read.state() && job.work.landing() == read.work.landing();
            if is_unchanged { job.correct_merge(status, now) } else { Ok(()) }
        };
        engine.state.update_job(read.id, correct).await?;
    }
    Ok(())
}

/// The jobs whose target no longer has the commit that brought their work in.
async fn undone_merges(
    engine: &Engine,
    repo: &Repo,
    jobs: &[Arc<Job>],
    tips: &HashMap<Branch, CommitId>,
) -> Result<HashSet<JobId>> {
    let world = engine.state.world();
    let mut by_target: HashMap<&Branch, Vec<(JobId, &CommitId)>> = HashMap::new();
    // A live plan's branch is ours, and taking the job again would need no person's say.
    for job in jobs.iter().filter(|job| world.live_plan_of(job).is_none()) {
        if let Some(landing) = job.work.landing().filter(|landing| landing.pull_request.is_none()) {
            by_target.entry(&landing.target).or_default().push((job.id, &landing.landed));
        }
    }
    let mut undone = HashSet::new();
    for (target, merges) in by_target {
        let Some(tip) = tips.get(target) else { continue };
        let commits = merges.iter().map(|(_, commit)| *commit).collect();
        let lacking = engine.repositories.lacking_on(repo, target, tip, commits).await?;
        undone.extend(merges.iter().filter(|(_, commit)| lacking.contains(commit)).map(|(id, _)| *id));
    }
    Ok(undone)
}

/// For a job whose merge still stands.
async fn merge_status(
    engine: &Engine,
    job: &Job,
    landing: &Landing,
    tips: &HashMap<Branch, CommitId>,
) -> Result<MergeStatus> {
    let target = tips.get(&landing.target);
    let Some(own) = job.workspace.as_ref().and_then(|workspace| tips.get(&workspace.branch)) else {
        return Ok(MergeStatus::Whole);
    };
    for holder in [&landing.taken].into_iter().chain(target) {
        if engine.repositories.reaches(&job.repo, holder, own).await? {
            return Ok(MergeStatus::Whole);
        }
    }
    Ok(MergeStatus::HasNewWork)
}
