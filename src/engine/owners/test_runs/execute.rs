//! Tests one commit: tries the checks, asks the target about a failure that may not be the candidate's, and retries.

use super::{
    TestRuns,
    attempt::{Ending, Goal, RedCheck},
    log,
    retries::Retries,
    spec::{Outcome, Probe, Progress, TestSpec},
};
use crate::{
    engine::owners::machine::Death,
    git::shared,
    model::{
        Check, CheckKind, CheckOutcome, CheckResult, Error, Reason, Result, RunResult, Scope, TestRunId,
        gate::{check::with_needs, standing::Standing},
        machine::Shortage,
    },
    system::{clock, gauges::OomKills},
};

/// Ends the note on a try that has died of a shortage.
const NO_VERDICT: &str = "; this try has no verdict";

impl TestRuns {
    pub async fn test_commit(&self, spec: &TestSpec<'_>) -> Outcome {
        let mut env = spec.env.clone();
        shared::use_guard(&mut env, &self.home.git_guard(), &spec.repo.git_dir);
        let spec = &TestSpec { env: &env, ..spec.clone() };
        let mut outcome = Outcome::running();
        self.workspaces.keep_hooks(&spec.repo.git_dir).await;
        let mut settled = self.settle(spec, &mut outcome).await;
        // A full disk also fails our own work on the slot.
        if let Err(error) = &settled
            && outcome.shortage.is_none()
        {
            let error = error.to_string();
            let death =
                Death { folders: &[&spec.slot.path], output: &error, was_killed: false, saw_oom_kill: false };
            settled = self.refuse_shortage(spec, &death, &mut outcome).and(settled);
        }
        self.workspaces.keep_hooks(&spec.repo.git_dir).await;
        match settled {
            Ok(result) => outcome.result = result,
            Err(error) => {
                tracing::warn!(%error, "could not run the tests");
                let after = if outcome.shortage.is_some() { NO_VERDICT } else { "" };
                spec.note(&format!("{error}{after}")).await;
                outcome.result = RunResult::Infrastructure;
                outcome.cause = Some(error);
            }
        }
        if let Err(error) = log::hide_secrets(&mut outcome, spec).await {
            tracing::warn!(%error, "could not take the secrets out of a test log");
        }
        outcome
    }

    /// Each try starts from a slot that is filled again, and runs the checks that have no result yet.
    async fn settle(&self, spec: &TestSpec<'_>, outcome: &mut Outcome) -> Result<RunResult> {
        for check in spec.checks {
            match (spec.history.standing(check), &check.missing_tool) {
                (Standing::LeftOut(reason), _) => {
                    leave_out(spec, outcome, check.result(CheckOutcome::LeftOut(reason), None)).await
                }
                (_, Some(tool)) => return Err(lost_tool(check, tool)),
                (_, None) if let Some(lack) = &check.missing_service => {
                    return Err(Reason::BadConfig
                        .because(format!("the check \"{}\" has passed before, and now {lack}", check.name)));
                }
                (_, None) => {}
            }
        }
        let mut retries = Retries::default();
        loop {
            let to_run = spec.checks.iter().filter(|check| !check.is_left_out_in(&outcome.checks));
            let projects = to_run.flat_map(|check| &check.projects).cloned().collect();
            let goal = Goal { checks: spec.checks, projects, unasked: &retries.unasked };
            let oom_kills = OomKills::so_far();
            let ending = self.attempt(spec, &goal, &mut outcome.checks).await?;
            self.refuse_starved(spec, &ending, &oom_kills, outcome).await?;
            let red = match ending {
                Ending::Unfinished => continue,
                Ending::Finished => {
                    require_a_pass(spec, outcome)?;
                    if self.fail_for_lost_tests(spec, &retries.unasked, outcome).await? {
                        return Ok(RunResult::Failed);
                    }
                    return Ok(if spec.stop.is_cancelled() {
                        RunResult::Stopped
                    } else {
                        retries.conclude_green(outcome)
                    });
                }
                Ending::Other(result) => return Ok(result),
                Ending::Red(red) => red,
            };
            let RedCheck { ref check, result, took, .. } = *red;

            if let Some(why) = retries.is_no_verdict(spec, &red) {
                spec.note(why).await;
                continue;
            }
            let is_install = check.kind == CheckKind::Install;
            if is_install && spec.commit == spec.tip {
                return Err(cannot_install(check));
            }
            if is_install || spec.may_leave_out(check) && !has_passed_in(&outcome.probes, check) {
                let excused = self.probe(spec, check, outcome).await?;
                if spec.stop.is_cancelled() {
                    return Ok(RunResult::Stopped);
                }
                let is_excused = check.has_result_in(&excused);
                for one in excused {
                    let took = (one.key == check.key).then_some(took);
                    leave_out(spec, outcome, CheckResult { took, ..one }).await;
                }
                if is_excused {
                    continue;
                }
            }
            if retries.allow_another(spec, &red) {
                continue;
            }
            retries.conclude_red(spec, &red, outcome).await;
            let failed = red.to_result();
            (spec.on_progress)(Progress::Settled(failed.clone()));
            outcome.checks.push(failed);
            return conclude_red(spec, check, result, outcome);
        }
    }

    /// An error if a shortage is the likely cause of how a try has ended.
    async fn refuse_starved(
        &self,
        spec: &TestSpec<'_>,
        ending: &Ending,
        oom_kills: &OomKills,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let result = match ending {
            Ending::Red(red) => red.result,
            Ending::Other(result @ RunResult::SetupFailed) => *result,
            Ending::Unfinished => RunResult::Failed,
            Ending::Finished | Ending::Other(_) => return Ok(()),
        };
        let death = Death {
            folders: &[&spec.slot.path, spec.env.temporary_folder()],
            output: &since_last_shortage(&log::tail(&spec.log).await),
            was_killed: result == RunResult::Killed,
            saw_oom_kill: oom_kills.have_grown(),
        };
        self.refuse_shortage(spec, &death, outcome)
    }

    fn refuse_shortage(&self, spec: &TestSpec<'_>, death: &Death, outcome: &mut Outcome) -> Result<()> {
        let shortage = self.state.machine.shortage_behind(death);
        outcome.shortage = shortage.filter(|shortage| spec.may_restart || *shortage != Shortage::Memory);
        match &outcome.shortage {
            Some(shortage) => Err(Reason::Storage.because(shortage).hint("make room")),
            None => Ok(()),
        }
    }

    /// Runs the failed check on the target, with the other unproven ones while the slot is there. Returns those
    /// that are left out.
    pub(super) async fn probe(
        &self,
        spec: &TestSpec<'_>,
        failed: &Check,
        outcome: &mut Outcome,
    ) -> Result<Vec<CheckResult>> {
        let id = TestRunId::from_bits(fastrand::u64(..));
        let on_tip = TestSpec {
            id,
            commit: spec.tip,
            log: spec.log.with_file_name(format!("{id}.log")),
            on_progress: &|_| {},
            scope: &Scope::Whole,
            only_guides: false,
            ..spec.clone()
        };
        let is_install = failed.kind == CheckKind::Install;
        let is_open =
            |check: &Check| !is_install && spec.may_leave_out(check) && !check.has_result_in(&outcome.checks);
        let checks = with_needs(spec.checks, |check| check.key == failed.key || is_open(check));
        let projects = checks.iter().chain([failed]).flat_map(|check| &check.projects).cloned().collect();
        let goal = Goal { checks: &checks, projects, unasked: &[] };
        let started = clock::now();
        // What is left out already is not tried again.
        let mut results: Vec<_> =
            outcome.checks.iter().filter(|one| one.left_out().is_some()).cloned().collect();
        let known = results.len();
        let ending = loop {
            let oom_kills = OomKills::so_far();
            let ending = self.attempt(&on_tip, &goal, &mut results).await?;
            self.refuse_starved(&on_tip, &ending, &oom_kills, outcome).await?;
            match ending {
                Ending::Unfinished => {}
                ending => break ending,
            }
        };
        let mut results = results.split_off(known);
        let mut excused: Vec<_> = results.iter().filter(|one| one.left_out().is_some()).cloned().collect();
        let result = match ending {
            Ending::Unfinished | Ending::Finished => RunResult::Passed,
            Ending::Other(RunResult::Infrastructure) => {
                return Err(Reason::BadConfig.because("the checks could not be run on the target"));
            }
            Ending::Red(red) if is_install => return Err(cannot_install(&red.check)),
            Ending::Red(red) => {
                results.push(red.to_result());
                let RedCheck { check, result, .. } = *red;
                if check.kind == CheckKind::Install { RunResult::SetupFailed } else { result }
            }
            Ending::Other(result) => result,
        };
        // The target is broken in a way that the candidate mends, so the check has never passed on it.
        if !is_install && !failed.has_result_in(&results) {
            let reason = "it cannot be run on the target itself".to_owned();
            excused.push(failed.result(CheckOutcome::LeftOut(reason), None));
        }
        outcome.probes.push(Probe { id, result, checks: results, started, finished: clock::now() });
        Ok(excused)
    }
}

fn conclude_red(
    spec: &TestSpec<'_>,
    check: &Check,
    result: RunResult,
    outcome: &mut Outcome,
) -> Result<RunResult> {
    if check.kind == CheckKind::Install {
        let message = format!("the check \"{}\" failed: the dependencies could not be installed", check.name);
        outcome.cause = Some(Reason::BadConfig.because(message));
        return Ok(RunResult::SetupFailed);
    }
    let installs = check.projects.iter().map(Check::install_of);
    let mut lacking = installs.filter(|install| install.is_left_out_in(&outcome.checks));
    match lacking.next() {
        Some(install) if spec.commit == spec.tip => Err(cannot_install(&install)),
        _ => Ok(result),
    }
}

async fn leave_out(spec: &TestSpec<'_>, outcome: &mut Outcome, result: CheckResult) {
    if let Some(one) = result.left_out() {
        spec.note(&format!("left out: {}", one.describe())).await;
    }
    (spec.on_progress)(Progress::Settled(result.clone()));
    outcome.checks.push(result);
}

fn has_passed_in(probes: &[Probe], check: &Check) -> bool {
    let mut results = probes.iter().flat_map(|probe| &probe.checks);
    results.any(|one| one.key == check.key && one.outcome == CheckOutcome::Passed)
}

/// A green that rests on no check at all would be a guess.
fn require_a_pass(spec: &TestSpec<'_>, outcome: &Outcome) -> Result<()> {
    let mut checks = spec.gate.checks.iter().filter(|check| check.kind != CheckKind::Prepare);
    if checks.all(|check| check.is_left_out_in(&outcome.checks)) {
        let error = Reason::NoTestCommand
            .because("every detected check fails on the target itself, or lacks its tool");
        return Err(error.hint("`mission test` shows them; mend one, or set `checks` or `testCommand`"));
    }
    Ok(())
}

fn lost_tool(check: &Check, tool: &str) -> Error {
    let message =
        format!("the check \"{}\" has passed before, and `{tool}` is no longer on PATH", check.name);
    Reason::BadConfig.because(message).hint("install it, or set `checks`")
}

fn cannot_install(install: &Check) -> Error {
    let place =
        if install.script.dir.is_empty() { String::new() } else { format!(" of {}", install.script.dir) };
    Reason::BadConfig
        .because(format!("the dependencies{place} cannot be installed, with or without the queued work"))
        .hint("check the network and the lock file, or set `worktreeSetup.commands` to an install that works")
}

/// What an earlier try has complained of says nothing about this one.
fn since_last_shortage(log: &str) -> String {
    log.rsplit(NO_VERDICT).next().unwrap_or(log).to_owned()
}
