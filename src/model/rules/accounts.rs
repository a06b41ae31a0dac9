//! A usage limit belongs to the account, which is to say to all jobs of one agent.

use std::{collections::HashMap, sync::Arc, time::Duration};

use crate::model::{
    Agent, Job, Time, World,
    agent::fault::FaultKind,
    job::{Parking, WakeStage, handover},
};

/// A job goes to its next agent when its own is limited for longer than this.
const LONG_LIMIT: Duration = Duration::from_mins(15);
/// Clocks differ, and an agent that resumes by itself should get there first.
const AFTER_RESET: Duration = Duration::from_secs(3);
/// How long work may take to begin after a wake.
const CONFIRMATION: Duration = Duration::from_secs(45);

/// What comes next for a parked job.
#[derive(Clone, Debug, PartialEq)]
pub enum Unparking {
    Wake,
    HandOver(Arc<Agent>),
    /// It was woken, and no work has begun.
    TryLater,
    GiveUp,
}

/// The limits that parked jobs have met, by agent.
pub struct UsageLimits<'a>(HashMap<&'a str, Vec<&'a Parking>>);

impl World {
    pub fn usage_limits(&self) -> UsageLimits<'_> {
        let mut limits = HashMap::<_, Vec<_>>::new();
        for job in self.jobs.awake() {
            if let Some(parking) = &job.agent.parking
                && parking.fault.kind == FaultKind::Limit
                && parking.stage == WakeStage::Waiting
            {
                limits.entry(&*job.spec.agent.name).or_default().push(parking);
            }
        }
        UsageLimits(limits)
    }
}

impl UsageLimits<'_> {
    fn of(&self, agent: &Agent) -> impl Iterator<Item = &Parking> {
        self.0.get(&*agent.name).into_iter().flatten().copied()
    }

    /// When the agent can work again, by the latest word on it.
    pub fn end_for(&self, agent: &Agent) -> Option<Time> {
        self.of(agent).max_by_key(|parking| parking.since).map(|parking| parking.until)
    }

    /// A limit that another job has met since then puts this job's wake off too.
    pub fn parked_until(&self, job: &Job) -> Option<Time> {
        let own = job.agent.parking.as_ref()?;
        let is_later_news = |other: &&Parking| own.stage == WakeStage::Waiting && other.since > own.since;
        self.of(&job.spec.agent).filter(is_later_news).map(|other| other.until).chain([own.until]).max()
    }

    /// Until when the running job waits for a limit or a fault, its own or its account's, and why.
    pub fn wait_of(&self, job: &Job) -> Option<(Time, String)> {
        if let Some(parking) = &job.agent.parking {
            return Some((self.parked_until(job)?, parking.fault.describe()));
        }
        let until = self.end_for(&job.spec.agent).filter(|_| self.holds_prompts(job))?;
        Some((until, format!("the usage limit of {}", job.spec.agent.name)))
    }

    /// Until when a new job should not start. One that can go to another agent starts, and is handed over.
    pub fn holds_start(&self, job: &Job) -> Option<Time> {
        let is_long = |parking: &Parking| parking.until.since(parking.since) > LONG_LIMIT;
        let agent = &job.spec.agent;
        self.end_for(agent).filter(|_| !(self.of(agent).any(is_long) && self.successor_of(job).is_some()))
    }

    /// Whether a repair, or a message of mission's own, must wait for the job's account.
    pub fn holds_prompts(&self, job: &Job) -> bool {
        let has_prompt =
            job.repair().is_some() || job.agent.outbox.first().is_some_and(|message| message.automatic);
        has_prompt
            && job.agent.parking.is_none()
            && job.agent.handover.is_none()
            && self.end_for(&job.spec.agent).is_some()
    }

    fn successor_of<'a>(&self, job: &'a Job) -> Option<&'a Arc<Agent>> {
        handover::successors(job).find(|agent| self.end_for(agent).is_none())
    }

    /// The next thing to do for a parked job, and its time.
    pub fn next_for(&self, job: &Job) -> Option<(Time, Unparking)> {
        let parking = job.agent.parking.as_ref()?;
        let until = self.parked_until(job)?;
        Some(match parking.stage {
            WakeStage::Hopeless => (until, Unparking::GiveUp),
            WakeStage::Ordered => (until, Unparking::Wake),
            WakeStage::Woken(at) => (at.plus(CONFIRMATION), Unparking::TryLater),
            WakeStage::Waiting => {
                let has_reset = parking.fault.resets_at.is_some();
                let too_long =
                    job.agent.retries.map_or(parking.since, |retries| retries.since).plus(LONG_LIMIT);
                match self.successor_of(job) {
                    Some(agent) if parking.fault.kind == FaultKind::Limit && until > too_long => {
                        (if has_reset { parking.since } else { too_long }, Unparking::HandOver(agent.clone()))
                    }
                    _ if has_reset => (until.plus(AFTER_RESET), Unparking::Wake),
                    _ => (until, Unparking::Wake),
                }
            }
        })
    }
}
