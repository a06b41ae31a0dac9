//! Whether a detected check counts yet.
//!
//! A linter may fail on this machine for reasons of its own, so it has to pass on the target once before it
//! can turn a run red. From then on it counts like a test.

use std::{collections::HashMap, time::Duration};

use super::check::{CheckKey, LeftOut};
use crate::model::{Check, CheckOutcome, CheckResult, Gate};

/// What earlier runs tell of one check.
#[derive(Clone, Default)]
pub struct CheckHistory {
    pub took: Option<Duration>,
    /// It has passed on the target's tip, or on a commit under that.
    pub has_passed: bool,
    /// Its latest result on the tree of the target's tip.
    pub on_tip: Option<CheckResult>,
}

#[derive(Clone, Default)]
pub struct GateHistory(pub HashMap<CheckKey, CheckHistory>);

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Counts,
    /// If it fails, the target is tried too. A failure there leaves it out.
    Unproven,
    LeftOut(String),
}

impl GateHistory {
    pub fn took(&self, check: &Check) -> Option<Duration> {
        self.0.get(&check.key)?.took
    }

    pub fn has_passed(&self, check: &Check) -> bool {
        self.0.get(&check.key).is_some_and(|history| history.has_passed)
    }

    pub fn standing(&self, check: &Check) -> Standing {
        if self.has_passed(check) {
            return Standing::Counts;
        }
        if let Some(tool) = &check.missing_tool {
            return Standing::LeftOut(format!("`{tool}` is not installed"));
        }
        if let Some(lack) = &check.missing_service {
            return Standing::LeftOut(lack.clone());
        }
        if !check.kind.is_optional() {
            return Standing::Counts;
        }
        // A result without a time was taken over from an earlier tip, so the check is due for another try.
        let tried = self.on_tip(check).filter(|result| result.took.is_some());
        match tried.map(|result| &result.outcome) {
            Some(CheckOutcome::LeftOut(reason)) => Standing::LeftOut(reason.clone()),
            _ => Standing::Unproven,
        }
    }

    fn on_tip(&self, check: &Check) -> Option<&CheckResult> {
        self.0.get(&check.key)?.on_tip.as_ref().filter(|result| result.tools == check.tools)
    }

    /// The gate as people are shown it: what is known not to count is among the checks that are left out.
    pub fn applied_to(&self, mut gate: Gate) -> Gate {
        let mut left_out = Vec::new();
        gate.checks.retain(|check| {
            let known = match self.standing(check) {
                _ if check.missing_service.is_some() => None,
                Standing::Counts => None,
                Standing::Unproven => self.on_tip(check).and_then(CheckResult::left_out),
                Standing::LeftOut(reason) => {
                    Some(LeftOut { name: check.name.clone(), source: check.source.clone(), reason })
                }
            };
            let stays = known.is_none();
            left_out.extend(known);
            stays
        });
        gate.left_out.splice(..0, left_out);
        gate
    }
}
