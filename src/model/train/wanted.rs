//! Fills the slots with runs.

use super::{Candidate, Move, Order, Scheduler};
use crate::model::Scope;

/// The runs to have: no more than there are slots, no tree twice, and no whole run of a tree that has a verdict.
pub(super) struct Wanted<'a> {
    scheduler: &'a Scheduler<'a>,
    /// That of the runs which are added.
    scope: Scope,
    orders: Vec<Order>,
}

impl<'a> Wanted<'a> {
    pub fn new(scheduler: &'a Scheduler<'a>, scope: Scope) -> Self {
        Self { scheduler, scope, orders: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.orders.is_empty()
    }

    pub fn add(&mut self, candidate: &Candidate) {
        if self.free_slots() > 0 && !self.covers(candidate) {
            self.orders.push(Order { candidate: candidate.clone(), scope: self.scope.clone() });
        }
    }

    /// Lets the whole runs on these candidates go on, in all slots but one.
    pub fn keep_whole_runs(&mut self, candidates: &[Candidate]) {
        for candidate in
            candidates.iter().filter(|candidate| self.scheduler.is_running(candidate, &Scope::Whole))
        {
            if self.free_slots() > 1 && !self.has(candidate, &Scope::Whole) {
                self.orders.push(Order { candidate: candidate.clone(), scope: Scope::Whole });
            }
        }
    }

    /// The candidate after `unknown` fails: keep the runs among them, and put each free slot in the middle of the
    /// widest stretch that no run covers.
    pub fn bisect(&mut self, unknown: &[Candidate]) {
        for candidate in unknown {
            if self.scheduler.is_running(candidate, &self.scope) {
                self.add(candidate);
            }
        }
        while self.free_slots() > 0 {
            let stretches = unknown.split(|candidate| self.covers(candidate));
            let Some(widest) =
                stretches.filter(|stretch| !stretch.is_empty()).max_by_key(|stretch| stretch.len())
            else {
                break;
            };
            // With several slots free, split it evenly among them.
            self.add(&widest[widest.len() / (self.free_slots() + 1)]);
        }
    }

    fn free_slots(&self) -> usize {
        self.scheduler.slots - self.orders.len()
    }

    fn covers(&self, candidate: &Candidate) -> bool {
        self.has(candidate, &self.scope)
            || self.scope == Scope::Whole && self.scheduler.verdict(candidate).is_some()
    }

    fn has(&self, candidate: &Candidate, scope: &Scope) -> bool {
        self.orders
            .iter()
            .any(|order| order.candidate.point.tree == candidate.point.tree && order.scope == *scope)
    }
}

impl From<Wanted<'_>> for Move {
    fn from(wanted: Wanted) -> Self {
        Self::Test(wanted.orders)
    }
}
