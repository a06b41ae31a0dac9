//! One run of the tests on one candidate.

use serde::{Deserialize, Serialize};

use super::Verdict;
use crate::model::{
    Branch, Check, CheckOutcome, CheckResult, CommitId, Owner, Repo, TestId, TestRunId, Time, TreeId,
    gate::{
        check::{CheckKey, LeftOut, TESTS},
        test_report::names,
    },
    text, words,
};

words! {
    pub enum RunResult { Running, Passed, Flaky, Failed, TimedOut, SetupFailed, Infrastructure, Stopped, Killed }
}

/// What a run executes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Scope {
    #[default]
    Whole,
    /// One check, and of that only these tests, if any are listed. It guides a search, and no branch moves on it.
    Narrow { check: CheckKey, tests: Vec<TestId> },
}

impl Scope {
    pub fn tests(&self) -> &[TestId] {
        if let Self::Narrow { tests, .. } = self { tests } else { &[] }
    }
}

impl RunResult {
    pub fn verdict(self) -> Option<Verdict> {
        match self {
            Self::Passed | Self::Flaky => Some(Verdict::Green),
            Self::Failed | Self::TimedOut | Self::SetupFailed | Self::Killed => Some(Verdict::Red),
            Self::Running | Self::Infrastructure | Self::Stopped => None,
        }
    }

    pub fn is_failure(self) -> bool {
        self == Self::Infrastructure || self.verdict() == Some(Verdict::Red)
    }

    pub fn complaint(self) -> &'static str {
        match self {
            Self::TimedOut => "the tests timed out",
            Self::Killed => "the tests were killed again and again, as for lack of memory",
            Self::SetupFailed => "the set-up commands failed",
            Self::Infrastructure => "the tests could not be run",
            Self::Running | Self::Passed | Self::Flaky | Self::Failed | Self::Stopped => "the tests failed",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestRun {
    pub id: TestRunId,
    pub repo: Repo,
    pub target: Branch,
    pub slot: usize,
    /// The first of its ten ports.
    pub port: u16,
    pub commit: CommitId,
    pub tree: TreeId,
    /// That of the target which the candidate was built on. Runs of format 2 have none.
    pub base_tree: Option<TreeId>,
    /// The recipe's fingerprint.
    pub recipe: u64,
    #[serde(rename = "riders")]
    pub entries: Vec<(Owner, String)>,
    pub result: RunResult,
    /// What went wrong, with the fix, where mission knows more than the result says.
    pub cause: Option<String>,
    /// In the order in which they were settled. A red run ends with the one that failed, if any did.
    pub checks: Vec<CheckResult>,
    pub scope: Scope,
    /// It was made for a job that is not queued to land.
    pub is_trial: bool,
    /// Those of the check that failed, if it has a report.
    pub failed_tests: Vec<TestId>,
    /// Those that this run has shown both to fail and to pass on its tree, by itself or with an earlier run.
    pub flaky_tests: Vec<TestId>,
    pub started: Time,
    pub finished: Option<Time>,
}

impl TestRun {
    pub fn failed_check(&self) -> Option<&CheckResult> {
        self.checks.iter().find(|check| check.outcome == CheckOutcome::Failed)
    }

    pub fn left_out(&self) -> Vec<LeftOut> {
        self.checks.iter().filter_map(CheckResult::left_out).collect()
    }

    /// What this run says of its tree, where these checks are required. It may have run others.
    pub fn verdict_on(&self, required: &[Check]) -> Option<Verdict> {
        let verdict = self.result.verdict()?;
        let is_settled = |check: &Check| self.checks.iter().any(|result| result.settles(check));
        let applies = match (verdict, self.failed_check()) {
            (Verdict::Green, _) => required.iter().all(is_settled),
            (Verdict::Red, Some(failed)) if self.result != RunResult::SetupFailed => {
                required.iter().any(|check| check.key == failed.key)
            }
            (Verdict::Red, _) => true,
        };
        applies.then_some(verdict)
    }

    /// Those of its failed tests that have passed in the other run, on the same tree and in the same scope.
    pub fn contradicted_by(&self, other: &Self) -> &[TestId] {
        let is_alike = (&self.tree, self.recipe, &self.scope) == (&other.tree, other.recipe, &other.scope);
        let has_passed = self.failed_check().is_some_and(|failed| {
            other.checks.iter().any(|check| check.key == failed.key && check.outcome == CheckOutcome::Passed)
        });
        if is_alike && has_passed { &self.failed_tests } else { &[] }
    }

    /// `place` says where it failed, if that needs saying.
    pub fn complaint_about(&self, place: &str) -> String {
        text::joined([self.what_failed() + place, text::list(&names(&self.failed_tests))], ": ")
    }

    pub fn complaint(&self) -> String {
        self.complaint_about("")
    }

    fn what_failed(&self) -> String {
        match (&self.cause, self.failed_check().filter(|check| check.name != TESTS)) {
            (Some(cause), _) => cause.clone(),
            (None, Some(check)) if self.result == RunResult::TimedOut => {
                format!("the check \"{}\" timed out", check.name)
            }
            (None, Some(check)) if self.result != RunResult::Killed => {
                format!("the check \"{}\" failed", check.name)
            }
            (None, _) => self.result.complaint().to_owned(),
        }
    }

    pub fn carries(&self, owner: Owner) -> bool {
        self.entries.iter().any(|(entry, _)| *entry == owner)
    }

    pub fn names(&self) -> Vec<String> {
        self.entries.iter().map(|(_, name)| name.clone()).collect()
    }
}
