//! The one rule that starts an agent or a test run. A use case only queues a job, or asks for a turn to test.
//!
//! A queued job holds no room, and waits only for jobs that run or for earlier ones in the line. So no two
//! can wait for each other.

use std::{cmp::Reverse, collections::HashMap, path::Path, sync::Arc};

use super::{blocker::Limit, pressure::Newcomer};
use crate::model::{
    Integration, Job, JobId, JobState, Plan, PlanId, PlanMode, PlanState, Reason, Result, Start, Time, World,
    refuse,
    rules::{accounts::UsageLimits, blocker::agent_blocker, permits},
};

const DEFAULT_MAX_JOBS: usize = 64;

/// What is in use in one world. Ask one of these about many jobs, as it counts only once.
pub struct Capacity<'a> {
    world: &'a World,
    accounts: UsageLimits<'a>,
    in_all: usize,
    /// Those of the running jobs that have a process, or are about to.
    awake: usize,
    /// The starts that have been granted since the count.
    granted: usize,
    by_repository: HashMap<&'a Path, usize>,
    by_plan: HashMap<PlanId, PlanUse>,
    /// For a job, one with an overlapping touch set whose work is under way.
    overlaps: HashMap<JobId, &'a Job>,
}

#[derive(Clone, Copy, Default)]
struct PlanUse {
    running: usize,
    /// Those of the running jobs that wait for a person.
    waiting: usize,
    has_checkpoint: bool,
}

impl<'a> Capacity<'a> {
    fn count_running(&mut self, job: &'a Job) {
        if job.role.is_revert() {
            return;
        }
        self.in_all += 1;
        self.awake +=
            usize::from(job.phase.start().is_some() || job.agent.has_process() || job.repair().is_some());
        *self.by_repository.entry(&job.repo.git_dir).or_default() += 1;
        if let Some(plan) = self.world.paying_plan_of(job) {
            let used = self.by_plan.entry(plan.id).or_default();
            used.running += 1;
            used.waiting += usize::from(agent_blocker(job).is_some());
        }
    }

    fn count_under_way(&mut self, job: &'a Job) {
        self.overlaps
            .extend(job.member.iter().flat_map(|member| &member.excludes).map(|other| (*other, job)));
    }

    /// `None` if the job may start, or is not queued.
    pub fn limit_on(&self, job: &'a Job) -> Option<Limit<'a>> {
        let start = job.phase.start()?;
        // A revert starts no coding agent, and may be urgent.
        if job.role.is_revert() || matches!(start, Start::Handover { has_room: true, .. }) {
            return None;
        }
        let plan = self.world.paying_plan_of(job);
        if let Some(limit) = plan.and_then(|plan| self.limit_of_plan(plan, job)) {
            return Some(limit);
        }
        if *start == Start::Launch
            && plan.is_some()
            && let Some(until) = self.accounts.holds_start(job)
        {
            return Some(Limit::Account(until));
        }
        let overlap =
            self.overlaps.get(&job.id).filter(|_| plan.is_some()).map(|other| Limit::Overlap(other));
        overlap
            .or_else(|| self.world.repair_ahead_of(job).map(Limit::Repair))
            .or_else(|| self.limit_on_jobs(job, plan))
            .or_else(|| self.pressure_on(job))
    }

    fn limit_of_plan(&self, plan: &'a Plan, job: &Job) -> Option<Limit<'a>> {
        let used = self.by_plan.get(&plan.id).copied().unwrap_or_default();
        let is_ready = plan.state != PlanState::Pending && plan.integration == Integration::Made;
        let is_new_work = job.member.is_some() && job.phase.is_unstarted();
        let is_halted = is_new_work && plan.mode == PlanMode::Supervisor && used.has_checkpoint;
        if !is_ready || is_halted || plan.budget_use.overrun.is_some() {
            return Some(Limit::Plan(plan));
        }
        let uncounted = used.waiting.min(plan.settings.unattended.max_waiting);
        let limit = plan.settings.max_parallel;
        (used.running - uncounted >= limit).then_some(Limit::MaxParallel(limit))
    }

    fn limit_on_jobs(&self, job: &'a Job, plan: Option<&Plan>) -> Option<Limit<'a>> {
        let Some(limits) = self.world.limits.get(&job.repo.git_dir) else { return Some(Limit::Unknown) };
        let in_repository = plan.and_then(|plan| plan.settings.max_jobs).or(limits.in_repository);
        let in_all = limits.in_all.unwrap_or(DEFAULT_MAX_JOBS.max(in_repository.unwrap_or_default()));
        let here = self.by_repository.get(&*job.repo.git_dir).copied().unwrap_or_default();
        let lent = self.lenders_of(job).count();
        let reached = in_repository
            .filter(|limit| here >= limit + lent)
            .or((self.in_all >= in_all + lent).then_some(in_all));
        reached.map(Limit::MaxJobs)
    }

    /// A running job that waits lends its room to the jobs that it has launched. Or each would wait for the other.
    fn lenders_of(&self, job: &'a Job) -> impl Iterator<Item = &'a Job> {
        let world = self.world;
        world.launchers_of(job).filter(|launcher| launcher.is_at_work() && world.waits_for_others(launcher))
    }

    fn pressure_on(&self, job: &'a Job) -> Option<Limit<'a>> {
        // An agent that is open has its memory already.
        if job.agent.live_run().is_some() {
            return None;
        }
        let lent = self.lenders_of(job).filter(|lender| lender.agent.has_process()).count();
        let is_alone = self.awake <= lent && self.world.local_test_runs() == 0;
        self.world.pressure_on(Newcomer { is_alone, restarts: job.agent.restarts }, self.granted)
    }

    /// Until when the job waits for a usage limit or a passing fault, and what that is.
    pub fn wait_of(&self, job: &'a Job) -> Option<(Time, String)> {
        match self.limit_on(job) {
            Some(Limit::Account(until)) => {
                Some((until, format!("the usage limit of {}", job.spec.agent.name)))
            }
            _ => self.accounts.wait_of(job),
        }
    }

    /// The queued jobs that start now, in order.
    fn grants(mut self) -> Vec<JobId> {
        let world = self.world;
        let may_start = |capacity: &Self, job: &'a Job| {
            job.phase.start().is_some()
                && job.spending.cap.is_none()
                && job.removal.is_none()
                && capacity.limit_on(job).is_none()
        };
        let mut line: Vec<_> =
            world.jobs.values().map(Arc::as_ref).filter(|job| may_start(&self, job)).collect();
        line.sort_by_cached_key(|job| place_in_line(job, world));
        let mut granted = Vec::new();
        for job in line {
            if may_start(&self, job) {
                self.count_running(job);
                self.count_under_way(job);
                granted.push(job.id);
                self.granted += 1;
            }
        }
        granted
    }
}

/// What a person has moved up goes first, and then work that has begun, by how long it has waited.
/// New jobs go in the order of their launch or their plan's. Within a plan they go by priority, then
/// the longest remaining chain, then the order of the file.
fn place_in_line(job: &Job, world: &World) -> impl Ord + use<> {
    let keeps_its_room = matches!(job.phase.start(), Some(Start::Handover { has_room: true, .. }));
    let is_new = job.phase.is_unstarted() && job.role.reviews().is_none();
    let waits_since = (!is_new).then_some(job.state_since);
    let rank = job.member.as_ref().map(|member| (member.priority, member.chain));
    (
        !keeps_its_room,
        Reverse(job.backlog.moved_up),
        is_new,
        waits_since,
        world.plan_of(job).map_or(job.serial, |plan| plan.serial),
        Reverse(rank),
        job.serial,
    )
}

impl World {
    pub fn capacity(&self) -> Capacity<'_> {
        let mut capacity = Capacity {
            world: self,
            accounts: self.usage_limits(),
            in_all: 0,
            awake: 0,
            granted: 0,
            by_repository: HashMap::new(),
            by_plan: HashMap::new(),
            overlaps: HashMap::new(),
        };
        for job in self.jobs.awake() {
            if job.state() == JobState::Running {
                capacity.count_running(job);
            }
            if job.state().is_under_way() {
                capacity.count_under_way(job);
            }
            if let Some(plan) = job.plan().filter(|_| job.checkpoint().is_some()) {
                capacity.by_plan.entry(plan).or_default().has_checkpoint = true;
            }
        }
        for plan in self.plans.values().filter(|plan| self.own_checkpoint(plan).is_some()) {
            capacity.by_plan.entry(plan.id).or_default().has_checkpoint = true;
        }
        capacity
    }

    /// Test runs come first, as a landing frees more than it takes.
    pub(super) fn grant(&mut self, now: Time) {
        self.count_warming_up(now);
        self.grant_test_turns(now);
        let granted = self.capacity().grants();
        self.jobs.edit_each(granted, |job| job.begin_attempt(now));
        self.grant_install_turns();
        self.count_warming_up(now);
    }

    /// Starts the queued job with this change, if it has room. Returns whether it has.
    pub fn try_start(&mut self, id: JobId, now: Time) -> Result<bool> {
        self.follow_predecessors();
        self.release_dependants(now);
        self.enforce_budgets(now);
        self.grant(now);
        Ok(self.job(id)?.state() == JobState::Running)
    }

    /// For a request that cannot wait. It refuses unless the queued job starts with this change.
    pub fn require_start(&mut self, id: JobId, now: Time) -> Result<()> {
        self.try_start(id, now)?;
        let job = self.job(id)?;
        permits::require_budget(job)?;
        match self.capacity().limit_on(job) {
            None => Ok(()),
            Some(Limit::MaxJobs(limit)) => {
                let error = Reason::TooManyJobs.because(match limit {
                    1 => "1 job is running, which is the limit".to_owned(),
                    _ => format!("{limit} jobs are running, which is the limit"),
                });
                Err(error.hint("wait for one, or raise `maxJobs`"))
            }
            Some(limit) => refuse!(TooManyJobs, "job \"{}\" would have to wait for {limit}", job.name),
        }
    }
}
