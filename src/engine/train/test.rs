//! One test run: on record, in a slot, under a guard, and on record again.

use std::{process::Stdio, sync::Arc, time::Duration};

use tokio::{io::AsyncWriteExt, process::Command, sync::mpsc::UnboundedSender};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::slot::Slot;
use crate::{
    clock,
    engine::Engine,
    git::Git,
    model::{
        env::Env,
        error::{Context, Reason, Result},
        event::{Event, Kind},
        id::{PlanId, TestRunId},
        queue::Rider,
        settings::Recipe,
        step::Owner,
        test_run::{RunResult, TestRun},
        text,
        train::Candidate,
    },
    runner::{GUARD, guard::Orders},
    store::Write,
};

/// All that a run's task owns.
struct Trial {
    run: TestRun,
    plan: Option<PlanId>,
    slot: Slot,
    recipe: Recipe,
    env: Env,
    stop: CancellationToken,
}

impl Trial {
    fn event(&self, kind: Kind) -> Event {
        let run = &self.run;
        let what = if run.riders.is_empty() {
            run.target.to_string()
        } else {
            format!("{} on {}", text::list(&run.names()), run.target)
        };
        Event { plan: self.plan, ..Event::new(kind, &run.repo, run.result, what) }
    }
}

impl Engine {
    /// Also records who in the queue is under test. Dropping a run's guard stops it.
    pub(super) async fn start_tests(
        &'static self,
        candidates: &[&Candidate],
        queue: &[(&Rider, bool)],
        env_of: Owner,
        ended: &UnboundedSender<TestRun>,
    ) -> Result<Vec<(TestRun, DropGuard)>> {
        let (first, mut trials) = (queue[0].0, Vec::new());
        for candidate in candidates {
            let (slot, env) = tokio::try_join!(self.take_slot(&first.repo), self.env_of(env_of))?;
            let run = TestRun {
                id: TestRunId::from_bits(fastrand::u64(..)),
                repo: first.repo.clone(),
                target: first.ticket.target.clone(),
                slot: slot.number,
                port: 0,
                commit: candidate.point.commit.clone(),
                tree: candidate.point.tree.clone(),
                recipe: first.recipe.fingerprint(),
                riders: candidate
                    .riders
                    .iter()
                    .map(|at| (queue[*at].0.owner, queue[*at].0.name.clone()))
                    .collect(),
                result: RunResult::Running,
                started: clock::now(),
                finished: None,
            };
            let plan = queue[candidate.riders.first().copied().unwrap_or(0)].0.plan;
            trials.push(Trial {
                run,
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
                for trial in &mut trials {
                    trial.run.port = tx
                        .free_test_port()
                        .ok_or_else(|| Reason::TooManyJobs.because("every port for tests is taken"))?;
                    tx.testing.insert(trial.run.id, Arc::new(trial.run.clone()));
                    tx.emit(trial.event(Kind::TrainStarted));
                    if let Some(plan) = trial.plan.and_then(|plan| tx.plan_mut(plan).ok()) {
                        plan.test_runs += 1;
                    }
                }
                queue.iter().try_for_each(|(rider, tested)| tx.carry(rider, *tested, now))
            })
            .await?;
        let spawn = |trial: Trial| {
            let handle = (trial.run.clone(), trial.stop.clone().drop_guard());
            tokio::spawn(self.see_through(trial, ended.clone()));
            handle
        };
        Ok(trials.into_iter().map(spawn).collect())
    }

    async fn see_through(&self, mut trial: Trial, ended: UnboundedSender<TestRun>) {
        trial.run.result = match self.run_tests(&trial).await {
            Ok(result) => result,
            Err(error) => {
                tracing::warn!(%error, "could not run the tests");
                // The daemon's log has it, should this fail too.
                let _ =
                    tokio::fs::write(self.home.test_log(trial.run.id), format!("mission: {error}\n")).await;
                RunResult::Infrastructure
            }
        };
        trial.run.finished = Some(clock::now());
        self.failpoint("test.finished");
        let event = trial.event(Kind::TrainFinished);
        let Trial { run, slot, .. } = trial;
        drop(slot);
        while let Err(error) = self.record_verdict(&run, &event).await {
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

    async fn record_verdict(&self, run: &TestRun, event: &Event) -> Result<()> {
        self.store
            .update(|tx| {
                tx.testing.remove(&run.id);
                tx.emit(event.clone());
                tx.write(Write::TestRun(run.clone()));
                Ok(())
            })
            .await
    }

    async fn run_tests(&self, Trial { run, slot, recipe, env, stop, .. }: &Trial) -> Result<RunResult> {
        // It loads while the slot is filled, and does nothing without orders.
        let spawn = || {
            let mut command = Command::new(&self.exe);
            command.arg(GUARD).process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
            command
                .env_clear()
                .envs(env.iter())
                .env("MISSION_PORT", run.port.to_string())
                .env("PWD", &slot.path);
            // The guard prints no errors, which leaves that descriptor free to hold the slot's lock.
            command.stderr(slot.lock.try_clone()?).spawn()
        };
        let mut guard = spawn().or_fail(Reason::Internal, "cannot start the tests")?;
        let git = Git::of(&run.repo, env);
        self.fill_slot(&git, &run.repo, &slot.path, &run.commit, &recipe.setup).await?;
        if stop.is_cancelled() {
            return Ok(RunResult::Stopped);
        }
        self.failpoint("test.prepared");
        self.expect_dependant(run, git);
        let orders = Orders {
            id: run.id,
            dir: slot.path.clone(),
            log: self.home.test_log(run.id),
            recipe: recipe.clone(),
        };
        let guarded = async {
            let mut input = guard.stdin.take();
            if let Some(input) = &mut input {
                input.write_all(&[serde_json::to_vec(&orders)?, vec![b'\n']].concat()).await?;
            }
            self.failpoint("test.started");
            let mut output = std::pin::pin!(guard.wait_with_output());
            tokio::select! {
                output = &mut output => return output,
                () = stop.cancelled() => drop(input),
            }
            output.await
        };
        let output = guarded.await.or_fail(Reason::Internal, "cannot start the tests")?;
        let said = String::from_utf8_lossy(&output.stdout);
        said.trim().parse().map_err(|_| {
            Reason::Internal.because(format!("the test run broke off ({}) {}", output.status, said.trim()))
        })
    }
}
