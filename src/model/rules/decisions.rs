//! What a person's decisions, or the loss of its branch, do to a plan and its jobs.

use std::sync::Arc;

use crate::model::{
    Agent, Budget, CommitId, Failure, FailureKind, Job, JobId, JobState, Owner, Phase, PlanId, PlanState,
    PrePr, QueuedMessage, Result, Start, Ticket, Time, World,
    job::{Handover, handover, parking},
    refuse,
    rules::{
        permits,
        steps::{may_prompt, takes_next_message},
    },
};

/// What `mission resume` asks for.
#[derive(Clone)]
pub struct Resumption {
    pub message: String,
    /// Another agent, to take the job over.
    pub successor: Option<Arc<Agent>>,
    /// The caps to change.
    pub budget: Budget,
}

impl World {
    pub fn resume(
        &mut self,
        id: JobId,
        Resumption { message, successor, budget }: Resumption,
        now: Time,
    ) -> Result<()> {
        if budget.is_set() {
            self.set_budget(Owner::Job(id), budget, now)?;
        }
        // The rules lift the cap once the change is whole. Lifting it now would wake an agent that is to leave.
        let mut uncapped = Job::clone(self.job(id)?);
        uncapped.spending.cap = self.cap_on(&uncapped, now).filter(|_| uncapped.phase.is_with_agent());
        let is_for_launched_jobs = budget.is_set() && message.is_empty() && self.holds_launched_jobs(id);
        let job = self.job_mut(id)?;
        if let Some(to) = successor {
            permits::may_hand_over(&uncapped)?;
            handover::order(job, Handover { to, why: "it was asked for".to_owned(), note: message }, now);
        } else if budget.is_set() && job.phase.is_with_agent() && !parking::can_be_woken(job) {
            // The new budget sets it going, or it never stopped.
            if !message.is_empty() {
                job.agent.queue_message(message);
                job.mark_answered();
            }
        } else if !is_for_launched_jobs {
            permits::may_resume(&uncapped)?;
            if parking::can_be_woken(job) {
                parking::order_wake(job, &message, now);
            } else if permits::may_move_up(job) {
                move_up(job, message, now)?;
            } else if job.is_at_work() {
                // It is asleep, and has its room.
                job.agent.tell(if message.is_empty() {
                    QueuedMessage::go_on()
                } else {
                    QueuedMessage::automatic(message)
                });
                job.mark_answered();
            } else {
                job.queue_for(Start::Resume(message), now);
            }
        }
        Ok(())
    }

    /// Starts a pending plan, or clears the checkpoint that belongs to no job.
    pub fn approve_plan(&mut self, id: PlanId, now: Time) -> Result<()> {
        self.drop_lost_jobs(id, now)?;
        let held: Vec<_> =
            self.jobs_of(self.plan(id)?).filter(|job| job.hold().is_some()).map(|job| job.id).collect();
        for job in held {
            if let Some(ticket) = self.job_mut(job)?.phase.ticket_mut() {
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
            if self.job(job)?.phase.is_unstarted() {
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
        let dependants = if job.work.landing().is_some() { Vec::new() } else { self.dependants(job) };
        let drop = |id| {
            let job = self.job_mut(id)?;
            job.enter(Phase::Canceled, now).map(|()| job.name.to_string())
        };
        [id].into_iter().chain(dependants).map(drop).collect()
    }

    /// Stops a job that is on its way anywhere. Returns whether it had stopped already.
    pub fn stop(&mut self, id: JobId, now: Time) -> Result<bool> {
        let job = self.job(id)?;
        if self.has_ended(job) {
            return Ok(job.agent.live_run().is_none());
        }
        let failure = self.live_plan_of(job).map(|_| Failure::new(FailureKind::JobFailed, "it was killed"));
        self.withhold_push(id)?;
        self.job_mut(id)?.enter(Phase::Stopped(failure), now)?;
        Ok(false)
    }

    /// Whether a kill would change anything.
    pub fn can_be_killed(&self, job: &Job) -> bool {
        !self.has_ended(job) || job.agent.live_run().is_some() || job.agent.is_asleep()
    }

    /// The job no longer lands by itself, and leaves the queue or its checkpoint. Its agent goes on.
    pub fn cancel_landing(&mut self, id: JobId, now: Time) -> Result<()> {
        self.may_cancel_landing(self.job(id)?)?;
        let may_be_pushing = self.job(id)?.work.awaits_push();
        self.withhold_push(id)?;
        let job = self.job_mut(id)?;
        job.work.withdraw_request();
        // One that has reached a pull request goes on with that, and a push that has begun is still recorded.
        if job.work.pull_request.is_none() && !may_be_pushing {
            job.work.proposal = None;
        }
        if job.ticket().is_some() || job.review().is_some() {
            job.reconsider(now)?;
        }
        Ok(())
    }

    /// Refuses jobs that would wait for ever, as what they depend on was skipped.
    pub fn refuse_orphans(&self, id: PlanId) -> Result<()> {
        for job in self.jobs_of(self.plan(id)?).filter(|job| job.phase.is_unstarted()) {
            let mut parents = job.depends_on().iter().filter_map(|parent| self.jobs.get(parent));
            if let Some(skipped) =
                parents.find(|parent| parent.state() == JobState::Canceled && parent.work.landing().is_none())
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
            self.job_mut(job)?.enter(Phase::Canceled, now)?;
        }
        let plan = self.plan_mut(id)?;
        plan.enter(if failure.is_some() { PlanState::Failed } else { PlanState::Canceled }, now);
        plan.failure = failure;
        Ok(())
    }

    /// A message that was queued while the job ran sets it to work again, once its agent can take that.
    pub(super) fn reopen_for_messages(&mut self, now: Time) {
        let is_due = |job: &Job| {
            let is_finished = job.state() == JobState::Completed || job.failure().is_some();
            is_finished
                && (job.agent.live_run().is_some() || job.agent.is_asleep())
                && takes_next_message(job)
        };
        self.jobs.edit_each(self.jobs.awake_where(is_due), |job| job.queue_for(Start::Message, now));
        let limits = self.usage_limits();
        let is_called = |job: &Job| {
            job.is_at_work() && job.agent.is_asleep() && takes_next_message(job) && may_prompt(job, &limits)
        };
        self.jobs.edit_each(self.jobs.awake_where(is_called), |job| job.agent.go_on(now));
    }

    /// Queues the base branch's tip for the plan's own branch.
    pub fn queue_sync(&mut self, id: PlanId, commit: CommitId, now: Time) -> Result<()> {
        let place = self.next_place();
        let plan = self.plan_mut(id)?;
        plan.require_live()?;
        plan.sync_failure = None;
        plan.ticket = Some(Ticket::new(plan.branch.clone(), commit, place, now));
        Ok(())
    }

    pub fn lose_branch(&mut self, id: PlanId, now: Time) -> Result<()> {
        let gone = format!("its integration branch {} is gone", self.plan(id)?.branch);
        self.abandon(id, Some(Failure::new(FailureKind::Infrastructure, gone)), now)
    }
}

/// Puts a job that waits at the front. It waits no longer for a job that will not land.
fn move_up(job: &mut Job, message: String, now: Time) -> Result<()> {
    if !message.is_empty() && job.agent.run.is_none() {
        return Err(permits::never_started(job).hint("send the message once it runs"));
    }
    if !message.is_empty() {
        job.agent.queue_message(message);
    }
    job.backlog.moved_up = Some(now);
    job.backlog.after.retain(|predecessor| predecessor.trouble.is_none());
    if job.state() == JobState::Stopped {
        job.queue_for(Start::Launch, now);
    }
    Ok(())
}
