//! What a job's agents have used, and what becomes of the job when a budget is spent.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::{
    Budget, Job, JobId, Name, PlanId, Time, Usage,
    budget::{BudgetUse, Overrun},
    usage::Quota,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spending {
    pub(in crate::model) meter: Meter,
    pub(in crate::model) budget_use: BudgetUse,
    /// The budget that keeps its agent from working.
    pub(in crate::model) cap: Option<Cap>,
    /// What was used by the jobs that it launched, and that have been cleaned up.
    pub(in crate::model) of_removed: Option<Usage>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Meter {
    /// The last totals of each session, so that only what they gain is counted.
    sessions: BTreeMap<String, Usage>,
    /// Its agent's last word on the account's quotas, and the time of that.
    pub quotas: Vec<Quota>,
    pub quotas_at: Time,
    /// Identifies the last error in a transcript that has been acted on.
    last_error: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cap {
    pub overrun: Overrun,
    /// The budget is its plan's, and not its own.
    pub is_plans: bool,
    /// The budget is that of this job, which launched it, or of this job's plan.
    pub launcher: Option<Launcher>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launcher {
    pub id: JobId,
    pub name: Name,
    pub plan: Option<PlanId>,
}

impl Spending {
    pub fn meter(&self) -> &Meter {
        &self.meter
    }

    pub fn budget(&self) -> Budget {
        self.budget_use.budget
    }

    pub fn cap(&self) -> Option<&Cap> {
        self.cap.as_ref()
    }

    /// The caps that would let it go on, and the jobs that it has launched.
    pub fn raised_budget(&self) -> Budget {
        let overrun = self.cap.as_ref().map(|cap| &cap.overrun).or(self.budget_use.overrun.as_ref());
        overrun.map(|overrun| overrun.raised).unwrap_or_default()
    }

    pub fn record_quotas(&mut self, quotas: Vec<Quota>, now: Time) {
        if !quotas.is_empty() && quotas != self.meter.quotas {
            self.meter.quotas = quotas;
            self.meter.quotas_at = now;
        }
    }

    /// Notes an error that a transcript has shown. Returns whether it is a new one.
    pub fn note_error(&mut self, id: u64) -> bool {
        self.meter.last_error.replace(id) != Some(id)
    }
}

/// `total` is all that this session of this agent has used. Its latest attempt gets what is new.
pub fn record_usage(job: &mut Job, agent: &str, session: &str, total: Usage) {
    let Some(attempt) = job.attempts.latest_of(agent) else { return };
    let known = job.spending.meter.sessions.entry(format!("{agent} {session}")).or_default();
    let gain = total.since(*known);
    if *known + gain == *known {
        return;
    }
    *known = *known + gain;
    attempt.usage = Some(attempt.usage.unwrap_or_default() + gain);
    // A reply of the model's is progress, unless it came before the error that parked the job.
    if gain.output > 0 && job.agent.parking.is_none() && job.agent.fault().is_none() {
        job.agent.retries = None;
    }
}

/// With `None`, an agent that a cap had interrupted goes on.
pub fn set_cap(job: &mut Job, cap: Option<Cap>, now: Time) {
    let is_lifted = job.spending.cap.is_some() && cap.is_none();
    job.spending.cap = cap;
    let agent = &job.agent;
    let is_set_going_anyway = agent.parking.is_some() || agent.handover.is_some() || agent.is_starting();
    if is_lifted && job.is_at_work() && !is_set_going_anyway && !agent.is_mid_turn() {
        job.mark_answered();
        job.agent.go_on(now);
    }
}
