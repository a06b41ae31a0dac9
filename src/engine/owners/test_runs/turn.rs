//! A test run's turn among those of its repository. `rules::capacity` grants it.

use std::time::Duration;

use super::TestRuns;
use crate::{
    engine::owners::state::State,
    model::{Reason, Repo, Result, TestRunId, World, world::TestTurn},
    system::clock,
};

/// Dropping it gives the turn up, or its place in the line.
pub struct Turn {
    state: &'static State,
    id: TestRunId,
}

impl TestRuns {
    pub async fn await_turn(&self, id: TestRunId, repo: &Repo, slots: usize, is_trial: bool) -> Result<Turn> {
        let turn = Turn { state: self.state, id };
        let ask = |world: &mut World, _| {
            world.test_turns.push(TestTurn {
                id,
                git_dir: repo.git_dir.clone(),
                slots,
                is_trial,
                is_granted: false,
            });
            Ok(())
        };
        self.state.apply(ask).await?;
        self.state.until(|world| world.test_turns.iter().any(|turn| turn.id == id && turn.is_granted)).await;
        Ok(turn)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let Self { state, id } = *self;
        let leave = move |world: &mut World, _| {
            world.test_turns.retain(|turn| turn.id != id);
            Ok(())
        };
        tokio::spawn(until_stored(move || state.apply(leave)));
    }
}

/// Repeats a change until the store takes it. No event tells when a full disk has room again.
pub(super) async fn until_stored<T, Change: Future<Output = Result<T>>>(
    change: impl Fn() -> Change,
) -> Result<T> {
    loop {
        match change().await {
            Err(error) if error.reason == Reason::Storage => {
                tracing::warn!(%error, "could not record a test run")
            }
            outcome => return outcome,
        }
        clock::sleep(Duration::from_secs(1)).await;
    }
}
