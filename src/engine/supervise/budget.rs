//! Interrupts an agent at its budget, and changes budgets. `rules::budgets` decides when one is spent.

use super::{interrupt::interrupt, wake::sleep_until};
use crate::{
    engine::{Engine, Operation, Permit, job::lock::lock_for, owners::panes::Force},
    model::{Budget, Job, JobId, Owner, Result, Step},
};

/// An agent that its keys do not bring to rest is ended. It comes back in its session.
pub(in crate::engine) async fn interrupt_step(engine: &Engine, id: JobId) -> Result<()> {
    let step = Step::Interrupt(id);
    let Some((lock, job)) = lock_for(engine, &step, id).await else { return Ok(()) };
    let rests = job.agent.is_mid_turn()
        && job.agent.background_since().is_none()
        && interrupt(engine, &lock, &job).await?;
    if !rests && engine.state.world().calls_for(&step, Owner::Job(id)) {
        engine.panes.stop_agent(&lock, Force::Gently).await?;
    }
    Ok(())
}

pub(in crate::engine) async fn time_budget_step(engine: &Engine, owner: Owner) -> Result<()> {
    let Some(deadline) = engine.state.world().deadline_of(owner) else { return Ok(()) };
    sleep_until(engine, deadline, |world| world.deadline_of(owner) != Some(deadline)).await;
    engine.state.look_again().await
}

/// Agents that the old budget had interrupted go on.
pub async fn set_budget(engine: &Engine, permit: &Permit, owner: Owner, budget: Budget) -> Result<()> {
    permit.allows(Operation::RaiseBudget)?;
    // An interruption that is under way comes first, or it would hit the work that is set going here.
    let world = engine.state.world();
    let is_affected = |job: &Job| {
        owner == Owner::Job(job.id)
            || job.spending.cap().is_some_and(|cap| cap.owner(job) == owner)
            || world.paying_plan_of(job).is_some_and(|plan| owner == Owner::Plan(plan.id))
    };
    let mut locks = Vec::new();
    for job in world.jobs.values().filter(|job| job.spending.cap().is_some() && is_affected(job)) {
        locks.push(engine.locks.job(job.id).await);
    }
    engine.state.apply(|world, now| world.set_budget(owner, budget, now)).await
}
