//! Jobs that arrive in one burst share a run: one that has only just begun is stopped, rather than followed by another.

use std::time::Duration;

use super::driver::{Driver, latest_of};
use crate::{
    model::{Scope, Time, World, rules::queue::QueueEntry},
    system::clock,
};

/// A run has only just begun for this long.
const YOUNG: Duration = Duration::from_secs(1);
/// A burst is over once nobody has arrived for this long.
const QUIET: Duration = Duration::from_millis(200);
/// A steady stream of jobs keeps the first of them waiting no longer than this.
const LONGEST: Duration = Duration::from_secs(5);

impl Driver<'_> {
    /// Stops the latest run if a newcomer would have to wait behind it, and then waits for the rest of the burst.
    /// Returns whether it has.
    pub async fn gather_burst(&mut self, entries: &[QueueEntry]) -> bool {
        let recipe = &entries[0].recipe;
        let Some(latest) = self.running.last().filter(|_| self.running.len() >= recipe.slots) else {
            return false;
        };
        let carried = || entries.iter().filter(|entry| latest.run.carries(entry.owner));
        let Some(began) = carried().map(|entry| entry.ticket.since).min() else { return false };
        let is_over = |began: Time| clock::now().since(began) >= LONGEST;
        let is_young = latest.stop.is_some() && clock::now().since(latest.ordered) < YOUNG && !is_over(began);
        let is_searching = latest.run.scope != Scope::Whole || self.known.has_failure_since(began);
        let has_newcomer = latest_of(entries).ticket.since > latest.newest_entry;
        if !is_young || is_searching || !has_newcomer || carried().count() >= recipe.batch {
            return false;
        }
        self.running.pop();
        let mut count = entries.len();
        while count < recipe.batch && !is_over(began) {
            let changes =
                self.engine.state.until(|world: &World| world.next_batch(self.queue_id).len() != count);
            let Ok(world) = clock::timeout(QUIET, changes).await else { break };
            count = world.next_batch(self.queue_id).len();
        }
        true
    }
}
