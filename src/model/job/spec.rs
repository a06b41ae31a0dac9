//! What is fixed when a job is created.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{
    agent::Agent,
    id::{JobId, PlanId, RequestKey},
    settings::{Mode, Settings},
    words,
};

words! {
    #[derive(Default)]
    pub enum Relationship {
        #[default]
        Subagent,
        Fork,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    pub parent: JobId,
    pub root: JobId,
    pub relationship: Relationship,
}

/// What a launch or a plan file chose for this job alone, and is no setting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobOptions {
    pub model: Option<String>,
    pub mode: Mode,
    pub plan_file: Option<String>,
    pub touch_set: Vec<String>,
    pub label: String,
    /// The issue that its pull request closes.
    #[serde(default)]
    pub issue: Option<u32>,
    /// The folder that its agent starts in, from the worktree's root.
    #[serde(default)]
    pub workdir: Option<String>,
}

/// The job's prompt and environment are stored apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub agent: Arc<Agent>,
    /// The agent that `review.by` names.
    #[serde(default)]
    pub reviewer: Option<Arc<Agent>>,
    /// The agents that `fallback` names.
    #[serde(default)]
    pub fallback: Vec<Arc<Agent>>,
    #[serde(flatten)]
    pub options: JobOptions,
    pub settings: Settings,
    pub lineage: Option<Lineage>,
    #[serde(flatten)]
    pub request: RequestKey,
}

/// A job's place in its plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Membership {
    pub plan: PlanId,
    /// It outlives the plan's own record.
    #[serde(default)]
    pub plan_name: String,
    pub depends_on: Vec<JobId>,
    pub priority: i32,
    /// The length of the longest dependency chain that starts here.
    pub chain: u32,
    /// Jobs whose touch sets overlap this one's, and that must not be unmerged beside it.
    pub excludes: Vec<JobId>,
}
