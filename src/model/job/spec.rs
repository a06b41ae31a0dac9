//! What is fixed when a job is created. Only `plan update` and a handover give a job another `Spec`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{Agent, JobId, Mode, PlanId, QueuedMessage, RequestKey, Settings, words};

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
    pub issue: Option<u32>,
    /// The folder that its agent starts in, from the worktree's root.
    pub workdir: Option<String>,
}

/// The job's prompt and environment are stored apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub agent: Arc<Agent>,
    /// The agent that `review.by` names.
    pub reviewer: Option<Arc<Agent>>,
    /// The agents that `fallback` names.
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
    pub plan_name: String,
    pub depends_on: Vec<JobId>,
    pub priority: i32,
    /// The length of the longest dependency chain that starts here.
    pub chain: u32,
    /// Jobs whose touch sets overlap this one's, and that must not be unmerged beside it.
    pub excludes: Vec<JobId>,
}

/// What a job was started for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Role {
    #[default]
    Author,
    /// It reviews this job's work. Its own edits go nowhere.
    Reviewer(JobId),
    /// A script of mission's own, which takes this job's work out again.
    Revert(JobId),
    /// The same for the result of this plan.
    RevertPlan(PlanId),
    /// It writes a plan, which is read and thrown away.
    PlanDraft,
}

impl Role {
    pub fn reviews(self) -> Option<JobId> {
        if let Self::Reviewer(author) = self { Some(author) } else { None }
    }

    pub fn reverts(self) -> Option<JobId> {
        if let Self::Revert(reverted) = self { Some(reverted) } else { None }
    }

    pub fn is_revert(self) -> bool {
        matches!(self, Self::Revert(_) | Self::RevertPlan(_))
    }

    /// Whether its work is meant for a branch.
    pub fn delivers(self) -> bool {
        self == Self::Author || self.is_revert()
    }

    /// The reminder for an agent whose turn has ended without a result.
    pub(super) fn nudge(self) -> QueuedMessage {
        if self.reviews().is_some() { QueuedMessage::verdict_nudge() } else { QueuedMessage::nudge() }
    }
}
