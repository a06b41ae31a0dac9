//! Asks the scheduler until it has more to say than a merge to make, and gathers the evidence for its answer.

use std::collections::HashSet;

use super::{
    driver::{Driver, latest_of},
    gate::TargetGate,
};
use crate::{
    git::Git,
    model::{
        Failure, FailureKind, Point, Result, TestRunId,
        rules::queue::QueueEntry,
        train::{Candidate, Move, Order, Queued, Scheduler},
    },
};

pub enum Decision {
    /// It has passed the whole gate.
    Green(Candidate),
    AlreadyMerged(usize),
    Eject {
        entry: usize,
        failure: Failure,
        by: Option<TestRunId>,
    },
    /// Nothing can move, and no entry is to blame.
    Hold {
        failure: Failure,
        by: Option<TestRunId>,
    },
    Test(Vec<Order>),
    /// The tip must be read afresh first.
    Reread,
}

impl Driver<'_> {
    /// Takes in what has happened since the last round, and gives the target's gate.
    pub async fn catch_up(&mut self, git: &Git, tip: &Point, entries: &[QueueEntry]) -> Result<TargetGate> {
        if let Some(run) = &self.broken
            && git.resolve(&run.commit).await?.is_none()
        {
            // That run only lacked its candidate, which `git gc` had deleted.
            self.broken = None;
            self.known.merges.clear();
        }
        self.known.keep_to(tip, entries);
        for run in std::mem::take(&mut self.unread) {
            self.suspect(git, &run, entries).await?;
        }
        TargetGate::of(self.gate.take(), self.engine, git, tip, latest_of(entries)).await
    }

    pub async fn decide(
        &mut self,
        git: &Git,
        tip: &Point,
        is_tip_from_memory: bool,
        gate: &mut TargetGate,
        entries: &[QueueEntry],
    ) -> Result<Decision> {
        let engine = self.engine;
        let recipe = &entries[0].recipe;
        let queued =
            |entry: &QueueEntry| Queued { commit: entry.ticket.commit.clone(), since: entry.ticket.since };
        let queue: Vec<_> = entries.iter().map(queued).collect();
        let retried = entries.iter().filter_map(|entry| entry.ticket.retried).max().unwrap_or_default();
        let batch = gate.longest_batch(engine, git, entries).await?;
        let fingerprint = recipe.fingerprint();
        let mut flaky = HashSet::new();
        if self.known.has_failure_since(entries[0].ticket.since) {
            let runs = engine.state.flaky_runs(Some(&self.queue_id.git_dir)).await?;
            flaky.extend(runs.into_iter().flat_map(|run| run.flaky_tests));
        }
        self.running.retain(|running| running.run.recipe == fingerprint);
        let running: Vec<_> =
            self.running.iter().map(|one| (one.run.tree.clone(), one.run.scope.clone())).collect();
        loop {
            gate.take_in(engine, git, entries, self.known.points().cloned().collect()).await?;
            let record = self.known.record(engine, tip, gate, entries).await?;
            let scheduler = Scheduler {
                tip,
                queue: &queue,
                merges: &self.known.merges,
                record: &record,
                retried,
                running: &running,
                has_several_checks: gate.has_several_checks(),
                flaky: &flaky,
                suspicion: &self.known.suspicion,
                slots: recipe.slots,
                batch,
            };
            let next = match entries.iter().position(|entry| entry.ticket.tests_target) {
                Some(entry) => scheduler.test_tip_for(entry),
                None => scheduler.next(),
            };
            if let Move::Merge { onto, entry } = next {
                if is_tip_from_memory {
                    return Ok(Decision::Reread);
                }
                self.known.merge(engine, git, tip, onto, &entries[entry]).await?;
                engine.home.failpoint("train.merged");
                continue;
            }
            if let Some(flaky) = self.author_of_flaky_test(git, entries).await? {
                return Ok(Decision::Eject {
                    entry: flaky.entry,
                    failure: flaky.failure,
                    by: Some(flaky.run),
                });
            }
            return match next {
                Move::Advance(candidate) => Ok(Decision::Green(candidate)),
                // Moving the target finds out if the tip has moved. Anything else needs it read afresh.
                _ if is_tip_from_memory => Ok(Decision::Reread),
                next => self.explain(git, tip, next, entries).await,
            };
        }
    }

    async fn explain(
        &mut self,
        git: &Git,
        tip: &Point,
        next: Move,
        entries: &[QueueEntry],
    ) -> Result<Decision> {
        let broken = self.broken.as_ref().filter(|run| run.started >= latest_of(entries).ticket.asked_at());
        Ok(match next {
            Move::Merge { .. } => Decision::Reread,
            Move::Advance(candidate) => Decision::Green(candidate),
            Move::AlreadyMerged(entry) => Decision::AlreadyMerged(entry),
            Move::EjectConflict { entry, files } => Decision::Eject {
                entry,
                failure: self.conflict(tip, &entries[entry], files).await?,
                by: None,
            },
            Move::EjectRed { entry, run } => {
                let failure = self.evidence(FailureKind::TestFailure, self.known.run(run)?, "").await?;
                Decision::Eject { entry, failure, by: Some(run) }
            }
            Move::BaseRed(run) => {
                match self.examine_red_tip(git, self.known.run(run)?, entries[0].recipe.is_confined).await? {
                    Ok(failure) => Decision::Hold { failure, by: Some(run) },
                    Err(order) => Decision::Test(vec![order]),
                }
            }
            Move::Test(_) if let Some(run) = broken => Decision::Hold {
                failure: self.evidence(FailureKind::Infrastructure, run, "").await?,
                by: Some(run.id),
            },
            Move::Test(orders) => Decision::Test(orders),
        })
    }
}
