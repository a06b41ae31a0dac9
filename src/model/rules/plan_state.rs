//! What follows for a plan from a change to its jobs: which of them are released, and the plan's own state.

use std::sync::Arc;

use crate::model::{
    Failure, FailureKind, Finish, Integration, Job, JobId, JobState, Owner, Phase, Plan, PlanMode, PlanState,
    PrePr, Start, Time, World, rules::blocker::Limit, text,
};

impl World {
    /// A job that waits for nothing but these to land.
    pub fn released_by(&self, entries: &[Owner]) -> Option<&Job> {
        let lands = |id: &JobId| self.has_landed(id) || entries.contains(&Owner::Job(*id));
        let mut jobs = self.jobs.values().map(|job| &**job);
        jobs.find(|job| job.state() == JobState::WaitingDeps && job.depends_on().iter().all(lands))
    }

    /// A dependency that has landed once stays landed, whatever its agent does next.
    pub(super) fn has_landed(&self, id: &JobId) -> bool {
        self.jobs.get(id).is_some_and(|job| job.work.landing().is_some())
    }

    /// A job that has not started is queued while its dependencies have landed, and otherwise waits for them.
    pub(super) fn release_dependants(&mut self, now: Time) {
        let due = |job: &Job| match job.backlog.after.is_empty()
            && job.depends_on().iter().all(|parent| self.has_landed(parent))
        {
            true => Phase::Queued(Start::Launch),
            false => Phase::WaitingForDependencies,
        };
        let unstarted = self.jobs.values().filter(|job| job.phase.is_unstarted());
        let changed =
            unstarted.filter_map(|job| Some((job.id, Some(due(job)).filter(|due| *due != job.phase)?)));
        for (id, phase) in changed.collect::<Vec<_>>() {
            self.jobs.change(id, |job| job.set_phase(phase, now));
        }
    }

    pub(super) fn derive_plan_states(&mut self, now: Time) {
        let is_active = |plan: &&Arc<Plan>| {
            plan.state.is_live() && plan.state != PlanState::Pending && !plan.jobs.is_empty()
        };
        for plan in self.plans.values().filter(is_active).cloned().collect::<Vec<_>>() {
            self.derive_state(&plan, now);
        }
    }

    fn derive_state(&mut self, plan: &Plan, now: Time) {
        let is_done = |job: &Job| job.state().is_done();
        // While the plan is at work, its few awake jobs answer this.
        let all_done = self.awake_jobs_of(plan).all(is_done) && self.jobs_of(plan).all(is_done);
        if all_done && self.jobs_of(plan).all(|job| job.work.landing().is_none()) {
            return self.edit_plan(plan.id, |plan| {
                plan.failure = Some(Failure::new(FailureKind::FinishFailed, "it ended with nothing merged"));
                plan.enter(PlanState::Failed, now);
            });
        }
        let pre_pr = match plan.pre_pr {
            _ if !all_done => PrePr::NotReached,
            PrePr::NotReached if plan.mode == PlanMode::Supervisor => PrePr::Waiting,
            PrePr::NotReached | PrePr::Waiting | PrePr::Cleared => plan.pre_pr,
        };
        // New work has turned up, so the branch is not ready to leave.
        let is_recalled =
            !all_done && (plan.failure.is_some() || plan.ticket.is_some() && !plan.is_syncing());
        if pre_pr != plan.pre_pr || is_recalled {
            // The next pass derives the state from these.
            return self.edit_plan(plan.id, |plan| {
                plan.pre_pr = pre_pr;
                if is_recalled {
                    plan.failure = None;
                    plan.ticket = None;
                }
            });
        }
        let state = if all_done { self.finishing_state(plan) } else { self.working_state(plan) };
        if state != plan.state {
            self.edit_plan(plan.id, |plan| plan.enter(state, now));
        }
    }

    fn finishing_state(&self, plan: &Plan) -> PlanState {
        match plan.finish {
            _ if self.own_checkpoint(plan).is_some() => PlanState::Paused,
            _ if plan.is_syncing() => PlanState::Merging,
            Finish::Pr => PlanState::CreatingPr,
            Finish::Merge => PlanState::Merging,
            Finish::Branch => PlanState::Completed,
        }
    }

    /// A plan is paused when none of its jobs gets further without a person.
    fn working_state(&self, plan: &Plan) -> PlanState {
        let has_checkpoint = self.awake_jobs_of(plan).any(|job| job.checkpoint().is_some())
            || self.own_checkpoint(plan).is_some();
        if plan.mode == PlanMode::Supervisor && has_checkpoint {
            return PlanState::Paused;
        }
        let needs_nobody = |job: &&Job| self.blocker_for_person(job).is_none();
        if self.awake_jobs_of(plan).filter(needs_nobody).any(|job| job.state() == JobState::Running) {
            return PlanState::Running;
        }
        let capacity = self.capacity();
        // These limits pass only if another of the plan's jobs moves, and that one then counts.
        let waits_within_plan = |job: &Job| match capacity.limit_on(job) {
            Some(Limit::MaxParallel(_) | Limit::Overlap(_) | Limit::Repair(_)) => true,
            Some(Limit::Plan(_)) => plan.integration == Integration::Made,
            Some(
                Limit::Unknown
                | Limit::MaxJobs(_)
                | Limit::Slots(_)
                | Limit::Account(_)
                | Limit::MaxTests(_)
                | Limit::Installs(_)
                | Limit::Memory
                | Limit::Disk(_)
                | Limit::After(_),
            )
            | None => false,
        };
        let is_next = self
            .jobs_of(plan)
            .filter(|job| matches!(job.state(), JobState::Queued | JobState::Completed))
            .filter(needs_nobody)
            .any(|job| !waits_within_plan(self.reviewer_of(job).unwrap_or(job)));
        let is_in_train = self.awake_jobs_of(plan).filter(needs_nobody).any(|job| job.state().is_in_train())
            || plan.ticket.as_ref().is_some_and(|ticket| ticket.hold.is_none());
        let has_more =
            || self.jobs_of(plan).any(|job| matches!(job.state(), JobState::Queued | JobState::WaitingDeps));
        if is_next || is_in_train && has_more() {
            PlanState::Running
        } else if is_in_train {
            PlanState::Merging
        } else {
            PlanState::Paused
        }
    }

    /// Why a paused plan does not move, if no checkpoint is the whole cause.
    pub fn standstill(&self, plan: &Plan) -> Option<String> {
        if plan.state != PlanState::Paused {
            return None;
        }
        if let Some(overrun) = self.budget_in_the_way(plan) {
            return Some(format!("nothing can move without you: its budget is spent: {}", overrun.spent));
        }
        let waits =
            |job: &&Job| job.checkpoint().or(job.hold()).is_none() && self.blocker_for_person(job).is_some();
        let waiting: Vec<_> = self.jobs_of(plan).filter(waits).map(|job| job.name.to_string()).collect();
        if waiting.is_empty() {
            return None;
        }
        let verb = if waiting.len() == 1 { "waits" } else { "wait" };
        let mut said = format!("nothing can move without you: {} {verb} for an answer", text::list(&waiting));
        let capacity = self.capacity();
        let lacks_room = |job: &&Job| {
            matches!(capacity.limit_on(self.reviewer_of(job).unwrap_or(job)), Some(Limit::MaxParallel(_)))
        };
        let queued = self.jobs_of(plan).filter(lacks_room).count();
        if queued > 0 {
            said += &format!(
                "; set `maxWaiting: {}` and run `mission plan update` to start {} meanwhile",
                waiting.len() + plan.settings.max_parallel,
                text::count(queued, "queued job")
            );
        }
        Some(said)
    }
}
