//! Holds jobs and plans to their budgets.

use std::sync::Arc;

use crate::model::{
    Budget, Job, JobId, Owner, Plan, Reason, Result, Time, Usage, World,
    budget::Overrun,
    job::{Cap, spending::set_cap},
    rules::blocker::agent_blocker,
    usage::Total,
};

fn known(total: Option<Total>) -> Usage {
    total.map(|total| total.usage).unwrap_or_default()
}

/// Its agent is using the time of a budget.
fn is_spending_time(job: &Job) -> bool {
    job.is_at_work() && job.agent.parking.is_none() && agent_blocker(job).is_none()
}

impl World {
    /// The usage of the plan's jobs, and of their reviewers.
    pub fn usage_of(&self, plan: &Plan) -> Option<Total> {
        let is_member = |id: JobId| self.jobs.get(&id).is_some_and(|job| job.plan() == Some(plan.id));
        let reviewers = self.jobs.values().filter(|job| job.role.reviews().is_some_and(is_member));
        Total::of(
            self.jobs_of(plan)
                .chain(reviewers.map(|job| &**job))
                .flat_map(|job| job.attempts.usage_by_agent()),
        )
    }

    fn budgeted_plans(&self) -> Vec<Arc<Plan>> {
        let has_budget = |plan: &Plan| plan.budget_use.budget.is_set() || plan.budget_use.overrun.is_some();
        self.plans.values().filter(|plan| has_budget(plan)).cloned().collect()
    }

    pub(super) fn enforce_budgets(&mut self, now: Time) {
        for plan in self.budgeted_plans() {
            let overrun = plan.budget_use.overrun_by(known(self.usage_of(&plan)), now);
            if overrun != plan.budget_use.overrun {
                self.edit_plan(plan.id, |plan| plan.budget_use.overrun = overrun);
            }
        }
        // A plan tells of the jobs that its budget keeps from starting at all.
        let is_subject =
            |job: &&Job| job.phase.is_with_agent() && !(job.member.is_some() && job.phase.is_unstarted());
        let changed = self.jobs.awake().filter(is_subject).filter_map(|job| {
            let cap = self.cap_on(job, now);
            (cap != job.spending.cap).then_some((job.id, cap))
        });
        for (id, cap) in changed.collect::<Vec<_>>() {
            self.jobs.change(id, |job| set_cap(job, cap, now));
        }
    }

    pub(super) fn cap_on(&self, job: &Job, now: Time) -> Option<Cap> {
        let own = if job.spending.budget_use.budget.is_set() {
            job.spending.budget_use.overrun_by(known(job.attempts.usage()), now)
        } else {
            None
        };
        let since = job.spending.cap.as_ref().map_or(now, |cap| cap.overrun.since);
        match own {
            Some(overrun) => Some(Cap { overrun: Overrun { since, ..overrun }, is_plans: false }),
            None => {
                Some(Cap { overrun: self.paying_plan_of(job)?.budget_use.overrun.clone()?, is_plans: true })
            }
        }
    }

    /// A job's time counts while its agent works, and a live plan's while that of any of its jobs or reviewers does.
    pub(super) fn run_stopwatches(&mut self, now: Time) {
        let changed = self
            .jobs
            .awake()
            .filter_map(|job| Some((job.id, job.spending.budget_use.timed(is_spending_time(job), now)?)));
        for (id, timed) in changed.collect::<Vec<_>>() {
            self.jobs.change(id, |job| job.spending.budget_use = timed);
        }
        for plan in self.budgeted_plans() {
            let is_its = |job: &Job| self.paying_plan_of(job).is_some_and(|own| own.id == plan.id);
            let is_spending = self.jobs.awake().any(|job| is_spending_time(job) && is_its(job));
            if let Some(timed) = plan.budget_use.timed(is_spending, now) {
                self.edit_plan(plan.id, |plan| plan.budget_use = timed);
            }
        }
    }

    /// Its spent budget, if it has jobs that would run otherwise.
    pub fn budget_in_the_way<'a>(&self, plan: &'a Plan) -> Option<&'a Overrun> {
        let overrun = plan.budget_use.overrun.as_ref()?;
        let would_run = |job: &Job| job.phase.is_with_agent();
        (plan.state.is_live() && self.jobs_of(plan).any(would_run)).then_some(overrun)
    }

    /// When a budget of time runs out.
    pub fn deadline_of(&self, owner: Owner) -> Option<Time> {
        match owner {
            Owner::Job(id) => self.jobs.get(&id)?.spending.budget_use.deadline(),
            Owner::Plan(id) => self.plans.get(&id)?.budget_use.deadline(),
        }
    }

    /// Changes the caps that `budget` sets. It refuses caps that are spent already.
    pub fn set_budget(&mut self, owner: Owner, budget: Budget, now: Time) -> Result<()> {
        let (usage, budget_use) = match owner {
            Owner::Job(id) => (self.job(id)?.attempts.usage(), &mut self.job_mut(id)?.spending.budget_use),
            Owner::Plan(id) => {
                self.plan(id)?.require_live()?;
                (self.usage_of(self.plan(id)?), &mut self.plan_mut(id)?.budget_use)
            }
        };
        budget_use.budget = budget.over(budget_use.budget);
        let Some(overrun) = budget_use.overrun_by(known(usage), now) else { return Ok(()) };
        let error = Reason::WrongState.because(format!("that budget is spent already: {}", overrun.spent));
        Err(error.hint(format!("pass --budget {}", overrun.raised)))
    }
}

impl Cap {
    pub fn describe(&self) -> String {
        let whose = if self.is_plans { "its plan's" } else { "its" };
        format!("{whose} budget is spent: {}", self.overrun.spent)
    }
}
