//! What follows for jobs when a job's branch is renamed, or has landed.

use std::{collections::HashSet, sync::Arc};

use crate::model::{Branch, CommitId, Job, JobId, JobState, Phase, Result, Time, World};

impl World {
    /// `adopted` says that the branch is not ours to delete.
    pub fn rename_branch(&mut self, id: JobId, branch: Branch, adopted: bool, now: Time) -> Result<()> {
        let job = self.job(id)?.clone();
        let others = self.jobs_in(Some(&job.repo.git_dir));
        if others.iter().flat_map(|other| &other.workspace).any(|other| other.branch == branch) {
            return Ok(());
        }
        self.retarget(&job, &branch, None, now);
        if let Some(workspace) = &mut self.job_mut(id)?.workspace {
            workspace.former_branches.push(std::mem::replace(&mut workspace.branch, branch));
            workspace.adopted = adopted;
        }
        Ok(())
    }

    /// The job has just landed, and with it the jobs that had landed on its branch.
    pub(super) fn carry_children(&mut self, id: JobId) -> Result<()> {
        let parent = self.job(id)?.clone();
        let branch = parent
            .workspace
            .as_ref()
            .filter(|own| !own.adopted && parent.member.is_none())
            .map(|own| &own.branch);
        let (Some(branch), Some(carrier)) = (branch, parent.work.parts().last()) else { return Ok(()) };
        let rests_there = |job: &&Job| job.work.landing().is_some_and(|landing| landing.branch() == branch);
        let children: Vec<_> =
            self.jobs_in(Some(&parent.repo.git_dir)).into_iter().filter(rests_there).collect();
        let carried: Vec<_> =
            children.iter().flat_map(|child| child.work.parts_on(branch)).map(|part| part.work).collect();
        self.jobs.edit_each(children.iter().map(|child| child.id).collect::<Vec<_>>(), |child| {
            child.work.go_on_with(branch, carrier)
        });
        self.job_mut(id)?
            .work
            .parts
            .last_mut()
            .into_iter()
            .for_each(|part| part.carries.extend_from_slice(&carried));
        Ok(())
    }

    /// A job that builds on another job's branch follows that job to its target, once it has merged.
    pub(super) fn follow_landed_parents(&mut self, now: Time) {
        if self.jobs.awake().all(|job| job.member.is_some()) {
            return;
        }
        let standalone = self.jobs.values().filter(|job| job.member.is_none());
        let targets: HashSet<_> = standalone.clone().filter_map(|job| own_target(job)).collect();
        // An adopted branch is a person's, and goes on being a target in its own right.
        let is_parent = |job: &&Arc<Job>| {
            let is_target =
                job.workspace.as_ref().is_some_and(|own| !own.adopted && targets.contains(&own.branch));
            is_target && job.state() == JobState::Merged
        };
        for parent in standalone.filter(is_parent).cloned().collect::<Vec<_>>() {
            if let Some(landing) = parent.work.landing() {
                self.retarget(&parent, &landing.target, Some(&landing.taken), now);
            }
        }
    }

    /// Makes `target` the target of the jobs that started from the parent's branch. A request that names a branch stands.
    /// `taken` is the commit of that branch which has landed, if it has.
    fn retarget(&mut self, parent: &Job, target: &Branch, taken: Option<&CommitId>, now: Time) {
        let Some(old) = parent.workspace.as_ref().map(|own| &own.branch) else { return };
        let is_child = |job: &&Job| {
            let is_own_branch = job.workspace.as_ref().is_some_and(|own| own.branch == *target);
            job.member.is_none() && own_target(job) == Some(old) && !is_own_branch
        };
        let children = self.jobs_in(Some(&parent.repo.git_dir)).into_iter().filter(is_child);
        self.jobs.edit_each(children.map(|job| job.id).collect::<Vec<_>>(), |child| {
            child.workspace.iter_mut().for_each(|workspace| workspace.retarget(target, taken));
            child.backlog.workspace.iter_mut().for_each(|wanted| wanted.target = Some(target.clone()));
            // It comes to the gate again, and gets messages that name the new target.
            if child.ticket().is_some_and(|ticket| ticket.target == *old) && child.target() != Some(old) {
                child.set_phase(Phase::Completed, now);
            }
        });
    }
}

/// The branch that it has started from, or is to.
fn own_target(job: &Job) -> Option<&Branch> {
    let made = job.workspace.as_ref().and_then(|own| own.target.as_ref());
    made.or_else(|| job.backlog.workspace()?.target.as_ref())
}
