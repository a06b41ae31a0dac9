//! What follows for jobs when a job's branch is renamed, or has landed.

use std::{collections::HashSet, sync::Arc};

use crate::model::{
    error::Result,
    id::{Branch, JobId},
    job::{Job, state::JobState},
    world::World,
};

impl World {
    /// `adopted` says that the branch is not ours to delete.
    pub fn rename_branch(&mut self, id: JobId, branch: Branch, adopted: bool) -> Result<()> {
        let job = self.job(id)?.clone();
        let others = self.jobs_in(Some(&job.repo.git_dir));
        if others.iter().flat_map(|other| &other.workspace).any(|other| other.branch == branch) {
            return Ok(());
        }
        self.retarget(&job, &branch)?;
        if let Some(workspace) = &mut self.job_mut(id)?.workspace {
            workspace.branch = branch;
            workspace.adopted = adopted;
        }
        Ok(())
    }

    /// A job that builds on another job's branch follows that job to its target, once it has merged.
    pub fn follow_landed_parents(&mut self) -> Result<()> {
        if self.jobs.awake().all(|job| job.member.is_some()) {
            return Ok(());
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
            if let Some(landing) = &parent.landing {
                self.retarget(&parent, &landing.target)?;
            }
        }
        Ok(())
    }

    /// Sends the jobs that are bound for the parent's branch to `target`.
    fn retarget(&mut self, parent: &Job, target: &Branch) -> Result<()> {
        let old = &parent.require_workspace()?.branch;
        let is_child = |job: &&Job| {
            let is_bound = job
                .workspace
                .as_ref()
                .is_some_and(|own| own.target.as_ref() == Some(old) && own.branch != *target);
            is_bound && job.member.is_none()
        };
        let children: Vec<_> =
            self.jobs_in(Some(&parent.repo.git_dir)).into_iter().filter(is_child).map(|job| job.id).collect();
        for id in children {
            let child = self.job_mut(id)?;
            if let Some(workspace) = &mut child.workspace {
                workspace.target = Some(target.clone());
            }
            if let Some(ticket) = child.ticket_mut() {
                ticket.target = target.clone();
            }
        }
        Ok(())
    }
}
