//! Caps on what a job or a plan may spend.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use super::{text, usage::Cost};
use crate::model::{Result, Time, Usage, refuse};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub tokens: Option<u64>,
    pub cost: Option<Cost>,
    pub time: Option<Duration>,
}

impl Budget {
    pub fn new(tokens: Option<u64>, dollars: Option<f64>, time: Option<Duration>) -> Result<Self> {
        let cost = dollars.map(|dollars| Cost::of_dollars(dollars).unwrap_or_default());
        if tokens == Some(0) || cost == Some(Cost(0)) || time == Some(Duration::ZERO) {
            refuse!(BadRequest, "each cap of a `budget` must be above zero");
        }
        Ok(Self { tokens, cost, time })
    }

    pub fn is_set(&self) -> bool {
        *self != Self::default()
    }

    /// Takes from `under` each cap that is not set here.
    pub fn over(self, under: Self) -> Self {
        Self {
            tokens: self.tokens.or(under.tokens),
            cost: self.cost.or(under.cost),
            time: self.time.or(under.time),
        }
    }
}

/// As `--budget` takes it.
impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let time = |time| humantime::format_duration(time).to_string().replace(' ', "");
        let caps = [
            self.tokens.map(|tokens| format!("tokens={tokens}")),
            self.cost.map(|cost| format!("cost={}", cost.dollars())),
            self.time.map(|cap| format!("time={}", time(cap))),
        ];
        f.write_str(&caps.into_iter().flatten().collect::<Vec<_>>().join(","))
    }
}

/// A budget that has been used up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overrun {
    /// Such as "1200 of 1000 tokens".
    pub spent: String,
    /// The caps that were reached, raised to twice what was spent.
    pub raised: Budget,
    pub since: Time,
}

/// A budget, and the working time that counts against it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BudgetUse {
    pub budget: Budget,
    pub overrun: Option<Overrun>,
    /// Time is only counted under a cap on time.
    worked: Duration,
    working_since: Option<Time>,
    /// The world's `clock_origin` when the stopwatch last allowed for sleep.
    origin: Option<Time>,
}

/// A smaller jump of the time of day is jitter.
const SHORTEST_SLEEP: Duration = Duration::from_secs(2);

impl BudgetUse {
    pub fn new(budget: Budget) -> Self {
        Self { budget, ..Self::default() }
    }

    /// When the time runs out, if the work goes on.
    pub fn deadline(&self) -> Option<Time> {
        Some(self.working_since?.plus(self.budget.time?.saturating_sub(self.worked)))
    }

    fn worked_by(&self, now: Time) -> Duration {
        self.worked + self.working_since.map_or(Duration::ZERO, |since| now.since(since))
    }

    /// A copy whose stopwatch has been started or stopped. `None` if it needs neither.
    pub fn timed(&self, is_working: bool, origin: Time, now: Time) -> Option<Self> {
        let is_timed = is_working && self.budget.time.is_some();
        (is_timed != self.working_since.is_some()).then(|| Self {
            worked: self.worked_by(now),
            working_since: is_timed.then_some(now),
            origin: is_timed.then_some(origin),
            ..self.clone()
        })
    }

    /// A copy that leaves out the time for which the machine has slept. `None` if it has not, or the stopwatch stands.
    pub fn without_sleep(&self, origin: Time, now: Time) -> Option<Self> {
        let slept = origin.since(self.origin?);
        let since = self.working_since?.plus(slept).min(now);
        (slept >= SHORTEST_SLEEP).then(|| Self {
            working_since: Some(since),
            origin: Some(origin),
            ..self.clone()
        })
    }

    pub fn overrun_by(&self, usage: Usage, now: Time) -> Option<Overrun> {
        let mut spent = Vec::new();
        let mut raised = Budget::default();
        if let Some(cap) = self.budget.tokens.filter(|cap| usage.tokens() >= *cap) {
            spent.push(format!("{} of {cap} tokens", usage.tokens()));
            raised.tokens = Some(usage.tokens().saturating_mul(2));
        }
        if let Some((cap, cost)) = self.budget.cost.zip(usage.cost).filter(|(cap, cost)| cost >= cap) {
            spent.push(format!("{cost} of {cap}"));
            raised.cost = Some(Cost(cost.0.saturating_mul(2)));
        }
        let worked = self.worked_by(now);
        if let Some(cap) = self.budget.time.filter(|cap| worked >= *cap) {
            spent.push(format!("{} of work", humantime::format_duration(cap)));
            raised.time = Some(Duration::from_secs(worked.as_secs().max(1) * 2));
        }
        let since = self.overrun.as_ref().map_or(now, |known| known.since);
        raised.is_set().then(|| Overrun { spent: text::list(&spent), raised, since })
    }
}
