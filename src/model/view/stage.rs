//! A job's column on the board.

use crate::model::{
    id::Time,
    job::{Job, state::JobState},
    pull_request::Stage,
    world::World,
};

impl World {
    pub fn stage(&self, job: &Job, now: Time) -> Stage {
        // A plan's job has only merged into the plan's branch; the plan's pull request decides.
        let merged_itself = job.state() == JobState::Merged && job.member.is_none();
        match (job.state(), self.pull_request_of(job)) {
            _ if merged_itself || job.state() == JobState::Canceled => Stage::Done,
            (JobState::Completed, _) if job.reviews.is_some() => Stage::Done,
            _ if job.proposal.is_some() && job.needs_a_person() => Stage::NeedsYou,
            _ if job.proposal.is_some() && self.is_moving(job) => Stage::Working,
            (_, Some(pull_request)) => pull_request.stage(now),
            (JobState::Merged | JobState::Stopped, None) if job.failure().is_none() => Stage::Done,
            (JobState::Completed, None) if job.checkpoint().is_none() => Stage::InReview,
            _ if job.failure().is_some() || job.needs_a_person() => Stage::NeedsYou,
            (JobState::NeedsRebase, None) => Stage::InReview,
            (JobState::Queued | JobState::WaitingDeps, None) => Stage::Queued,
            _ => Stage::Working,
        }
    }
}
