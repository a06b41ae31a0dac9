//! The order of a run's checks: the cheapest first, so that a red one is found early.

use std::time::Duration;

use super::standing::GateHistory;
use crate::model::{Check, CheckKind};

/// One check in its turn.
#[derive(Debug, PartialEq)]
pub struct Turn<'a> {
    pub check: &'a Check,
    /// The slot holds files that an earlier check has made, and that this one would not find in CI.
    pub cleans_first: bool,
}

/// A check that others need may get several turns, if the slot is cleaned in between.
pub fn turns<'a>(checks: &'a [Check], history: &GateHistory) -> Vec<Turn<'a>> {
    let needs_of = |check: &'a Check| checks.iter().filter(|other| check.needs.contains(&other.key));
    let cost = |check: &Check| history.took(check).unwrap_or_else(|| usual_time(check.kind));
    let mut waiting: Vec<_> = checks.iter().collect();
    // The checks whose files the slot holds.
    let mut present: Vec<&Check> = Vec::new();
    let mut turns = Vec::new();
    loop {
        let builds_on_present = |check: &Check| present.iter().all(|made| check.needs.contains(&made.key));
        let rank = |check: &&'a Check| {
            let is_in_place = builds_on_present(check);
            let missing = needs_of(check).filter(|need| !is_in_place || !present.contains(need));
            (!is_in_place, cost(check) + missing.map(cost).sum::<Duration>())
        };
        let Some(next) = waiting.iter().copied().min_by_key(rank) else { return turns };
        let mut cleans_first = !builds_on_present(next);
        if cleans_first {
            present.clear();
        }
        let missing: Vec<_> = needs_of(next).filter(|need| !present.contains(need)).collect();
        for check in missing.into_iter().chain([next]) {
            turns.push(Turn { check, cleans_first: std::mem::take(&mut cleans_first) });
            waiting.retain(|other| other.key != check.key);
            if check.kind.makes_files() {
                present.push(check);
            }
        }
    }
}

/// The guess for a check that has not been timed. The user's own go first, in the order of their list.
fn usual_time(kind: CheckKind) -> Duration {
    Duration::from_secs(match kind {
        CheckKind::Install | CheckKind::Prepare | CheckKind::Written => 0,
        CheckKind::Format => 1,
        CheckKind::Lint => 2,
        CheckKind::Types => 3,
        CheckKind::Build => 4,
        CheckKind::Test => 5,
    })
}
