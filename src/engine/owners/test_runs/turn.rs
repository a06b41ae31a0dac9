//! A test run's turn among those of its repository and of the machine. `rules::turns` grants it.

use super::TestRuns;
use crate::{
    engine::owners::state::{State, until_stored},
    model::{Env, Recipe, Repo, Result, TestRunId, World, world::TestTurn},
};

/// Dropping it gives the turn up, or its place in the line.
pub struct Turn {
    state: &'static State,
    id: TestRunId,
}

impl TestRuns {
    /// It takes a place in the line, and does not wait.
    pub async fn ask_for_turn(
        &self,
        id: TestRunId,
        repo: &Repo,
        recipe: &Recipe,
        env: &Env,
        is_trial: bool,
    ) -> Result<Turn> {
        self.repositories.read_limits(repo).await?;
        let turn = Turn { state: self.state, id };
        let claim = TestTurn {
            id,
            git_dir: repo.git_dir.clone(),
            slots: recipe.slots,
            is_trial,
            is_remote: recipe.runs_elsewhere(),
            temporary_folder: env.temporary_folder().to_owned(),
            restarts: 0,
            granted: None,
        };
        let ask = |world: &mut World, _| {
            world.test_turns.push(claim);
            // Its temporary folder may be on a disk of its own.
            world.machine = self.state.machine.read(world);
            Ok(turn)
        };
        self.state.apply(ask).await
    }
}

impl Turn {
    /// Returns once the turn has come. `on_wait` hears each new thing that it waits for.
    pub async fn come(&self, on_wait: impl Fn(String)) {
        let mut told = None;
        let has_come = |world: &World| {
            let reason = world.limit_on_test(self.id).map(|limit| limit.to_string());
            if reason != told {
                reason.clone().into_iter().for_each(&on_wait);
                told = reason;
            }
            world.test_turns.iter().any(|turn| turn.id == self.id && turn.granted.is_some())
        };
        self.state.until(has_come).await;
    }

    /// For a run that has died of a shortage. It keeps its place in the line.
    pub async fn ask_again(&self) -> Result<()> {
        let ask = |world: &mut World, _| {
            for turn in world.test_turns.iter_mut().filter(|turn| turn.id == self.id) {
                turn.granted = None;
                turn.restarts += 1;
            }
            Ok(())
        };
        until_stored(|| self.state.apply(ask)).await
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
