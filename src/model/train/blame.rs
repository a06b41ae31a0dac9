//! When whole runs are enough to blame an entry, or the target.
//!
//! An entry must fail, the tip must then pass without it, and the entry must then fail again. An outage that begins
//! or ends on the way breaks that pattern.

use super::{Candidate, Move, Scheduler, evidence::Evidence};
use crate::model::TestId;

/// How often a failure must be seen. With four, a test that fails one time in five convicts 0.13% of innocent jobs.
const WITH_NAMES: usize = 4;
/// Where no report names a test, each try costs a whole check.
const WITHOUT_NAMES: usize = 2;
/// A tree that has failed this often in a row is red, even if it was by a flaky test, or another one each time.
const MOST_TRIES: usize = 6;

impl Scheduler<'_> {
    /// `test` is the one that fails, if a report names it.
    pub(super) fn failures_needed(&self, test: Option<&TestId>) -> usize {
        match test {
            Some(test) if self.flaky.contains(test) => MOST_TRIES,
            Some(_) => WITH_NAMES,
            None => WITHOUT_NAMES,
        }
    }

    /// Whether the latest of these failures has been seen often enough.
    fn has_repeated(&self, failures: &[&Evidence]) -> bool {
        let Some(latest) = failures.last() else { return false };
        let is_proven = |test| {
            failures.iter().filter(|run| run.failed_tests().contains(test)).count()
                >= self.failures_needed(Some(test))
        };
        let of_check = failures.iter().filter(|run| run.failed_check() == latest.failed_check());
        failures.len() >= MOST_TRIES
            || latest.failed_tests().iter().any(is_proven)
            || latest.failed_tests().is_empty() && of_check.count() >= self.failures_needed(None)
    }

    /// `alone` is the tip with one entry, and is red. The tip is not known to be.
    pub(super) fn judge(&self, alone: &Candidate) -> Move {
        let failures = self.whole_failures(alone);
        let (Some(first), Some(latest)) = (failures.first(), failures.last()) else {
            return Move::whole(alone);
        };
        let is_pass = |run: &&Evidence| run.is_whole() && run.failed.is_none() && run.follows(first);
        match self.fresh(&self.base()).find(is_pass) {
            None => Move::whole(&self.base()),
            Some(without) if latest.follows(without) && self.has_repeated(&failures) => {
                Move::EjectRed { entry: alone.entries[0], run: latest.run }
            }
            Some(_) => Move::whole(alone),
        }
    }

    /// The run that shows the tip to be red, once that has repeated.
    pub(super) fn proof_of_red_tip(&self) -> Option<&Evidence> {
        let failures = self.whole_failures(&self.base());
        failures.last().copied().filter(|_| failures.len() >= WITHOUT_NAMES)
    }

    /// Whether the red candidate's tests have failed in no other whole run. Another try then costs less than a search.
    pub(super) fn may_be_a_flake(&self, red: &Candidate) -> bool {
        let [only] = self.whole_failures(red)[..] else { return false };
        let shares_a_test =
            |other: &Evidence| other.failed_tests().iter().any(|test| only.failed_tests().contains(test));
        self.all_whole_runs().filter(|run| shares_a_test(run)).count() == 1
    }
}
