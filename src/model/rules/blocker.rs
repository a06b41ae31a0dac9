//! Why a job does not move. Its status, its call for attention, its offers, every wait and its plan's pause
//! all come from this and from its phase.
//!
//! Every job has a step that is due, a blocker, or has ended.

use std::sync::Arc;

use crate::model::{
    agent::dialog::{Dialog, DialogKind},
    failure::Failure,
    id::{Owner, Time},
    job::{Cap, Job, OpenQuestion, Phase, QuestionKind, objection::describe_objections, turns},
    notice::Attention,
    rules::{
        capacity::{Capacity, Limit},
        reviewers::{awaits_reviewer, review_requests},
    },
    text,
    world::{
        World,
        step::{Stall, Step},
    },
};

#[derive(Clone, Debug, PartialEq)]
pub enum Blocker<'a> {
    /// It has failed, or was killed in a live plan.
    Failure(&'a Failure),
    /// Its queue cannot move, through no fault of its own.
    Target(&'a Failure),
    /// A step that it waits for keeps failing.
    Stall(&'a Stall),
    Budget(&'a Cap),
    Dialog(&'a Dialog),
    Question(&'a OpenQuestion),
    /// A person must look at its work, for this reason.
    Approval(String),
    /// Its reviewer agent is at a dialog.
    Reviewer(&'a Job),
    /// Its pull request waits for the person, for this reason.
    PullRequest(&'a str),
    // The rest pass without a person.
    Limit(Limit<'a>),
    /// A usage limit or a passing fault.
    Until(Time, String),
    /// A job that it depends on, its reviewer, or one that goes into the same pull request.
    Job(&'a Job),
}

impl Blocker<'_> {
    /// How urgently it calls a person. `None` if it passes without one.
    pub fn attention(&self) -> Option<Attention> {
        Some(match self {
            Self::Failure(_) | Self::Target(_) | Self::Stall(_) => Attention::Error,
            Self::Question(question) if question.kind == QuestionKind::Fault => Attention::Error,
            Self::Dialog(dialog) if dialog.kind == DialogKind::Permission => Attention::PermissionRequired,
            Self::Budget(_)
            | Self::Dialog(_)
            | Self::Question(_)
            | Self::Approval(_)
            | Self::Reviewer(_)
            | Self::PullRequest(_) => Attention::InputRequired,
            Self::Limit(_) | Self::Until(..) | Self::Job(_) => return None,
        })
    }

    /// For people, as the reason beside a status.
    pub fn describe(&self, now: Time) -> String {
        match self {
            Self::Failure(failure) | Self::Target(failure) => failure.message.clone(),
            Self::Stall(stall) => stall.message.clone(),
            Self::Budget(cap) => cap.describe(),
            Self::Dialog(dialog) => dialog.prompt().to_owned(),
            Self::Question(question) => question.text.clone(),
            Self::Approval(why) => why.clone(),
            Self::Reviewer(reviewer) => {
                format!("its reviewer needs you: `mission attach {}`", reviewer.quoted())
            }
            Self::PullRequest(why) => format!("its pull request {why}"),
            Self::Limit(limit) => format!("waits for {limit}"),
            Self::Until(until, what) => format!("waits {} more for {what}", text::span(until.since(now))),
            Self::Job(job) => format!("waits for {}", job.name),
        }
    }
}

/// What keeps the job's agent from working until a person acts. It depends on no other job.
pub fn agent_blocker(job: &Job) -> Option<Blocker<'_>> {
    // Without prompts, an agent may announce a request and grant it in the same moment.
    let grants_itself = |dialog: &&Dialog| {
        job.settings().auto
            && !job.spec.agent.answers_by_hook
            && dialog.kind == DialogKind::Permission
            && !dialog.on_screen
    };
    let has_reply = !job.agent.outbox.is_empty() && !job.agent.asks(QuestionKind::Draft);
    let goes_on = has_reply || job.agent.parking.is_some() || turns::completes_when_idle(job);
    let budget = job.spending.cap().map(Blocker::Budget);
    let dialog = job.agent.dialog().filter(|dialog| !grants_itself(dialog)).map(Blocker::Dialog);
    budget.or(dialog).or(job.agent.question.as_ref().filter(|_| !goes_on).map(Blocker::Question))
}

impl World {
    /// `capacity` must be this world's.
    pub fn blocker<'a>(&'a self, job: &'a Job, capacity: &Capacity<'a>) -> Option<Blocker<'a>> {
        if let Some(blocker) = self.blocker_for_person(job) {
            return Some(blocker);
        }
        let timed = capacity.wait_of(job).map(|(until, what)| Blocker::Until(until, what));
        timed
            .or_else(|| capacity.limit_on(job).map(Blocker::Limit))
            .or_else(|| self.awaited_job(job).map(Blocker::Job))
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
        self.reviewer_of(job).or_else(|| self.coming_for_same_push(job))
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
