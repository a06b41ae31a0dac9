//! `launch --after`: a job waits until the jobs that it names have landed.

use std::sync::Arc;

use crate::model::{
    Branch, Job, JobState, Plan, PlanState, World,
    job::backlog::{Backlog, Predecessor, StartsFrom},
    pull_request::Status,
};

impl World {
    /// Sorts out the predecessors that have landed, and notes those that will not without a person.
    pub(super) fn follow_predecessors(&mut self) {
        let waiting =
            self.jobs.values().filter(|job| !job.backlog.after.is_empty() || !job.backlog.landed.is_empty());
        let changed = waiting.filter_map(|job| {
            Some((job.id, self.backlog_as_of_now(job))).filter(|(_, now)| *now != job.backlog)
        });
        for (id, backlog) in changed.collect::<Vec<_>>() {
            self.jobs.change(id, |job| job.backlog = backlog);
        }
    }

    fn backlog_as_of_now(&self, job: &Job) -> Backlog {
        let mut backlog = Backlog { after: Vec::new(), landed: Vec::new(), ..job.backlog.clone() };
        let still_known = job.backlog.landed.iter().filter(|one| self.jobs.get(&one.id).is_some());
        for predecessor in still_known.chain(&job.backlog.after) {
            let with = |trouble| Predecessor { trouble, ..predecessor.clone() };
            let Some(other) = self.jobs.get(&predecessor.id) else {
                backlog.after.push(with(Some("was cleaned up".to_owned())));
                continue;
            };
            if !self.has_landed_for_good(other) {
                backlog.after.push(with(self.trouble_of(other)));
            } else if let Some(branch) = landed_elsewhere(other, job) {
                backlog.after.push(with(Some(format!("has landed only on {branch}"))));
            } else {
                backlog.landed.push(with(None));
                // The target here may not have what a pull request has merged.
                if let Some(wanted) =
                    backlog.workspace.as_mut().filter(|_| self.pull_request_of(other).is_some())
                {
                    wanted.starts_from = wanted.starts_from.max(StartsFrom::Upstream);
                }
            }
        }
        backlog
    }

    /// Whether a job waits for this plan's result, which the person may merge with git.
    pub fn is_result_awaited(&self, plan: &Plan) -> bool {
        let waits_for_it = |job: &Arc<Job>| job.backlog.after.iter().any(|one| plan.jobs.contains(&one.id));
        plan.state == PlanState::Completed && plan.landing.is_none() && self.jobs.values().any(waits_for_it)
    }

    /// A plan's job counts only once its plan has landed.
    fn has_landed_for_good(&self, job: &Job) -> bool {
        let is_in = job.work.landing().is_some_and(|landing| landing.reverter().is_none());
        job.state().has_merged()
            && is_in
            && self.plan_with_unlanded(job).is_none()
            && !self.awaits_catch_up(job)
    }

    fn trouble_of(&self, job: &Job) -> Option<String> {
        if job.state() == JobState::Conflict {
            return Some("has a conflict".to_owned());
        }
        if job.state().has_ended_badly() {
            return Some(format!("is {}", job.state()));
        }
        let facts = self.pull_request_of(job).and_then(|known| known.facts.as_ref());
        if facts.is_some_and(|(facts, _)| facts.status == Status::Closed) && self.has_ended(job) {
            return Some("has a pull request that was closed".to_owned());
        }
        if self.plan_of(job).is_some_and(|plan| plan.is_abandoned()) {
            return Some("is of a plan that has ended without landing".to_owned());
        }
        let is_reverted = job.work.landing().is_some_and(|landing| landing.reverter().is_some());
        (is_reverted && job.state().has_merged()).then(|| "was reverted".to_owned())
    }
}

/// Where the predecessor has gone, if both had the same target and it has not reached that.
fn landed_elsewhere<'a>(predecessor: &'a Job, job: &Job) -> Option<&'a Branch> {
    let target = job.target()?;
    let had_the_same = predecessor.workspace.as_ref()?.target.as_ref() == Some(target);
    let latest = predecessor.work.landing()?;
    (had_the_same && predecessor.work.landing_on(target).is_none()).then(|| latest.branch())
}
