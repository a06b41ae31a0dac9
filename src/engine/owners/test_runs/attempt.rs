//! One try of a test run: it fills the slot, installs, sets up, and runs checks until one is red.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use super::{
    TestRuns,
    between::{Baseline, LockFiles},
    dependencies::Needs,
    guard_process::GuardProcess,
    slot_record::Filled,
    spec::{Progress, TestSpec},
};
use crate::{
    isolation::Site,
    model::{
        Check, CheckKind, CheckOutcome, CheckResult, Result, RunResult,
        gate::{
            check::{CheckKey, ProjectId, with_needs},
            order::turns,
        },
        text,
    },
    reports::{Asking, Findings},
    runner::guard::{CheckRequest, Request},
    sandbox::Confinement,
    services::{ServicePlan, env_files},
    toolchain::PYTHON,
};

pub struct Goal<'a> {
    pub checks: &'a [Check],
    /// The projects to install.
    pub projects: BTreeSet<ProjectId>,
    /// The checks that are asked for no report, as that may have made them fail.
    pub unasked: &'a [CheckKey],
}

pub enum Ending {
    /// Each check has passed, or is left out.
    Finished,
    /// One was left out in a way that ends a try. The rest need another.
    Unfinished,
    Red(Box<RedCheck>),
    /// The set-up commands failed, or the run was stopped or could not go on.
    Other(RunResult),
}

pub struct RedCheck {
    pub check: Check,
    pub result: RunResult,
    pub took: Duration,
    pub findings: Findings,
}

impl RedCheck {
    pub fn to_result(&self) -> CheckResult {
        let tests = self.findings.report.as_ref().map(|report| report.count);
        CheckResult { tests, ..self.check.result(CheckOutcome::Failed, Some(self.took)) }
    }
}

struct Attempt<'a> {
    unasked: &'a [CheckKey],
    spec: &'a TestSpec<'a>,
    guard: &'a mut GuardProcess,
    results: &'a mut Vec<CheckResult>,
    lock_files: LockFiles,
}

impl TestRuns {
    /// Adds to `results`, and runs no check that has one there, unless another needs its files.
    pub(super) async fn attempt(
        &self,
        spec: &TestSpec<'_>,
        goal: &Goal<'_>,
        results: &mut Vec<CheckResult>,
    ) -> Result<Ending> {
        // It loads while the slot is filled.
        let mut guard = GuardProcess::spawn(self.program.path()?, spec)?;
        let wanted =
            goal.projects.iter().filter(|project| !Check::install_of(project).is_left_out_in(results));
        let needs = self.needs(spec, wanted.cloned().collect()).await?;
        let mut checks = with_needs(goal.checks, |check| !check.has_result_in(results));
        checks.retain(|check| !check.is_left_out_in(results));
        let mut filled = self.fill_slot(spec, &needs).await?;
        filled.warnings.extend(self.hide_worktrees(spec).await?);
        for warning in &filled.warnings {
            spec.note(&format!("warning: {warning}")).await;
        }
        self.home.failpoint("test.prepared");
        (spec.on_progress)(Progress::Filled);

        guard.order(spec, self.site(spec, &needs, &filled), self.service_plan(spec, &filled)).await?;
        self.home.failpoint("test.started");
        let lock_files = LockFiles::read(&spec.slot.path, &needs).await;
        let ending = Attempt { unasked: goal.unasked, spec, guard: &mut guard, results, lock_files }
            .run(&needs, &checks, &mut filled)
            .await;
        guard.end().await?;
        if ending.is_ok()
            && let Err(error) = filled.record.save(&spec.slot.private).await
        {
            tracing::warn!(%error, "the slot's next run will start cold");
        }
        ending
    }

    fn site(&self, spec: &TestSpec<'_>, needs: &[Needs], filled: &Filled) -> Site {
        let (recipe, private) = (spec.recipe, &spec.slot.private);
        let mut setup = recipe.setup.clone();
        setup.toolchains = needs.iter().map(Needs::detected).collect();
        let mut confinement =
            recipe.is_confined.then(|| Confinement::new(self.home, spec.repo, &recipe.wrap));
        // No job's own install may leave something in the caches on which a verdict rests.
        confinement.iter_mut().for_each(|confinement| confinement.caches = private.join("caches"));
        let site = Site::new(self.home, spec.repo, &spec.slot.path, private.clone(), &setup, spec.env);
        Site { virtualenvs: filled.virtualenvs.clone(), confinement, ..site }
    }

    fn service_plan(&self, spec: &TestSpec<'_>, filled: &Filled) -> ServicePlan {
        ServicePlan {
            services: spec.gate.services.clone(),
            first_port: spec.port,
            env_files: env_files::among(&filled.record.provided),
            templates: self.home.service_templates(),
            keeps_data: false,
        }
    }
}

impl Attempt<'_> {
    async fn run(&mut self, needs: &[Needs], checks: &[Check], filled: &mut Filled) -> Result<Ending> {
        let spec = self.spec;
        match self.guard.ask(&Request::Begin).await? {
            RunResult::Passed => {}
            other => return Ok(Ending::Other(other)),
        }
        for project in needs.iter().filter(|project| project.install.is_some()) {
            let check = Check::install_of(&project.id);
            let started = Instant::now();
            let result = project.install(spec, self.guard, filled).await?;
            let result = self.judge(&check, result).await?;
            if result != RunResult::Passed {
                filled.record.dependencies.remove(&project.key());
            }
            if let Some(ending) = self.settle(&check, result, started.elapsed(), Findings::default()).await? {
                return Ok(ending);
            }
        }
        match self.guard.ask(&Request::SetUp(spec.recipe.setup.commands.clone())).await? {
            RunResult::Passed => {}
            other => return Ok(Ending::Other(other)),
        }
        for project in needs {
            project.take_stock(spec, filled).await?;
        }
        self.lock_files = LockFiles::read(&spec.slot.path, needs).await;
        let turns = turns(checks, spec.history);
        let mut baseline = if turns.len() > 1 { Some(Baseline::take(spec, filled).await?) } else { None };
        let mut last: Option<&Check> = None;
        let known = self.results.len();
        for turn in turns {
            let check = turn.check;
            if check.is_left_out_in(self.results) {
                continue;
            }
            if let (Some(baseline), Some(last)) = (&mut baseline, last) {
                match baseline.restore(spec, last.kind.makes_files(), turn.cleans_first).await {
                    // A container may have left files that we cannot delete. The next try makes the slot anew.
                    Err(_) if self.results.len() > known => return Ok(Ending::Unfinished),
                    restored => restored?,
                }
            }
            last = Some(check);
            (spec.on_progress)(Progress::Started(check.name.clone()));
            let pythons = check.projects.iter().filter(|project| project.ecosystem == PYTHON.name);
            let python = pythons.map(|project| project.dir.clone()).max_by_key(String::len);
            let request = Request::Check(CheckRequest {
                name: check.name.clone(),
                script: check.script.clone(),
                python,
                services: self.services_of(check),
                is_preparation: check.kind == CheckKind::Prepare,
                asking: self.asking(check),
            });
            let started = Instant::now();
            let (result, findings) = self.guard.ask_with_findings(&request).await?;
            let took = started.elapsed();
            let result = match (&findings.report, result) {
                // A few tests alone may miss a floor of coverage, or not exist yet. So only their results count.
                (Some(report), RunResult::Passed | RunResult::Failed)
                    if !spec.picked_tests(check).is_empty() =>
                {
                    if report.failures.is_empty() {
                        RunResult::Passed
                    } else {
                        RunResult::Failed
                    }
                }
                _ => self.judge(check, result).await?,
            };
            if let Some(ending) = self.settle(check, result, took, findings).await? {
                return Ok(ending);
            }
        }
        Ok(Ending::Finished)
    }

    /// Tests may reach for a server that their own job of CI does not declare, as an action starts it.
    fn services_of(&self, check: &Check) -> BTreeSet<String> {
        let all = self.spec.gate.services.iter().filter(|_| check.kind == CheckKind::Test);
        all.map(|service| service.name.clone()).chain(check.services.clone()).collect()
    }

    fn asking(&self, check: &Check) -> Asking {
        match self.spec.picked_tests(check) {
            [] if check.kind.may_run_tests() && !self.unasked.contains(&check.key) => Asking::Report,
            [] => Asking::Nothing,
            tests => Asking::Only(tests.to_vec()),
        }
    }

    /// A tool that rewrites a lock file has found it stale, though it goes on.
    async fn judge(&mut self, check: &Check, result: RunResult) -> Result<RunResult> {
        let rewritten = self.lock_files.restore().await?;
        if result != RunResult::Passed || rewritten.is_empty() {
            return Ok(result);
        }
        let files = text::list(&rewritten);
        let name = &check.name;
        let note = format!(
            "error: {files} is stale: \"{name}\" had to rewrite it. Bring it up to date, and commit it."
        );
        self.guard.ask(&Request::Note(note)).await?;
        Ok(RunResult::Failed)
    }

    /// Records the result. Gives the try's ending, if this is the end.
    async fn settle(
        &mut self,
        check: &Check,
        result: RunResult,
        took: Duration,
        findings: Findings,
    ) -> Result<Option<Ending>> {
        let spec = self.spec;
        let is_excused = spec.commit == spec.tip && spec.may_leave_out(check);
        let hint = format!("see `mission train log --run {}`", spec.id);
        let left_out = |deed| CheckOutcome::LeftOut(format!("it {deed} on the target itself; {hint}"));
        let (outcome, ending) = match result {
            RunResult::Passed => (CheckOutcome::Passed, None),
            // What a failed install has left must go before anything runs.
            RunResult::Failed if is_excused => {
                (left_out("fails"), (check.kind == CheckKind::Install).then_some(Ending::Unfinished))
            }
            RunResult::TimedOut if is_excused => (left_out("times out"), Some(Ending::Unfinished)),
            RunResult::Failed | RunResult::TimedOut | RunResult::Killed => {
                self.results.retain(|one| one.key != check.key);
                return Ok(Some(Ending::Red(Box::new(RedCheck {
                    check: check.clone(),
                    result,
                    took,
                    findings,
                }))));
            }
            other => return Ok(Some(Ending::Other(other))),
        };
        let tests = findings.report.map(|report| report.count);
        let result = CheckResult { tests, ..check.result(outcome, Some(took)) };
        if !self.results.iter().any(|one| one.key == check.key && one.outcome == result.outcome) {
            (spec.on_progress)(Progress::Settled(result.clone()));
            self.results.retain(|one| one.key != check.key);
            self.results.push(result);
        }
        Ok(ending)
    }
}
