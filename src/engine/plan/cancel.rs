//! Ends a plan early, and moves its integration branch to the trash.

use crate::{
    clock,
    engine::{Caller, Engine},
    git::Git,
    model::{
        error::Result,
        id::{PlanId, TrashId},
        plan::Integration,
        state::PlanState,
        step::Step,
        trash::{Cause, TrashEntry},
    },
    store::Write,
};

impl Engine {
    pub async fn cancel_plan(&self, caller: &Caller, name: &str) -> Result<PlanId> {
        self.refuse_workers(caller, "cancel plans")?;
        let plan = self.require_plan(caller, name).await?;
        // A pull request that is being opened is seen through first.
        let lock = self.locks.plan(plan.id).await;
        let queue = self.locks.landing(&plan.repo).await;
        let abandoned = self.store.apply(|world, now| {
            if world.plan(plan.id)?.state != PlanState::Canceled {
                super::update::require_live(world.plan(plan.id)?)?;
            }
            world.abandon(plan.id, None, now)
        });
        abandoned.await?;
        drop((lock, queue));
        self.failpoint("cancel.recorded");
        let world = self.store.world();
        let with_panes = world.jobs_of(&plan).filter(|job| job.run.is_some());
        futures::future::try_join_all(with_panes.map(|job| self.halt_step(job.id))).await?;
        self.shelve_step(plan.id).await.map(|()| plan.id)
    }

    pub(crate) async fn shelve_step(&self, id: PlanId) -> Result<()> {
        let Some((_lock, plan)) = self.lock_plan_for(&Step::Shelve(id), id).await else { return Ok(()) };
        let git = Git::of(&plan.repo, &self.env);
        if let Some(tip) = if plan.repo.git_dir.exists() { git.tip(&plan.branch).await? } else { None } {
            let is_saved =
                |entry: &TrashEntry| entry.branch == plan.branch && entry.snapshot.head == tip.commit;
            if !self.store.trash().await?.iter().any(is_saved) {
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
                self.store.write(Write::Trash(Box::new(entry))).await?;
            }
            self.failpoint("shelve.saved");
            self.delete_branch(&git, &plan.repo, &plan.branch, &tip.commit).await?;
        }
        self.store.update(|tx| tx.plan_mut(id).map(|plan| plan.integration = Integration::Gone)).await
    }
}
