//! The tests that have both failed and passed on one tree.

use std::collections::HashSet;

use crate::model::{TestRun, Time};

pub struct FlakyTest {
    pub name: String,
    /// On how many trees.
    pub times: usize,
    pub last_seen: Time,
}

/// `runs` and the result are both newest first.
pub fn tally(runs: &[TestRun]) -> Vec<FlakyTest> {
    let mut counted = HashSet::new();
    let mut flaky: Vec<FlakyTest> = Vec::new();
    for run in runs {
        for test in run.flaky_tests.iter().filter(|test| counted.insert((&run.tree, *test))) {
            let name = test.to_string();
            match flaky.iter_mut().find(|known| known.name == name) {
                Some(known) => known.times += 1,
                None => flaky.push(FlakyTest { name, times: 1, last_seen: run.started }),
            }
        }
    }
    flaky
}
