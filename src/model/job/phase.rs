//! Where a job is in its life. Each phase holds the data that only it needs, so none is left over in the next.

use serde::{Deserialize, Serialize};

use crate::model::{
    Failure, FailureKind, JobState, Ticket,
    job::{AttemptCause, Handover, Round, objection::Objection},
};

/// A failure on its way back to the agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repair {
    pub failure: Failure,
    pub note: String,
    pub round: Option<Round>,
}

impl Repair {
    pub fn of(failure: Failure, note: String) -> Self {
        Self { failure, note, round: None }
    }
}

/// The work that a queued job's agent is to begin, once `rules::capacity` grants it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Start {
    Launch,
    Repair(Repair),
    /// With this message.
    Resume(String),
    /// The message is in the job's outbox.
    Message,
    Handover {
        handover: Handover,
        repair: Option<Repair>,
        /// The job was running, so it needs no further room.
        has_room: bool,
    },
}

impl Start {
    pub fn cause(&self) -> AttemptCause {
        match self {
            Self::Launch => AttemptCause::Launch,
            Self::Repair(_) => AttemptCause::Repair,
            Self::Resume(_) => AttemptCause::Resume,
            Self::Message => AttemptCause::Message,
            Self::Handover { .. } => AttemptCause::Handover,
        }
    }

    pub fn repair(&self) -> Option<&Repair> {
        match self {
            Self::Repair(repair) => Some(repair),
            Self::Handover { repair, .. } => repair.as_ref(),
            Self::Launch | Self::Resume(_) | Self::Message => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    WaitingForDependencies,
    Queued(Start),
    Running,
    /// It counts as running, but its agent has yet to be told of the failure.
    AwaitingRepair(Repair),
    Completed,
    /// It may not enter the train until a person waives these.
    InReview {
        objections: Vec<Objection>,
        why: String,
    },
    InTrain {
        ticket: Ticket,
        is_under_test: bool,
    },
    Merged {
        has_new_work: bool,
    },
    Failed(Failure),
    /// With a failure if a live plan now waits for a decision about it.
    Stopped(Option<Failure>),
    Canceled,
}

impl Phase {
    pub fn state(&self) -> JobState {
        match self {
            Self::WaitingForDependencies => JobState::WaitingDeps,
            Self::Queued(_) => JobState::Queued,
            Self::Running | Self::AwaitingRepair(_) => JobState::Running,
            Self::Completed | Self::InReview { .. } => JobState::Completed,
            Self::InTrain { is_under_test: false, .. } => JobState::ReadyToMerge,
            Self::InTrain { is_under_test: true, .. } => JobState::Merging,
            Self::Merged { has_new_work: false } => JobState::Merged,
            Self::Merged { has_new_work: true } => JobState::NeedsRebase,
            Self::Failed(failure) if failure.kind == FailureKind::MergeConflict => JobState::Conflict,
            Self::Failed(_) => JobState::Failed,
            Self::Stopped(_) => JobState::Stopped,
            Self::Canceled => JobState::Canceled,
        }
    }

    /// What it is queued for.
    pub fn start(&self) -> Option<&Start> {
        if let Self::Queued(start) = self { Some(start) } else { None }
    }

    /// Its agent has never had its task.
    pub fn is_unstarted(&self) -> bool {
        matches!(self, Self::WaitingForDependencies | Self::Queued(Start::Launch))
    }

    /// The failure that its agent has yet to be told of, be the job running or queued.
    pub fn coming_repair(&self) -> Option<&Repair> {
        if let Self::AwaitingRepair(repair) = self { Some(repair) } else { self.start()?.repair() }
    }

    /// What its open review has shown to the person.
    pub fn objections(&self) -> &[Objection] {
        if let Self::InReview { objections, .. } = self { objections } else { &[] }
    }

    pub fn ticket_mut(&mut self) -> Option<&mut Ticket> {
        if let Self::InTrain { ticket, .. } = self { Some(ticket) } else { None }
    }

    /// Its agent has work to finish: it is running, or waits for room to.
    pub fn is_with_agent(&self) -> bool {
        matches!(self, Self::Queued(_) | Self::Running | Self::AwaitingRepair(_))
    }
}
