//! Takes a landed job back out. The revert is a job of its own, and goes through the train like any other.

use std::sync::Arc;

use crate::{
    config::JobFile,
    engine::{
        Engine, Permit,
        find::find_job,
        job::{
            create::free_name, launch::launch, launch_options::LaunchOptions, refresh::fresh_job,
            trash::find_cleaned,
        },
        train::target::named_branch,
    },
    git::{Git, carry::OwnWork},
    model::{
        Branch, CommitId, CommitMessage, Job, LandAs, Landing, Reason, Result, Role, TargetMove, refuse,
    },
};

pub struct Revert {
    pub from: Option<String>,
    pub message: Option<String>,
}

/// Returns the new job.
pub async fn revert(engine: &Engine, permit: &Permit, name: &str, revert: Revert) -> Result<Arc<Job>> {
    let job = find_even_if_cleaned(engine, permit, name).await?;
    let Some(landing) = job.work.landing() else {
        refuse!(WrongState, "job \"{}\" has not landed, so there is nothing to revert", job.name);
    };
    if let Some(url) = &landing.pull_request {
        let error = Reason::WrongState.because(format!("job \"{}\" was merged by a pull request", job.name));
        return Err(error.hint(format!("revert that: {url}")));
    }
    engine.state.world().may_revert(&job)?;
    let git = Git::of(&job.repo, &engine.environments.of_caller(permit).await?);
    let named = named_branch(&git, revert.from.as_deref()).await?;
    let target = named.or(landing.onward.clone()).unwrap_or(landing.target.clone());
    let moves = moves(&git, &job, landing).await?;
    let message = match revert.message {
        Some(message) => message,
        None => describe(&git, &moves).await?,
    };
    let commit = undo(engine, &git, &job, &moves, &target, &message).await?;

    let name = free_name(&engine.state.world(), &job.repo, &format!("revert-{}", job.name));
    // The target may have moved by the time that the job starts.
    let script = format!("git merge -q --ff-only {commit} || git cherry-pick {commit}");
    let file = JobFile {
        name: Some(name),
        agent: Some("shell".to_owned()),
        prompt: Some(script),
        ..JobFile::default()
    };
    let request = LaunchOptions {
        job: file,
        base: Some(target.to_string()),
        land: true,
        // Work that landed here is taken out here.
        land_as: Some(LandAs::Local),
        role: Role::Revert(job.id),
        ..LaunchOptions::default()
    };
    launch(engine, permit, request).await
}

async fn find_even_if_cleaned(engine: &Engine, permit: &Permit, name: &str) -> Result<Arc<Job>> {
    let unknown = match find_job(engine, permit, name).await {
        Ok(job) => return fresh_job(engine, job).await,
        Err(unknown) => unknown,
    };
    let cleaned = find_cleaned(engine, permit, name).await;
    cleaned.ok().and_then(|entry| entry.job).map(Arc::new).ok_or(unknown)
}

/// For a job that format 1 has stored, a merge commit still shows what it brought.
async fn moves(git: &Git, job: &Job, landing: &Landing) -> Result<Vec<TargetMove>> {
    if !landing.moves.is_empty() {
        return Ok(landing.moves.clone());
    }
    let parent = async |number: u8| git.resolve(&format!("{}^{number}", landing.landed)).await;
    match (parent(1).await?, parent(2).await?) {
        (Some(from), Some(merged)) if merged == landing.taken => {
            Ok(vec![TargetMove::new(from, landing.landed.clone())])
        }
        _ => refuse!(
            NothingToMerge,
            "no commit of {} is known to be the work of \"{}\"",
            landing.target,
            job.name
        ),
    }
}

/// A message in the form of `git revert`'s, which commit-msg hooks know.
async fn describe(git: &Git, moves: &[TargetMove]) -> Result<String> {
    let mut commits = Vec::new();
    for target_move in moves {
        commits.extend(
            git.own_commits(&OwnWork { head: target_move.to.clone(), bases: vec![target_move.from.clone()] })
                .await?,
        );
    }
    let subject =
        commits.first().map(|first| CommitMessage::parse(&first.message).subject).unwrap_or_default();
    let lines: Vec<_> =
        commits.iter().rev().map(|commit| format!("This reverts commit {}.", commit.id)).collect();
    Ok(format!("Revert \"{subject}\"\n\n{}", lines.join("\n")))
}

/// A commit on the target's tip that takes out what these steps brought.
async fn undo(
    engine: &Engine,
    git: &Git,
    job: &Job,
    moves: &[TargetMove],
    target: &Branch,
    message: &str,
) -> Result<CommitId> {
    let tip = git.require_tip(target).await?;
    let merger = engine.repositories.merger(git, &job.repo, &tip.commit).await?;
    let merger = merger.resolving(&job.settings().resolve).for_revert();
    let mut tree = tip.tree.clone();
    for target_move in moves.iter().rev() {
        let undone =
            merger.three_way(&target_move.to, &tree, &target_move.from).await?.map_err(|conflict| {
                let error = conflict.with(target).to_error().about(format!("cannot revert \"{}\"", job.name));
                error.hint(format!(
                    "later work builds on it; revert that first, or have an agent undo {}..{}",
                    target_move.from.short(),
                    target_move.to.short()
                ))
            })?;
        tree = undone.tree;
    }
    if tree == tip.tree {
        return Err(
            Reason::NothingToMerge.because(format!("{target} holds none of the work of \"{}\"", job.name))
        );
    }
    merger.commit(&tree, &[&tip.commit], message).await
}
