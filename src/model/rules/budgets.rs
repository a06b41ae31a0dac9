//! Holds jobs and plans to their budgets. It runs inside every transaction.

use crate::model::{
    budget::{Budget, Overrun},
    error::{Reason, Result},
    id::{JobId, Owner, PlanId, Time},
    job::{Cap, Job, state::JobState},
    plan::Plan,
    usage::{Total, Usage},
    world::World,
};

fn known(total: Option<Total>) -> Usage {
    total.map(|total| total.usage).unwrap_or_default()
}

impl Job {
    fn overrun(&self, now: Time) -> Option<Overrun> {
        self.budget_use.overrun_by(known(self.usage()), now)
    }

    /// Its agent is using the time of a budget.
    fn is_spending_time(&self) -> bool {
        self.is_at_work() && self.parking.is_none() && !self.waits_for_person()
    }
}

impl World {
    /// The usage of the plan's jobs, and of their reviewers.
    pub fn usage_of(&self, plan: &Plan) -> Option<Total> {
        let is_member = |id: JobId| self.jobs.get(&id).is_some_and(|job| job.plan() == Some(plan.id));
        let reviewers = self.jobs.values().filter(|job| job.reviews.is_some_and(is_member));
        Total::of(self.jobs_of(plan).chain(reviewers.map(|job| &**job)).flat_map(Job::usage_by_agent))
    }

    fn budgeted_plans(&self) -> Vec<PlanId> {
        let has_budget = |plan: &Plan| plan.budget_use.budget.is_set() || plan.budget_use.overrun.is_some();
        self.plans.values().filter(|plan| has_budget(plan)).map(|plan| plan.id).collect()
    }

    pub fn enforce_budgets(&mut self, now: Time) -> Result<()> {
        for id in self.budgeted_plans() {
            let plan = self.plan(id)?;
            let overrun = plan.budget_use.overrun_by(known(self.usage_of(plan)), now);
            if overrun != plan.budget_use.overrun {
                self.plan_mut(id)?.budget_use.overrun = overrun;
            }
        }
        let running = self.jobs.awake().filter(|job| job.state() == JobState::Running);
        let changed = running.filter_map(|job| {
            let cap = self.cap_on(job, now);
            (cap != job.cap).then_some((job.id, cap))
        });
        for (id, cap) in changed.collect::<Vec<_>>() {
            self.job_mut(id)?.set_cap(cap, now);
        }
        Ok(())
    }

    fn cap_on(&self, job: &Job, now: Time) -> Option<Cap> {
        let own = if job.budget_use.budget.is_set() { job.overrun(now) } else { None };
        let since = job.cap.as_ref().map_or(now, |cap| cap.overrun.since);
        match own {
            Some(overrun) => Some(Cap { overrun: Overrun { since, ..overrun }, is_plans: false }),
            None => {
                Some(Cap { overrun: self.live_plan_of(job)?.budget_use.overrun.clone()?, is_plans: true })
            }
        }
    }

    /// A job's time counts while its agent works, and a plan's while that of any of its jobs does.
    pub fn run_stopwatches(&mut self, now: Time) -> Result<()> {
        let budgeted = self.jobs.awake().filter(|job| job.budget_use.budget.is_set());
        let changed =
            budgeted.filter_map(|job| Some((job.id, job.budget_use.timed(job.is_spending_time(), now)?)));
        for (id, budget_use) in changed.collect::<Vec<_>>() {
            self.job_mut(id)?.budget_use = budget_use;
        }
        for id in self.budgeted_plans() {
            let plan = self.plan(id)?;
            let is_spending = self.awake_jobs_of(plan).any(Job::is_spending_time);
            if let Some(budget_use) = plan.budget_use.timed(is_spending, now) {
                self.plan_mut(id)?.budget_use = budget_use;
            }
        }
        Ok(())
    }

    /// When a budget of time runs out.
    pub fn deadline_of(&self, owner: Owner) -> Option<Time> {
        match owner {
            Owner::Job(id) => self.jobs.get(&id)?.budget_use.deadline(),
            Owner::Plan(id) => self.plans.get(&id)?.budget_use.deadline(),
        }
    }

    /// Changes the caps that `budget` sets. It refuses caps that are spent already.
    pub fn set_budget(&mut self, owner: Owner, budget: Budget, now: Time) -> Result<()> {
        let (usage, budget_use) = match owner {
            Owner::Job(id) => (self.job(id)?.usage(), &mut self.job_mut(id)?.budget_use),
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
