//! `autoCleanup`: a merged job gives up its worktree, and gets it back if it goes to work again.

use crate::model::{Attention, Job, JobState, job::WorktreeRemoval};

impl Job {
    pub fn worktree_removal(&self) -> WorktreeRemoval {
        self.workspace.as_ref().map_or(WorktreeRemoval::NotYet, |workspace| workspace.removal)
    }

    /// Its worktree is gone, or going.
    pub fn is_worktree_removed(&self) -> bool {
        matches!(self.worktree_removal(), WorktreeRemoval::Begun | WorktreeRemoval::Done)
    }
}

pub fn set_worktree_removal(job: &mut Job, removal: WorktreeRemoval) {
    if let Some(workspace) = &mut job.workspace {
        workspace.removal = removal;
        // A worktree that someone makes at its path from now on is never taken for the job's.
        workspace.is_marked |= removal == WorktreeRemoval::Done;
    }
}

pub fn awaits_worktree_removal(job: &Job) -> bool {
    match job.worktree_removal() {
        WorktreeRemoval::NotYet => {
            let is_at_rest = job.agent.live_run().is_none() && job.work.merging.is_none();
            let has_merged = job.state() == JobState::Merged && job.ready_workspace().is_some();
            job.settings().auto_cleanup && has_merged && is_at_rest
        }
        WorktreeRemoval::Begun => !needs_its_worktree_back(job),
        WorktreeRemoval::Declined | WorktreeRemoval::Done => false,
    }
}

/// As when its merge is no longer on the target, or its branch has gained work.
pub fn needs_its_worktree_back(job: &Job) -> bool {
    job.is_worktree_removed() && !matches!(job.state(), JobState::Merged | JobState::Canceled)
}

/// It has not begun, or is over and has no worktree, so it needs no step and no person.
pub fn is_dormant(job: &Job) -> bool {
    // A job's launchers, or the jobs that it waits for, can give it a reason to call a person.
    let may_call = job.spec.lineage.is_some() || job.backlog.troubled_predecessor().is_some();
    let is_new = job.phase.is_unstarted() && job.agent.run.is_none() && job.workspace.is_none() && !may_call;
    let is_over = job.state() == JobState::Merged && job.worktree_removal() == WorktreeRemoval::Done;
    let is_urgent = job.notice.as_ref().is_some_and(|notice| notice.level >= Attention::InputRequired);
    let is_proposed = job.work.pull_request.is_some() || job.work.proposal.is_some();
    let is_changing = job.work.merging.is_some() || job.removal.is_some();
    // The jobs that it has launched spend its time.
    let is_timed = job.spending.budget_use.deadline().is_some();
    (is_new || is_over) && !is_urgent && !is_proposed && !is_changing && !is_timed
}
