//! A plan's life. Which jobs start follows from `model::rules::capacity`, and its state from `plan_state`.

pub mod approve;
pub mod cancel;
pub mod draft;
pub mod result;
mod revise;
pub mod run;
pub mod sync;
pub mod update;
pub mod write;

use std::sync::Arc;

use crate::{
    engine::{Engine, owners::locks::Guard},
    model::{Error, Owner, Plan, PlanId, Reason, Step},
};

/// Takes the plan's lock for a step. `None` if the step is then no longer called for.
pub(super) async fn lock_plan_for(engine: &Engine, step: &Step, id: PlanId) -> Option<(Guard, Arc<Plan>)> {
    let lock = engine.locks.plan(id).await;
    let world = engine.state.world();
    let plan = world.plans.get(&id)?.clone();
    world.calls_for(step, Owner::Plan(id)).then_some((lock, plan))
}

fn no_branch_to_merge_into() -> Error {
    Reason::NoTarget.because("`finish: merge` needs a branch to merge into").hint("set `baseBranch`")
}
