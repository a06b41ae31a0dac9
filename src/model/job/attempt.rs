//! A job's history: one record for each time that its agent was set to work.

use std::{
    collections::BTreeSet,
    ops::{Add, Deref},
    sync::Arc,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::report::Report;
use crate::model::{CommitId, Failure, Time, Usage, job::report::ReportStatus, usage::Total, words};

words! {
    /// Why an attempt began.
    pub enum AttemptCause {
        /// The job was started with its task.
        Launch,
        /// A failure went back to the agent.
        Repair,
        Resume,
        /// A message reached a job that had finished.
        Message,
        /// Another agent took the job over.
        Handover,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// Counts from 1.
    pub number: u32,
    pub cause: AttemptCause,
    pub agent: String,
    pub model: Option<String>,
    pub started: Time,
    /// When the job stopped running. Its checks and tests come later.
    pub ended: Option<Time>,
    /// The agent's last report.
    pub report: Option<Report>,
    /// Why the agent failed, or why its work was last turned away.
    pub failure: Option<Failure>,
    /// The commit that was last queued or merged.
    pub commit: Option<CommitId>,
    /// `None` if the agent has not told.
    pub usage: Option<Usage>,
    /// How often it was parked at a usage limit, and after a passing fault.
    pub limits: u32,
    pub faults: u32,
}

/// Oldest first. The store keeps them in a table of their own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempts(Vec<Arc<Attempt>>);

impl Deref for Attempts {
    type Target = [Arc<Attempt>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Attempts {
    pub fn of(mut attempts: Vec<Arc<Attempt>>) -> Self {
        attempts.sort_by_key(|attempt| attempt.number);
        Self(attempts)
    }

    /// That of the latest attempt. It is 0 before the first.
    pub fn number(&self) -> u32 {
        self.last().map_or(0, |attempt| attempt.number)
    }

    /// The agent's last report in the latest attempt.
    pub fn report(&self) -> Option<&Report> {
        self.last()?.report.as_ref()
    }

    pub fn final_report(&self) -> Option<&Report> {
        self.report().filter(|report| report.status.is_final())
    }

    pub fn has_reported_blocked(&self) -> bool {
        self.report().is_some_and(|report| report.status == ReportStatus::Blocked)
    }

    /// The commit that the latest attempt has queued or merged.
    pub fn commit(&self) -> Option<&CommitId> {
        self.last()?.commit.as_ref()
    }

    pub fn have_queued(&self, commit: &CommitId) -> bool {
        self.iter().any(|attempt| attempt.commit.as_ref() == Some(commit))
    }

    /// One for each agent that has had the job. `None` if that agent has told nothing.
    pub fn usage_by_agent(&self) -> Vec<Option<Usage>> {
        let agents: BTreeSet<_> = self.iter().map(|attempt| &attempt.agent).collect();
        let of_agent = |agent: &String| {
            let own = self.iter().filter(|attempt| attempt.agent == *agent);
            own.filter_map(|attempt| attempt.usage).reduce(Add::add)
        };
        agents.into_iter().map(of_agent).collect()
    }

    pub fn usage(&self) -> Option<Total> {
        Total::of(self.usage_by_agent())
    }

    pub fn time_running(&self, now: Time) -> Duration {
        self.iter().map(|attempt| attempt.ended.unwrap_or(now).since(attempt.started)).sum()
    }

    pub(super) fn begin(&mut self, cause: AttemptCause, agent: &str, model: Option<String>, now: Time) {
        self.0.push(Arc::new(Attempt {
            number: self.number() + 1,
            cause,
            agent: agent.to_owned(),
            model,
            started: now,
            ended: None,
            report: None,
            failure: None,
            commit: None,
            usage: None,
            limits: 0,
            faults: 0,
        }));
    }

    /// Changes the latest attempt, if there has been one.
    pub(in crate::model) fn note(&mut self, change: impl FnOnce(&mut Attempt)) {
        if let Some(attempt) = self.0.last_mut() {
            change(Arc::make_mut(attempt));
        }
    }

    pub(super) fn latest_of(&mut self, agent: &str) -> Option<&mut Attempt> {
        self.0.iter_mut().rfind(|attempt| attempt.agent == agent).map(Arc::make_mut)
    }
}
