//! The twelve states that a job shows, and the one table of legal moves between them.

use crate::model::words;

words! {
    pub enum JobState {
        Queued, WaitingDeps, Running, Completed, Failed, ReadyToMerge, Merging, Merged, Conflict, NeedsRebase,
        Stopped, Canceled,
    }
}

impl JobState {
    pub fn may_become(self, next: JobState) -> bool {
        use JobState::*;
        let allowed: &[JobState] = match self {
            Queued => &[WaitingDeps, Running, Stopped, Canceled],
            WaitingDeps => &[Queued, Stopped, Canceled],
            Running => &[Completed, Failed, Stopped, Canceled],
            Completed => &[Running, ReadyToMerge, Merged, Conflict, Failed, Stopped, Canceled],
            ReadyToMerge => &[Running, Completed, Merging, Merged, Conflict, Failed, Stopped, Canceled],
            Merging => &[Running, Completed, ReadyToMerge, Merged, Conflict, Failed, Stopped, Canceled],
            Merged => &[Running, NeedsRebase, Completed, ReadyToMerge],
            NeedsRebase => &[Running, Completed, ReadyToMerge, Merged, Failed, Canceled],
            Failed | Stopped => &[WaitingDeps, Running, Completed, ReadyToMerge, Merged, Failed, Canceled],
            Conflict | Canceled => &[Running, Completed, ReadyToMerge, Merged, Failed, Canceled],
        };
        self == next || allowed.contains(&next)
    }

    pub fn is_unstarted(self) -> bool {
        matches!(self, Self::Queued | Self::WaitingDeps)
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
