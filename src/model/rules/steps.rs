//! The effects that the world's state calls for.
//!
//! A request records an intent, and a step carries it out. Steps are read off the state, so a new
//! daemon picks up exactly where the last one stopped, with no separate path for recovery.

use std::collections::HashSet;

use super::accounts::Limits;
use crate::model::{
    agent::signals::Activity,
    id::Owner,
    job::{Job, Typing, WakeStage, state::JobState},
    plan::{Finish, Integration, Plan, PlanState},
    pull_request::PullRequest,
    world::{World, step::Step},
};

impl World {
    pub fn steps(&self) -> HashSet<Step> {
        let limits = self.limits();
        let jobs = self.jobs.awake().flat_map(|job| self.job_steps(job, &limits));
        jobs.chain(self.plans.values().flat_map(|plan| self.plan_steps(plan))).collect()
    }

    /// Whether the step is still called for. Each step asks again once it holds its lock.
    pub fn calls_for(&self, step: &Step, owner: Owner) -> bool {
        match owner {
            Owner::Job(id) => {
                self.jobs.get(&id).is_some_and(|job| self.job_steps(job, &self.limits()).contains(step))
            }
            Owner::Plan(id) => self.plans.get(&id).is_some_and(|plan| self.plan_steps(plan).contains(step)),
        }
    }

    /// It has completed, and goes to the train without being asked again.
    pub fn awaits_pin(&self, job: &Job) -> bool {
        let bound = job.lands || self.live_plan_of(job).is_some();
        job.state() == JobState::Completed && job.review().is_none() && bound
    }

    /// Work that is on its way to the train is read when its commit is taken.
    pub fn awaits_inspection(&self, job: &Job) -> bool {
        job.has_loose_work() && !job.is_read() && !job.is_worktree_removed() && !self.awaits_pin(job)
    }

    fn job_steps(&self, job: &Job, limits: &Limits) -> Vec<Step> {
        if job.is_dormant() {
            return Vec::new();
        }
        if job.removal.is_some() {
            return vec![Step::Remove(job.id)];
        }
        let live = job.live_run_id();
        let abandoned = matches!(job.state(), JobState::Stopped | JobState::Canceled) && job.pane().is_some();
        let is_unneeded = job.is_unneeded() && live.is_some() && !job.is_mid_turn();
        let may_prompt = job.handover.is_none() && job.cap.is_none() && !limits.holds_prompts(job);
        let has_transcript = job.run.as_ref().is_some_and(|run| run.signals.transcript.is_some());
        let must_stop = job.cap.is_some() && job.is_at_work() && live.is_some() && job.may_be_spending();
        let has_message = job.repair().is_none() && live.is_some() && may_prompt && job.takes_next_message();
        let steps = [
            (job.is_at_work() && job.is_starting()).then_some(Step::Start(job.id)),
            if has_transcript { job.run_id().map(Step::ReadTranscript) } else { None },
            (job.parking.is_some() && job.cap.is_none()).then_some(Step::Wake(job.id)),
            (job.handover.is_some() && job.cap.is_none()).then_some(Step::HandOver(job.id)),
            must_stop.then_some(Step::Interrupt(job.id)),
            job.budget_use.deadline().map(|_| Step::TimeBudget(Owner::Job(job.id))),
            live.map(Step::Watch),
            (abandoned || is_unneeded).then_some(Step::Halt(job.id)),
            (self.awaits_pin(job)
                && job.outbox.is_empty()
                && !job.is_worktree_removed()
                && !job.awaits_reviewer())
            .then_some(Step::Pin(job.id)),
            self.awaits_inspection(job).then_some(Step::Inspect(job.id)),
            (job.awaits_reviewer() && job.assignment().is_none()).then_some(Step::AssignReviewer(job.id)),
            (job.repair().is_some() && may_prompt && self.repair_ahead_of(job).is_none())
                .then_some(Step::Repair(job.id)),
            (has_message || job.typing() == Some(Typing::Submitting)).then_some(Step::Deliver(job.id)),
            (job.pending.is_some() || job.needs_its_worktree_back()).then_some(Step::Recover(job.id)),
            job.awaits_clearing().then_some(Step::Clear(job.id)),
            job.ticket().map(|ticket| Step::Train(ticket.queue_id(&job.repo))),
            self.may_push(job).then_some(Step::Push(job.id)),
            job.open_pull_request().map(|_| Step::PollPullRequests(job.repo.git_dir.clone())),
            job.awaits_conclusion().then_some(Step::Conclude(job.id)),
            job.is_on_radar().then(|| Step::Radar(job.repo.git_dir.clone())),
        ];
        steps.into_iter().flatten().collect()
    }

    fn plan_steps(&self, plan: &Plan) -> Vec<Step> {
        let finishing = match plan.finish {
            Finish::Pr => plan.state == PlanState::CreatingPr,
            Finish::Merge => {
                plan.state == PlanState::Merging
                    && plan.ticket.is_none()
                    && self.jobs_of(plan).all(|job| job.state().is_done())
            }
            Finish::Branch => false,
        };
        let is_proposed =
            !plan.jobs.is_empty() && plan.pull_request.as_ref().is_some_and(PullRequest::is_open);
        let steps = [
            (plan.state.is_live() && plan.integration == Integration::Intended)
                .then_some(Step::Prepare(plan.id)),
            plan.budget_use.deadline().map(|_| Step::TimeBudget(Owner::Plan(plan.id))),
            finishing.then_some(Step::Finish(plan.id)),
            (plan.is_abandoned() && plan.integration != Integration::Gone).then_some(Step::Shelve(plan.id)),
            plan.ticket.as_ref().map(|ticket| Step::Train(ticket.queue_id(&plan.repo))),
            is_proposed.then(|| Step::PollPullRequests(plan.repo.git_dir.clone())),
        ];
        steps.into_iter().flatten().collect()
    }
}

impl Job {
    fn takes_next_message(&self) -> bool {
        let Some(message) = self.outbox.first() else { return false };
        match (self.activity(), &self.parking) {
            (Activity::Parked, Some(parking)) => matches!(parking.stage, WakeStage::Woken(_)),
            (Activity::Idle | Activity::Done | Activity::Failed, _) => true,
            (Activity::Working, _) if self.background_since().is_some() => !message.automatic,
            _ => !self.spec.agent.has_turn_signals(),
        }
    }

    fn may_be_spending(&self) -> bool {
        let tells_its_turns =
            self.live_run().is_some_and(|run| run.signals.turns > 0 || run.signals.turn == Activity::Idle);
        self.is_mid_turn() || !tells_its_turns
    }
}
