//! What a person's decisions, or the loss of its branch, do to a plan and its jobs.

use crate::{
    model::{
        error::Result,
        failure::{Failure, FailureKind},
        id::{JobId, PlanId, Time},
        job::{Job, state::JobState},
        plan::{PlanState, PrePr},
        world::World,
    },
    refuse,
};

impl World {
    /// Starts a pending plan, or clears the checkpoint that belongs to no job.
    pub fn approve_plan(&mut self, id: PlanId, now: Time) -> Result<()> {
        self.drop_lost_jobs(id, now)?;
        let held: Vec<_> =
            self.jobs_of(self.plan(id)?).filter(|job| job.hold().is_some()).map(|job| job.id).collect();
        for job in held {
            if let Some(ticket) = self.job_mut(job)?.ticket_mut() {
                ticket.retry(now);
            }
        }
        let plan = self.plan_mut(id)?;
        plan.require_live()?;
        if let Some(ticket) = &mut plan.ticket {
            ticket.retry(now);
        }
        if plan.failure.take().is_some() {
            plan.retried = Some(now);
        } else if plan.pre_pr == PrePr::Waiting {
            plan.pre_pr = PrePr::Cleared;
        }
        if plan.state == PlanState::Pending {
            plan.enter(PlanState::Running, now);
        }
        Ok(())
    }

    /// Takes the jobs whose rows could not be read out of the plan, and skips those that wait for them.
    fn drop_lost_jobs(&mut self, id: PlanId, now: Time) -> Result<()> {
        let plan = self.plan(id)?.clone();
        let is_lost = |job: &JobId| plan.jobs.contains(job) && !self.jobs.contains_key(job);
        let kept: Vec<_> = plan.jobs.iter().copied().filter(|job| !is_lost(job)).collect();
        let waiting = self.jobs_of(&plan).filter(|job| job.depends_on().iter().any(is_lost));
        for job in waiting.map(|job| job.id).collect::<Vec<_>>() {
            if self.job(job)?.state().is_unstarted() {
                self.skip(job, now)?;
            }
        }
        self.plan_mut(id).map(|plan| plan.jobs = kept)
    }

    /// Drops a job, and those that cannot start without it. Returns their names.
    pub fn skip(&mut self, id: JobId, now: Time) -> Result<Vec<String>> {
        let job = self.job(id)?;
        self.may_skip(job)?;
        // What it landed in an earlier attempt is still there to build on.
        let dependants = if job.landing.is_some() { Vec::new() } else { self.dependants(job) };
        let drop = |id| {
            let job = self.job_mut(id)?;
            job.cancel(now).map(|()| job.name.to_string())
        };
        [id].into_iter().chain(dependants).map(drop).collect()
    }

    /// Stops a job that is on its way anywhere. Returns whether it had stopped already.
    pub fn stop(&mut self, id: JobId, now: Time) -> Result<bool> {
        let job = self.job(id)?;
        if !self.is_moving(job) {
            return Ok(job.live_run().is_none());
        }
        let failure = self.live_plan_of(job).map(|_| Failure::new(FailureKind::JobFailed, "it was killed"));
        self.withhold_push(id)?;
        self.job_mut(id)?.stop(failure, now)?;
        Ok(false)
    }

    /// Whether a kill would change anything.
    pub fn can_be_killed(&self, job: &Job) -> bool {
        self.is_moving(job) || job.live_run().is_some()
    }

    /// Whether the job gets further without a person.
    pub fn is_moving(&self, job: &Job) -> bool {
        let state = job.state();
        let is_bound_for_reviewer =
            state == JobState::Completed && job.settings().review.by.is_some() && self.awaits_inspection(job);
        state.is_unstarted()
            || state == JobState::Running
            || state.is_in_train()
            || self.awaits_pin(job)
            || job.awaits_reviewer()
            || job.awaits_push()
            || is_bound_for_reviewer
    }

    /// The job no longer lands by itself, and leaves the queue or its checkpoint. Its agent goes on.
    pub fn cancel_landing(&mut self, id: JobId, now: Time) -> Result<()> {
        self.may_cancel_landing(self.job(id)?)?;
        self.withhold_push(id)?;
        let job = self.job_mut(id)?;
        job.lands = false;
        if let Some(submission) = &mut job.review_record.submission {
            submission.is_accepted = false;
        }
        if job.ticket().is_some() || job.review().is_some() {
            job.reconsider(now)?;
        }
        Ok(())
    }

    /// Refuses jobs that would wait for ever, as what they depend on was skipped.
    pub fn refuse_orphans(&self, id: PlanId) -> Result<()> {
        for job in self.jobs_of(self.plan(id)?).filter(|job| job.state().is_unstarted()) {
            let mut parents = job.depends_on().iter().filter_map(|parent| self.jobs.get(parent));
            if let Some(skipped) =
                parents.find(|parent| parent.state() == JobState::Canceled && parent.landing.is_none())
            {
                refuse!(BadPlan, "job \"{}\" depends on \"{}\", which was skipped", job.name, skipped.name);
            }
        }
        Ok(())
    }

    /// Ends a plan that has not completed. Its jobs keep their worktrees.
    pub fn abandon(&mut self, id: PlanId, failure: Option<Failure>, now: Time) -> Result<()> {
        if !self.plan(id)?.state.is_live() {
            return Ok(());
        }
        let unfinished = self.jobs_of(self.plan(id)?).filter(|job| !job.state().is_done());
        for job in unfinished.map(|job| job.id).collect::<Vec<_>>() {
            self.job_mut(job)?.cancel(now)?;
        }
        let plan = self.plan_mut(id)?;
        plan.enter(if failure.is_some() { PlanState::Failed } else { PlanState::Canceled }, now);
        plan.failure = failure;
        Ok(())
    }

    pub fn lose_branch(&mut self, id: PlanId, now: Time) -> Result<()> {
        let gone = format!("its integration branch {} is gone", self.plan(id)?.branch);
        self.abandon(id, Some(Failure::new(FailureKind::Infrastructure, gone)), now)
    }
}
