//! The rules that span jobs and plans: what starts, what may leave, what queues, what is allowed, and what is due.

use crate::model::{Time, World, world::jobs::differs};

pub mod accounts;
pub mod blocker;
mod branches;
pub mod budgets;
pub mod capacity;
pub mod checkpoint;
pub mod decisions;
mod find_blocker;
pub mod gate;
pub mod permits;
mod plan_result;
mod plan_state;
mod predecessors;
mod pressure;
pub mod pull_requests;
pub mod queue;
pub mod radar;
mod repairs;
pub mod reviewers;
mod steps;
pub mod trials;
mod turns;

/// A few passes are enough. The bound only keeps two rules that undo each other from hanging the daemon.
const MAX_PASSES: usize = 20;

/// Works out all that follows from a change. The engine calls it before each commit, and it cannot fail.
pub fn apply_rules(world: &mut World, now: Time) {
    for _ in 0..MAX_PASSES {
        let edits = world.jobs.edits();
        let plans = world.plans.clone();
        world.follow_landed_parents(now);
        world.end_lapsed_reviews(now);
        world.reopen_for_messages(now);
        world.follow_predecessors();
        world.release_dependants(now);
        world.enforce_budgets(now);
        world.grant(now);
        world.derive_plan_states(now);
        world.run_stopwatches(now);
        world.jobs.forget_dormant();
        if world.jobs.edits() == edits && !world.plans.values().any(|plan| differs(plans.get(&plan.id), plan))
        {
            return;
        }
    }
}
