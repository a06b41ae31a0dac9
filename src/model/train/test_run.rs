//! One run of the tests on one candidate.

use serde::{Deserialize, Serialize};

use super::Verdict;
use crate::model::{
    id::{Branch, CommitId, Owner, TestRunId, Time, TreeId},
    repo::Repo,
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

    /// It depends on the tree and the recipe alone, so it holds for later queues too.
    pub fn is_remembered(self) -> bool {
        matches!(self, Self::Passed | Self::Flaky | Self::Failed)
    }

    pub fn complaint(self) -> &'static str {
        match self {
            Self::TimedOut => "the tests timed out",
            Self::SetupFailed => "the set-up commands failed",
            Self::Infrastructure => "the tests could not be run",
            _ => "the tests failed",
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
    #[serde(default)]
    pub cause: Option<String>,
    pub started: Time,
    pub finished: Option<Time>,
}

impl TestRun {
    pub fn complaint(&self) -> &str {
        self.cause.as_deref().unwrap_or(self.result.complaint())
    }

    pub fn carries(&self, owner: Owner) -> bool {
        self.entries.iter().any(|(entry, _)| *entry == owner)
    }

    pub fn names(&self) -> Vec<String> {
        self.entries.iter().map(|(_, name)| name.clone()).collect()
    }
}
