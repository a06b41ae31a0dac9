//! One queue's loop: ask the scheduler, do what it says, and sleep until something changes.
//!
//! Nothing here has to survive a crash. The queue is in the store, the tip in git, and an entry
//! that landed unrecorded is known by the arrival on its ticket.

use tokio::sync::mpsc;

use super::{
    driver::{Driver, NextRound, Running},
    gate::TargetGate,
    obstacle::Obstacle,
};
use crate::{
    engine::{
        Engine,
        owners::{
            file_events::{Files, holds_all_refs, ref_folders},
            test_runs::TestJob,
        },
        train::results::Results,
    },
    git::Git,
    model::{
        CheckOutcome, Env, Failure, FailureKind, Owner, Point, QueueId, Reason, Result, RunResult, TestRun,
        TestRunId, World,
        rules::queue::QueueEntry,
        train::{Candidate, Move, Scheduler, Verdict},
    },
    sandbox::Confinement,
};

const NEVER_GREEN: &str = ". It has never passed in a slot, which may lack some set-up: run `mission doctor --tests`, or choose the checks yourself with `checks`";

/// An ejected job's changed paths are stored with it, and serve only to order repairs.
const MAX_EJECTED_PATHS: usize = 1000;

pub(in crate::engine) async fn drive_train(engine: &'static Engine, queue_id: &QueueId) -> Result<()> {
    let (ended, mut ends) = mpsc::unbounded_channel();
    let mut driver = Driver {
        engine,
        queue_id,
        known: Results::default(),
        obstacle: None,
        running: Vec::new(),
        ended,
        broken: None,
        unread: Vec::new(),
        tested_on: None,
        gate: None,
    };
    let file = queue_id.git_dir.join(queue_id.target.full());
    let refs = Files::new(move |path| file.starts_with(path) || holds_all_refs(path));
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

/// The entry that was asked for last. The tests get its client's environment.
fn latest_of(entries: &[QueueEntry]) -> &QueueEntry {
    entries.iter().max_by_key(|entry| entry.ticket.asked_at()).unwrap_or(&entries[0])
}

impl Driver<'_> {
    fn hear(&mut self, run: TestRun) {
        self.running.retain(|running| running.id != run.id);
        match run.result {
            RunResult::Infrastructure => self.broken = Some(run),
            RunResult::Stopped => {}
            result => {
                if result.verdict() == Some(Verdict::Red) {
                    self.unread.push(run.clone());
                }
                self.known.learn(run);
            }
        }
    }

    async fn round(&mut self, entries: &[QueueEntry]) -> Result<NextRound> {
        let engine = self.engine;
        let first = &entries[0];
        let latest = latest_of(entries);
        let mut git = Git::of(&first.repo, &engine.environments.of(latest.owner).await?);
        if first.recipe.is_confined {
            git = git.confined(Confinement::new(engine.home, &first.repo, &first.recipe.wrap));
        }
        let (is_tip_from_memory, tip) = match self.tested_on.take() {
            Some(tip) => (true, Some(tip)),
            None => (false, git.tip(&self.queue_id.target).await?),
        };
        let Some(tip) = tip else { return self.lose_target().await };
        if let Some(run) = &self.broken
            && git.resolve(&run.commit).await?.is_none()
        {
            // That run only lacked its candidate, which `git gc` had deleted.
            self.broken = None;
            self.known.merges.clear();
        }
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
        self.known.keep_to(&tip, entries);
        for run in std::mem::take(&mut self.unread) {
            self.suspect(&git, &run, entries).await?;
        }
        let mut gate = TargetGate::of(self.gate.take(), engine, &git, &tip, latest).await?;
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
        let engine = self.engine;
        let recipe = &entries[0].recipe;
        let queue = entries.iter().map(|entry| entry.ticket.commit.clone()).collect::<Vec<_>>();
        let batch = gate.longest_batch(engine, git, entries).await?;
        let fingerprint = recipe.fingerprint();
        self.running.retain(|running| running.recipe == fingerprint);
        let running: Vec<_> = self.running.iter().map(|running| running.tree.clone()).collect();
        loop {
            gate.take_in(engine, git, entries, self.known.points().cloned().collect()).await?;
            let verdicts = self.known.verdicts(engine, &tip, gate, entries).await?;
            let scheduler = Scheduler {
                tip: &tip,
                queue: &queue,
                merges: &self.known.merges,
                verdicts: &verdicts,
                running: &running,
                suspicion: &self.known.suspicion,
                slots: recipe.slots,
                batch,
            };
            let next = match entries.iter().position(|entry| entry.ticket.tests_target) {
                Some(entry) => scheduler.test_tip_for(entry),
                None => scheduler.next(),
            };
            return match next {
                Move::Advance(candidate) => self.advance(git, &tip, &candidate, &gate.gate, entries).await,
                // `advance` finds out if the tip has moved. Any other move needs it read afresh.
                _ if is_tip_from_memory => Ok(NextRound::Again),
                Move::Merge { onto, entry } => {
                    self.known.merge(engine, git, &tip, onto, &entries[entry]).await?;
                    engine.home.failpoint("train.merged");
                    continue;
                }
                Move::AlreadyMerged(entry) => engine
                    .state
                    .apply(|world, now| world.land(&entries[entry], tip.commit.clone(), None, now))
                    .await
                    .map(|()| NextRound::Again),
                Move::EjectConflict { entry, files } => {
                    let entry = &entries[entry];
                    self.eject(git, entry, self.conflict(&tip, entry, files).await?, None).await
                }
                Move::EjectRed { entry, tree } => {
                    let entry = &entries[entry];
                    let run = self.known.run_on(&tree);
                    let (failure, by) = self.evidence(FailureKind::TestFailure, run, "").await?;
                    self.eject(git, entry, failure, by).await
                }
                Move::BaseRed => self.hold_for_red_tip(&tip, entries).await,
                Move::Test(_)
                    if self
                        .broken
                        .as_ref()
                        .is_some_and(|run| run.started >= latest_of(entries).ticket.asked_at()) =>
                {
                    let (failure, by) =
                        self.evidence(FailureKind::Infrastructure, self.broken.as_ref(), "").await?;
                    self.hold(entries, failure, by).await
                }
                Move::Test(candidates) => {
                    self.tested_on = Some(tip.clone());
                    self.test(&tip, &candidates, gate, entries, git.env()).await
                }
            };
        }
    }

    async fn hold_for_red_tip(&mut self, tip: &Point, entries: &[QueueEntry]) -> Result<NextRound> {
        let run = self.known.run_on(&tip.tree);
        let mut place = format!(" on {} itself, so no job is to blame", self.queue_id.target);
        let failed = Vec::from_iter(run.and_then(TestRun::failed_check).map(|check| check.key));
        let results = self.engine.state.check_results(&self.queue_id.git_dir, failed).await?;
        if !results.iter().any(|(_, result)| result.outcome == CheckOutcome::Passed) {
            place.push_str(NEVER_GREEN);
        }
        let (failure, by) = self.evidence(FailureKind::BaseRed, run, &place).await?;
        self.hold(entries, failure, by).await
    }

    async fn test(
        &mut self,
        tip: &Point,
        candidates: &[Candidate],
        gate: &TargetGate,
        entries: &[QueueEntry],
        env: &Env,
    ) -> Result<NextRound> {
        let engine = self.engine;
        let recipe = &entries[0].recipe;
        self.obstacle = None;
        self.running.retain(|running| candidates.iter().any(|wanted| wanted.point.tree == running.tree));
        if entries.iter().any(|entry| entry.ticket.hold.is_some()) {
            let release = |world: &mut World, _| {
                entries.iter().for_each(|entry| world.release_hold(entry));
                Ok(())
            };
            engine.state.apply(release).await?;
        }
        let job = |candidate: &Candidate| TestJob {
            repo: entries[0].repo.clone(),
            target: self.queue_id.target.clone(),
            tip: tip.clone(),
            candidate: candidate.point.clone(),
            entries: candidate
                .entries
                .iter()
                .map(|at| (entries[*at].owner, entries[*at].name.clone()))
                .collect(),
            plan: entries[candidate.entries.first().copied().unwrap_or(0)].plan,
            recipe: recipe.clone(),
            gate: gate.gate.clone(),
            checks: gate.required(&candidate.point.tree).clone(),
            env: env.clone(),
            progress: None,
        };
        for candidate in candidates {
            if self.running.iter().all(|running| running.tree != candidate.point.tree) {
                let (run, stop) = engine.test_runs.start_tests(job(candidate), self.ended.clone());
                self.running.push(Running { id: run.id, tree: run.tree, recipe: run.recipe, _stop: stop });
            }
        }
        Ok(NextRound::Wait)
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
