//! After a usage limit or a passing fault a job waits, and its agent is woken. If that cannot help, a person is asked.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::message::QueuedMessage;
use crate::model::{
    Failure, FailureKind, Fault, Job, Result, Time,
    agent::fault::FaultKind,
    job::{QuestionKind, handover},
};

/// How often an agent is tried again while it makes no progress.
pub(super) const MAX_TRIES: u32 = 8;
/// An agent that began this many of those tries by itself is in a loop.
pub(super) const LOOP_TRIES: u32 = 4;
/// A limit with no reset time waits this many times as long as a passing fault.
const LIMIT_FACTOR: u32 = 10;
const LONGEST_BACK_OFF: Duration = Duration::from_hours(1);
/// Weekly limits are the longest that are waited out.
const LONGEST_WAIT: Duration = Duration::from_hours(8 * 24);
/// How long a transcript or the screen may take to say what an error was.
const EXPLANATION: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parking {
    pub fault: Fault,
    pub since: Time,
    pub until: Time,
    pub stage: WakeStage,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum WakeStage {
    Waiting,
    /// A person wants it woken now.
    Ordered,
    /// Its message was queued at this time, and work has yet to begin.
    Woken(Time),
    /// It is to be brought to rest, and then a person is asked.
    Hopeless,
}

/// The errors that an agent has met since it last made progress.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retries {
    pub since: Time,
    pub count: u32,
    /// How often it went on without being woken.
    pub own_tries: u32,
}

/// `known` is an earlier account of the same error.
pub(super) fn meet_fault(job: &mut Job, fault: Fault, known: Option<&Fault>, now: Time) {
    // The turn may have passed for an ordinary one until now.
    let nudge = job.role.nudge();
    if job.agent.outbox.contains(&nudge) {
        job.agent.outbox.retain(|message| *message != nudge);
        job.agent.nudged = false;
    }
    job.mark_answered();
    count_fault(job, fault.kind, known.map(|known| known.kind));
    let retries = job.agent.retries.get_or_insert(Retries { since: now, count: 0, own_tries: 0 });
    retries.count += u32::from(known.is_none());
    let is_unexplained = fault.kind == FaultKind::Unknown && job.spec.agent.explains_faults();
    match fault.kind {
        FaultKind::Passing | FaultKind::Limit => park(job, fault, now),
        _ if is_unexplained => {
            let until = now.plus(EXPLANATION);
            job.agent.parking = Some(Parking { fault, since: now, until, stage: WakeStage::Hopeless });
        }
        FaultKind::Account | FaultKind::Unknown => ask_about(job, &fault, now),
    }
}

fn count_fault(job: &mut Job, kind: FaultKind, counted_as: Option<FaultKind>) {
    let recount =
        |count: u32, own| (count + u32::from(kind == own)).saturating_sub(u32::from(counted_as == Some(own)));
    job.attempts.note(|attempt| {
        attempt.limits = recount(attempt.limits, FaultKind::Limit);
        attempt.faults = recount(attempt.faults, FaultKind::Passing);
    });
}

fn park(job: &mut Job, fault: Fault, now: Time) {
    let tries = job.agent.retries.map_or(1, |retries| retries.count.max(1));
    let factor = if fault.kind == FaultKind::Limit && fault.resets_at.is_none() { LIMIT_FACTOR } else { 1 };
    let back_off = job.settings().unattended.back_off.saturating_mul(factor << (tries - 1).min(MAX_TRIES));
    let until = match fault.resets_at {
        Some(reset) if reset > now || tries == 1 => reset,
        _ => now.plus(back_off.min(LONGEST_BACK_OFF)),
    };
    let can_help = until.since(now) <= LONGEST_WAIT || handover::successors(job).next().is_some();
    let (until, stage) = match tries <= MAX_TRIES && can_help {
        true => (until, WakeStage::Waiting),
        false => (now, WakeStage::Hopeless),
    };
    job.agent.parking = Some(Parking { fault, since: now, until, stage });
}

/// Its agent has begun to work. One that loops stays parked, so that it gets stopped.
pub(super) fn unpark(job: &mut Job) {
    let Some(parking) = &job.agent.parking else { return };
    if let Some(retries) = &mut job.agent.retries {
        retries.own_tries += u32::from(!matches!(parking.stage, WakeStage::Woken(_)));
    }
    if !job.agent.is_looping() {
        job.agent.parking = None;
        job.agent.outbox.retain(|message| *message != QueuedMessage::go_on());
    }
}

/// It is parked, or its agent rests after an error.
pub fn can_be_woken(job: &Job) -> bool {
    job.is_at_work()
        && job.agent.handover.is_none()
        && (job.agent.parking.is_some() || job.agent.fault().is_some())
}

/// A person's word to try now. With a message, that is what the agent is told.
pub fn order_wake(job: &mut Job, message: &str, now: Time) {
    let parked_for = job.agent.parking.as_ref().map(|parking| &parking.fault);
    let Some(fault) = parked_for.or(job.agent.fault()).cloned() else { return };
    job.agent.parking = Some(Parking { fault, since: now, until: now, stage: WakeStage::Ordered });
    job.agent.retries = None;
    job.mark_answered();
    if !message.is_empty() {
        job.agent.queue_message(message.to_owned());
    }
}

pub fn wake(job: &mut Job, now: Time) {
    let Some(parking) = &mut job.agent.parking else { return };
    parking.stage = WakeStage::Woken(now);
    job.agent.go_on(now);
}

/// It was woken, and no work began.
pub fn miss_wake(job: &mut Job, now: Time) {
    let Some(parking) = job.agent.parking.take() else { return };
    job.agent.retries.get_or_insert(Retries { since: now, count: 0, own_tries: 0 }).count += 1;
    park(job, parking.fault, now);
}

/// Ends the parking, and leaves the job to a person.
pub fn give_up_waking(job: &mut Job, now: Time) -> Result<()> {
    let Some(parking) = job.agent.parking.take() else { return Ok(()) };
    job.agent.outbox.retain(|message| *message != QueuedMessage::go_on());
    if !job.agent.has_exited() {
        ask_about(job, &parking.fault, now);
        return Ok(());
    }
    let why = match job.agent.is_looping() {
        true => format!("the agent was stopped, as it kept retrying after {}", parking.fault.describe()),
        false => why_a_person_is_needed(job, &parking.fault),
    };
    job.fail(Failure::new(FailureKind::JobFailed, why), now)
}

fn ask_about(job: &mut Job, fault: &Fault, now: Time) {
    job.agent.parking = None;
    job.ask(QuestionKind::Fault, why_a_person_is_needed(job, fault), now);
}

fn why_a_person_is_needed(job: &Job, fault: &Fault) -> String {
    let has_tried_enough = job.agent.retries.is_some_and(|retries| retries.count > MAX_TRIES);
    match fault.kind {
        FaultKind::Unknown => format!("the agent's turn failed: {}", fault.message),
        FaultKind::Account => format!("the agent has met {}", fault.describe()),
        _ if has_tried_enough => {
            format!("after {MAX_TRIES} tries the agent still meets {}", fault.describe())
        }
        FaultKind::Passing | FaultKind::Limit => {
            format!("the reset is over 8 days away, for {}", fault.describe())
        }
    }
}
