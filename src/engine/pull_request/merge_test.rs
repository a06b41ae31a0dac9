//! Tests a pull request's head on its base as that is now, once what others have pushed has passed the review gate.

use super::propose::fetch_base;
use crate::{
    checks,
    engine::{Engine, train::trial::try_on},
    forge::Forge,
    git::Git,
    model::{
        Branch, CommitId, Job, Point, PullRequest, Reason, Result, World,
        concerns::concern,
        pull_request::merge_test::{MergeTest, Outcome, pushed_by_others},
        rules::{gate::holds, trials::Finding},
    },
    system::clock,
    toolchain::Projects,
};

fn running_test<'a>(world: &'a World, url: &str) -> Option<&'a MergeTest> {
    world.pull_request(url).filter(|known| known.is_open())?.following.as_ref()?.running_test()
}

pub(in crate::engine) async fn merge_test_step(engine: &'static Engine, url: &str) -> Result<()> {
    let world = engine.state.world();
    let (Some(test), Some(known)) = (running_test(&world, url), world.pull_request(url)) else {
        return Ok(());
    };
    let is_wanted = |world: &World| running_test(world, url) == Some(test);
    let outcome = tokio::select! {
        outcome = judge(engine, &world, known, &test.head) => outcome,
        _ = engine.state.until(|world| !is_wanted(world)) => return Ok(()),
    };
    let outcome = match outcome {
        Err(error) if error.is_passing || error.reason == Reason::Storage => return Err(error),
        outcome => outcome.unwrap_or_else(|error| Outcome::Unknown(error.message)),
    };
    let record = engine.state.apply(|world, now| {
        if is_wanted(world) {
            let ended = MergeTest { outcome: Some(outcome), ..test.clone() };
            world.edit_following(url, |following| following.test = Some(ended));
            world.edit_pull_request(url, |known| known.forget_facts(now));
        }
        Ok(())
    });
    record.await
}

async fn judge(
    engine: &'static Engine,
    world: &World,
    known: &PullRequest,
    head: &CommitId,
) -> Result<Outcome> {
    let jobs = world.jobs_in_pull_request(&known.url);
    let branch = known.following.as_ref().and_then(|following| following.turn.clone());
    let (job, branch) =
        jobs.first().zip(branch).ok_or_else(|| Reason::WrongState.because("its base is not known"))?;
    let git = engine.workspaces.git_for(job).await?;
    let base = fetch(engine, &git, job, &branch, head).await?;

    let mut concerns = Vec::new();
    for (ours, theirs) in pushed_by_others(&known.pushes, head) {
        let (before, after) = without_base(engine, &git, job, &base.commit, ours, theirs).await?;
        concerns.extend(engine.workspaces.concerns_between(&git, job, &before, &after).await?);
    }
    concerns.retain(|concern| holds(job, concern));
    if !concerns.is_empty() {
        return Ok(Outcome::Concerns(concern::summarise(&concerns)));
    }

    let entry = world.merge_test_entry(job, head.clone(), branch.clone(), clock::now());
    Ok(match try_on(engine, &base, entry).await? {
        Finding::Passed(_) => {
            let due_workflow = due_workflow(engine, &git, job, &branch, &base.commit, head).await?;
            Outcome::Passed { base: base.commit, due_workflow }
        }
        Finding::Failed(failure) => Outcome::Failed(failure),
        Finding::Unknown(failure) => Outcome::Unknown(failure.message),
    })
}

/// Returns the base's tip.
async fn fetch(engine: &Engine, git: &Git, job: &Job, branch: &Branch, head: &CommitId) -> Result<Point> {
    let base = Forge::base(&git.remotes().await?, branch)?;
    let _remote = engine.locks.remote(&job.repo).await;
    let commit = fetch_base(git, &base).await?;
    if git.resolve(head).await?.is_none() {
        git.fetch(&base.remote, head).await?;
    }
    Ok(Point { tree: git.tree_of(&commit).await?, commit })
}

/// Two commits that differ by just what was pushed from `ours` to `theirs`, and not by what that has merged in from the base.
async fn without_base(
    engine: &Engine,
    git: &Git,
    job: &Job,
    base: &CommitId,
    ours: Option<&CommitId>,
    theirs: &CommitId,
) -> Result<(CommitId, CommitId)> {
    let mut before = git.merge_base(theirs, std::slice::from_ref(base)).await?.unwrap_or(base.clone());
    if let Some(ours) = ours
        && git.resolve(ours).await?.is_some()
        && let Ok(merged) =
            engine.repositories.merger(git, &job.repo, base).await?.merge(&before, ours).await?
    {
        before = git.loose_commit(&merged.tree, &before).await?;
    }
    let after = git.loose_commit(&git.tree_of(theirs).await?, &before).await?;
    Ok((before, after))
}

async fn due_workflow(
    engine: &Engine,
    git: &Git,
    job: &Job,
    branch: &Branch,
    base: &CommitId,
    head: &CommitId,
) -> Result<Option<String>> {
    let fork = git.merge_base(head, std::slice::from_ref(base)).await?.unwrap_or(base.clone());
    let changed: Vec<_> =
        git.changes_in(&job.repo.git_dir, &fork, head).await?.into_iter().map(|change| change.path).collect();
    let branch = branch.to_string();
    let find = move |projects: &Projects| checks::due_workflow(projects, &branch, &changed);
    engine.repositories.read_projects(git, &job.repo, head, find).await
}
