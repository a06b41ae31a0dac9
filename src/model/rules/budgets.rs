//! Holds jobs and plans to their budgets.

use std::{collections::HashSet, sync::Arc};

use crate::model::{
    Budget, Job, JobId, Owner, Plan, Reason, Result, Time, Usage, World,
    budget::Overrun,
    job::{
        Cap, InstallTurn,
        spending::{Launcher, set_cap},
    },
    rules::blocker::agent_blocker,
    usage::Total,
};

fn known(total: Option<Total>) -> Usage {
    total.map(|total| total.usage).unwrap_or_default()
}

fn usages(job: &Job) -> impl Iterator<Item = Option<Usage>> + use<> {
    job.attempts.usage_by_agent().into_iter().chain(job.spending.of_removed.map(Some))
}

/// Its agent is using the time of a budget.
fn is_spending_time(job: &Job) -> bool {
    let waits = job.agent.parking.is_some()
        || job.agent.is_asleep()
        || job.agent.install_turn() == Some(InstallTurn::Waiting);
    job.is_at_work() && !waits && agent_blocker(job).is_none()
}

impl World {
    /// The usage of the plan's jobs, of their reviewers, and of the jobs that they have launched.
    pub fn usage_of(&self, plan: &Plan) -> Option<Total> {
        let is_member = |job: &Job| job.plan() == Some(plan.id);
        let helpers = self.jobs.values().map(Arc::as_ref).filter(|job| {
            let author = job.role.reviews().and_then(|author| self.jobs.get(&author));
            !is_member(job) && author.map(Arc::as_ref).into_iter().chain(self.sponsors_of(job)).any(is_member)
        });
        Total::of(self.jobs_of(plan).chain(helpers).flat_map(usages))
    }

    /// What counts against the job's own budget.
    fn usage_under(&self, job: &Job) -> Usage {
        let launched = self.jobs.values().map(Arc::as_ref).filter(|other| self.is_launched_by(other, job));
        known(Total::of(launched.chain([job]).flat_map(usages)))
    }

    /// The jobs whose own budgets cover it besides its own. A reviewer is our doing, and not its author's.
    fn sponsors_of<'a>(&'a self, job: &'a Job) -> impl Iterator<Item = &'a Job> {
        self.launchers_of(job).filter(|_| job.role.reviews().is_none())
    }

    fn is_launched_by(&self, job: &Job, launcher: &Job) -> bool {
        self.sponsors_of(job).any(|sponsor| sponsor.id == launcher.id)
    }

    /// Whether its budget keeps a job that it has launched from working.
    pub(super) fn holds_launched_jobs(&self, id: JobId) -> bool {
        self.jobs
            .awake()
            .filter_map(|job| job.spending.cap.as_ref()?.launcher.as_ref())
            .any(|launcher| launcher.id == id)
    }

    /// Forgets the job. What it has used still counts against the budget of the job that launched it.
    pub fn remove_job(&mut self, id: JobId) {
        let Some(job) = self.jobs.get(&id).cloned() else { return };
        let sponsor = self.sponsors_of(&job).next().map(|sponsor| sponsor.id);
        if let Some((sponsor, total)) = sponsor.zip(Total::of(usages(&job))) {
            self.jobs.change(sponsor, |sponsor| {
                sponsor.spending.of_removed =
                    Some(sponsor.spending.of_removed.unwrap_or_default() + total.usage);
            });
        }
        self.jobs.remove(id);
    }

    /// Each change begins with this, so that no budget is judged on time for which the machine has slept.
    pub fn set_clock_origin(&mut self, origin: Time, now: Time) {
        self.clock_origin = origin;
        let slept = self
            .jobs
            .awake()
            .filter_map(|job| Some((job.id, job.spending.budget_use.without_sleep(origin, now)?)));
        for (id, timed) in slept.collect::<Vec<_>>() {
            self.jobs.change(id, |job| job.spending.budget_use = timed);
        }
        for plan in self.budgeted_plans() {
            if let Some(timed) = plan.budget_use.without_sleep(origin, now) {
                self.edit_plan(plan.id, |plan| plan.budget_use = timed);
            }
        }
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
        // A launcher may have ended, and then has no cap that would tell what to raise its budget to.
        let launchers = self
            .jobs
            .awake()
            .flat_map(|job| self.sponsors_of(job))
            .filter(|job| job.spending.budget().is_set());
        let changed = launchers.filter_map(|job| {
            let overrun = job.spending.budget_use.overrun_by(self.usage_under(job), now);
            (overrun != job.spending.budget_use.overrun).then_some((job.id, overrun))
        });
        for (id, overrun) in changed.collect::<Vec<_>>() {
            self.jobs.change(id, |job| job.spending.budget_use.overrun = overrun);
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
        let since = job.spending.cap.as_ref().map_or(now, |cap| cap.overrun.since);
        let of_sponsor = |sponsor: &Job| {
            let launcher =
                Some(Launcher { id: sponsor.id, name: sponsor.name.clone(), plan: sponsor.plan() });
            Some(Cap { launcher, ..self.own_cap(sponsor, since, now)? })
        };
        self.own_cap(job, since, now).or_else(|| self.sponsors_of(job).find_map(of_sponsor))
    }

    /// By the job's own budget, or else by its plan's.
    fn own_cap(&self, job: &Job, since: Time, now: Time) -> Option<Cap> {
        let budget_use = Some(&job.spending.budget_use).filter(|own| own.budget.is_set());
        match budget_use.and_then(|own| own.overrun_by(self.usage_under(job), now)) {
            Some(overrun) => {
                Some(Cap { overrun: Overrun { since, ..overrun }, is_plans: false, launcher: None })
            }
            None => {
                let overrun = self.paying_plan_of(job)?.budget_use.overrun.clone()?;
                Some(Cap { overrun, is_plans: true, launcher: None })
            }
        }
    }

    /// A job's time counts while its agent works, or that of a job which it has launched. A live plan's counts while
    /// that of any of its jobs or reviewers does.
    pub(super) fn run_stopwatches(&mut self, now: Time) {
        let origin = self.clock_origin;
        let mut spenders = HashSet::new();
        let mut spending_plans = HashSet::new();
        for job in self.jobs.awake().filter(|job| is_spending_time(job)) {
            for payer in self.sponsors_of(job).chain([job]) {
                spenders.insert(payer.id);
                spending_plans.extend(self.paying_plan_of(payer).map(|plan| plan.id));
            }
        }
        let launchers = self.jobs.awake().flat_map(|job| self.sponsors_of(job));
        let changed = self.jobs.awake().chain(launchers).filter_map(|job| {
            Some((job.id, job.spending.budget_use.timed(spenders.contains(&job.id), origin, now)?))
        });
        for (id, timed) in changed.collect::<Vec<_>>() {
            self.jobs.change(id, |job| job.spending.budget_use = timed);
        }
        for plan in self.budgeted_plans() {
            if let Some(timed) = plan.budget_use.timed(spending_plans.contains(&plan.id), origin, now) {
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
            Owner::Job(id) => (self.usage_under(self.job(id)?), &mut self.job_mut(id)?.spending.budget_use),
            Owner::Plan(id) => {
                self.plan(id)?.require_live()?;
                (known(self.usage_of(self.plan(id)?)), &mut self.plan_mut(id)?.budget_use)
            }
        };
        budget_use.budget = budget.over(budget_use.budget);
        let Some(overrun) = budget_use.overrun_by(usage, now) else { return Ok(()) };
        let error = Reason::WrongState.because(format!("that budget is spent already: {}", overrun.spent));
        Err(error.hint(format!("pass --budget {}", overrun.raised)))
    }
}

impl Cap {
    /// Whose budget it is, for a cap on this job.
    pub fn owner(&self, job: &Job) -> Owner {
        let (id, plan) =
            self.launcher.as_ref().map_or((job.id, job.plan()), |launcher| (launcher.id, launcher.plan));
        plan.filter(|_| self.is_plans).map_or(Owner::Job(id), Owner::Plan)
    }

    pub fn describe(&self) -> String {
        let budget = match (&self.launcher, self.is_plans) {
            (None, false) => "its budget".to_owned(),
            (None, true) => "its plan's budget".to_owned(),
            (Some(launcher), false) => format!("the budget of {}, which launched it,", launcher.name),
            (Some(launcher), true) => {
                format!("the budget of the plan of {}, which launched it,", launcher.name)
            }
        };
        format!("{budget} is spent: {}", self.overrun.spent)
    }
}
