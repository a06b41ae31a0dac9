//! The `Watch` stream: it remembers what its client has, and sends the difference.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use futures::{Stream, stream};
use tokio::{sync::watch, time::Instant};

use super::{convert, train};
use crate::{
    engine::{Engine, job::refresh::fresh_world},
    model::{Result, TestRunId, World},
    proto::{AttentionItem, Job, Plan, Train, WatchReply},
};

/// Each look converts every job, so the more there are, the longer the pause between two.
const PACE: Duration = Duration::from_millis(25);
const PACE_PER_JOB: Duration = Duration::from_micros(100);
/// Merged jobs are compared with git no more often than this.
const GIT_PACE: Duration = Duration::from_secs(2);
const QUEUE_NAMES: usize = 30;

struct Watcher {
    engine: &'static Engine,
    scope: Option<PathBuf>,
    changes: watch::Receiver<Arc<World>>,
    /// `None` until the snapshot is sent.
    compared_with_git: Option<Instant>,
    jobs: Sent<Job>,
    plans: Sent<Plan>,
    attention: Sent<AttentionItem>,
    trains: Vec<Train>,
    verdicts: HashSet<TestRunId>,
}

/// The items of one kind that the client has, by id.
#[derive(Default)]
struct Sent<T>(HashMap<String, T>);

impl<T: Clone + PartialEq> Sent<T> {
    /// Returns the items that are new or different, and the ids of those that are gone.
    fn replace(&mut self, items: Vec<T>, id: impl Fn(&T) -> &str) -> (Vec<T>, Vec<String>) {
        let mut before = std::mem::take(&mut self.0);
        let mut changed = Vec::new();
        for item in items {
            if before.remove(id(&item)).as_ref() != Some(&item) {
                changed.push(item.clone());
            }
            self.0.insert(id(&item).to_owned(), item);
        }
        (changed, before.into_keys().collect())
    }
}

pub fn updates(engine: &'static Engine, scope: Option<PathBuf>) -> impl Stream<Item = Result<WatchReply>> {
    let watcher = Watcher {
        engine,
        scope,
        changes: engine.state.watch(),
        compared_with_git: None,
        jobs: Sent::default(),
        plans: Sent::default(),
        attention: Sent::default(),
        trains: Vec::new(),
        verdicts: HashSet::new(),
    };
    stream::try_unfold(watcher, |mut watcher| async { Ok(Some((watcher.next().await?, watcher))) })
}

impl Watcher {
    async fn next(&mut self) -> Result<WatchReply> {
        let snapshot = self.compared_with_git.is_none();
        loop {
            if !snapshot {
                tokio::time::sleep(PACE + PACE_PER_JOB * convert::count(self.jobs.0.len())).await;
                #[expect(clippy::let_underscore_must_use, reason = "the store outlives every stream")]
                let _ = self.changes.changed().await;
            }
            if self.compared_with_git.is_none_or(|last| last.elapsed() >= GIT_PACE) {
                fresh_world(self.engine, self.scope.as_deref()).await;
                self.compared_with_git = Some(Instant::now());
            }
            let world = self.changes.borrow_and_update().clone();
            let difference = self.difference(&world).await?;
            if snapshot || difference != WatchReply::default() {
                return Ok(WatchReply { snapshot, seq: world.seq, ..difference });
            }
        }
    }

    async fn difference(&mut self, world: &World) -> Result<WatchReply> {
        let scope = self.scope.as_deref();
        let mut reply = WatchReply::default();

        // A baseline changes with every event, so it is no part of what is compared.
        let mut jobs = convert::jobs(world, world.jobs_in(scope));
        let baselines: HashMap<_, _> =
            jobs.iter_mut().map(|job| (job.id.clone(), std::mem::take(&mut job.wait_baseline))).collect();
        (reply.jobs, reply.removed_jobs) = self.jobs.replace(jobs, |job| &job.id);
        for job in &mut reply.jobs {
            job.wait_baseline = baselines[&job.id].clone();
        }

        let plans = world.plans_in(scope).into_iter().map(|plan| convert::plan_without_jobs(world, plan));
        (reply.plans, reply.removed_plans) = self.plans.replace(plans.collect(), |plan| &plan.id);
        (reply.attention, reply.removed_attention) =
            self.attention.replace(convert::attention(world, scope), AttentionItem::id);

        let mut trains = train::trains(self.engine, world, scope);
        for train in &mut trains {
            train.queue.truncate(QUEUE_NAMES);
            // The client can tell a running test's duration from its start.
            train.slots.iter_mut().for_each(|run| run.duration = None);
        }
        if trains != self.trains {
            reply.trains_changed = true;
            reply.trains = trains.clone();
            self.trains = trains;
        }

        let latest = self.engine.state.test_runs(scope, 0, train::VERDICTS).await?;
        let new = latest.iter().filter(|run| !self.verdicts.contains(&run.id));
        reply.verdicts = new.map(|run| train::test_run(self.engine, run)).collect();
        self.verdicts = latest.iter().map(|run| run.id).collect();
        Ok(reply)
    }
}
