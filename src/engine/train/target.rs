//! Moves a target branch, for the train and for `merge`.

use std::time::Duration;

use crate::{
    engine::{
        Engine,
        owners::{interrupts::HooksOf, locks::Guard},
    },
    git::{FastForward, Git, Moved},
    model::{Branch, Repo, Result},
    system::clock,
};

/// A `kill` waits this long for a move, and then takes it to be stuck in a hook.
const PATIENCE: Duration = Duration::from_secs(1);

/// `_queue` is the repository's landing lock.
pub async fn move_target(
    engine: &Engine,
    _queue: &Guard,
    git: &Git,
    step: &FastForward<'_>,
) -> Result<Moved> {
    let interrupt = engine.interrupts.token(HooksOf::Landing(step.git_dir.to_owned()));
    git.clone().interrupted_by(interrupt).advance(step, &engine.home.move_hooks()).await
}

/// Takes the landing lock without waiting for any hook. A move that this interrupts is undone.
pub async fn seize_landing_lock(engine: &Engine, repo: &Repo) -> Guard {
    let mut lock = std::pin::pin!(engine.locks.landing(repo));
    if let Ok(lock) = clock::timeout(PATIENCE, &mut lock).await {
        return lock;
    }
    let _interruption = engine.interrupts.interrupt(HooksOf::Landing(repo.git_dir.clone()));
    lock.await
}

/// Runs the hook in the checkout that a move has changed. As after git's own merge, its failure undoes nothing.
pub async fn run_post_merge_hook(engine: &Engine, repo: Repo, checkout: Git) {
    let _turn = engine.locks.post_merge(&repo).await;
    if let Err(error) = checkout.announce_merge().await {
        tracing::warn!(%error, "the post-merge hook failed");
    }
}

/// The branch that `--into` names, if it was given.
pub async fn named_branch(git: &Git, name: Option<&str>) -> Result<Option<Branch>> {
    match name {
        Some(name) => git.real_branch(git.branch_name(name).await?).await.map(Some),
        None => Ok(None),
    }
}

pub async fn require_target(git: &Git, target: &Branch) -> Result<()> {
    git.require_tip(target).await.map(drop).map_err(|error| error.hint("name another with --into BRANCH"))
}
