//! Starts test runs, and puts their starts and verdicts on record.

use std::sync::Arc;

use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    TestRuns,
    slot::Slot,
    spec::{Outcome, Probe, Progress, TestSpec},
    turn::Turn,
};
use crate::{
    engine::owners::state::until_stored,
    git::Git,
    model::{
        Branch, Check, Env, Gate, Owner, PlanId, Point, Reason, Recipe, Repo, Result, RunResult, Scope,
        TestRun, TestRunId, Time,
        machine::MAX_RESTARTS,
        text,
        view::event::{Event, Kind},
    },
    store::Write,
    system::{clock, ports},
};

const KEPT_TEST_RUNS: i64 = 500;

/// A run that is to be started.
pub struct TestJob {
    pub repo: Repo,
    pub target: Branch,
    /// The target's tip, which the candidate is built on.
    pub tip: Point,
    pub candidate: Point,
    pub entries: Vec<(Owner, String)>,
    pub plan: Option<PlanId>,
    pub recipe: Recipe,
    pub gate: Arc<Gate>,
    /// Those of the gate's checks that the candidate calls for.
    pub checks: Arc<[Check]>,
    pub scope: Scope,
    /// It is a step of a search, and its failure alone ejects nobody.
    pub only_guides: bool,
    pub is_trial: bool,
    pub env: Env,
    /// Someone follows the run, and will want the slot warm for the next.
    pub progress: Option<UnboundedSender<Progress>>,
}

/// All that a run's task owns.
struct Task {
    job: TestJob,
    run: TestRun,
    stop: CancellationToken,
}

impl Task {
    fn new(job: TestJob) -> Self {
        let run = TestRun {
            id: TestRunId::from_bits(fastrand::u64(..)),
            repo: job.repo.clone(),
            target: job.target.clone(),
            slot: 0,
            port: 0,
            commit: job.candidate.commit.clone(),
            tree: job.candidate.tree.clone(),
            base_tree: Some(job.tip.tree.clone()),
            recipe: job.recipe.fingerprint(),
            entries: job.entries.clone(),
            result: RunResult::Running,
            cause: None,
            checks: Vec::new(),
            scope: job.scope.clone(),
            is_trial: job.is_trial,
            failed_tests: Vec::new(),
            flaky_tests: Vec::new(),
            started: Time::default(),
            finished: None,
        };
        Self { job, run, stop: CancellationToken::new() }
    }

    fn tell(&self, progress: Progress) {
        if let Some(follower) = &self.job.progress {
            #[expect(clippy::let_underscore_must_use, reason = "whoever followed may have left")]
            let _ = follower.send(progress);
        }
    }

    /// False if the run was stopped first.
    async fn await_turn(&self, turn: &Turn) -> bool {
        self.stop
            .run_until_cancelled(turn.come(|reason| self.tell(Progress::Waiting(reason))))
            .await
            .is_some()
    }

    fn event(&self, kind: Kind) -> Event {
        let run = &self.run;
        let what = if run.entries.is_empty() {
            run.target.to_string()
        } else {
            format!("{} on {}", text::list(&run.names()), run.target)
        };
        Event {
            plan: self.job.plan,
            entries: run.entries.clone(),
            ..Event::new(kind, &run.repo, run.result, what)
        }
    }

    fn run_of(&self, probe: Probe) -> TestRun {
        TestRun {
            id: probe.id,
            commit: self.job.tip.commit.clone(),
            tree: self.job.tip.tree.clone(),
            entries: Vec::new(),
            result: probe.result,
            cause: None,
            checks: probe.checks,
            scope: Scope::Whole,
            started: probe.started,
            finished: Some(probe.finished),
            ..self.run.clone()
        }
    }
}

impl TestRuns {
    /// The run begins when it gets its turn, and `ended` hears of its end. Dropping the guard stops it.
    pub fn start_tests(&'static self, job: TestJob, ended: UnboundedSender<TestRun>) -> (TestRun, DropGuard) {
        let task = Task::new(job);
        let handle = (task.run.clone(), task.stop.clone().drop_guard());
        tokio::spawn(self.run_and_record(task, ended));
        handle
    }

    async fn run_and_record(&self, mut task: Task, ended: UnboundedSender<TestRun>) {
        if let Err(error) = self.run_in_turn(&mut task).await {
            task.run.result = RunResult::Infrastructure;
            task.run.cause = Some(error.to_string());
            task.run.started = task.run.started.max(clock::now());
        }
        let is_followed = task.job.progress.take().is_some();
        let repo = task.job.repo;
        #[expect(clippy::let_underscore_must_use, reason = "its queue may have emptied meanwhile")]
        let _ = ended.send(task.run);
        let deserted = !is_followed && self.state.world().jobs_in(Some(&repo.git_dir)).is_empty();
        let slots = if deserted { self.delete_idle_slots(&repo).await } else { Ok(()) };
        if let Err(error) = slots.and(self.forget_old_test_runs().await) {
            tracing::warn!(%error, "could not tidy up after a test run");
        }
    }

    async fn run_in_turn(&self, task: &mut Task) -> Result<()> {
        let job = &task.job;
        let turn = self.ask_for_turn(task.run.id, &job.repo, &job.recipe, &job.env, job.is_trial).await?;
        if !task.await_turn(&turn).await {
            task.run.result = RunResult::Stopped;
            return Ok(());
        }
        let slot = self.take_slot(&task.job.repo, &task.job.recipe).await?;
        task.run.slot = slot.number;
        task.run = until_stored(|| self.record_start(task)).await?;
        let outcome = tokio::select! {
            outcome = self.run_through_shortages(task, &slot, &turn) => outcome.unwrap_or_else(Outcome::cannot_run),
            never = self.give_way(task) => match never {},
        };
        let probes: Vec<_> = outcome.probes.into_iter().map(|probe| task.run_of(probe)).collect();
        task.run.result = outcome.result;
        task.run.cause = outcome.cause.map(|cause| cause.to_string());
        task.run.checks = outcome.checks;
        task.run.failed_tests = outcome.failed_tests;
        task.run.flaky_tests = outcome.flaky_tests;
        if let Err(error) = self.note_flakes(&mut task.run).await {
            tracing::warn!(%error, "could not compare a run with earlier ones");
        }
        self.home.failpoint("test.finished");
        drop(slot);
        task.run = until_stored(|| self.record_verdict(task, &probes)).await?;
        Ok(())
    }

    /// Stops a trial's run once a landing waits for its slot.
    async fn give_way(&self, task: &Task) -> std::convert::Infallible {
        if task.job.is_trial {
            self.state.until(|world| world.must_give_way(task.run.id)).await;
            task.stop.cancel();
        }
        std::future::pending().await
    }

    async fn note_flakes(&self, run: &mut TestRun) -> Result<()> {
        for earlier in self.state.runs_on(&run.repo.git_dir, &run.tree, run.recipe).await? {
            let flaky = [run.contradicted_by(&earlier), earlier.contradicted_by(run)].concat();
            run.flaky_tests.extend(flaky);
        }
        run.flaky_tests.sort();
        run.flaky_tests.dedup();
        Ok(())
    }

    async fn record_start(&self, task: &Task) -> Result<TestRun> {
        let record = self.state.update(|tx| {
            let port = tx.free_test_ports(ports::is_held).next();
            let port = port.ok_or_else(|| Reason::TooManyJobs.because("every port for tests is taken"))?;
            let run = TestRun { started: tx.now, port, ..task.run.clone() };
            tx.begin_test_run(run.clone(), run.started);
            tx.emit(task.event(Kind::TrainStarted));
            if let Some(plan) = task.job.plan {
                tx.edit_plan(plan, |plan| plan.test_runs += 1);
            }
            Ok(run)
        });
        record.await
    }

    async fn forget_old_test_runs(&self) -> Result<()> {
        for run in self.state.test_runs(None, KEPT_TEST_RUNS, 10).await? {
            #[expect(clippy::let_underscore_must_use, reason = "a run that was stopped early has no log")]
            let _ = tokio::fs::remove_file(self.home.test_log(run.id)).await;
            self.state.write(Write::ForgetTestRun(run.id)).await?;
        }
        Ok(())
    }

    async fn record_verdict(&self, task: &Task, probes: &[TestRun]) -> Result<TestRun> {
        let record = self.state.update(|tx| {
            let run = TestRun { finished: Some(tx.now), ..task.run.clone() };
            tx.testing.remove(&run.id);
            tx.emit(task.event(Kind::TrainFinished));
            probes.iter().chain([&run]).for_each(|run| tx.write(Write::TestRun(Box::new(run.clone()))));
            Ok(run)
        });
        record.await
    }

    /// A run that dies of a shortage has no verdict. It waits for room, and starts again.
    async fn run_through_shortages(&self, task: &Task, slot: &Slot, turn: &Turn) -> Result<Outcome> {
        for _ in 0..MAX_RESTARTS {
            let outcome = self.run_tests(task, slot, true).await?;
            if outcome.shortage.is_none() {
                return Ok(outcome);
            }
            turn.ask_again().await?;
            if !task.await_turn(turn).await {
                return Ok(Outcome { result: RunResult::Stopped, ..Outcome::running() });
            }
        }
        self.run_tests(task, slot, false).await
    }

    async fn run_tests(&self, task: &Task, slot: &Slot, may_restart: bool) -> Result<Outcome> {
        let Task { job, run, .. } = task;
        let on_progress = |progress| {
            if matches!(progress, Progress::Filled) && job.scope == Scope::Whole && !job.is_trial {
                self.workspaces.expect_dependant(run, Git::of(&run.repo, &job.env));
            }
            task.tell(progress);
        };
        let mut history = self.history(&job.repo, &job.tip, &job.gate).await?;
        if job.progress.is_some() {
            // A person who asks for a run wants each check tried again.
            history.0.values_mut().for_each(|check| check.on_tip = None);
        }
        let spec = TestSpec {
            id: run.id,
            repo: &run.repo,
            commit: &run.commit,
            tip: &job.tip.commit,
            gate: &job.gate,
            checks: &job.checks,
            scope: &job.scope,
            only_guides: job.only_guides,
            may_restart,
            history: &history,
            recipe: &job.recipe,
            env: &job.env,
            slot,
            port: run.port,
            log: self.home.test_log(run.id),
            stop: &task.stop,
            on_progress: &on_progress,
        };
        Ok(self.test_commit(&spec).await)
    }
}
