//! What can be done with the result of a plan that has completed. To land it, the plan finishes once more.

use crate::model::{
    Branch, CommitId, Finish, Integration, Job, LandAs, Phase, Plan, PlanId, PlanState, PrePr, Reason,
    Result, Role, Spec, Time, World,
    pull_request::{Facts, Status},
    refuse,
};

impl World {
    /// For reading only: the plan's first job under the plan's name, standing as the plan's result does.
    pub fn result_as_job(&self, plan: &Plan) -> Option<Job> {
        let first = self.jobs_of(plan).next()?;
        let (id, spec) = (first.id, Spec::clone(&first.spec));
        let job = Job::new(
            id,
            plan.name.clone(),
            plan.repo.clone(),
            plan.terminal.clone(),
            spec,
            Role::Author,
            plan.created,
        );
        let phase = match plan.landing {
            Some(_) => Phase::Merged { has_new_work: false },
            None if self.jobs_of(plan).all(|job| job.state().is_done()) => Phase::Completed,
            None => Phase::Running,
        };
        Some(Job { phase, state_since: plan.state_since, ..job })
    }

    /// The facts of the plan's pull request, once that has merged.
    pub fn merged_pull_request(&self, plan: &Plan) -> Option<&Facts> {
        let (facts, _) = self.pull_request(plan.pull_request.as_ref()?)?.facts.as_ref()?;
        (facts.status == Status::Merged).then_some(facts)
    }

    /// The job's plan, if the job's work has merged there and has yet to land from there.
    pub fn plan_with_unlanded(&self, job: &Job) -> Option<&Plan> {
        let plan = self.plan_of(job).filter(|plan| plan.landing.is_none())?;
        let is_merged = self.merged_pull_request(plan).is_some();
        (!is_merged && job.work.landing()?.branch() == &plan.branch).then_some(plan)
    }

    /// Returns the branch that the result would go to.
    pub fn may_land_plan(&self, plan: &Plan, into: Option<Branch>) -> Result<Branch> {
        let name = &plan.name;
        if plan.is_abandoned() || plan.integration == Integration::Gone {
            let error = Reason::WrongState
                .because(format!("the plan \"{name}\" is {}, and its branch is gone", plan.state));
            return Err(error.hint("`mission trash` lists what can be restored"));
        }
        if !self.jobs_of(plan).all(|job| job.state().is_done() || was_undone_with(plan, job)) {
            let error =
                Reason::WrongState.because(format!("the plan \"{name}\" has jobs that have yet to merge"));
            return Err(error.hint(format!("see `mission plan status {}`", plan.id)));
        }
        if let Some(job) = self.jobs_of(plan).find(|job| !self.has_ended(job) && !was_undone_with(plan, job))
        {
            refuse!(WrongState, "job \"{}\" of the plan is at work again; wait for it first", job.name);
        }
        let Some(target) = into.or(plan.base_branch.clone()) else {
            let error = Reason::NoTarget.because(format!("the plan \"{name}\" did not start from a branch"));
            return Err(error.hint("land it with --into BRANCH"));
        };
        if target == plan.branch {
            refuse!(BadRequest, "{target} is the plan's own branch");
        }
        Ok(target)
    }

    /// `tip` is the commit of the plan's branch that the person asks for.
    pub fn land_plan_result(
        &mut self,
        id: PlanId,
        target: Branch,
        land_as: LandAs,
        tip: CommitId,
        now: Time,
    ) -> Result<()> {
        let plan = self.plan(id)?.clone();
        let undone: Vec<_> =
            self.jobs_of(&plan).filter(|job| was_undone_with(&plan, job)).map(|job| job.id).collect();
        self.jobs.edit_each(undone, |job| {
            for landing in job.work.landings.iter_mut().filter(|landing| landing.target == plan.branch) {
                (landing.is_undone, landing.onward) = (false, None);
            }
            job.work.confirm_landing_on(&plan.branch);
            job.notice = None;
            job.set_phase(Phase::Merged { has_new_work: false }, now);
        });
        let plan = self.plan_mut(id)?;
        if plan.state == PlanState::Completed {
            plan.finish_before_landing = Some((plan.finish, plan.base_branch.clone()));
        }
        plan.finish = if land_as == LandAs::Pr { Finish::Pr } else { Finish::Merge };
        plan.base_branch = Some(target);
        plan.tip = Some(tip);
        plan.pre_pr = PrePr::Cleared;
        plan.ticket = None;
        plan.tested = None;
        plan.looked_at = None;
        plan.failure = None;
        plan.retried = Some(now);
        plan.enter(PlanState::Merging, now);
        Ok(())
    }

    /// The result stays on the plan's branch.
    pub fn cancel_plan_landing(&mut self, id: PlanId, now: Time) -> Result<()> {
        let plan = self.plan_mut(id)?;
        let Some(before) = plan.finish_before_landing.take() else {
            refuse!(WrongState, "nobody has asked to land the plan \"{}\"", plan.name);
        };
        (plan.finish, plan.base_branch) = before;
        plan.failure = None;
        plan.enter(PlanState::Completed, now);
        Ok(())
    }

    /// The branch that took the result no longer has it, so it waits to be landed again.
    pub fn lose_plan_landing(&mut self, id: PlanId) {
        self.edit_plan(id, |plan| {
            plan.landing = None;
            plan.finish = Finish::Branch;
        });
    }
}

/// Its work is still on the plan's branch, and left the base when the plan's result did.
fn was_undone_with(plan: &Plan, job: &Job) -> bool {
    let is_undone = job.work.landing().is_none() && job.work.landing_on(&plan.branch).is_some();
    is_undone && job.phase == Phase::Completed
}
