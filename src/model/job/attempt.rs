//! A job's history: one record for each time that its agent was set to work.

use serde::{Deserialize, Serialize};

use super::report::Report;
use crate::model::{
    failure::Failure,
    id::{CommitId, Time},
    usage::Usage,
    words,
};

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
    #[serde(default)]
    pub usage: Option<Usage>,
    /// How often it was parked at a usage limit, and after a passing fault.
    #[serde(default)]
    pub limits: u32,
    #[serde(default)]
    pub faults: u32,
}
