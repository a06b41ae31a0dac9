//! One queue's loop: ask the scheduler, do what it says, and sleep until something changes.
//!
//! Nothing here has to survive a crash. The queue is in the store, the tip in git, and an entry
//! that landed unrecorded is known by the arrival on its ticket.

use super::{
    decide::Decision,
    driver::{Driver, NextRound},
    gate::TargetGate,
    obstacle::Obstacle,
};
use crate::{
    engine::{Engine, owners::file_events::ref_folders},
    git::Git,
    model::{
        Failure, FailureKind, Owner, Point, QueueId, Reason, Result, TestRunId, World,
        rules::queue::QueueEntry,
    },
};

/// An ejected job's changed paths are stored with it, and serve only to order repairs.
const MAX_EJECTED_PATHS: usize = 1000;

pub(in crate::engine) async fn drive_train(engine: &'static Engine, queue_id: &QueueId) -> Result<()> {
    let (mut driver, mut ends) = Driver::new(engine, queue_id, false);
    let refs = driver.target_files();
    let mut has_failed = false;
    loop {
        while let Ok(run) = ends.try_recv() {
            driver.hear(run);
        }
        let world = engine.state.world();
        let entries = world.next_batch(queue_id);
        if entries.is_empty() {
            return Ok(());
        }
        if driver.gather_burst(&entries).await {
            continue;
        }
        refs.watch(ref_folders(&queue_id.git_dir, &queue_id.target)).await?;
        let moved = refs.take();
        if moved.overflowed || !moved.paths.is_empty() {
            driver.tested_on = None;
        }
        let is_second_try = std::mem::take(&mut has_failed);
        match driver.round(&entries).await {
            Ok(NextRound::Again) => continue,
            Ok(NextRound::Wait) => {}
            Err(error) if error.reason == Reason::Storage => return Err(error),
            // `git gc` deletes candidates, as no ref holds them. They can be made again.
            Err(_) if !is_second_try => {
                driver.known.merges.clear();
                has_failed = true;
                continue;
            }
            Err(error) => {
                driver.hold(&entries, Failure::new(FailureKind::Infrastructure, error), None).await?;
            }
        }
        let asked =
            |world: &World| world.next_batch(queue_id).iter().map(QueueEntry::request).collect::<Vec<_>>();
        let requests = asked(&world);

        tokio::select! {
            Some(run) = ends.recv() => driver.hear(run),
            _ = engine.state.until(|now|  asked(now) != requests) => {}
            () = refs.changed() => {}
            () = Obstacle::shifts(driver.obstacle.as_ref()) => {}
        }
    }
}

impl Driver<'_> {
    async fn round(&mut self, entries: &[QueueEntry]) -> Result<NextRound> {
        let engine = self.engine;
        let git = self.git_for(entries).await?;
        let (is_tip_from_memory, tip) = match self.tested_on.take() {
            Some(tip) => (true, Some(tip)),
            None => (false, git.tip(&self.queue_id.target).await?),
        };
        let Some(tip) = tip else { return self.lose_target().await };
        for entry in entries {
            if let Some(target_move) = &entry.ticket.target_move
                && git.resolve(&target_move.to).await?.is_some()
                && engine.repositories.reaches(&entry.repo, &tip.commit, &target_move.to).await?
            {
                engine.state.apply(|world, now| world.land(entry, target_move.to.clone(), None, now)).await?;
                return Ok(NextRound::Again);
            }
        }
        if let Some(entry) = self.overtaken_by_target(&tip, entries).await? {
            return engine
                .state
                .apply(|world, now| world.take_again(entry, now))
                .await
                .map(|()| NextRound::Again);
        }
        let mut gate = self.catch_up(&git, &tip, entries).await?;
        let next = self.make_move(&git, tip, is_tip_from_memory, &mut gate, entries).await;
        self.gate = Some(gate);
        next
    }

    /// An entry whose earlier work the target has lost, or got back, since it was queued.
    async fn overtaken_by_target<'e>(
        &self,
        tip: &Point,
        entries: &'e [QueueEntry],
    ) -> Result<Option<&'e QueueEntry>> {
        for entry in entries {
            let Owner::Job(id) = entry.owner else { continue };
            let job = self.engine.state.job(id)?;
            let has_landed = !job.work.parts().is_empty();
            if has_landed
                && self.engine.workspaces.lacking_at(&job, &self.queue_id.target, &tip.commit).await?
                    != entry.ticket.repeats
            {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    async fn make_move(
        &mut self,
        git: &Git,
        tip: Point,
        is_tip_from_memory: bool,
        gate: &mut TargetGate,
        entries: &[QueueEntry],
    ) -> Result<NextRound> {
        let state = self.engine.state;
        match self.decide(git, &tip, is_tip_from_memory, gate, entries).await? {
            Decision::Green(candidate) => self.advance(git, &tip, &candidate, &gate.gate, entries).await,
            Decision::Reread => Ok(NextRound::Again),
            Decision::AlreadyMerged(entry) => {
                state.apply(|world, now| world.land(&entries[entry], tip.commit.clone(), None, now)).await?;
                Ok(NextRound::Again)
            }
            Decision::Eject { entry, failure, by } => self.eject(git, &entries[entry], failure, by).await,
            Decision::Hold { failure, by } => self.hold(entries, failure, by).await,
            Decision::Test(orders) => {
                self.obstacle = None;
                if entries.iter().any(|entry| entry.ticket.hold.is_some()) {
                    let release = |world: &mut World, _| {
                        entries.iter().for_each(|entry| world.release_hold(entry));
                        Ok(())
                    };
                    state.apply(release).await?;
                }
                self.have_running(&tip, &orders, gate, entries, git.env());
                self.tested_on = Some(tip);
                Ok(NextRound::Wait)
            }
        }
    }

    async fn eject(
        &self,
        git: &Git,
        entry: &QueueEntry,
        failure: Failure,
        by: Option<TestRunId>,
    ) -> Result<NextRound> {
        let mut paths = super::gate::changed_paths(git, entry).await?;
        paths.truncate(MAX_EJECTED_PATHS);
        let eject = |world: &mut World, now| {
            if let (Owner::Job(id), Some(_)) = (entry.owner, world.ticket_of(entry)) {
                world.job_mut(id)?.work.note_ejected_paths(paths);
            }
            world.eject(entry, failure, by, now)
        };
        self.engine.state.apply(eject).await.map(|()| NextRound::Again)
    }

    async fn lose_target(&self) -> Result<NextRound> {
        let world = self.engine.state.world();
        let queue_id = self.queue_id;
        let plans = world.plans_in(Some(&queue_id.git_dir));
        match plans.into_iter().find(|plan| plan.branch == queue_id.target && plan.state.is_live()) {
            Some(plan) => self
                .engine
                .state
                .apply(|world, now| world.lose_branch(plan.id, now))
                .await
                .map(|()| NextRound::Again),
            None => Err(Reason::NoTarget.because(format!("the branch {} is gone", queue_id.target))),
        }
    }
}
