//! Runs each step that the state calls for, once at a time, for as long as it is called for.

use std::{
    collections::{HashMap, HashSet},
    panic::AssertUnwindSafe,
    time::Duration,
};

use futures::FutureExt;
use tokio::{task::JoinSet, time::sleep};
use tracing::Instrument;

use super::Engine;
use crate::model::{
    error::{Reason, Result},
    event::{Event, Kind},
    stall::Stall,
    step::{Owner, Step},
    text,
};

/// A step that has failed this often in a row is stuck.
const FAILURES_TO_STALL: u32 = 3;
/// So is a brief step that has run this long. Waiting for an agent's turn to end takes up to a minute.
const TIME_TO_STALL: Duration = Duration::from_secs(90);
/// A lasting step that has run this long without failing is stuck no more.
const TIME_TO_RECOVER: Duration = Duration::from_secs(5);

impl Engine {
    pub(super) async fn reconcile(&'static self) {
        let mut changes = self.store.watch();
        let (mut active, mut tasks) = (HashSet::new(), JoinSet::new());
        let mut failures = HashMap::<Step, u32>::new();
        loop {
            let world = changes.borrow_and_update().clone();
            let steps = world.steps();
            failures.retain(|step, _| steps.contains(step));
            for step in world.stalls.keys().filter(|step| !steps.contains(step)) {
                self.set_stall(step, None).await;
            }
            for step in steps.into_iter().filter(|step| active.insert(step.clone())) {
                let failed = failures.get(&step).copied().unwrap_or(0);
                let span = tracing::info_span!("step", ?step);
                tasks.spawn(async move { (self.attempt(&step, failed).await, step) }.instrument(span));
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
    /// again after a pause that grows: no event tells when there is room.
    async fn attempt(&'static self, step: &Step, failed: u32) -> bool {
        tracing::info!("began");
        let outcome = tokio::select! {
            outcome = AssertUnwindSafe(self.perform(step)).catch_unwind() => outcome,
            never = self.mind_the_time(step) => match never {},
        };
        let Err(error) = outcome.unwrap_or_else(|_| Err(Reason::Internal.because("it panicked"))) else {
            tracing::info!("done");
            self.set_stall(step, None).await;
            return true;
        };
        tracing::warn!(%error, "a step failed");
        if failed + 1 >= FAILURES_TO_STALL {
            let cause = text::one_line(&error.to_string(), 600);
            self.set_stall(
                step,
                Some(format!("mission cannot {}, and keeps trying: {cause}", step.purpose())),
            )
            .await;
        }
        sleep(Duration::from_millis(100 << failed.min(7))).await;
        false
    }

    async fn mind_the_time(&self, step: &Step) -> std::convert::Infallible {
        if step.is_brief() {
            sleep(TIME_TO_STALL).await;
            let slow = format!(
                "mission is slow to {}; it may be waiting for a git hook or a server",
                step.purpose()
            );
            self.set_stall(step, Some(slow)).await;
        } else {
            sleep(TIME_TO_RECOVER).await;
            self.set_stall(step, None).await;
        }
        std::future::pending().await
    }

    /// Stalls are kept in memory, so they show even when the disk is what is stuck.
    async fn set_stall(&self, step: &Step, message: Option<String>) {
        if self.store.world().stalls.get(step).map(|stall| &stall.message) == message.as_ref() {
            return;
        }
        let shown = self.store.apply(|world, now| {
            let since = world.stalls.remove(step).map_or(now, |stall| stall.since);
            world.stalls.extend(message.map(|message| (step.clone(), Stall { message, since })));
            Ok(())
        });
        let told = self.store.update(|tx| {
            let waiting = tx.jobs.values().filter(|job| tx.calls_for(step, Owner::Job(job.id)));
            let events: Vec<_> = waiting.map(|job| Event::of_job(Kind::JobUpdated, job, "", "")).collect();
            events.into_iter().for_each(|event| tx.emit(event));
            Ok(())
        });
        if let Err(error) = shown.await.and(told.await) {
            tracing::warn!(%error, "could not announce a stall");
        }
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
