//! Runs each step that the state calls for, once at a time, for as long as it is called for.

use std::{
    collections::{HashMap, HashSet},
    panic::AssertUnwindSafe,
    time::Duration,
};

use futures::FutureExt;
use tokio::task::JoinSet;

use super::Engine;
use crate::model::{
    error::{Reason, Result},
    step::Step,
};

impl Engine {
    pub(super) async fn reconcile(&'static self) {
        let mut changes = self.store.watch();
        let (mut active, mut tasks) = (HashSet::new(), JoinSet::new());
        let mut failures = HashMap::<Step, u32>::new();
        loop {
            let world = changes.borrow_and_update().clone();
            let steps = world.steps();
            failures.retain(|step, _| steps.contains(step));
            for step in steps.into_iter().filter(|step| active.insert(step.clone())) {
                let failed = failures.get(&step).copied().unwrap_or(0);
                tasks.spawn(async move { (self.attempt(&step, failed).await, step) });
            }
            tokio::select! {
                _ = changes.changed() => {}
                Some(Ok((worked, step))) = tasks.join_next() => {
                    active.remove(&step);
                    let failed = failures.entry(step).or_default();
                    *failed = if worked { 0 } else { *failed + 1 };
                }
            }
        }
    }

    /// A step puts its own failures on record. One that could not, as on a full disk, is tried
    /// again: no event tells when there is room.
    async fn attempt(&'static self, step: &Step, failed: u32) -> bool {
        let outcome = AssertUnwindSafe(self.perform(step)).catch_unwind().await;
        let Err(error) = outcome.unwrap_or_else(|_| Err(Reason::Internal.because("it panicked"))) else {
            return true;
        };
        tracing::warn!(?step, %error, "a step failed");
        tokio::time::sleep(Duration::from_millis(100 << failed.min(7))).await;
        false
    }

    /// Each is boxed, so that a task is as large as its own step and not as the largest.
    async fn perform(&'static self, step: &Step) -> Result<()> {
        match step {
            Step::Start(id) => self.start_step(*id).boxed(),
            Step::Watch(run) => self.watch(*run).boxed(),
            Step::Halt(id) => self.halt_step(*id).boxed(),
            Step::Pin(id) => self.pin_step(*id).boxed(),
            Step::Repair(id) => self.repair_step(*id).boxed(),
            Step::Deliver(id) => self.deliver_step(*id).boxed(),
            Step::Recover(id) => self.recover_step(*id).boxed(),
            Step::Remove(id) => self.remove_step(*id).boxed(),
            Step::Train(track) => self.drive_train(track).boxed(),
            Step::Prepare(id) => self.prepare_step(*id).boxed(),
            Step::Finish(id) => self.finish_step(*id).boxed(),
            Step::Shelve(id) => self.shelve_step(*id).boxed(),
            Step::FollowPullRequest(owner) => self.follow_pull_request(*owner).boxed(),
            Step::Radar(git_dir) => self.run_radar(git_dir).boxed(),
        }
        .await
    }
}
