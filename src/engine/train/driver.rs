//! What one queue's loop knows between its rounds, and the runs that it has going.

use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio_util::sync::DropGuard;

use super::{gate::TargetGate, obstacle::Obstacle, results::Results};
use crate::{
    engine::{
        Engine,
        owners::{
            file_events::{Files, holds_all_refs},
            test_runs::TestJob,
        },
    },
    git::Git,
    model::{
        Env, Failure, Point, QueueId, Result, RunResult, Scope, TestRun, TestRunId, Time, World,
        gate::check::with_needs,
        rules::queue::QueueEntry,
        train::{Order, Verdict, narrow::sample},
    },
    sandbox::Confinement,
    system::clock,
};

/// Whether to ask the scheduler again at once.
#[derive(PartialEq)]
pub enum NextRound {
    Again,
    Wait,
}

/// Dropping it stops the run.
pub struct Running {
    pub run: TestRun,
    pub ordered: Time,
    /// When the last of the entries that were queued by then had arrived.
    pub newest_entry: Time,
    /// `None` for a trial's run, which the train only waits for.
    pub stop: Option<DropGuard>,
}

pub struct Driver<'a> {
    pub engine: &'static Engine,
    pub queue_id: &'a QueueId,
    pub is_trial: bool,
    pub known: Results,
    pub obstacle: Option<Obstacle>,
    pub running: Vec<Running>,
    ended: UnboundedSender<TestRun>,
    /// The last whole run that could not even start the tests.
    pub broken: Option<TestRun>,
    /// The red runs whose logs have yet to be searched for suspects.
    pub unread: Vec<TestRun>,
    /// The tip at the start of the latest tests, unless it has been seen to move.
    pub tested_on: Option<Point>,
    pub gate: Option<TargetGate>,
}

/// The entry that was asked for last. The tests get its client's environment.
pub fn latest_of(entries: &[QueueEntry]) -> &QueueEntry {
    entries.iter().max_by_key(|entry| entry.ticket.asked_at()).unwrap_or(&entries[0])
}

impl<'a> Driver<'a> {
    /// Its runs arrive at the receiver as they end.
    pub fn new(
        engine: &'static Engine,
        queue_id: &'a QueueId,
        is_trial: bool,
    ) -> (Self, UnboundedReceiver<TestRun>) {
        let (ended, ends) = mpsc::unbounded_channel();
        let driver = Self {
            engine,
            queue_id,
            is_trial,
            known: Results::default(),
            obstacle: None,
            running: Vec::new(),
            ended,
            broken: None,
            unread: Vec::new(),
            tested_on: None,
            gate: None,
        };
        (driver, ends)
    }

    /// It tells of moves of the target, once it watches that branch's folders.
    pub fn target_files(&self) -> Files {
        let file = self.queue_id.git_dir.join(self.queue_id.target.full());
        Files::new(move |path| file.starts_with(path) || holds_all_refs(path))
    }

    pub async fn git_for(&self, entries: &[QueueEntry]) -> Result<Git> {
        let QueueEntry { repo, recipe, .. } = &entries[0];
        let git = Git::of(repo, &self.engine.environments.of(latest_of(entries).owner).await?);
        Ok(if recipe.is_confined {
            git.confined(Confinement::new(self.engine.home, repo, &recipe.wrap))
        } else {
            git
        })
    }

    pub fn hear(&mut self, run: TestRun) {
        self.running.retain(|running| running.run.id != run.id);
        let is_whole = run.scope == Scope::Whole;
        match run.result {
            RunResult::Infrastructure if is_whole => self.broken = Some(run),
            RunResult::Stopped => {}
            result => {
                if is_whole && result.verdict() == Some(Verdict::Red) && sample(&run.failed_tests).is_empty()
                {
                    self.unread.push(run.clone());
                }
                self.known.learn(run);
            }
        }
    }

    /// Starts those of these runs that are missing, and stops any other.
    pub fn have_running(
        &mut self,
        tip: &Point,
        orders: &[Order],
        gate: &TargetGate,
        entries: &[QueueEntry],
        env: &Env,
    ) {
        let recipe = &entries[0].recipe;
        let fingerprint = recipe.fingerprint();
        let fills = |run: &TestRun, order: &Order| {
            (&run.tree, &run.scope, run.recipe) == (&order.candidate.point.tree, &order.scope, fingerprint)
        };
        self.running.retain(|running| orders.iter().any(|order| fills(&running.run, order)));
        let world = self.engine.state.world();
        for order @ Order { candidate, scope } in orders {
            if self.running.iter().any(|running| fills(&running.run, order)) {
                continue;
            }
            let mut trials = world
                .testing
                .values()
                .filter(|run| run.is_trial && run.repo.git_dir == self.queue_id.git_dir);
            if let Some(trial) = trials.find(|run| !self.is_trial && fills(run, order)) {
                self.wait_for(TestRun::clone(trial));
                continue;
            }
            let carried = candidate.entries.iter().map(|at| &entries[*at]);
            let job = TestJob {
                repo: entries[0].repo.clone(),
                target: self.queue_id.target.clone(),
                tip: tip.clone(),
                candidate: candidate.point.clone(),
                plan: carried.clone().next().unwrap_or(&entries[0]).plan,
                entries: carried.map(|entry| (entry.owner, entry.name.clone())).collect(),
                recipe: recipe.clone(),
                gate: gate.gate.clone(),
                checks: match scope {
                    Scope::Whole => gate.required(&candidate.point.tree).clone(),
                    Scope::Narrow { check, .. } => {
                        with_needs(&gate.gate.checks, |one| one.key == *check).into()
                    }
                },
                scope: scope.clone(),
                only_guides: candidate.entries.len() > 1
                    && self.known.has_failure_since(entries[0].ticket.since),
                is_trial: self.is_trial,
                env: env.clone(),
                progress: None,
            };
            let (run, stop) = self.engine.test_runs.start_tests(job, self.ended.clone());
            self.running.push(Running {
                run,
                ordered: clock::now(),
                newest_entry: latest_of(entries).ticket.since,
                stop: Some(stop),
            });
        }
    }

    fn wait_for(&mut self, run: TestRun) {
        let (state, ended, id) = (self.engine.state, self.ended.clone(), run.id);
        let unknown = TestRun { result: RunResult::Stopped, ..run.clone() };
        tokio::spawn(async move {
            state.until(|world| !world.testing.contains_key(&id)).await;
            ended.send(state.test_run(id).await.ok().flatten().unwrap_or(unknown)).is_ok()
        });
        self.running.push(Running { ordered: run.started, newest_entry: run.started, run, stop: None });
    }

    pub async fn hold(
        &mut self,
        entries: &[QueueEntry],
        failure: Failure,
        by: Option<TestRunId>,
    ) -> Result<NextRound> {
        self.running.clear();
        let hold = |world: &mut World, now| {
            entries.iter().try_for_each(|entry| world.hold(entry, failure.clone(), by, now))
        };
        self.engine.state.apply(hold).await.map(|()| NextRound::Wait)
    }
}
