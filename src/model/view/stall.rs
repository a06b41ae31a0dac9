//! Steps that keep failing or run long. Nothing else would tell a person that their work is not moving.

use std::path::Path;

use crate::model::{
    id::Owner,
    job::Job,
    notice::{Attention, Notice},
    plan::Plan,
    world::{World, step::Stall},
};

impl Stall {
    fn notice(&self) -> Notice {
        Notice::new(Attention::Warning, &self.message, self.since)
    }
}

impl World {
    /// The oldest stall among the steps that this job waits for.
    pub fn stall_of_job(&self, job: &Job) -> Option<Notice> {
        self.stall_of(Owner::Job(job.id))
    }

    pub fn stall_of_plan(&self, plan: &Plan) -> Option<Notice> {
        self.stall_of(Owner::Plan(plan.id))
    }

    fn stall_of(&self, owner: Owner) -> Option<Notice> {
        let own = self.stalls.iter().filter(|(step, _)| self.calls_for(step, owner));
        own.map(|(_, stall)| stall).min_by_key(|stall| stall.since).map(Stall::notice)
    }

    /// Each stall in the repository, after the name of a job or plan that waits for it.
    pub fn stalls_in(&self, git_dir: &Path) -> Vec<String> {
        let jobs = self.jobs_in(Some(git_dir)).into_iter().map(|job| (&job.name, self.stall_of_job(job)));
        let plans =
            self.plans_in(Some(git_dir)).into_iter().map(|plan| (&plan.name, self.stall_of_plan(plan)));
        jobs.chain(plans).filter_map(|(name, stall)| Some(format!("{name}: {}", stall?.reason))).collect()
    }
}
