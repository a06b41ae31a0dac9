//! After a usage limit or a passing fault a job waits, and its agent is woken. If that cannot help, a person is asked.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Job, Opening, message::QueuedMessage};
use crate::model::{
    agent::fault::{Fault, FaultKind},
    error::Result,
    failure::{Failure, FailureKind},
    id::Time,
    notice::Attention,
};

/// How often an agent is tried again while it makes no progress.
const MAX_TRIES: u32 = 8;
/// An agent that began this many of those tries by itself is in a loop.
const LOOP_TRIES: u32 = 4;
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

impl Job {
    /// `known` is an earlier account of the same error.
    pub(super) fn meet_fault(&mut self, fault: Fault, known: Option<&Fault>, now: Time) {
        // The turn may have passed for an ordinary one until now.
        let nudge = self.nudge();
        if self.outbox.contains(&nudge) {
            self.outbox.retain(|message| *message != nudge);
            self.nudged = false;
        }
        self.mark_answered();
        self.count_fault(fault.kind, known.map(|known| known.kind));
        let setbacks = self.setbacks.get_or_insert(Retries { since: now, count: 0, own_tries: 0 });
        setbacks.count += u32::from(known.is_none());
        let is_unexplained = fault.kind == FaultKind::Unknown && self.spec.agent.explains_faults();
        match fault.kind {
            FaultKind::Passing | FaultKind::Limit => self.park(fault, now),
            _ if is_unexplained => {
                let until = now.plus(EXPLANATION);
                self.parking = Some(Parking { fault, since: now, until, stage: WakeStage::Hopeless });
            }
            _ => self.ask_about(&fault, now),
        }
    }

    fn count_fault(&mut self, kind: FaultKind, counted_as: Option<FaultKind>) {
        let recount = |count: u32, own| {
            (count + u32::from(kind == own)).saturating_sub(u32::from(counted_as == Some(own)))
        };
        self.note_attempt(|attempt| {
            attempt.limits = recount(attempt.limits, FaultKind::Limit);
            attempt.faults = recount(attempt.faults, FaultKind::Passing);
        });
    }

    fn park(&mut self, fault: Fault, now: Time) {
        let tries = self.setbacks.map_or(1, |setbacks| setbacks.count.max(1));
        let factor =
            if fault.kind == FaultKind::Limit && fault.resets_at.is_none() { LIMIT_FACTOR } else { 1 };
        let back_off =
            self.settings().unattended.back_off.saturating_mul(factor << (tries - 1).min(MAX_TRIES));
        let until = match fault.resets_at {
            Some(reset) if reset > now || tries == 1 => reset,
            _ => now.plus(back_off.min(LONGEST_BACK_OFF)),
        };
        let can_help = until.since(now) <= LONGEST_WAIT || self.successors().next().is_some();
        let (until, stage) = match tries <= MAX_TRIES && can_help {
            true => (until, WakeStage::Waiting),
            false => (now, WakeStage::Hopeless),
        };
        self.parking = Some(Parking { fault, since: now, until, stage });
    }

    /// Its agent has begun to work. One that loops stays parked, so that it gets stopped.
    pub(super) fn unpark(&mut self) {
        let Some(parking) = &self.parking else { return };
        if let Some(setbacks) = &mut self.setbacks {
            setbacks.own_tries += u32::from(!matches!(parking.stage, WakeStage::Woken(_)));
        }
        if !self.is_looping() {
            self.parking = None;
            self.outbox.retain(|message| *message != QueuedMessage::go_on());
        }
    }

    pub fn is_looping(&self) -> bool {
        self.setbacks.is_some_and(|setbacks| setbacks.count > MAX_TRIES && setbacks.own_tries >= LOOP_TRIES)
    }

    /// It is parked, or its agent rests after an error.
    pub fn can_be_woken(&self) -> bool {
        self.is_at_work() && self.handover.is_none() && (self.parking.is_some() || self.fault().is_some())
    }

    /// A person's word to try now. With a message, that is what the agent is told.
    pub fn order_wake(&mut self, message: &str, now: Time) {
        let parked_for = self.parking.as_ref().map(|parking| &parking.fault);
        let Some(fault) = parked_for.or(self.fault()).cloned() else { return };
        self.parking = Some(Parking { fault, since: now, until: now, stage: WakeStage::Ordered });
        self.setbacks = None;
        self.mark_answered();
        if !message.is_empty() {
            self.queue_message(message.to_owned());
        }
    }

    pub fn wake(&mut self, now: Time) {
        let Some(parking) = &mut self.parking else { return };
        parking.stage = WakeStage::Woken(now);
        self.go_on(now);
    }

    /// Has its agent continue: with what is queued for it, in a new process if need be.
    pub(super) fn go_on(&mut self, now: Time) {
        if self.outbox.is_empty() {
            self.outbox.push(QueuedMessage::go_on());
        }
        if self.has_exited() {
            let message = self.outbox.remove(0);
            self.begin_run(Opening::Resume(message.text), now);
        }
    }

    /// It was woken, and no work began.
    pub fn miss_wake(&mut self, now: Time) {
        let Some(parking) = self.parking.take() else { return };
        self.setbacks.get_or_insert(Retries { since: now, count: 0, own_tries: 0 }).count += 1;
        self.park(parking.fault, now);
    }

    /// Ends the parking, and leaves the job to a person.
    pub fn give_up_waking(&mut self, now: Time) -> Result<()> {
        let Some(parking) = self.parking.take() else { return Ok(()) };
        self.outbox.retain(|message| *message != QueuedMessage::go_on());
        if !self.has_exited() {
            self.ask_about(&parking.fault, now);
            return Ok(());
        }
        let why = match self.is_looping() {
            true => format!("the agent was stopped, as it kept retrying after {}", parking.fault.describe()),
            false => self.why_a_person_is_needed(&parking.fault),
        };
        self.fail(Failure::new(FailureKind::JobFailed, why), now)
    }

    fn ask_about(&mut self, fault: &Fault, now: Time) {
        self.parking = None;
        self.ask_person(Attention::Error, self.why_a_person_is_needed(fault), now);
    }

    fn why_a_person_is_needed(&self, fault: &Fault) -> String {
        let has_tried_enough = self.setbacks.is_some_and(|setbacks| setbacks.count > MAX_TRIES);
        match fault.kind {
            FaultKind::Unknown => format!("the agent's turn failed: {}", fault.message),
            FaultKind::Account => format!("the agent has met {}", fault.describe()),
            _ if has_tried_enough => {
                format!("after {MAX_TRIES} tries the agent still meets {}", fault.describe())
            }
            _ => format!("the reset is over 8 days away, for {}", fault.describe()),
        }
    }
}
