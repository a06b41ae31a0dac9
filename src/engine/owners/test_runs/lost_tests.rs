//! A check that passes because it no longer runs any test.

use super::{
    TestRuns,
    spec::{Outcome, Progress, TestSpec},
};
use crate::{
    model::{Check, CheckOutcome, CheckResult, Reason, Result, concerns, gate::check::CheckKey},
    reports,
};

impl TestRuns {
    /// For a run whose checks have all passed. Returns whether one ran no tests, where the target's runs some.
    /// The `unasked` checks were asked for no report.
    pub(super) async fn fail_for_lost_tests(
        &self,
        spec: &TestSpec<'_>,
        unasked: &[CheckKey],
        outcome: &mut Outcome,
    ) -> Result<bool> {
        let is_judged = |check: &&Check| check.kind.may_run_tests() && spec.picked_tests(check).is_empty();
        for check in spec.checks.iter().filter(|check| spec.commit != spec.tip && is_judged(check)) {
            let is_its_pass =
                |result: &CheckResult| result.key == check.key && result.outcome == CheckOutcome::Passed;
            let Some(at) = outcome.checks.iter().position(is_its_pass) else { continue };
            let has_lost_them = match outcome.checks[at].tests {
                Some(0) => self.tests_on_target(spec, check, outcome).await? > 0,
                None if !unasked.contains(&check.key) => {
                    self.has_lost_its_report(spec, check, outcome).await?
                }
                Some(_) | None => false,
            };
            if has_lost_them {
                let message =
                    format!("the check \"{}\" ran no tests, and on the target it runs some", check.name);
                spec.note(&format!("error: {message}")).await;
                outcome.cause = Some(Reason::WrongState.because(message));
                let failed = CheckResult { outcome: CheckOutcome::Failed, ..outcome.checks.remove(at) };
                (spec.on_progress)(Progress::Settled(failed.clone()));
                outcome.checks.push(failed);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Code that exits early leaves no report. But most checks without one have never had one.
    async fn has_lost_its_report(
        &self,
        spec: &TestSpec<'_>,
        check: &Check,
        outcome: &mut Outcome,
    ) -> Result<bool> {
        let earlier = self.state.check_results(&spec.repo.git_dir, vec![check.key]).await?;
        let expects_one = match earlier.is_empty() {
            true => reports::names_a_runner(&check.script.command),
            false => earlier.iter().any(|(_, result)| result.tests.is_some()),
        };
        if !expects_one {
            return Ok(false);
        }
        // The work may have brought another runner.
        let changes = spec.git().changes_in(&spec.repo.git_dir, spec.tip, spec.commit).await?;
        let may_change_runner = changes.iter().any(|change| concerns::may_define_checks(&change.path));
        Ok(!may_change_runner && self.tests_on_target(spec, check, outcome).await? > 0)
    }

    async fn tests_on_target(
        &self,
        spec: &TestSpec<'_>,
        check: &Check,
        outcome: &mut Outcome,
    ) -> Result<usize> {
        let tree = spec.git().tree_in(&spec.repo.git_dir, spec.tip).await?;
        let earlier = self.state.check_results(&spec.repo.git_dir, vec![check.key]).await?;
        if let Some((_, result)) = earlier.iter().rfind(|(point, _)| point.tree == tree) {
            return Ok(result.tests.unwrap_or(0));
        }
        self.probe(spec, check, outcome).await?;
        let mut results = outcome.probes.iter().flat_map(|probe| &probe.checks);
        Ok(results.rfind(|result| result.key == check.key).and_then(|result| result.tests).unwrap_or(0))
    }
}
