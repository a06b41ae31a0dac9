//! Keeps what reads show true. Branches and worktrees move without us, so they are looked at first.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::Arc,
};

use crate::{
    engine::{
        Engine,
        owners::file_events::{Files, holds_all_refs, ref_folders},
        plan::result::follow_results,
    },
    model::{
        Branch, CommitId, Job, JobId, JobState, Landing, Part, PlanId, Repo, Result, World, job::MergeStatus,
        own_work::Standing,
    },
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

/// Nobody may come to read, so this looks whenever the plan's base moves.
pub(in crate::engine) async fn await_merge_step(engine: &Engine, id: PlanId) -> Result<()> {
    let Ok(plan) = engine.state.world().plan(id).cloned() else { return Ok(()) };
    let git_dir = &plan.repo.git_dir;
    let heads = git_dir.join("refs/heads");
    let files = Files::new(move |path| path.starts_with(&heads) || holds_all_refs(path));
    let folders: Vec<_> = plan.base_branch.iter().flat_map(|base| ref_folders(git_dir, base)).collect();
    let is_awaited = |world: &World| world.plan(id).is_ok_and(|plan| world.is_result_awaited(plan));
    loop {
        files.watch(folders.clone()).await?;
        files.take();
        fresh_world(engine, Some(git_dir)).await;
        tokio::select! {
            () = files.changed() => {}
            _ = engine.state.until(|world| !is_awaited(world)) => return Ok(()),
        }
    }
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
    let mut jobs = jobs.to_vec();
    if follow_results(engine, &jobs, &tips).await? {
        jobs = jobs.iter().filter_map(|job| engine.state.job(job.id).ok()).collect();
    }
    jobs.retain(|job| job.state().has_merged() && job.work.merging().is_none() && job.removal.is_none());
    let mut standings = standings_on_targets(engine, repo, &jobs, &tips).await?;
    for read in &jobs {
        let Some(landing) = read.work.landing() else { continue };
        let own = standings.remove(&read.id).unwrap_or_default();
        let status = if own.iter().any(Standing::is_absent) {
            MergeStatus::Undone
        } else {
            let taken_out_by = own.iter().find_map(Standing::taken_out_by).cloned();
            MergeStatus::Stands {
                has_new_work: has_new_work(engine, read, landing, &tips).await?,
                taken_out_by,
            }
        };
        let known = MergeStatus::Stands {
            has_new_work: read.state() != JobState::Merged,
            taken_out_by: landing.taken_out_by.clone(),
        };
        let is_revert_gone = landing.reverted_by.is_some()
            && !own.is_empty()
            && own.iter().all(|standing| *standing == Standing::Held);
        if status == known && !is_revert_gone {
            continue;
        }
        let correct = |job: &mut Job, now| {
            let is_unchanged = job.state() == read.state() && job.work.landing() == read.work.landing();
            if is_unchanged && is_revert_gone {
                job.work.forget_revert();
            }
            if is_unchanged { job.correct_merge(status, now) } else { Ok(()) }
        };
        engine.state.update_job(read.id, correct).await?;
    }
    Ok(())
}

/// For each job, how its parts stand on the branch that it last landed on.
async fn standings_on_targets(
    engine: &Engine,
    repo: &Repo,
    jobs: &[Arc<Job>],
    tips: &HashMap<Branch, CommitId>,
) -> Result<HashMap<JobId, Vec<Standing>>> {
    let world = engine.state.world();
    let mut by_branch: HashMap<&Branch, (Vec<JobId>, Vec<Vec<Part>>)> = HashMap::new();
    let has_left_in_pull_request = |job: &Job| {
        world.plan_of(job).is_some_and(|plan| {
            plan.pull_request.is_some()
                && job.work.landing().is_some_and(|landing| *landing.branch() == plan.branch)
        }) && world.plan_with_unlanded(job).is_none()
    };
    // A live plan's branch is ours, and taking the job again would need no person's say.
    for job in jobs.iter().filter(|job| world.live_plan_of(job).is_none() && !has_left_in_pull_request(job)) {
        if let Some(landing) = job.work.landing().filter(|landing| landing.pull_request.is_none()) {
            let (ids, series) = by_branch.entry(landing.branch()).or_default();
            ids.push(job.id);
            series.push(job.work.parts_on(&landing.target));
        }
    }
    let mut standings = HashMap::new();
    for (branch, (ids, series)) in by_branch {
        let Some(tip) = tips.get(branch) else { continue };
        standings.extend(
            ids.into_iter().zip(engine.repositories.standings(repo, Some(branch), tip, series).await?),
        );
    }
    Ok(standings)
}

/// Whether its branch has commits that neither the landing nor the target has.
async fn has_new_work(
    engine: &Engine,
    job: &Job,
    landing: &Landing,
    tips: &HashMap<Branch, CommitId>,
) -> Result<bool> {
    let Some(workspace) = &job.workspace else { return Ok(false) };
    let Some(own) = tips.get(&workspace.branch) else { return Ok(false) };
    if *own == landing.taken || *own == workspace.base {
        return Ok(false);
    }
    let git = engine.repositories.git(&job.repo);
    for holder in [&landing.taken].into_iter().chain(tips.get(landing.branch())) {
        if git.has_object(&job.repo.git_dir, holder).await?
            && engine.repositories.reaches(&job.repo, holder, own).await?
        {
            return Ok(false);
        }
    }
    Ok(true)
}
