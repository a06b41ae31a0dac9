//! `autoCleanup`: a merged job gives up its worktree, and gets it back if it goes to work again.

use super::{Clearance, Job, state::JobState};
use crate::model::notice::Attention;

impl Job {
    pub fn clearance(&self) -> Clearance {
        self.workspace.as_ref().map_or(Clearance::NotYet, |workspace| workspace.clearance)
    }

    pub fn set_clearance(&mut self, clearance: Clearance) {
        if let Some(workspace) = &mut self.workspace {
            workspace.clearance = clearance;
            // A worktree that someone makes at its path from now on is never taken for the job's.
            workspace.is_marked |= clearance == Clearance::Done;
        }
    }

    /// Its worktree is gone, or going.
    pub fn is_cleared(&self) -> bool {
        matches!(self.clearance(), Clearance::Begun | Clearance::Done)
    }

    pub fn awaits_clearing(&self) -> bool {
        match self.clearance() {
            Clearance::NotYet => {
                let is_at_rest = self.live_run().is_none() && self.pending.is_none();
                let has_merged = self.state() == JobState::Merged && self.ready_workspace().is_some();
                self.settings().auto_cleanup && has_merged && is_at_rest
            }
            Clearance::Begun => !self.needs_its_worktree_back(),
            Clearance::Declined | Clearance::Done => false,
        }
    }

    /// As when its merge is no longer on the target, or its branch has gained work.
    pub fn needs_its_worktree_back(&self) -> bool {
        self.is_cleared() && !matches!(self.state(), JobState::Merged | JobState::Canceled)
    }

    /// It has not begun, or is over and cleared away, and nothing about it needs a step or a person.
    pub fn is_dormant(&self) -> bool {
        let is_at_rest = match self.state() {
            JobState::Queued | JobState::WaitingDeps => self.run.is_none() && self.workspace.is_none(),
            JobState::Merged => self.clearance() == Clearance::Done,
            _ => false,
        };
        let is_urgent = self.notice.as_ref().is_some_and(|notice| notice.level >= Attention::InputRequired);
        let is_proposed = self.pull_request.is_some() || self.proposal.is_some();
        let is_changing = self.pending.is_some() || self.removal.is_some();
        is_at_rest && !is_urgent && !is_proposed && !is_changing
    }

    /// After a new landing, what kept the worktree may be gone.
    pub(super) fn reconsider_clearance(&mut self) {
        if self.clearance() == Clearance::Declined {
            self.set_clearance(Clearance::NotYet);
        }
    }
}
