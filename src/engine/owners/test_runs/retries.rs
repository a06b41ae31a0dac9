//! Whether a red check is tried again within its run, and what its tries have shown of its tests.

use super::{
    attempt::RedCheck,
    spec::{Outcome, TestSpec},
};
use crate::model::{
    CheckKind, RunResult, Scope, TestId,
    gate::{check::CheckKey, test_report::FailedTest},
    test_log,
};

#[derive(Default)]
pub struct Retries {
    /// The checks that are asked for no report from now on.
    pub unasked: Vec<CheckKey>,
    /// What each of those had reported.
    reported: Vec<(CheckKey, Vec<FailedTest>)>,
    was_killed: bool,
    /// How many of `train.retries` are used.
    used: u32,
    /// The tests that failed before those.
    retried: Vec<(CheckKey, TestId)>,
}

impl Retries {
    /// Why the failure may say nothing about the tree. Each cause is allowed for once.
    pub fn is_no_verdict(&mut self, spec: &TestSpec<'_>, red: &RedCheck) -> Option<&'static str> {
        if red.result == RunResult::Killed && !std::mem::replace(&mut self.was_killed, true) {
            return Some("the check was killed from outside, so it runs again");
        }
        // A later step may miss the report that ours has replaced.
        let may_miss_report = red.findings.has_clean_answer && !spec.only_guides;
        let is_in_doubt =
            red.result == RunResult::Failed && (red.findings.complains_of_us || may_miss_report);
        if !is_in_doubt || !spec.picked_tests(&red.check).is_empty() || self.unasked.contains(&red.check.key)
        {
            return None;
        }
        self.unasked.push(red.check.key);
        self.reported.push((red.check.key, failures_of(red).to_vec()));
        Some("asking for a test report may have caused that, so the check runs again without")
    }

    /// By `train.retries`. A narrow run is one sample of many, so it gets none.
    pub fn allow_another(&mut self, spec: &TestSpec<'_>, red: &RedCheck) -> bool {
        let is_eligible = red.result == RunResult::Failed && red.check.kind != CheckKind::Install;
        if !is_eligible || *spec.scope != Scope::Whole || self.used >= spec.recipe.retries {
            return false;
        }
        self.used += 1;
        self.retried.extend(failures_of(red).iter().map(|failure| (red.check.key, failure.id.clone())));
        true
    }

    pub fn conclude_green(self, outcome: &mut Outcome) -> RunResult {
        outcome.flaky_tests = self.retried.into_iter().map(|(_, test)| test).collect();
        if self.used > 0 { RunResult::Flaky } else { RunResult::Passed }
    }

    /// Names the failed tests in the outcome, and puts their messages at the end of the log.
    pub async fn conclude_red(self, spec: &TestSpec<'_>, red: &RedCheck, outcome: &mut Outcome) {
        let earlier = self.reported.iter().find(|(check, _)| *check == red.check.key);
        let failures = earlier.map(|(_, failures)| &failures[..]).filter(|_| failures_of(red).is_empty());
        let failures = failures.unwrap_or(failures_of(red));
        outcome.failed_tests = failures.iter().map(|failure| failure.id.clone()).collect();
        let of_passed_checks = self.retried.into_iter().filter(|(check, _)| *check != red.check.key);
        outcome.flaky_tests = of_passed_checks.map(|(_, test)| test).collect();
        if failures.iter().any(|failure| !failure.message.is_empty()) {
            spec.note(&test_log::failures_section(failures)).await;
        }
    }
}

fn failures_of(red: &RedCheck) -> &[FailedTest] {
    red.findings.report.as_ref().map_or(&[], |report| &report.failures)
}
