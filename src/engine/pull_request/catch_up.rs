//! Once a pull request has merged, fetches its base, and fast-forwards the target here if that is safe.

use super::{poll::repo_of, propose::fetch_target};
use crate::{
    engine::{
        Engine,
        train::target::{move_target, run_post_merge_hook},
    },
    git::{FastForward, Git, Moved},
    model::{Branch, Repo, Result},
};

pub(in crate::engine) async fn catch_up_step(engine: &'static Engine, url: &str) -> Result<()> {
    let world = engine.state.world();
    let Some((owner, known)) = world.pull_requests_in(None).remove(url) else { return Ok(()) };
    let base = known.facts.as_ref().and_then(|(facts, _)| facts.base.as_ref());
    if let Some((repo, branch)) = repo_of(&world, owner).zip(base) {
        let git = Git::of(repo, &engine.environments.of(owner).await?);
        match fast_forward(engine, &git, repo, branch).await {
            Err(error) if error.is_passing => return Err(error),
            // The next launch says that the target is behind.
            Err(error) => tracing::warn!(%error, "could not bring the target level with the remote"),
            Ok(()) => {}
        }
    }
    engine
        .state
        .apply(|world, _| Ok(world.edit_pull_request(url, |known| known.awaits_catch_up = false)))
        .await
        .map(drop)
}

/// It leaves a branch alone that has commits of its own, or whose checkout has changes in the way.
async fn fast_forward(engine: &'static Engine, git: &Git, repo: &Repo, branch: &Branch) -> Result<()> {
    let remote = fetch_target(engine, git, repo, branch).await?.commit;
    let queue = engine.locks.landing(repo).await;
    let Some(tip) = git.tip(branch).await?.filter(|tip| tip.commit != remote) else { return Ok(()) };
    let world = engine.state.world();
    let mut workspaces =
        world.jobs_in(Some(&repo.git_dir)).into_iter().filter_map(|job| job.workspace.as_ref());
    // An agent may be at work on its branch.
    if workspaces.any(|own| own.branch == *branch) || !git.is_ancestor(&tip.commit, &remote).await? {
        return Ok(());
    }
    let step = FastForward { git_dir: &repo.git_dir, branch, from: &tip.commit, to: &remote };
    if let Moved::Done { hook_due_in: Some(checkout) } = move_target(engine, &queue, git, &step).await? {
        tokio::spawn(run_post_merge_hook(engine, repo.clone(), checkout));
    }
    Ok(())
}
