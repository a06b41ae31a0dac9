//! Steps that keep failing or run long. Nothing else would tell a person that their work is not moving.

use std::path::Path;

use super::{
    attention::{Attention, Notice},
    id::Time,
    job::Job,
    plan::Plan,
    step::{Owner, Step},
    world::World,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Stall {
    /// Says what is stuck, and why.
    pub message: String,
    pub since: Time,
}

impl Stall {
    fn notice(&self) -> Notice {
        Notice { level: Attention::Warning, reason: self.message.clone(), since: self.since }
    }
}

impl Step {
    /// What it does, to follow "cannot" or "is slow to".
    pub fn purpose(&self) -> &'static str {
        match self {
            Self::Start(_) => "start the agent",
            Self::Watch(_) => "follow the agent",
            Self::Halt(_) => "stop the agent",
            Self::Pin(_) => "commit and check the work",
            Self::Repair(_) => "hand the failure back",
            Self::Deliver(_) => "type the queued message",
            Self::Recover(_) => "finish an interrupted merge or sync",
            Self::Remove(_) => "finish the cleanup",
            Self::Train(_) => "run the train",
            Self::Prepare(_) => "make the plan's branch",
            Self::Finish(_) => "finish the plan",
            Self::Shelve(_) => "move the plan's branch to the trash",
            Self::FollowPullRequest(_) => "follow the pull request",
            Self::Radar(_) => "run the radar",
        }
    }

    /// Whether it should soon be over. The others last as long as what they follow or wait for.
    pub fn is_brief(&self) -> bool {
        !matches!(
            self,
            Self::Watch(_) | Self::Deliver(_) | Self::Train(_) | Self::FollowPullRequest(_) | Self::Radar(_)
        )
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

    /// What the job shows: its own notice, or a stall if that is more urgent.
    pub fn attention_of(&self, job: &Job) -> Option<Notice> {
        self.stall_of_job(job).into_iter().chain(job.attention()).max_by_key(|notice| notice.level)
    }
}
