//! Where a job is in its life. Each phase holds the data that only it needs, so none is left over in the next.

use serde::{Deserialize, Serialize};

use super::{Round, state::JobState};
use crate::model::{
    error::Result,
    failure::{Failure, FailureKind},
    train::ticket::Ticket,
};

/// A failure on its way back to the agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repair {
    pub failure: Failure,
    pub note: String,
    #[serde(default)]
    pub round: Option<Round>,
}

impl Repair {
    pub fn of(failure: Failure, note: String) -> Self {
        Self { failure, note, round: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "StoredPhase", try_from = "StoredPhase")]
#[expect(clippy::large_enum_variant, reason = "a job has only one, and is itself shared")]
pub(super) enum Phase {
    WaitingForDependencies,
    /// Its plan starts it as soon as there is room.
    Queued,
    Running,
    /// It counts as running, but its agent has yet to be told of the failure.
    AwaitingRepair(Repair),
    Completed,
    /// It may not enter the train until a person approves, for this reason.
    InReview(String),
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
            Self::Queued => JobState::Queued,
            Self::Running | Self::AwaitingRepair(_) => JobState::Running,
            Self::Completed | Self::InReview(_) => JobState::Completed,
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

    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Failed(failure) | Self::Stopped(Some(failure)) => Some(failure),
            _ => None,
        }
    }

    pub fn repair(&self) -> Option<&Repair> {
        match self {
            Self::AwaitingRepair(repair) => Some(repair),
            _ => None,
        }
    }

    pub fn review(&self) -> Option<&str> {
        match self {
            Self::InReview(why) => Some(why),
            _ => None,
        }
    }

    pub fn ticket(&self) -> Option<&Ticket> {
        match self {
            Self::InTrain { ticket, .. } => Some(ticket),
            _ => None,
        }
    }
}

/// The phase as keys of the job's document. It is spelled out, so that `Phase` is free to change.
#[derive(Serialize, Deserialize)]
struct StoredPhase {
    state: JobState,
    review: StoredReview,
    failure: Option<Failure>,
    repair: Option<Repair>,
    ticket: Option<Ticket>,
}

#[derive(Serialize, Deserialize)]
enum StoredReview {
    NotAsked,
    Waiting(String),
}

impl From<Phase> for StoredPhase {
    fn from(phase: Phase) -> Self {
        Self {
            state: phase.state(),
            review: phase
                .review()
                .map_or(StoredReview::NotAsked, |why| StoredReview::Waiting(why.to_owned())),
            failure: phase.failure().cloned(),
            repair: phase.repair().cloned(),
            ticket: phase.ticket().cloned(),
        }
    }
}

impl TryFrom<StoredPhase> for Phase {
    type Error = &'static str;

    fn try_from(stored: StoredPhase) -> Result<Self, Self::Error> {
        Ok(match stored.state {
            JobState::WaitingDeps => Self::WaitingForDependencies,
            JobState::Queued => Self::Queued,
            JobState::Running => stored.repair.map_or(Self::Running, Self::AwaitingRepair),
            JobState::Completed => match stored.review {
                StoredReview::NotAsked => Self::Completed,
                StoredReview::Waiting(why) => Self::InReview(why),
            },
            JobState::ReadyToMerge | JobState::Merging => Self::InTrain {
                ticket: stored.ticket.ok_or("it is in the train, and has no ticket")?,
                is_under_test: stored.state == JobState::Merging,
            },
            JobState::Merged => Self::Merged { has_new_work: false },
            JobState::NeedsRebase => Self::Merged { has_new_work: true },
            JobState::Failed | JobState::Conflict => {
                Self::Failed(stored.failure.ok_or("it has failed, and has no failure")?)
            }
            JobState::Stopped => Self::Stopped(stored.failure),
            JobState::Canceled => Self::Canceled,
        })
    }
}
