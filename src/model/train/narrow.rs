//! The search for a culprit with only the tests that failed, or else with only the check that failed.
//!
//! Wherever its results disagree or show nothing, it gives up, and whole runs go on from there.

use super::{Candidate, Merged, Move, Scheduler, Verdict, evidence::Evidence, wanted::Wanted};
use crate::model::{Scope, TestId, gate::check::CheckKey};

/// Of many failed tests, this many are run again.
const SAMPLE: usize = 8;
/// Of those that fail again, this many are followed, one after the other.
const MOST_FOLLOWED: usize = 3;
/// If they pass alone this often, the whole run is repeated.
const TRIES_TO_REPRODUCE: usize = 3;

/// Follows one test, or one check, to the entry that breaks it.
struct Search<'a> {
    scheduler: &'a Scheduler<'a>,
    /// The whole run that has failed.
    source: &'a Evidence,
    /// Its last candidate fails.
    line: &'a [Candidate],
    check: CheckKey,
    test: Option<&'a TestId>,
}

/// Those that can be run alone, spread evenly over the list.
pub fn sample(failed: &[TestId]) -> Vec<TestId> {
    let all: Vec<_> = failed.iter().filter(|test| test.can_be_picked()).collect();
    let count = all.len().min(SAMPLE);
    (0..count).map(|at| all[at * all.len() / count].clone()).collect()
}

impl<'a> Scheduler<'a> {
    /// `red` is the first candidate that a whole run has failed. `None` if narrow runs can tell no more.
    pub(super) fn search_narrowly(&self, line: &[Candidate], red: Option<usize>) -> Option<Move> {
        let (source, last) = match red {
            Some(red) => (*self.whole_failures(&line[red]).last()?, red),
            None => self.failure_left_over(line)?,
        };
        let check = source.failed_check()?;
        let search = |test| Search { scheduler: self, source, line: &line[..=last], check, test }.next();
        let tests = sample(source.failed_tests());
        if tests.is_empty() {
            return (self.has_several_checks && red.is_some()).then(|| search(None))?;
        }
        let scope = Scope::Narrow { check, tests };
        let tries: Vec<_> = self.fresh(&line[last]).filter(|run| run.scope == scope).collect();
        let Some(again) = tries.iter().find(|run| run.failed.is_some()) else {
            // A flaky test may show itself on a later try, unlike one that fails only among the others.
            let most_tries =
                if red.is_some() && self.may_be_a_flake(&line[last]) { TRIES_TO_REPRODUCE } else { 1 };
            return (tries.len() < most_tries)
                .then(|| self.beside_whole_runs(&line[..last], &line[last], scope.clone()));
        };
        let failing = again.failed_tests().iter().filter(|test| scope.tests().contains(test));
        failing.take(MOST_FOLLOWED).find_map(|test| search(Some(test)))
    }

    /// A culprit has left, and the run that it failed may have had another. Gives that run, and the last candidate
    /// that was queued by then.
    fn failure_left_over(&self, line: &[Candidate]) -> Option<(&'a Evidence, usize)> {
        let latest =
            self.all_whole_runs().max_by_key(|run| run.finished).filter(|run| run.failed.is_some())?;
        let was_queued = |candidate: &Candidate| self.queue[candidate.last_entry()].since <= latest.started;
        let count = line.iter().take(self.batch).take_while(|candidate| was_queued(candidate)).count();
        Some((latest, count.checked_sub(1)?))
    }

    /// One narrow run. The other slots keep their whole runs on the candidates `ahead`, which may yet land.
    fn beside_whole_runs(&self, ahead: &[Candidate], candidate: &Candidate, scope: Scope) -> Move {
        let mut wanted = Wanted::new(self, scope);
        wanted.keep_whole_runs(ahead);
        wanted.add(candidate);
        wanted.into()
    }
}

impl<'a> Search<'a> {
    fn next(&self) -> Option<Move> {
        if self.line.iter().any(|candidate| self.has_failed(candidate) && self.has_passed(candidate)) {
            return None;
        }
        let first_red = self.line.iter().position(|candidate| self.has_failed(candidate))?;
        let last_green = self.line[..first_red].iter().rposition(|candidate| self.has_passed(candidate));
        let unknown = &self.line[last_green.map_or(0, |at| at + 1)..first_red];
        if unknown.is_empty() {
            return self.judge(first_red);
        }
        let mut wanted = Wanted::new(self.scheduler, self.scope());
        wanted.keep_whole_runs(&self.line[..first_red]);
        match self.scheduler.without_suspects(self.line).filter(|candidate| unknown.contains(candidate)) {
            Some(candidate) => wanted.add(candidate),
            None => wanted.bisect(unknown),
        }
        Some(wanted.into())
    }

    /// The last entry of this candidate is the first with which it fails. The rule is that of `blame`.
    fn judge(&self, at: usize) -> Option<Move> {
        let scheduler = self.scheduler;
        let entry = self.line[at].last_entry();
        let alone = match scheduler.merged(scheduler.tip, entry) {
            Err(merge) => return Some(merge),
            Ok(Merged::Clean(point)) => Candidate { point: point.clone(), entries: vec![entry] },
            Ok(Merged::Conflict(_) | Merged::Contained) => return self.land_those_ahead(at),
        };
        if self.has_passed(&alone) {
            return self.land_those_ahead(at);
        }
        let mut failures: Vec<_> = self.runs_on(&alone).collect();
        // With no report each run is dear, so its failure together with those ahead counts as the first.
        if self.source.failed_tests().is_empty() && alone.point.tree != self.line[at].point.tree {
            failures.splice(..0, self.runs_on(&self.line[at]).take(1));
        }
        let (Some(first), Some(latest)) = (failures.first(), failures.last()) else {
            return Some(self.run(&alone, self.scope()));
        };
        let base = scheduler.base();
        let Some(without) = self.runs_on(&base).find(|run| run.follows(first)) else {
            return Some(self.run(&base, self.scope()));
        };
        if without.failed.is_some() {
            // Either the target is red, or this cannot be run alone.
            let is_known = scheduler.fresh(&base).any(|run| run.is_whole() && run.follows(self.source));
            return (!is_known).then(|| Move::whole(&base));
        }
        let needed = scheduler.failures_needed(self.test.or(self.source.failed_tests().first()));
        // The whole run in which the test first failed is not among these.
        let missing = needed.saturating_sub(failures.len() + usize::from(self.test.is_some()));
        if missing == 0 && latest.follows(without) {
            let fullest = scheduler.whole_failures(&alone).pop().unwrap_or(latest);
            return Some(Move::EjectRed { entry, run: fullest.run });
        }
        // The last run is the evidence, so it shows which of the other tests the entry breaks too.
        let tests =
            if missing <= 1 { sample(self.source.failed_tests()) } else { self.scope().tests().to_vec() };
        Some(self.run(&alone, Scope::Narrow { check: self.check, tests }))
    }

    /// The failure needs some of them too. Once they have landed, the entry fails on the tip.
    fn land_those_ahead(&self, at: usize) -> Option<Move> {
        let ahead = &self.line[at.checked_sub(1)?];
        let may_land = at <= self.scheduler.batch && self.scheduler.verdict(ahead) != Some(Verdict::Red);
        may_land.then(|| Move::whole(ahead))
    }

    fn scope(&self) -> Scope {
        Scope::Narrow { check: self.check, tests: self.test.into_iter().cloned().collect() }
    }

    fn run(&self, candidate: &Candidate, scope: Scope) -> Move {
        self.scheduler.beside_whole_runs(self.line, candidate, scope)
    }

    /// Those that have tried what is followed. A test may behave otherwise in a whole run, while a check does not.
    fn runs_on(&self, candidate: &Candidate) -> impl Iterator<Item = &'a Evidence> {
        self.scheduler.fresh(candidate).filter(|run| match (&run.scope, self.test) {
            (Scope::Narrow { check, tests }, Some(test)) => *check == self.check && tests.contains(test),
            (Scope::Narrow { check, tests }, None) => *check == self.check && tests.is_empty(),
            (Scope::Whole, Some(_)) => false,
            (Scope::Whole, None) => run.failed.is_none() || run.failed_check() == Some(self.check),
        })
    }

    fn shows_failure(&self, run: &Evidence) -> bool {
        run.failed_check() == Some(self.check)
            && self.test.is_none_or(|test| run.failed_tests().contains(test))
    }

    fn has_failed(&self, candidate: &Candidate) -> bool {
        self.runs_on(candidate).any(|run| self.shows_failure(run))
    }

    fn has_passed(&self, candidate: &Candidate) -> bool {
        self.runs_on(candidate).any(|run| !self.shows_failure(run))
    }
}
