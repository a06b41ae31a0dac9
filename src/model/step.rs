//! The effects that the world's state calls for.
//!
//! A request records an intent, and a step carries it out. Steps are read off the state, so a new
//! daemon picks up exactly where the last one stopped, with no separate path for recovery.

use std::{collections::HashSet, path::PathBuf};

use super::{
    activity::Activity,
    id::{Branch, JobId, PlanId, RunId},
    job::{Job, Review},
    plan::{Finish, Integration, Plan},
    pull_request::PullRequest,
    state::{JobState, PlanState},
    world::World,
};

/// One queue of the train.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Track {
    pub git_dir: PathBuf,
    pub target: Branch,
}

/// A job or a plan, where either will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Owner {
    Job(JobId),
    Plan(PlanId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// Make the worktree if need be, and open the pane.
    Start(JobId),
    /// Follow a process and its screen until it ends.
    Watch(RunId),
    /// Stop a process, or remove a pane, that is no longer wanted.
    Halt(JobId),
    /// Commit and check a finished job, and queue it.
    Pin(JobId),
    /// Hand a failure back to the agent.
    Repair(JobId),
    /// Type the next queued message.
    Deliver(JobId),
    /// Finish or undo a merge or sync that a daemon's death cut short.
    Recover(JobId),
    /// Finish a cleanup.
    Remove(JobId),
    Train(Track),
    /// Create the integration branch.
    Prepare(PlanId),
    /// Open the pull request, or queue for the base branch.
    Finish(PlanId),
    /// Move an abandoned integration branch to the trash.
    Shelve(PlanId),
    /// Keep an open pull request's facts fresh.
    FollowPullRequest(Owner),
    /// Forecast conflicts in a repository.
    Radar(PathBuf),
}

impl World {
    pub fn steps(&self) -> HashSet<Step> {
        let jobs = self.jobs.values().flat_map(|job| self.job_steps(job));
        jobs.chain(self.plans.values().flat_map(|plan| self.plan_steps(plan))).collect()
    }

    /// Whether the step is still called for. Each step asks again once it holds its lock.
    pub fn calls_for(&self, step: &Step, owner: Owner) -> bool {
        match owner {
            Owner::Job(id) => self.jobs.get(&id).is_some_and(|job| self.job_steps(job).contains(step)),
            Owner::Plan(id) => self.plans.get(&id).is_some_and(|plan| self.plan_steps(plan).contains(step)),
        }
    }

    /// It has completed, and goes to the train without being asked again.
    pub fn awaits_pin(&self, job: &Job) -> bool {
        let bound = job.lands || self.live_plan_of(job).is_some();
        job.state == JobState::Completed && job.review == Review::NotAsked && bound
    }

    fn job_steps(&self, job: &Job) -> Vec<Step> {
        if job.removal.is_some() {
            return vec![Step::Remove(job.id)];
        }
        let running = job.state == JobState::Running && job.repair.is_none();
        let live = job.live_run_id();
        let abandoned = matches!(job.state, JobState::Stopped | JobState::Canceled) && job.pane().is_some();
        let spent = job.state.has_merged() && live.is_some() && !job.is_mid_turn();
        let receptive = matches!(job.activity(), Activity::Idle | Activity::Done | Activity::Failed)
            || !job.spec.agent.has_turn_signals();
        let follows = job.pull_request.as_ref().is_some_and(PullRequest::is_open);
        let steps = [
            (running && job.is_starting()).then_some(Step::Start(job.id)),
            live.map(Step::Watch),
            (abandoned || spent).then_some(Step::Halt(job.id)),
            (self.awaits_pin(job) && job.outbox.is_empty()).then_some(Step::Pin(job.id)),
            job.repair.is_some().then_some(Step::Repair(job.id)),
            (job.repair.is_none() && live.is_some() && receptive && !job.outbox.is_empty())
                .then_some(Step::Deliver(job.id)),
            job.pending.is_some().then_some(Step::Recover(job.id)),
            job.ticket.as_ref().map(|ticket| {
                Step::Train(Track { git_dir: job.repo.git_dir.clone(), target: ticket.target.clone() })
            }),
            follows.then_some(Step::FollowPullRequest(Owner::Job(job.id))),
            job.is_on_radar().then(|| Step::Radar(job.repo.git_dir.clone())),
        ];
        steps.into_iter().flatten().collect()
    }

    fn plan_steps(&self, plan: &Plan) -> Vec<Step> {
        let finishing = match plan.finish {
            Finish::Pr => plan.state == PlanState::CreatingPr,
            Finish::Merge => {
                plan.state == PlanState::Merging
                    && plan.ticket.is_none()
                    && self.jobs_of(plan).all(|job| job.state.is_done())
            }
            Finish::Branch => false,
        };
        let abandoned = matches!(plan.state, PlanState::Canceled | PlanState::Failed);
        let follows = !plan.jobs.is_empty() && plan.pull_request.as_ref().is_some_and(PullRequest::is_open);
        let steps = [
            (plan.state.is_live() && plan.integration == Integration::Intended)
                .then_some(Step::Prepare(plan.id)),
            finishing.then_some(Step::Finish(plan.id)),
            (abandoned && plan.integration != Integration::Gone).then_some(Step::Shelve(plan.id)),
            plan.ticket.as_ref().map(|ticket| {
                Step::Train(Track { git_dir: plan.repo.git_dir.clone(), target: ticket.target.clone() })
            }),
            follows.then_some(Step::FollowPullRequest(Owner::Plan(plan.id))),
        ];
        steps.into_iter().flatten().collect()
    }
}
