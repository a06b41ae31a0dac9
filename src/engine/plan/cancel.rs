//! Ends a plan early, and moves its integration branch to the trash.

use super::lock_plan_for;
use crate::{
    engine::{Engine, Permit, find::require_plan, job::kill::halt_step, train::target::seize_landing_lock},
    model::{
        Integration, PlanId, PlanState, Result, Step, TrashId,
        job::trash::{Cause, TrashEntry},
    },
    store::Write,
    system::clock,
};

pub async fn cancel_plan(engine: &Engine, permit: &Permit, name: &str) -> Result<PlanId> {
    let plan = require_plan(engine, permit, name).await?;
    // This waits for a pull request that is being opened.
    let lock = engine.locks.plan(plan.id).await;
    let queue = seize_landing_lock(engine, &plan.repo).await;
    let abandoned = engine.state.apply(|world, now| {
        // A result that has completed is not thrown away with its landing.
        if world.plan(plan.id)?.finish_before_landing.is_some() {
            return world.cancel_plan_landing(plan.id, now);
        }
        if world.plan(plan.id)?.state != PlanState::Canceled {
            world.plan(plan.id)?.require_live()?;
        }
        world.abandon(plan.id, None, now)
    });
    abandoned.await?;
    drop((lock, queue));
    engine.home.failpoint("cancel.recorded");
    let world = engine.state.world();
    let with_panes = world.jobs_of(&plan).filter(|job| job.agent.run().is_some());
    futures::future::try_join_all(with_panes.map(|job| halt_step(engine, job.id))).await?;
    shelve_step(engine, plan.id).await.map(|()| plan.id)
}

pub(in crate::engine) async fn shelve_step(engine: &Engine, id: PlanId) -> Result<()> {
    let Some((_lock, plan)) = lock_plan_for(engine, &Step::Shelve(id), id).await else { return Ok(()) };
    let git = engine.repositories.git(&plan.repo);
    if plan.repo.git_dir.exists()
        && let Some(tip) = git.tip(&plan.branch).await?
    {
        let is_saved = |entry: &TrashEntry| entry.branch == plan.branch && entry.snapshot.head == tip.commit;
        if !engine.state.trash().await?.iter().any(is_saved) {
            let entry = TrashEntry {
                id: TrashId::from_bits(fastrand::u64(..)),
                name: plan.name.clone(),
                cause: Cause::Plan,
                repo: plan.repo.clone(),
                branch: plan.branch.clone(),
                snapshot: git.keep(&tip.commit, &[]).await?,
                job: None,
                saved: clock::now(),
            };
            git.create_ref(&entry.reference(), &tip.commit).await?;
            engine.state.write(Write::Trash(Box::new(entry))).await?;
        }
        engine.home.failpoint("shelve.saved");
        engine.workspaces.delete_branch(&git, &plan.repo, &plan.branch, &tip.commit).await?;
    }
    engine.state.update(|tx| tx.plan_mut(id).map(|plan| plan.integration = Integration::Gone)).await
}
