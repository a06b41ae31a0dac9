//! `launch --after`: a job waits until the jobs that it names have landed.

use crate::model::{
    Job, JobState, World,
    job::backlog::{Predecessor, StartsFrom},
    pull_request::Status,
};

impl World {
    /// Drops the predecessors that have landed, and notes those that will not without a person.
    pub(super) fn follow_predecessors(&mut self) {
        let waiting = self.jobs.values().filter(|job| !job.backlog.after.is_empty());
        let changed = waiting.filter_map(|job| {
            let mut backlog = job.backlog.clone();
            backlog.after.clear();
            for predecessor in &job.backlog.after {
                let found = self.jobs.get(&predecessor.id);
                let Some(landed) = found.filter(|other| self.has_landed_for_good(other)) else {
                    let trouble =
                        found.map_or(Some("was cleaned up".to_owned()), |other| self.trouble_of(other));
                    backlog.after.push(Predecessor { trouble, ..predecessor.clone() });
                    continue;
                };
                // The target here may not have what a pull request has merged.
                if let Some(wanted) =
                    backlog.workspace.as_mut().filter(|_| self.pull_request_of(landed).is_some())
                {
                    wanted.starts_from = wanted.starts_from.max(StartsFrom::Upstream);
                }
            }
            (backlog != job.backlog).then_some((job.id, backlog))
        });
        for (id, backlog) in changed.collect::<Vec<_>>() {
            self.jobs.change(id, |job| job.backlog = backlog);
        }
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
