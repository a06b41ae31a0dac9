//! Why a job does not move. Its status, its call for attention, its offers, every wait and its plan's pause
//! all come from this and from its phase.

use std::fmt;

use crate::model::{
    Attention, Dialog, DialogKind, Failure, Job, Name, Plan, Time,
    job::{Cap, OpenQuestion, QuestionKind, backlog::Predecessor, turns},
    machine::DiskShortage,
    text,
    world::step::Stall,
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
    /// A job that it was launched after will not land by itself.
    Predecessor(&'a Predecessor),
    // The rest pass without a person.
    Limit(Limit<'a>),
    /// A usage limit or a passing fault.
    Until(Time, String),
    /// A job that it depends on or builds on, its reviewer, or one that goes into the same pull request.
    Job(&'a Job),
}

/// What keeps a job from starting, or its tests. Each passes without a person's help.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit<'a> {
    /// The config has yet to be read.
    Unknown,
    MaxJobs(usize),
    MaxParallel(usize),
    /// Its tests wait for one of this many slots.
    Slots(usize),
    /// Its tests or its install wait for one of this many turns on the whole machine.
    MaxTests(usize),
    Installs(usize),
    Memory,
    Disk(&'a DiskShortage),
    /// It was launched after this job, which has yet to land.
    After(&'a Name),
    /// Its plan has yet to start, has spent its budget, or waits for its supervisor.
    Plan(&'a Plan),
    /// The usage limit of its agent's account, which ends then.
    Account(Time),
    /// This job's touch set overlaps its own, and has yet to land.
    Overlap(&'a Job),
    /// This job's repair touches the same files, and goes first.
    Repair(&'a Job),
}

impl fmt::Display for Limit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unknown => write!(f, "the settings to be read"),
            Self::MaxJobs(limit) => write!(f, "room, as `maxJobs` is {limit}"),
            Self::MaxParallel(limit) => write!(f, "room, as its plan's `maxParallel` is {limit}"),
            Self::Slots(limit) => write!(f, "a turn to be tested, as `train.slots` is {limit}"),
            Self::MaxTests(limit) => write!(f, "a turn to be tested, as `maxTests` is {limit}"),
            Self::Installs(limit) => write!(f, "a turn to install, as `maxTests` is {limit}"),
            Self::Memory => write!(f, "memory, as the machine is short of it"),
            Self::Disk(shortage) => write!(f, "room, as {shortage}"),
            Self::After(name) => write!(f, "{name} to land"),
            Self::Plan(plan) => write!(f, "the plan \"{}\" to go on", plan.name),
            Self::Account(_) => write!(f, "its agent's usage limit to end"),
            Self::Overlap(job) => write!(f, "{} to land, as their touch sets overlap", job.name),
            Self::Repair(job) => write!(f, "the repair of {} to land", job.name),
        }
    }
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
            | Self::PullRequest(_)
            | Self::Predecessor(_) => Attention::InputRequired,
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
            Self::Predecessor(Predecessor { name, trouble, .. }) => {
                format!(
                    "it waits for {name}, which {}; a resume starts it without that",
                    trouble.as_deref().unwrap_or_default()
                )
            }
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
