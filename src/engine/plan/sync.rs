//! Brings the base branch into a plan's integration branch, through the train.

use crate::{
    engine::{Caller, Engine},
    git::Git,
    model::{
        error::{Reason, Result},
        id::PlanId,
        job::Ticket,
        step::Owner,
    },
    refuse,
    store::Write,
};

impl Engine {
    /// Also says what was done.
    pub async fn sync_plan(&self, caller: &Caller, name: &str) -> Result<(PlanId, String)> {
        self.refuse_workers(caller, "sync plans")?;
        let (plan, env) = (self.require_live_plan(caller, name).await?, self.env_from(caller).await?);
        let Some(base) = &plan.base_branch else {
            refuse!(NoTarget, "the plan \"{}\" did not start from a branch", plan.name);
        };
        let (id, git, lock) = (plan.id, Git::of(&plan.repo, &env), self.locks.plan(plan.id).await);
        let (theirs, ours) = tokio::try_join!(git.require_tip(base), git.require_tip(&plan.branch))?;
        if git.is_ancestor(&theirs.commit, &ours.commit).await? {
            return Ok((id, format!("the branch {} already holds all of {base}", plan.branch)));
        }
        let queue = self.locks.landing(&plan.repo).await;
        let queued = self.store.update(|tx| {
            let (now, place) = (tx.now, tx.next_place());
            tx.write(Write::Env(Owner::Plan(id), env));
            let plan = tx.plan_mut(id)?;
            super::update::require_live(plan)?;
            plan.sync_failure = None;
            plan.ticket = Some(Ticket {
                target: plan.branch.clone(),
                commit: theirs.commit.clone(),
                since: now,
                place,
                retried: None,
                hold: None,
            });
            Ok(())
        });
        queued.await?;
        drop((lock, queue));
        let world =
            self.store.until(|world| !world.plans.get(&id).is_some_and(|plan| plan.is_syncing())).await;
        if let Some(failure) = &world.plan(id)?.sync_failure {
            return Err(failure.to_error().about(format!("cannot merge {base} into {}", plan.branch)));
        }
        if !git.is_ancestor(&theirs.commit, &git.require_tip(&plan.branch).await?.commit).await? {
            return Err(Reason::WrongState
                .because(format!("the plan is {}, and was not synced", world.plan(id)?.state)));
        }
        Ok((id, format!("merged {base} into {}", plan.branch)))
    }
}
