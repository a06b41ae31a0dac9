//! A test of a job's work on its target, which moves nothing.

use serde::{Deserialize, Serialize};

use crate::model::{FailureKind, Job, JobState, TestRunId, Time, TreeId, words};

words! {
    /// What a finished job's row says of its tests.
    pub enum TrialResult { Untested, Testing, Passed, Failed }
}

/// One that is over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// The work that it was of.
    pub subject: TrialSubject,
    pub result: TrialResult,
    /// What it passed on, what failed, or why there is no verdict.
    pub account: String,
    /// The lines of the log that tell why it has not passed.
    pub evidence: String,
    pub run: Option<TestRunId>,
    pub finished: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrialSubject {
    attempt: u32,
    /// That of the job's submission. `None` while its agent is at work.
    tree: Option<TreeId>,
}

impl Job {
    pub fn trial_subject(&self) -> TrialSubject {
        TrialSubject {
            attempt: self.attempts.number(),
            tree: self.submission().map(|work| work.version.tree.clone()),
        }
    }

    /// Its latest trial, unless the work has changed since.
    pub fn trial(&self) -> Option<&Trial> {
        self.work.way_out.trial.as_ref().filter(|trial| trial.subject == self.trial_subject())
    }

    /// A person asks for a trial.
    pub fn ask_for_trial(&mut self, now: Time) {
        self.work.way_out.trial_asked = Some(now);
    }

    /// Its files have changed since that trial. No other starts by itself, as a person may be at work on them.
    pub fn outdate_trial(&mut self, old: &Trial) {
        if let Some(trial) = self.work.way_out.trial.as_mut().filter(|trial| *trial == old) {
            trial.result = TrialResult::Untested;
            trial.account = "its files have changed since its trial".to_owned();
        }
    }

    /// A later trial can show that this is mended.
    pub fn has_failed_on_its_target(&self) -> bool {
        self.has_failed_its_tests() || self.state() == JobState::Conflict
    }

    pub fn has_failed_its_tests(&self) -> bool {
        self.failure().is_some_and(|failure| failure.kind == FailureKind::TestFailure)
    }
}
