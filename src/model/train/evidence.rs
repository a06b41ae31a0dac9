//! What the finished runs tell the scheduler, and which of them still count.
//!
//! A whole pass holds for ever. Anything else counts only if it came after the work was queued, as an outage may
//! have begun or ended since.

use std::collections::HashMap;

use super::{Candidate, Scheduler, Verdict};
use crate::model::{RunResult, Scope, TestId, TestRun, TestRunId, Time, TreeId, gate::check::CheckKey};

/// One finished run.
#[derive(Clone, Debug)]
pub struct Evidence {
    pub run: TestRunId,
    pub scope: Scope,
    pub started: Time,
    pub finished: Time,
    /// `None` if it passed.
    pub failed: Option<Failed>,
}

#[derive(Clone, Debug, Default)]
pub struct Failed {
    /// `None` if it did not get as far as the checks.
    pub check: Option<CheckKey>,
    pub tests: Vec<TestId>,
}

/// Each tree's runs, in the order in which they finished.
pub type Record = HashMap<TreeId, Vec<Evidence>>;

impl Evidence {
    pub fn of(run: &TestRun) -> Self {
        let check =
            run.failed_check().filter(|_| run.result != RunResult::SetupFailed).map(|check| check.key);
        let has_passed = run.result.verdict() == Some(Verdict::Green);
        Self {
            run: run.id,
            scope: run.scope.clone(),
            started: run.started,
            finished: run.finished.unwrap_or(run.started),
            failed: (!has_passed).then(|| Failed { check, tests: run.failed_tests.clone() }),
        }
    }

    /// For a tree that has no check to pass.
    pub fn of_no_checks() -> Self {
        Self {
            run: TestRunId::from_bits(0),
            scope: Scope::Whole,
            started: Time(0),
            finished: Time(0),
            failed: None,
        }
    }

    pub(super) fn is_whole(&self) -> bool {
        self.scope == Scope::Whole
    }

    pub(super) fn follows(&self, other: &Self) -> bool {
        self.started >= other.finished
    }

    pub(super) fn failed_tests(&self) -> &[TestId] {
        self.failed.as_ref().map_or(&[], |failed| &failed.tests)
    }

    pub(super) fn failed_check(&self) -> Option<CheckKey> {
        self.failed.as_ref()?.check
    }
}

impl<'a> Scheduler<'a> {
    /// The latest whole run's, if that counts.
    pub(super) fn verdict(&self, candidate: &Candidate) -> Option<Verdict> {
        let latest = self.runs_on(candidate).iter().rfind(|run| run.is_whole())?;
        match latest.failed {
            None => Some(Verdict::Green),
            Some(_) => (latest.started >= self.fresh_from(candidate)).then_some(Verdict::Red),
        }
    }

    /// The candidate's runs since its entries were queued, oldest first.
    pub(super) fn fresh(
        &self,
        candidate: &Candidate,
    ) -> impl DoubleEndedIterator<Item = &'a Evidence> + use<'a> {
        let from = self.fresh_from(candidate);
        self.runs_on(candidate).iter().filter(move |run| run.started >= from)
    }

    /// The fresh whole runs that have failed since the last one that passed, oldest first.
    pub(super) fn whole_failures(&self, candidate: &Candidate) -> Vec<&'a Evidence> {
        let whole = self.fresh(candidate).rev().filter(|run| run.is_whole());
        let mut failures: Vec<_> = whole.take_while(|run| run.failed.is_some()).collect();
        failures.reverse();
        failures
    }

    /// The whole runs on any tree since the first entry was queued.
    pub(super) fn all_whole_runs(&self) -> impl Iterator<Item = &'a Evidence> + use<'a> {
        let from = self.fresh_from(&self.base());
        self.record.values().flatten().filter(move |run| run.is_whole() && run.started >= from)
    }

    fn runs_on(&self, candidate: &Candidate) -> &'a [Evidence] {
        self.record.get(&candidate.point.tree).map_or(&[], Vec::as_slice)
    }

    fn fresh_from(&self, candidate: &Candidate) -> Time {
        let last_arrival = candidate.entries.iter().map(|entry| self.queue[*entry].since).max();
        let first_arrival = || self.queue.iter().map(|entry| entry.since).min();
        last_arrival.or_else(first_arrival).unwrap_or_default().max(self.retried)
    }
}
