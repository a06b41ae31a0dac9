//! What a job's agents have used, and what becomes of the job when a budget is spent.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Add,
    sync::Arc,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::Job;
use crate::model::{
    budget::Overrun,
    id::Time,
    usage::{Quota, Total, Usage},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Meter {
    /// The last totals of each session, so that only what they gain is counted.
    sessions: BTreeMap<String, Usage>,
    /// Its agent's last word on the account's quotas, and the time of that.
    pub quotas: Vec<Quota>,
    pub quotas_at: Time,
    /// Identifies the last error in a transcript that has been acted on.
    pub last_error: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cap {
    pub overrun: Overrun,
    /// The budget is its plan's, and not its own.
    pub is_plans: bool,
}

impl Job {
    /// `total` is all that this session of this agent has used. Its latest attempt gets what is new.
    pub fn record_usage(&mut self, agent: &str, session: &str, total: Usage) {
        let Some(attempt) = self.attempts.iter_mut().rfind(|attempt| attempt.agent == agent) else { return };
        let known = self.meter.sessions.entry(format!("{agent} {session}")).or_default();
        let gain = total.since(*known);
        if *known + gain == *known {
            return;
        }
        *known = *known + gain;
        Arc::make_mut(attempt).usage = Some(attempt.usage.unwrap_or_default() + gain);
        // A reply of the model's is progress, unless it came before the error that parked the job.
        if gain.output > 0 && self.parking.is_none() && self.fault().is_none() {
            self.setbacks = None;
        }
    }

    /// Where an agent names no session, each of its processes counts as one.
    pub fn session_key(&self) -> String {
        let Some(run) = &self.run else { return String::new() };
        run.signals.session.clone().unwrap_or_else(|| format!("run {}", run.number))
    }

    pub fn record_quotas(&mut self, quotas: Vec<Quota>, now: Time) {
        if !quotas.is_empty() && quotas != self.meter.quotas {
            self.meter.quotas = quotas;
            self.meter.quotas_at = now;
        }
    }

    /// One for each agent that has had the job. `None` if that agent has told nothing.
    pub fn usage_by_agent(&self) -> Vec<Option<Usage>> {
        let agents: BTreeSet<_> = self.attempts.iter().map(|attempt| &attempt.agent).collect();
        let of_agent = |agent: &String| {
            let own = self.attempts.iter().filter(|attempt| attempt.agent == *agent);
            own.filter_map(|attempt| attempt.usage).reduce(Add::add)
        };
        agents.into_iter().map(of_agent).collect()
    }

    pub fn usage(&self) -> Option<Total> {
        Total::of(self.usage_by_agent())
    }

    /// For how long it has been `running`, over all its attempts.
    pub fn time_running(&self, now: Time) -> Duration {
        self.attempts.iter().map(|attempt| attempt.ended.unwrap_or(now).since(attempt.started)).sum()
    }

    /// With `None`, an agent that a cap had interrupted goes on.
    pub fn set_cap(&mut self, cap: Option<Cap>, now: Time) {
        let is_lifted = self.cap.is_some() && cap.is_none();
        self.cap = cap;
        let is_set_going_anyway = self.parking.is_some() || self.handover.is_some() || self.is_starting();
        if is_lifted && self.is_at_work() && !is_set_going_anyway && !self.is_mid_turn() {
            self.mark_answered();
            self.go_on(now);
        }
    }
}
