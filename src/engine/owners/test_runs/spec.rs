//! What to test, and what came of it.

use std::{io, path::PathBuf};

use tokio::io::AsyncWriteExt;
use tokio_util::sync::CancellationToken;

use super::slot::Slot;
use crate::{
    git::Git,
    model::{
        Check, CheckKind, CheckResult, CommitId, Env, Error, Gate, Recipe, Repo, RunResult, Scope, TestId,
        TestRunId, Time,
        gate::standing::{GateHistory, Standing},
        machine::Shortage,
    },
};

#[derive(Clone)]
pub struct TestSpec<'a> {
    pub id: TestRunId,
    pub repo: &'a Repo,
    pub commit: &'a CommitId,
    /// The commit of the target that `commit` is built on. They are the same when the target itself is tested.
    pub tip: &'a CommitId,
    /// The target's.
    pub gate: &'a Gate,
    /// Those of the gate's checks that are to run.
    pub checks: &'a [Check],
    pub scope: &'a Scope,
    /// It is a step of a search, and its failure alone ejects nobody.
    pub only_guides: bool,
    /// It starts again if it dies for lack of memory. Otherwise that counts as its own doing.
    pub may_restart: bool,
    pub history: &'a GateHistory,
    pub recipe: &'a Recipe,
    pub env: &'a Env,
    pub slot: &'a Slot,
    pub port: u16,
    pub log: PathBuf,
    pub stop: &'a CancellationToken,
    pub on_progress: &'a (dyn Fn(Progress) + Sync),
}

pub enum Progress {
    /// For its turn, because of this.
    Waiting(String),
    /// The slot holds the commit's files.
    Filled,
    /// The check of this name.
    Started(String),
    Settled(CheckResult),
}

pub struct Outcome {
    pub result: RunResult,
    /// What went wrong, where the result does not say enough.
    pub cause: Option<Error>,
    pub checks: Vec<CheckResult>,
    /// Those of the check that failed.
    pub failed_tests: Vec<TestId>,
    /// They failed, and passed on a retry.
    pub flaky_tests: Vec<TestId>,
    /// The runs on the target that told whether a failure was the candidate's.
    pub probes: Vec<Probe>,
    /// What it has died of.
    pub shortage: Option<Shortage>,
}

pub struct Probe {
    pub id: TestRunId,
    pub result: RunResult,
    pub checks: Vec<CheckResult>,
    pub started: Time,
    pub finished: Time,
}

impl Outcome {
    pub fn running() -> Self {
        Self {
            result: RunResult::Running,
            cause: None,
            checks: Vec::new(),
            failed_tests: Vec::new(),
            flaky_tests: Vec::new(),
            probes: Vec::new(),
            shortage: None,
        }
    }

    pub fn cannot_run(cause: Error) -> Self {
        Self { result: RunResult::Infrastructure, cause: Some(cause), ..Self::running() }
    }
}

impl TestSpec<'_> {
    pub fn git(&self) -> Git {
        Git::of(self.repo, self.env).without_hooks()
    }

    /// Whether a failure on the target too would leave the check out. Detected tests are never run without their
    /// project's install.
    pub(super) fn may_leave_out(&self, check: &Check) -> bool {
        let is_needed = |test: &Check| {
            test.kind == CheckKind::Test && test.can_run() && !test.projects.is_disjoint(&check.projects)
        };
        match check.kind {
            CheckKind::Install => !self.history.has_passed(check) && !self.checks.iter().any(is_needed),
            _ => self.history.standing(check) == Standing::Unproven,
        }
    }

    /// Empty unless the run is for some tests of this check alone.
    pub(super) fn picked_tests(&self, of: &Check) -> &[TestId] {
        match self.scope {
            Scope::Narrow { check, tests } if *check == of.key => tests,
            _ => &[],
        }
    }

    /// Only while no guard is writing the log.
    pub(super) async fn note(&self, line: &str) {
        let append = async {
            let mut file = tokio::fs::File::options().create(true).append(true).open(&self.log).await?;
            file.write_all(format!("mission: {line}\n").as_bytes()).await?;
            file.flush().await
        };
        #[expect(clippy::let_underscore_must_use, reason = "the verdict does not depend on the log")]
        let _: io::Result<()> = append.await;
    }
}
