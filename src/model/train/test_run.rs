//! One run of the tests on one candidate.

use serde::{Deserialize, Serialize};

use super::Verdict;
use crate::model::{
    Branch, Check, CheckOutcome, CheckResult, CommitId, Owner, Repo, TestRunId, Time, TreeId,
    gate::check::{LeftOut, TESTS},
    words,
};

words! {
    pub enum RunResult { Running, Passed, Flaky, Failed, TimedOut, SetupFailed, Infrastructure, Stopped }
}

impl RunResult {
    pub fn verdict(self) -> Option<Verdict> {
        match self {
            Self::Passed | Self::Flaky => Some(Verdict::Green),
            Self::Failed | Self::TimedOut | Self::SetupFailed => Some(Verdict::Red),
            Self::Running | Self::Infrastructure | Self::Stopped => None,
        }
    }

    pub fn is_failure(self) -> bool {
        self == Self::Infrastructure || self.verdict() == Some(Verdict::Red)
    }

    /// It depends on the tree and the recipe alone, so it holds for later queues too.
    pub fn is_remembered(self) -> bool {
        matches!(self, Self::Passed | Self::Flaky | Self::Failed)
    }

    pub fn complaint(self) -> &'static str {
        match self {
            Self::TimedOut => "the tests timed out",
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
    /// The recipe's fingerprint.
    pub recipe: u64,
    #[serde(rename = "riders")]
    pub entries: Vec<(Owner, String)>,
    pub result: RunResult,
    /// What went wrong, with the fix, where mission knows more than the result says.
    pub cause: Option<String>,
    /// In the order in which they were settled. A red run ends with the one that failed, if any did.
    pub checks: Vec<CheckResult>,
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

    pub fn complaint(&self) -> String {
        match (&self.cause, self.failed_check().filter(|check| check.name != TESTS)) {
            (Some(cause), _) => cause.clone(),
            (None, Some(check)) if self.result == RunResult::TimedOut => {
                format!("the check \"{}\" timed out", check.name)
            }
            (None, Some(check)) => format!("the check \"{}\" failed", check.name),
            (None, None) => self.result.complaint().to_owned(),
        }
    }

    pub fn carries(&self, owner: Owner) -> bool {
        self.entries.iter().any(|(entry, _)| *entry == owner)
    }

    pub fn names(&self) -> Vec<String> {
        self.entries.iter().map(|(_, name)| name.clone()).collect()
    }
}
