//! Who needs a person, and who first.

use std::{cmp::Reverse, path::Path};

use super::status::JobStatus;
use crate::model::{
    agent::dialog::DialogKind,
    id::Time,
    job::Job,
    notice::{Attention, Notice},
    plan::{Plan, PlanState},
    rules::checkpoint::Checkpoint,
    world::World,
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
    pub fn status(&self) -> JobStatus {
        match self.job {
            Some(job) => job.status(),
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

impl Job {
    /// The most urgent of its open decisions and its notice.
    pub fn attention(&self) -> Option<Notice> {
        let dialog = self.dialog().map(|dialog| {
            let level = match dialog.kind {
                DialogKind::Permission => Attention::PermissionRequired,
                DialogKind::Question | DialogKind::Trust => Attention::InputRequired,
            };
            Notice::new(level, dialog.prompt(), dialog.since)
        });
        // A standalone job's failure holds nothing up, so it is only a notice. A plan shows a hold once.
        let decision = match self.member {
            Some(_) => self.checkpoint(),
            None => self.checkpoint().filter(|checkpoint| checkpoint.failure.is_none()).or(self.hold()),
        };
        let decision = decision.map(|checkpoint| checkpoint.notice());
        let cap = self
            .cap
            .as_ref()
            .map(|cap| Notice::new(Attention::InputRequired, cap.describe(), cap.overrun.since));
        [self.notice.clone(), decision, dialog, cap].into_iter().flatten().max_by_key(|notice| notice.level)
    }

    pub fn attention_level(&self) -> Attention {
        self.attention().map_or(Attention::None, |notice| notice.level)
    }

    pub fn needs_a_person(&self) -> bool {
        self.attention_level() >= Attention::InputRequired && !self.only_beeps()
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

    /// What the job shows: its own notice, or a stall if that is more urgent.
    pub fn attention_of(&self, job: &Job) -> Option<Notice> {
        self.stall_of_job(job).into_iter().chain(job.attention()).max_by_key(|notice| notice.level)
    }

    /// If the plan's budget has interrupted jobs, they call for attention in its place.
    fn budget_notice(&self, plan: &Plan) -> Option<Notice> {
        let overrun = self.budget_in_the_way(plan)?;
        let notice = Notice::new(
            Attention::InputRequired,
            format!("its budget is spent: {}", overrun.spent),
            overrun.since,
        );
        self.jobs_of(plan).all(|job| job.cap.is_none()).then_some(notice)
    }

    fn attention_of_plan(&self, plan: &Plan) -> Option<Notice> {
        match self.own_checkpoint(plan) {
            Some(checkpoint) => Some(checkpoint.notice()),
            None if plan.state == PlanState::Pending => {
                Some(Notice::new(Attention::InputRequired, "waits for approval to start", plan.created))
            }
            None => self.budget_notice(plan).or_else(|| self.stall_of_plan(plan)),
        }
    }
}
