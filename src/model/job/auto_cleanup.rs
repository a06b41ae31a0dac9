//! `autoCleanup`: a merged job gives up its worktree, and gets it back if it goes to work again.

use super::{Job, WorktreeRemoval, state::JobState};
use crate::model::notice::Attention;

impl Job {
    pub fn removal(&self) -> WorktreeRemoval {
        self.workspace.as_ref().map_or(WorktreeRemoval::NotYet, |workspace| workspace.removal)
    }

    pub fn set_clearance(&mut self, removal: WorktreeRemoval) {
        if let Some(workspace) = &mut self.workspace {
            workspace.removal = removal;
            // A worktree that someone makes at its path from now on is never taken for the job's.
            workspace.is_marked |= removal == WorktreeRemoval::Done;
        }
    }

    /// Its worktree is gone, or going.
    pub fn is_worktree_removed(&self) -> bool {
        matches!(self.removal(), WorktreeRemoval::Begun | WorktreeRemoval::Done)
    }

    pub fn awaits_clearing(&self) -> bool {
        match self.removal() {
            WorktreeRemoval::NotYet => {
                let is_at_rest = self.live_run().is_none() && self.pending.is_none();
                let has_merged = self.state() == JobState::Merged && self.ready_workspace().is_some();
                self.settings().auto_cleanup && has_merged && is_at_rest
            }
            WorktreeRemoval::Begun => !self.needs_its_worktree_back(),
            WorktreeRemoval::Declined | WorktreeRemoval::Done => false,
        }
    }

    /// As when its merge is no longer on the target, or its branch has gained work.
    pub fn needs_its_worktree_back(&self) -> bool {
        self.is_worktree_removed() && !matches!(self.state(), JobState::Merged | JobState::Canceled)
    }

    /// It has not begun, or is over and cleared away, and nothing about it needs a step or a person.
    pub fn is_dormant(&self) -> bool {
        let is_at_rest = match self.state() {
            JobState::Queued | JobState::WaitingDeps => self.run.is_none() && self.workspace.is_none(),
            JobState::Merged => self.removal() == WorktreeRemoval::Done,
            _ => false,
        };
        let is_urgent = self.notice.as_ref().is_some_and(|notice| notice.level >= Attention::InputRequired);
        let is_proposed = self.pull_request.is_some() || self.proposal.is_some();
        let is_changing = self.pending.is_some() || self.removal.is_some();
        is_at_rest && !is_urgent && !is_proposed && !is_changing
    }

    /// After a new landing, what kept the worktree may be gone.
    pub(super) fn reconsider_clearance(&mut self) {
        if self.removal() == WorktreeRemoval::Declined {
            self.set_clearance(WorktreeRemoval::NotYet);
        }
    }
}
