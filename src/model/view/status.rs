//! The one word for what a job is doing. Every front end shows this, and none works out its own.

use crate::model::{
    agent::signals::Activity,
    job::{Job, state::JobState},
    notice::Attention,
    words,
};

words! {
    /// Most urgent first.
    pub enum JobStatus { Error, Waiting, Done, Working, Idle, Parked, Merging, Queued, Merged, Stopped }
}

impl Job {
    pub fn status(&self) -> JobStatus {
        if self.failure().is_some() || self.attention_level() == Attention::Error {
            return JobStatus::Error;
        }
        if self.needs_a_person() {
            return JobStatus::Waiting;
        }
        match self.state() {
            JobState::Running => match self.activity() {
                Activity::Parked => JobStatus::Parked,
                Activity::Idle | Activity::Done | Activity::Failed => JobStatus::Idle,
                _ => JobStatus::Working,
            },
            JobState::Queued | JobState::WaitingDeps => JobStatus::Queued,
            JobState::Completed | JobState::NeedsRebase => JobStatus::Done,
            JobState::ReadyToMerge | JobState::Merging => JobStatus::Merging,
            JobState::Merged => JobStatus::Merged,
            JobState::Stopped | JobState::Canceled => JobStatus::Stopped,
            JobState::Failed | JobState::Conflict => JobStatus::Error,
        }
    }

    /// Nothing more is expected of it, or for it.
    pub fn is_over(&self) -> bool {
        match self.status() {
            JobStatus::Merged | JobStatus::Stopped => true,
            JobStatus::Done => self.reviews.is_some(),
            _ => false,
        }
    }
}
