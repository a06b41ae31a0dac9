//! What follows for jobs when a job's branch is renamed, or has landed.

use std::{collections::HashSet, sync::Arc};

use crate::model::{Branch, Job, JobId, JobState, Phase, Result, Time, Workspace, World};

impl World {
    /// `adopted` says that the branch is not ours to delete.
    pub fn rename_branch(&mut self, id: JobId, branch: Branch, adopted: bool, now: Time) -> Result<()> {
        let job = self.job(id)?.clone();
        let others = self.jobs_in(Some(&job.repo.git_dir));
        if others.iter().flat_map(|other| &other.workspace).any(|other| other.branch == branch) {
            return Ok(());
        }
        self.retarget(&job, &branch, now);
        if let Some(workspace) = &mut self.job_mut(id)?.workspace {
            workspace.branch = branch;
            workspace.adopted = adopted;
        }
        Ok(())
    }

    /// A job that builds on another job's branch follows that job to its target, once it has merged.
    pub(super) fn follow_landed_parents(&mut self, now: Time) {
        if self.jobs.awake().all(|job| job.member.is_some()) {
            return;
        }
        let standalone = self.jobs.values().filter(|job| job.member.is_none());
        let targets: HashSet<_> =
            standalone.clone().filter_map(|job| job.workspace.as_ref()?.target.as_ref()).collect();
        // An adopted branch is a person's, and goes on being a target in its own right.
        let is_parent = |job: &&Arc<Job>| {
            let is_target =
                job.workspace.as_ref().is_some_and(|own| !own.adopted && targets.contains(&own.branch));
            is_target && job.state() == JobState::Merged
        };
        for parent in standalone.filter(is_parent).cloned().collect::<Vec<_>>() {
            if let Some(landing) = &parent.work.landing {
                self.retarget(&parent, &landing.target, now);
            }
        }
    }

    /// Makes `target` the target of the jobs that started from the parent's branch. A request that names a branch stands.
    fn retarget(&mut self, parent: &Job, target: &Branch, now: Time) {
        let Some(old) = parent.workspace.as_ref().map(|own| &own.branch) else { return };
        let is_bound = |own: &Workspace| own.target.as_ref() == Some(old) && own.branch != *target;
        let is_child = |job: &&Job| job.member.is_none() && job.workspace.as_ref().is_some_and(is_bound);
        let children = self.jobs_in(Some(&parent.repo.git_dir)).into_iter().filter(is_child);
        self.jobs.edit_each(children.map(|job| job.id).collect::<Vec<_>>(), |child| {
            child.workspace.iter_mut().for_each(|workspace| workspace.target = Some(target.clone()));
            // It comes to the gate again, and gets messages that name the new target.
            if child.ticket().is_some_and(|ticket| ticket.target == *old) && child.target() != Some(old) {
                child.set_phase(Phase::Completed, now);
            }
        });
    }
}
