//! Brings the base branch into a plan's integration branch, through the train.

use crate::{
    engine::{Engine, Permit, find::require_plan},
    git::Git,
    model::{Owner, PlanId, Reason, Result},
    store::Write,
};

/// Waits until the train has taken the base branch in. Returns the plan, and says what was done.
pub async fn sync_plan(engine: &Engine, permit: &Permit, name: &str) -> Result<(PlanId, String)> {
    let plan = require_plan(engine, permit, name).await?;
    let base = plan.may_sync()?;
    let env = engine.environments.of_caller(permit).await?;
    let id = plan.id;
    let git = Git::of(&plan.repo, &env);
    let lock = engine.locks.plan(id).await;
    let (theirs, ours) = tokio::try_join!(git.require_tip(base), git.require_tip(&plan.branch))?;
    if git.is_ancestor(&theirs.commit, &ours.commit).await? {
        return Ok((id, format!("the branch {} already holds all of {base}", plan.branch)));
    }
    let queue = engine.locks.landing(&plan.repo).await;
    let queued = engine.state.update(|tx| {
        let now = tx.now;

        tx.write(Write::Env(Owner::Plan(id), env));
        tx.queue_sync(id, theirs.commit.clone(), now)
    });
    queued.await?;
    drop((lock, queue));
    let world = engine.state.until(|world| !world.plans.get(&id).is_some_and(|plan| plan.is_syncing())).await;
    if let Some(failure) = &world.plan(id)?.sync_failure {
        return Err(failure.to_error().about(format!("cannot merge {base} into {}", plan.branch)));
    }
    if !git.is_ancestor(&theirs.commit, &git.require_tip(&plan.branch).await?.commit).await? {
        return Err(
            Reason::WrongState.because(format!("the plan is {}, and was not synced", world.plan(id)?.state))
        );
    }
    Ok((id, format!("merged {base} into {}", plan.branch)))
}
