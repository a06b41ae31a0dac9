//! Finds a job's blocker in the world. Every job has a step that is due, has a blocker, or has ended.

use std::sync::Arc;

use super::blocker::agent_blocker;
use crate::model::{
    Blocker, Job, Owner, Phase, Step, World,
    job::{backlog::Predecessor, objection::describe_objections},
    rules::{
        blocker::Limit,
        capacity::Capacity,
        reviewers::{awaits_reviewer, review_requests},
    },
    world::step::Stall,
};

impl World {
    /// `capacity` must be this world's.
    pub fn blocker<'a>(&'a self, job: &'a Job, capacity: &Capacity<'a>) -> Option<Blocker<'a>> {
        if let Some(blocker) = self.blocker_for_person(job) {
            return Some(blocker);
        }
        let timed = capacity.wait_of(job).map(|(until, what)| Blocker::Until(until, what));
        timed
            .or_else(|| capacity.limit_on(job).map(Blocker::Limit))
            .or_else(|| {
                awaited_predecessors(job).first().map(|first| Blocker::Limit(Limit::After(&first.name)))
            })
            .or_else(|| self.awaited_job(job).map(Blocker::Job))
            .or_else(|| self.awaited_turn(job).map(Blocker::Limit))
    }

    /// Its blocker, if only a person can clear that.
    pub fn blocker_for_person<'a>(&'a self, job: &'a Job) -> Option<Blocker<'a>> {
        self.blockers_for_person(job).next()
    }

    /// The one to deal with first comes first.
    pub fn blockers_for_person<'a>(&'a self, job: &'a Job) -> impl Iterator<Item = Blocker<'a>> {
        let stall = self
            .stalls_of(Owner::Job(job.id))
            .find(|(step, stall)| stall.is_failing && step.is_needed_for_progress());
        let blockers = [
            job.failure().map(Blocker::Failure),
            job.ticket().and_then(|ticket| ticket.hold.as_ref()).map(Blocker::Target),
            stall.map(|(_, stall)| Blocker::Stall(stall)),
            agent_blocker(job),
            awaited_predecessors(job).iter().find(|one| one.trouble.is_some()).map(Blocker::Predecessor),
            self.awaited_approval(job).map(Blocker::Approval),
            self.reviewer_of(job).filter(|reviewer| reviewer.agent.dialog().is_some()).map(Blocker::Reviewer),
            self.wait_of_pull_request(job).map(Blocker::PullRequest),
        ];
        blockers.into_iter().flatten()
    }

    /// Work that is on its way to the gate is asked about there.
    fn awaited_approval(&self, job: &Job) -> Option<String> {
        if let Some(why) = job.review() {
            return Some(why.to_owned());
        }
        let requests = review_requests(job);
        (!requests.is_empty() && self.has_ended(job)).then(|| describe_objections(&requests))
    }

    fn awaited_job<'a>(&'a self, job: &'a Job) -> Option<&'a Job> {
        if job.phase == Phase::WaitingForDependencies {
            let awaited = job.depends_on().iter().find(|parent| !self.has_landed(parent))?;
            return self.jobs.get(awaited).map(Arc::as_ref);
        }
        self.reviewer_of(job).or_else(|| self.parent_in_train(job)).or_else(|| self.coming_for_same_push(job))
    }

    /// Nothing more happens to it until someone asks: no agent has it, and its work is on its way nowhere.
    pub fn has_ended(&self, job: &Job) -> bool {
        let is_bound_for_reviewer = job.settings().review.by.is_some() && self.awaits_inspection(job);
        let goes_on = match job.phase {
            Phase::WaitingForDependencies
            | Phase::Queued(_)
            | Phase::Running
            | Phase::AwaitingRepair(_)
            | Phase::InTrain { .. } => true,
            Phase::Completed => {
                self.awaits_pin(job)
                    || awaits_reviewer(job)
                    || is_bound_for_reviewer
                    || !job.agent.outbox.is_empty()
            }
            Phase::InReview { .. }
            | Phase::Merged { .. }
            | Phase::Failed(_)
            | Phase::Stopped(_)
            | Phase::Canceled => false,
        };
        !goes_on && !job.work.awaits_push()
    }

    /// The stalls among the steps that this job or plan waits for.
    pub fn stalls_of(&self, owner: Owner) -> impl Iterator<Item = (&Step, &Stall)> {
        self.stalls.iter().filter(move |(step, _)| self.calls_for(step, owner))
    }
}

/// One that was killed waits for nothing, though it would again after a resume.
fn awaited_predecessors(job: &Job) -> &[Predecessor] {
    if job.phase.is_unstarted() { job.backlog.after() } else { &[] }
}
