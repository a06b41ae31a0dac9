//! The effects that the world's state calls for.
//!
//! A request records an intent, and a step carries it out. Steps are read off the state, so a new
//! daemon picks up exactly where the last one stopped, with no separate path for recovery.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
    sync::Arc,
};

use super::accounts::UsageLimits;
use crate::model::{
    Activity, Finish, Integration, Job, JobState, Owner, Phase, Plan, PlanState, PullRequest, Step, Time,
    World,
    job::{
        InstallTurn, Typing, WakeStage,
        auto_cleanup::{awaits_worktree_removal, is_dormant, needs_its_worktree_back},
        is_agent_unneeded,
        review::{has_loose_work, is_inspected},
        sleep,
    },
    rules::{
        radar::is_on_radar,
        reviewers::{assignment_of, awaits_reviewer},
    },
    world::jobs::differs,
};

impl World {
    pub fn steps(&self) -> HashSet<Step> {
        let limits = self.usage_limits();
        let jobs = self.jobs.awake().flat_map(|job| self.job_steps(job, &limits));
        let plans = self.plans.values().flat_map(|plan| self.plan_steps(plan));
        let crowded =
            self.repositories_with_queues().into_iter().map(|git_dir| Step::ReadLimits(git_dir.to_owned()));
        jobs.chain(plans).chain(crowded).collect()
    }

    /// Those in which a job, an install or a test run waits for its turn.
    pub fn repositories_with_queues(&self) -> BTreeSet<&Path> {
        let waits = |job: &&Arc<Job>| {
            job.phase.start().is_some() || job.agent.install_turn() == Some(InstallTurn::Waiting)
        };
        let of_jobs = self.jobs.values().filter(waits).map(|job| job.repo.git_dir.as_os_str());
        let of_tests =
            self.test_turns.iter().filter(|turn| turn.granted.is_none()).map(|turn| turn.git_dir.as_os_str());
        let mut all: Vec<_> = of_jobs.chain(of_tests).collect();
        all.dedup();
        all.into_iter().map(Path::new).collect()
    }

    /// Whether the step is still called for. Each step asks again once it holds its lock.
    pub fn calls_for(&self, step: &Step, owner: Owner) -> bool {
        match owner {
            Owner::Job(id) => {
                self.jobs.get(&id).is_some_and(|job| self.job_steps(job, &self.usage_limits()).contains(step))
            }
            Owner::Plan(id) => self.plans.get(&id).is_some_and(|plan| self.plan_steps(plan).contains(step)),
        }
    }

    /// Whether the step is still due, for jobs and plans that are just as they were in `before`.
    pub fn is_left_undone(&self, step: &Step, before: &World) -> bool {
        let limits = self.usage_limits();
        let mut jobs = self.jobs.awake().filter(|job| self.job_steps(job, &limits).contains(step)).peekable();
        let mut plans = self.plans.values().filter(|plan| self.plan_steps(plan).contains(step)).peekable();
        (jobs.peek().is_some() || plans.peek().is_some())
            && jobs.all(|job| !differs(before.jobs.get(&job.id), &self.jobs[&job.id]))
            && plans.all(|plan| !differs(before.plans.get(&plan.id), plan))
            && self.pull_requests.iter().all(|(url, known)| !differs(before.pull_requests.get(url), known))
    }

    /// It has completed, and goes to the train without being asked again.
    pub fn awaits_pin(&self, job: &Job) -> bool {
        let is_bound = job.work.request().is_some() || self.live_plan_of(job).is_some();
        job.phase == Phase::Completed && is_bound && !job.work.awaits_push()
    }

    /// Work that is on its way to the train is read when its commit is taken.
    pub fn awaits_inspection(&self, job: &Job) -> bool {
        has_loose_work(job) && !is_inspected(job) && !job.is_worktree_removed() && !self.awaits_pin(job)
    }

    /// Since when its agent has rested, if it may be put to sleep. One that has jobs under way waits for their news.
    pub fn rests_since(&self, job: &Job) -> Option<Time> {
        let since = sleep::rests_since(job)?;
        let is_own = |other: &Job| {
            other.role.reviews().is_none() && self.launchers_of(other).any(|launcher| launcher.id == job.id)
        };
        (!self.jobs.awake().any(|other| is_own(other) && !self.has_ended(other))).then_some(since)
    }

    fn job_steps(&self, job: &Job, limits: &UsageLimits) -> Vec<Step> {
        if is_dormant(job) {
            return Vec::new();
        }
        if job.removal.is_some() {
            return vec![Step::Remove(job.id)];
        }
        let live = job.live_run_id();
        let abandoned =
            matches!(job.state(), JobState::Stopped | JobState::Canceled) && job.agent.pane().is_some();
        let is_unneeded =
            is_agent_unneeded(job) && (live.is_some() || job.agent.is_asleep()) && !job.agent.is_mid_turn();
        let may_prompt = may_prompt(job, limits);
        let has_transcript = job.agent.run.as_ref().is_some_and(|run| run.signals.transcript.is_some());
        let must_stop =
            job.spending.cap.is_some() && job.is_at_work() && live.is_some() && may_be_spending(job);
        let has_message = job.is_at_work() && live.is_some() && may_prompt && takes_next_message(job);
        let reads_limits = !self.has_ended(job) && !self.limits.contains_key(&job.repo.git_dir);
        let steps = [
            (job.is_at_work() && job.agent.is_starting() || sleep::is_waking_for_visit(job))
                .then_some(Step::Start(job.id)),
            if has_transcript { job.run_id().map(Step::ReadTranscript) } else { None },
            (job.agent.parking.is_some() && job.spending.cap.is_none()).then_some(Step::Wake(job.id)),
            (job.agent.handover.is_some() && job.spending.cap.is_none()).then_some(Step::HandOver(job.id)),
            must_stop.then_some(Step::Interrupt(job.id)),
            job.spending.budget_use.deadline().map(|_| Step::TimeBudget(Owner::Job(job.id))),
            live.map(Step::Watch),
            (sleep::is_falling_asleep(job) || self.rests_since(job).is_some()).then_some(Step::Sleep(job.id)),
            live.map(|_| Step::KeepHooks(job.repo.git_dir.clone())),
            (abandoned || is_unneeded).then_some(Step::Halt(job.id)),
            (self.awaits_pin(job)
                && job.agent.outbox.is_empty()
                && !job.is_worktree_removed()
                && !awaits_reviewer(job))
            .then_some(Step::Pin(job.id)),
            self.awaits_inspection(job).then_some(Step::Inspect(job.id)),
            self.awaits_trial(job).then_some(Step::Trial(job.id)),
            (awaits_reviewer(job) && assignment_of(job).is_none() && !self.awaits_trial(job))
                .then_some(Step::AssignReviewer(job.id)),
            (job.repair().is_some() && may_prompt).then_some(Step::Repair(job.id)),
            (has_message || job.agent.typing() == Some(Typing::Submitting)).then_some(Step::Deliver(job.id)),
            (job.work.merging.is_some() || needs_its_worktree_back(job)).then_some(Step::Recover(job.id)),
            awaits_worktree_removal(job).then_some(Step::Clear(job.id)),
            job.ticket()
                .filter(|_| self.parent_in_train(job).is_none())
                .map(|ticket| Step::Train(ticket.queue_id(&job.repo))),
            self.may_push(job).then_some(Step::Push(job.id)),
            self.open_pull_request(job).map(|_| Step::PollPullRequests(job.repo.git_dir.clone())),
            (self.awaits_conclusion(job) && !self.awaits_catch_up(job)).then_some(Step::Conclude(job.id)),
            self.pull_request_of(job).and_then(pull_request_step),
            reads_limits.then(|| Step::ReadLimits(job.repo.git_dir.clone())),
            is_on_radar(job).then(|| Step::Radar(job.repo.git_dir.clone())),
        ];
        steps.into_iter().flatten().collect()
    }

    fn plan_steps(&self, plan: &Plan) -> Vec<Step> {
        let finishing = match plan.finish {
            Finish::Pr => plan.state == PlanState::CreatingPr && plan.ticket.is_none(),
            Finish::Merge => {
                plan.state == PlanState::Merging
                    && plan.ticket.is_none()
                    && self.jobs_of(plan).all(|job| job.state().is_done())
            }
            Finish::Branch => false,
        };
        let is_proposed = !plan.jobs.is_empty()
            && plan
                .pull_request
                .as_ref()
                .and_then(|url| self.pull_request(url))
                .is_some_and(PullRequest::is_open);

        let steps = [
            (plan.state.is_live() && plan.integration == Integration::Intended)
                .then_some(Step::Prepare(plan.id)),
            plan.budget_use.deadline().map(|_| Step::TimeBudget(Owner::Plan(plan.id))),
            finishing.then_some(Step::Finish(plan.id)),
            self.is_result_awaited(plan).then_some(Step::AwaitMerge(plan.id)),
            (plan.is_abandoned() && plan.integration != Integration::Gone).then_some(Step::Shelve(plan.id)),
            plan.ticket.as_ref().map(|ticket| Step::Train(ticket.queue_id(&plan.repo))),
            is_proposed.then(|| Step::PollPullRequests(plan.repo.git_dir.clone())),
            plan.pull_request
                .as_ref()
                .filter(|_| !plan.jobs.is_empty())
                .and_then(|url| pull_request_step(self.pull_request(url)?)),
        ];
        steps.into_iter().flatten().collect()
    }
}

fn pull_request_step(known: &PullRequest) -> Option<Step> {
    if known.awaits_catch_up {
        return Some(Step::CatchUp(known.url.clone()));
    }
    known
        .following
        .as_ref()
        .filter(|_| known.is_open())?
        .running_test()
        .map(|_| Step::TestMerge(known.url.clone()))
}

pub(super) fn may_prompt(job: &Job, limits: &UsageLimits) -> bool {
    job.agent.handover.is_none() && job.spending.cap.is_none() && !limits.holds_prompts(job)
}

pub(super) fn takes_next_message(job: &Job) -> bool {
    let Some(message) = job.agent.outbox.first() else { return false };
    match (job.agent.activity(), &job.agent.parking) {
        (Activity::Parked, Some(parking)) => matches!(parking.stage, WakeStage::Woken(_)),
        (Activity::Idle | Activity::Done | Activity::Failed, _) => true,
        (Activity::Working, _) if job.agent.background_since().is_some() => !message.automatic,
        _ => !job.spec.agent.has_turn_signals(),
    }
}

fn may_be_spending(job: &Job) -> bool {
    let tells_its_turns =
        job.agent.live_run().is_some_and(|run| run.signals.turns > 0 || run.signals.turn == Activity::Idle);
    job.agent.is_mid_turn() || !tells_its_turns
}
