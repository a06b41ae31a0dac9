//! Starts test runs, and puts their starts and verdicts on record.

use std::{sync::Arc, time::Duration};

use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    slot::Slot,
    spec::{Outcome, Probe, Progress, TestSpec},
};
use crate::{
    engine::owners::test_runs::TestRuns,
    git::Git,
    model::{
        env::Env,
        error::{Reason, Result},
        gate::{Gate, check::Check},
        id::{Branch, Owner, PlanId, TestRunId, Time},
        repo::Repo,
        settings::Recipe,
        text,
        train::{
            Point,
            test_run::{RunResult, TestRun},
        },
        view::event::{Event, Kind},
        world::World,
    },
    store::Write,
    system::ports,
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
    pub env: Env,
    /// Someone follows the run, and will want the slot warm for the next.
    pub progress: Option<UnboundedSender<Progress>>,
}

/// All that a run's task owns.
struct Task {
    job: TestJob,
    run: TestRun,
    slot: Slot,
    stop: CancellationToken,
}

impl Task {
    fn new(job: TestJob, slot: Slot) -> Self {
        let run = TestRun {
            id: TestRunId::from_bits(fastrand::u64(..)),
            repo: job.repo.clone(),
            target: job.target.clone(),
            slot: slot.number,
            port: 0,
            commit: job.candidate.commit.clone(),
            tree: job.candidate.tree.clone(),
            recipe: job.recipe.fingerprint(),
            entries: job.entries.clone(),
            result: RunResult::Running,
            cause: None,
            checks: Vec::new(),
            started: Time::default(),
            finished: None,
        };
        Self { job, run, slot, stop: CancellationToken::new() }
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
            started: probe.started,
            finished: Some(probe.finished),
            ..self.run.clone()
        }
    }
}

impl TestRuns {
    /// `also` changes the world together with the starts. Dropping a run's guard stops it.
    pub async fn start_tests(
        &'static self,
        jobs: Vec<TestJob>,
        also: impl FnOnce(&mut World, Time) -> Result<()> + Send,
        ended: &UnboundedSender<TestRun>,
    ) -> Result<Vec<(TestRun, DropGuard)>> {
        let mut tasks = Vec::new();
        for job in jobs {
            let slot = self.take_slot(&job.repo).await?;
            tasks.push(Task::new(job, slot));
        }
        self.store
            .update(|tx| {
                let now = tx.now;
                for task in &mut tasks {
                    task.run.started = now;
                    task.run.port = tx
                        .free_test_ports(ports::is_held)
                        .next()
                        .ok_or_else(|| Reason::TooManyJobs.because("every port for tests is taken"))?;
                    tx.testing.insert(task.run.id, Arc::new(task.run.clone()));
                    tx.emit(task.event(Kind::TrainStarted));
                    if let Some(plan) = task.job.plan.and_then(|plan| tx.plan_mut(plan).ok()) {
                        plan.test_runs += 1;
                    }
                }
                also(tx, now)
            })
            .await?;
        let spawn = |task: Task| {
            let handle = (task.run.clone(), task.stop.clone().drop_guard());
            tokio::spawn(self.run_and_record(task, ended.clone()));
            handle
        };
        Ok(tasks.into_iter().map(spawn).collect())
    }

    async fn run_and_record(&self, mut task: Task, ended: UnboundedSender<TestRun>) {
        let outcome = self.run_tests(&task).await.unwrap_or_else(Outcome::cannot_run);
        let probes: Vec<_> = outcome.probes.into_iter().map(|probe| task.run_of(probe)).collect();
        task.run.result = outcome.result;
        task.run.cause = outcome.cause.map(|cause| cause.to_string());
        task.run.checks = outcome.checks;
        self.home.failpoint("test.finished");
        let event = task.event(Kind::TrainFinished);
        let is_followed = task.job.progress.is_some();
        let Task { mut run, slot, job, .. } = task;
        drop((slot, job));
        while let Err(error) = self.record_verdict(&mut run, &probes, &event).await {
            // No event tells when a full disk has room again.
            tracing::warn!(%error, "could not record a verdict");
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        let repo = run.repo.clone();
        // Its queue may have emptied meanwhile.
        let _ = ended.send(run);
        let deserted = !is_followed && self.store.world().jobs_in(Some(&repo.git_dir)).is_empty();
        let slots = if deserted { self.delete_idle_slots(&repo).await } else { Ok(()) };
        if let Err(error) = slots.and(self.forget_old_test_runs().await) {
            tracing::warn!(%error, "could not tidy up after a test run");
        }
    }

    async fn forget_old_test_runs(&self) -> Result<()> {
        for run in self.store.test_runs(None, KEPT_TEST_RUNS, 10).await? {
            // A run that was stopped early has no log.
            let _ = tokio::fs::remove_file(self.home.test_log(run.id)).await;
            self.store.write(Write::ForgetTestRun(run.id)).await?;
        }
        Ok(())
    }

    async fn record_verdict(&self, run: &mut TestRun, probes: &[TestRun], event: &Event) -> Result<()> {
        self.store
            .update(|tx| {
                run.finished = Some(tx.now);
                tx.testing.remove(&run.id);
                tx.emit(event.clone());
                probes.iter().chain([&*run]).for_each(|run| tx.write(Write::TestRun(Box::new(run.clone()))));
                Ok(())
            })
            .await
    }

    async fn run_tests(&self, task: &Task) -> Result<Outcome> {
        let Task { job, run, .. } = task;
        let on_progress = |progress| {
            if matches!(progress, Progress::Filled) {
                self.workspaces.expect_dependant(run, Git::of(&run.repo, &job.env));
            }
            // Whoever followed may have left.
            let _ = job.progress.as_ref().map(|follower| follower.send(progress));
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
            history: &history,
            recipe: &job.recipe,
            env: &job.env,
            slot: &task.slot,
            port: run.port,
            log: self.home.test_log(run.id),
            stop: &task.stop,
            on_progress: &on_progress,
        };
        Ok(self.test_commit(&spec).await)
    }
}
