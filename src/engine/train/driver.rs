//! What one queue's loop knows between its rounds.

use tokio::sync::mpsc;
use tokio_util::sync::DropGuard;

use super::{gate::TargetGate, obstacle::Obstacle, results::Results};
use crate::{
    engine::Engine,
    model::{Failure, Point, QueueId, Result, TestRun, TestRunId, TreeId, World, rules::queue::QueueEntry},
};

/// Whether to ask the scheduler again at once.
#[derive(PartialEq)]
pub enum NextRound {
    Again,
    Wait,
}

/// Dropping it stops the run.
pub struct Running {
    pub id: TestRunId,
    pub tree: TreeId,
    pub recipe: u64,
    pub _stop: DropGuard,
}

pub struct Driver<'a> {
    pub engine: &'static Engine,
    pub queue_id: &'a QueueId,
    pub known: Results,
    pub obstacle: Option<Obstacle>,
    pub running: Vec<Running>,
    pub ended: mpsc::UnboundedSender<TestRun>,
    /// The last run that could not even start the tests.
    pub broken: Option<TestRun>,
    /// The red runs whose logs have yet to be searched for suspects.
    pub unread: Vec<TestRun>,
    /// The tip at the start of the latest tests, unless it has been seen to move.
    pub tested_on: Option<Point>,
    pub gate: Option<TargetGate>,
}

impl Driver<'_> {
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
