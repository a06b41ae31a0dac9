//! What follows for plans from a change to their jobs. It runs inside every transaction, so a
//! plan's state never lags behind its jobs, and none of its jobs starts past a limit on running jobs.

use std::{cmp::Reverse, collections::HashSet};

use crate::model::{
    error::Result,
    failure::{Failure, FailureKind},
    id::{JobId, Owner, PlanId, Time},
    job::{Job, state::JobState},
    plan::{Finish, Integration, Plan, PlanMode, PlanState, PrePr},
    world::World,
};

impl World {
    pub fn schedule_plans(&mut self, now: Time) -> Result<()> {
        let active = |plan: &&Plan| plan.state.is_live() && plan.state != PlanState::Pending;
        let plans: Vec<_> = self.plans_in(None).into_iter().filter(active).map(|plan| plan.id).collect();
        for id in plans {
            self.release_dependants(id, now)?;
            for job in self.startable(self.plan(id)?) {
                self.job_mut(job)?.start(now)?;
            }
            self.derive_state(id, now)?;
        }
        Ok(())
    }

    pub fn running_jobs(&self) -> usize {
        self.jobs.awake().filter(|job| job.state() == JobState::Running).count()
    }

    /// A job that waits for nothing but these to land.
    pub fn released_by(&self, entries: &[Owner]) -> Option<&Job> {
        let lands = |id: &JobId| self.has_landed(id) || entries.contains(&Owner::Job(*id));
        let mut jobs = self.jobs.values().map(|job| &**job);
        jobs.find(|job| job.state() == JobState::WaitingDeps && job.depends_on().iter().all(lands))
    }

    /// A dependency that has landed once stays landed, whatever its agent does next.
    fn has_landed(&self, id: &JobId) -> bool {
        self.jobs.get(id).is_some_and(|job| job.landing.is_some())
    }

    fn release_dependants(&mut self, id: PlanId, now: Time) -> Result<()> {
        let landed = |id: &JobId| self.has_landed(id);
        let due = |job: &Job| {
            if job.depends_on().iter().all(landed) { JobState::Queued } else { JobState::WaitingDeps }
        };
        let unstarted = self.jobs.values().filter(|job| job.state().is_unstarted() && job.plan() == Some(id));
        let jobs = unstarted.filter(|job| job.state() != due(job));
        for (job, state) in jobs.map(|job| (job.id, due(job))).collect::<Vec<_>>() {
            let job = self.job_mut(job)?;
            if state == JobState::Queued { job.await_room(now)? } else { job.await_dependencies(now)? }
        }
        Ok(())
    }

    /// By priority, then longest remaining chain, then the order of the file.
    fn startable(&self, plan: &Plan) -> Vec<JobId> {
        let room = self.room_in(plan).min(plan.settings.max_jobs.saturating_sub(self.running_jobs()));
        let halted = plan.mode == PlanMode::Supervisor && !self.checkpoints(plan).is_empty();
        if room == 0 || halted || plan.integration != Integration::Made {
            return Vec::new();
        }
        let mut ready: Vec<_> = self.jobs_of(plan).filter(|job| job.state() == JobState::Queued).collect();
        let limits = self.limits();
        ready.retain(|job| !limits.holds_start(job));
        ready.sort_by_key(|job| Reverse(job.member.as_ref().map(|member| (member.priority, member.chain))));
        let mut chosen = Vec::new();
        let mut excluded = self.excluded(plan);
        for job in ready {
            if chosen.len() < room && !excluded.contains(&job.id) {
                chosen.push(job.id);
                excluded.extend(job.member.iter().flat_map(|member| &member.excludes));
            }
        }
        chosen
    }

    /// The jobs that would not see the work under way of another with an overlapping touch set.
    fn excluded(&self, plan: &Plan) -> HashSet<JobId> {
        let under_way = self.awake_jobs_of(plan).filter(|job| job.state().is_under_way());
        under_way.flat_map(|job| &job.member).flat_map(|member| &member.excludes).copied().collect()
    }

    fn derive_state(&mut self, id: PlanId, now: Time) -> Result<()> {
        let plan = self.plan(id)?;
        let is_done = |job: &Job| job.state().is_done();
        // While the plan is at work, its few awake jobs answer this.
        let all_done = self.awake_jobs_of(plan).all(is_done) && self.jobs_of(plan).all(is_done);
        if all_done && self.jobs_of(plan).all(|job| job.landing.is_none()) {
            let plan = self.plan_mut(id)?;
            plan.failure = Some(Failure::new(FailureKind::FinishFailed, "it ended with nothing merged"));
            plan.enter(PlanState::Failed, now);
            return Ok(());
        }
        let pre_pr = match plan.pre_pr {
            _ if !all_done => PrePr::NotReached,
            PrePr::NotReached if plan.mode == PlanMode::Supervisor => PrePr::Waiting,
            unchanged => unchanged,
        };
        // New work has turned up, so the branch is not ready to leave.
        let recalled = !all_done && (plan.failure.is_some() || plan.ticket.is_some() && !plan.is_syncing());
        if pre_pr != plan.pre_pr || recalled {
            let plan = self.plan_mut(id)?;
            plan.pre_pr = pre_pr;
            if recalled {
                plan.failure = None;
                plan.ticket = None;
            }
        }
        let plan = self.plan(id)?;
        let state = if all_done { self.finishing_state(plan) } else { self.working_state(plan) };
        if state != plan.state {
            self.plan_mut(id)?.enter(state, now);
        }
        Ok(())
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

    fn working_state(&self, plan: &Plan) -> PlanState {
        let any = |test: &dyn Fn(&Job) -> bool| self.jobs_of(plan).any(test);
        if plan.mode == PlanMode::Supervisor && !self.checkpoints(plan).is_empty() {
            return PlanState::Paused;
        }
        if self.awake_jobs_of(plan).any(|job| job.state() == JobState::Running && !job.waits_for_person()) {
            return PlanState::Running;
        }
        let in_train = any(&|job| job.state().is_in_train() && job.hold().is_none())
            || plan.ticket.as_ref().is_some_and(|ticket| ticket.hold.is_none());
        let excluded = self.excluded(plan);
        let has_room = self.room_in(plan) > 0;
        let working = any(&|job| match job.state() {
            JobState::Completed => job.checkpoint().is_none() && self.waiting_reviewer_of(job).is_none(),
            JobState::Queued => has_room && !excluded.contains(&job.id),
            _ => false,
        });
        if working || in_train && any(&|job| job.state().is_unstarted()) {
            PlanState::Running
        } else if in_train {
            PlanState::Merging
        } else {
            PlanState::Paused
        }
    }
}
