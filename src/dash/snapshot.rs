//! What the daemon last said, and the one thing about it that time alone changes.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pbjson_types::Timestamp;

use crate::proto::{
    AttentionItem, Checkpoint, GetTrainsReply, Job, OverviewReply, Plan, TestRun, Train, plan_state,
    stage::Enum as Stage,
};

#[derive(Default)]
pub struct Snapshot {
    pub jobs: Vec<Job>,
    pub plans: Vec<Plan>,
    /// Most urgent first.
    pub attention: Vec<AttentionItem>,
    pub trains: Vec<Train>,
    pub verdicts: Vec<TestRun>,
}

impl Snapshot {
    pub fn new(overview: OverviewReply, trains: GetTrainsReply) -> Self {
        let OverviewReply { jobs, plans, attention, .. } = overview;
        Self { jobs, plans, attention, trains: trains.trains, verdicts: trains.verdicts }
    }

    /// The plan that still decides about the job.
    pub fn live_plan_of(&self, job: &Job) -> Option<&Plan> {
        use plan_state::Enum::{Canceled, Completed, Failed};
        let plan = self.plans.iter().find(|plan| plan.id == job.plan_id)?;
        (!matches!(plan.state(), Completed | Failed | Canceled)).then_some(plan)
    }

    /// What the plan itself, rather than one of its jobs, needs a person for.
    pub fn call_of(&self, plan: &Plan) -> Option<&AttentionItem> {
        self.attention.iter().find(|item| item.job_id.is_empty() && item.plan_id == plan.id)
    }

    /// Moves the jobs whose readiness has run out back to review, and says whether there were any.
    pub fn lapse(&mut self, now: SystemTime) -> bool {
        let lapsed = self.jobs.iter_mut().filter(|job| ready_until(job).is_some_and(|until| until <= now));
        lapsed.map(|job| job.set_stage(Stage::InReview)).count() > 0
    }

    pub fn next_lapse(&self) -> Option<SystemTime> {
        self.jobs.iter().filter_map(ready_until).min()
    }
}

/// The plan's checkpoint that belongs to no job.
pub fn own_checkpoint(plan: &Plan) -> Option<&Checkpoint> {
    plan.checkpoints.iter().find(|checkpoint| checkpoint.job_name.is_empty())
}

fn ready_until(job: &Job) -> Option<SystemTime> {
    let pull_request = job.pull_request.as_ref().filter(|_| job.stage() == Stage::ReadyToMerge)?;
    time(pull_request.ready_until)
}

pub fn time(stamp: Option<Timestamp>) -> Option<SystemTime> {
    let Timestamp { seconds, nanos } = stamp?;
    UNIX_EPOCH.checked_add(Duration::new(seconds.try_into().ok()?, nanos.try_into().ok()?))
}
