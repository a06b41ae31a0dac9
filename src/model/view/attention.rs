//! Who needs a person, and who first.

use std::{cmp::Reverse, path::Path};

use crate::model::{
    Attention, Job, Notice, Owner, Plan, PlanState, Time, World, rules::checkpoint::Checkpoint,
    view::status::JobStatus,
};

pub struct Item<'a> {
    pub job: Option<&'a Job>,
    pub plan: Option<&'a Plan>,
    pub notice: Notice,
    /// How many jobs wait for it.
    pub holds_up: usize,
}

impl Item<'_> {
    /// Its job's, or for a plan the one that its notice amounts to.
    pub fn status(&self, world: &World) -> JobStatus {
        match self.job {
            Some(job) => world.status(job),
            None if self.notice.level == Attention::Error => JobStatus::Error,
            None => JobStatus::Waiting,
        }
    }

    /// Lowest first: by level, then by how many jobs wait for it, then newest.
    pub fn rank(&self) -> (Reverse<(Attention, usize, Time)>, u64) {
        let serial = self.job.map(|job| job.serial).or(self.plan.map(|plan| plan.serial));
        (Reverse((self.notice.level, self.holds_up, self.notice.since)), serial.unwrap_or_default())
    }
}

impl Checkpoint<'_> {
    fn notice(&self) -> Notice {
        let level = if self.failure.is_some() { Attention::Error } else { Attention::InputRequired };
        Notice::new(level, self.message, self.since)
    }
}

impl World {
    /// Most urgent first.
    pub fn attention(&self, git_dir: Option<&Path>) -> Vec<Item<'_>> {
        let mut items = self.calls_for_attention(self.jobs_in(git_dir), git_dir);
        for item in items.iter_mut().filter(|item| item.notice.level >= Attention::InputRequired) {
            item.holds_up = item.job.map_or(item.holds_up, |job| self.dependants(job).len());
        }
        items.sort_by_key(Item::rank);
        items
    }

    /// What waits for a person in any repository, without the cost of counting each job's dependants.
    pub fn urgent_attention(&self) -> Vec<Item<'_>> {
        let mut awake: Vec<_> = self.jobs.awake().collect();
        awake.sort_by_key(|job| job.serial);
        let mut items = self.calls_for_attention(awake, None);
        items.retain(|item| item.notice.level >= Attention::InputRequired);
        items
    }

    /// The items of these jobs, and of the repository's plans.
    fn calls_for_attention<'a>(&'a self, jobs: Vec<&'a Job>, git_dir: Option<&Path>) -> Vec<Item<'a>> {
        let mut items = Vec::new();
        for job in jobs {
            if let Some(notice) = self.attention_of(job) {
                items.push(Item { job: Some(job), plan: self.plan_of(job), notice, holds_up: 0 });
            }
        }
        for plan in self.plans_in(git_dir) {
            if let Some(notice) = self.attention_of_plan(plan) {
                let holds_up = self.jobs_of(plan).filter(|job| !job.state().is_done()).count();
                items.push(Item { job: None, plan: Some(plan), notice, holds_up });
            }
        }
        items
    }

    /// Each stall in the repository, after the name of a job or plan that waits for it.
    pub fn stalls_in(&self, git_dir: &Path) -> Vec<String> {
        let jobs = self.jobs_in(Some(git_dir)).into_iter().map(|job| (&job.name, Owner::Job(job.id)));
        let plans = self.plans_in(Some(git_dir)).into_iter().map(|plan| (&plan.name, Owner::Plan(plan.id)));
        jobs.chain(plans)
            .filter_map(|(name, owner)| Some(format!("{name}: {}", self.stall_notice(owner)?.reason)))
            .collect()
    }

    /// If the plan's budget has interrupted jobs, they call for attention in its place.
    fn budget_notice(&self, plan: &Plan) -> Option<Notice> {
        let overrun = self.budget_in_the_way(plan)?;
        let notice = Notice::new(
            Attention::InputRequired,
            format!("its budget is spent: {}", overrun.spent),
            overrun.since,
        );
        self.jobs_of(plan).all(|job| job.spending.cap.is_none()).then_some(notice)
    }

    fn attention_of_plan(&self, plan: &Plan) -> Option<Notice> {
        match self.own_checkpoint(plan) {
            Some(checkpoint) => Some(checkpoint.notice()),
            None if plan.state == PlanState::Pending => {
                Some(Notice::new(Attention::InputRequired, "waits for approval to start", plan.created))
            }
            None if plan.awaits_landing() => Some(Notice::new(
                Attention::InputRequired,
                "has completed, and waits to be landed",
                plan.state_since,
            )),
            None => self.budget_notice(plan).or_else(|| self.stall_notice(Owner::Plan(plan.id))),
        }
    }
}
