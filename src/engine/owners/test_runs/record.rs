//! Starts the train's test runs, and puts their starts and verdicts on record.

use std::{sync::Arc, time::Duration};

use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::slot::Slot;
use crate::{
    engine::owners::test_runs::{TestRuns, TestSpec, execute::Outcome},
    git::Git,
    model::{
        env::Env,
        error::{Reason, Result},
        id::{CommitId, Owner, PlanId, TestRunId, Time},
        rules::queue::QueueEntry,
        settings::Recipe,
        text,
        train::{
            Candidate, Verdict,
            test_run::{RunResult, TestRun},
        },
        view::event::{Event, Kind},
    },
    ports,
    store::Write,
};

const KEPT_TEST_RUNS: i64 = 500;

/// All that a run's task owns.
struct Task {
    run: TestRun,
    /// The commit that the candidate is built on.
    tip: CommitId,
    plan: Option<PlanId>,
    slot: Slot,
    recipe: Recipe,
    env: Env,
    stop: CancellationToken,
}

impl Task {
    fn event(&self, kind: Kind) -> Event {
        let run = &self.run;
        let what = if run.entries.is_empty() {
            run.target.to_string()
        } else {
            format!("{} on {}", text::list(&run.names()), run.target)
        };
        Event {
            plan: self.plan,
            entries: run.entries.clone(),
            ..Event::new(kind, &run.repo, run.result, what)
        }
    }
}

impl TestRuns {
    /// Also records who in the queue is under test. Dropping a run's guard stops it.
    pub async fn start_tests(
        &'static self,
        tip: &CommitId,
        candidates: &[&Candidate],
        queue: &[(&QueueEntry, bool)],
        env_of: Owner,
        ended: &UnboundedSender<TestRun>,
    ) -> Result<Vec<(TestRun, DropGuard)>> {
        let first = queue[0].0;
        let mut tasks = Vec::new();
        for candidate in candidates {
            let (slot, env) = tokio::try_join!(self.take_slot(&first.repo), self.environments.of(env_of))?;
            let run = TestRun {
                id: TestRunId::from_bits(fastrand::u64(..)),
                repo: first.repo.clone(),
                target: first.ticket.target.clone(),
                slot: slot.number,
                port: 0,
                commit: candidate.point.commit.clone(),
                tree: candidate.point.tree.clone(),
                recipe: first.recipe.fingerprint(),
                entries: candidate
                    .entries
                    .iter()
                    .map(|at| (queue[*at].0.owner, queue[*at].0.name.clone()))
                    .collect(),
                result: RunResult::Running,
                cause: None,
                started: Time::default(),
                finished: None,
            };
            let plan = queue[candidate.entries.first().copied().unwrap_or(0)].0.plan;
            tasks.push(Task {
                run,
                tip: tip.clone(),
                plan,
                slot,
                recipe: first.recipe.clone(),
                env,
                stop: CancellationToken::new(),
            });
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
                    if let Some(plan) = task.plan.and_then(|plan| tx.plan_mut(plan).ok()) {
                        plan.test_runs += 1;
                    }
                }
                queue.iter().try_for_each(|(entry, tested)| tx.carry(entry, *tested, now))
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
        let outcome = self.run_tests(&task).await;
        task.run.result = outcome.result;
        task.run.cause = outcome.cause.map(|cause| cause.to_string());
        self.home.failpoint("test.finished");
        let event = task.event(Kind::TrainFinished);
        let Task { mut run, slot, .. } = task;
        drop(slot);
        while let Err(error) = self.record_verdict(&mut run, &event).await {
            // No event tells when a full disk has room again.
            tracing::warn!(%error, "could not record a verdict");
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        let repo = run.repo.clone();
        // Its queue may have emptied meanwhile.
        let _ = ended.send(run);
        let deserted = self.store.world().jobs_in(Some(&repo.git_dir)).is_empty();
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

    async fn record_verdict(&self, run: &mut TestRun, event: &Event) -> Result<()> {
        self.store
            .update(|tx| {
                run.finished = Some(tx.now);
                tx.testing.remove(&run.id);
                tx.emit(event.clone());
                tx.write(Write::TestRun(run.clone()));
                Ok(())
            })
            .await
    }

    async fn run_tests(&self, task: &Task) -> Outcome {
        let run = &task.run;
        let spec = TestSpec {
            id: run.id,
            repo: &run.repo,
            commit: &run.commit,
            recipe: &task.recipe,
            env: &task.env,
            slot: &task.slot,
            port: run.port,
            log: self.home.test_log(run.id),
            stop: &task.stop,
            on_filled: &|| self.workspaces.expect_dependant(run, Git::of(&run.repo, &task.env)),
        };
        let outcome = self.test_commit(&spec).await;
        if !outcome.install_failed || outcome.result != RunResult::Failed {
            return outcome;
        }
        self.judge_failed_install(&spec, &task.tip).await.unwrap_or_else(Outcome::cannot_run)
    }

    /// The tests are red after an install that failed. That is the candidate's fault if it broke a
    /// manifest, and nobody's if the network is down. Trying the tip under it tells which.
    async fn judge_failed_install(&self, spec: &TestSpec<'_>, tip: &CommitId) -> Result<Outcome> {
        let red = Outcome {
            cause: Some(
                Reason::BadConfig.because("the dependencies could not be installed, and the tests failed"),
            ),
            ..RunResult::SetupFailed.into()
        };
        if spec.commit == tip {
            return Ok(red);
        }
        let scratch = self.repositories.scratch(spec.repo).await?;
        let on_tip =
            TestSpec { commit: tip, log: scratch.path().join("log"), on_filled: &|| {}, ..spec.clone() };
        let on_tip = self.test_commit(&on_tip).await;
        Ok(match on_tip.result.verdict() {
            None => on_tip,
            Some(_) if !on_tip.install_failed => red,
            // The tests pass without that install, so it does not explain the failure.
            Some(Verdict::Green) => RunResult::Failed.into(),
            Some(Verdict::Red) => Outcome::cannot_run(
                Reason::BadConfig
                    .because("the dependencies cannot be installed, with or without the queued work")
                    .hint("check the network, or set `worktreeSetup.commands` to an install that works"),
            ),
        })
    }
}
