//! The twelve states that a job shows, and the one table of legal moves between them.

use crate::model::words;

words! {
    pub enum JobState {
        Queued, WaitingDeps, Running, Completed, Failed, ReadyToMerge, Merging, Merged, Conflict, NeedsRebase,
        Stopped, Canceled,
    }
}

impl JobState {
    /// Any job can be queued, and only a queued one can begin to run.
    pub fn may_become(self, next: JobState) -> bool {
        use JobState::*;
        let allowed: &[JobState] = match self {
            Queued => &[WaitingDeps, Running, Completed, Stopped, Canceled],
            WaitingDeps => &[Stopped, Canceled],
            Running => &[Completed, Failed, Stopped, Canceled],
            Completed => &[ReadyToMerge, Merged, Conflict, Failed, Stopped, Canceled],
            ReadyToMerge => &[Completed, Merging, Merged, Conflict, Failed, Stopped, Canceled],
            Merging => &[Completed, ReadyToMerge, Merged, Conflict, Failed, Stopped, Canceled],
            Merged => &[NeedsRebase, Completed, ReadyToMerge],
            NeedsRebase => &[Completed, ReadyToMerge, Merged, Failed, Canceled],
            Failed | Stopped => &[WaitingDeps, Completed, ReadyToMerge, Merged, Failed, Canceled],
            Conflict | Canceled => &[Completed, ReadyToMerge, Merged, Failed, Canceled],
        };
        self == next || next == Queued || allowed.contains(&next)
    }

    /// It has ended without merging, and only a person can bring it back.
    pub fn has_ended_badly(self) -> bool {
        matches!(self, Self::Failed | Self::Conflict | Self::Stopped | Self::Canceled)
    }

    /// It has work that is on its way to a target.
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Running | Self::Completed) || self.is_in_train()
    }

    pub fn is_in_train(self) -> bool {
        matches!(self, Self::ReadyToMerge | Self::Merging)
    }

    pub fn has_merged(self) -> bool {
        matches!(self, Self::Merged | Self::NeedsRebase)
    }

    /// A plan expects nothing more of the job.
    pub fn is_done(self) -> bool {
        self.has_merged() || self == Self::Canceled
    }
}
