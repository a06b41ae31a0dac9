//! Moves the target to a candidate that passed, or watches what is in the way until it shifts.

use std::time::Duration;

use super::{
    driver::{Driver, NextRound},
    obstacle::{Obstacle, QUIET},
};
use crate::{
    engine::train::target::{move_target, run_post_merge_hook},
    git::{FastForward, Git, Moved},
    model::{
        CommitId, Failure, FailureKind, Gate, Point, Result, TargetMove, TestRunId, World,
        rules::queue::QueueEntry,
        text,
        train::Candidate,
        view::event::{Event, Kind},
    },
    system::clock,
};

/// A lock is held this long by an ordinary git command of the user's, which is no cause for alarm.
const BRIEF_LOCK: Duration = Duration::from_secs(3);

/// A failure that repeats this often under watch was no passing lock of someone else's.
const TRIES_UNDER_WATCH: u32 = 2;

impl Driver<'_> {
    pub async fn advance(
        &mut self,
        git: &Git,
        tip: &Point,
        candidate: &Candidate,
        gate: &Gate,
        entries: &[QueueEntry],
    ) -> Result<NextRound> {
        let engine = self.engine;
        let repo = &entries[0].repo;
        let landings = self.known.moves(tip, candidate, gate, entries)?;
        let by = self.known.pass_on(&candidate.point.tree).map(|run| run.id);
        let queue = engine.locks.landing(&entries[0].repo).await;
        let world = engine.state.world();
        if landings.iter().any(|(entry, _)| world.ticket_of(entry).is_none()) {
            return Ok(NextRound::Again);
        }
        let watched = self.obstacle.take();
        // Only what changes from this try on is a reason for another.
        if let Some(obstacle) = &watched {
            obstacle.files.take();
        }
        let to = &candidate.point.commit;
        let step =
            FastForward { git_dir: &repo.git_dir, branch: &self.queue_id.target, from: &tip.commit, to };
        let expect = |world: &mut World, _| {
            landings.iter().for_each(|(entry, target_move)| world.expect_move(entry, target_move.clone()));
            Ok(())
        };
        engine.state.apply(expect).await?;
        engine.home.failpoint("train.moving");
        let blocker = match move_target(engine, &queue, git, &step).await? {
            Moved::Raced => return Ok(NextRound::Again),
            Moved::Held(blocker) => blocker,
            Moved::Done { hook_due_in } => {
                engine.home.failpoint("train.moved");
                if let Some(checkout) = hook_due_in {
                    tokio::spawn(run_post_merge_hook(engine, repo.clone(), checkout));
                }
                self.record_landings(landings, to, by).await?;
                return Ok(NextRound::Again);
            }
        };
        drop(queue);
        // Only a try that was made under watch shows that the way is still blocked.
        let Some(mut obstacle) = watched.filter(|known| known.to == *to && known.why == blocker.why) else {
            self.obstacle = Some(Obstacle::watch(git, &step, blocker).await?);
            return Ok(NextRound::Again);
        };
        if blocker.lock.is_some() && clock::timeout(BRIEF_LOCK, obstacle.files.changed()).await.is_ok() {
            return Ok(NextRound::Again);
        }
        obstacle.tries += 1;
        let may_pass = blocker.lock.is_none() && obstacle.tries < TRIES_UNDER_WATCH;
        // Undoing a failed try has changed the very files that are watched.
        if blocker.was_undone {
            obstacle.files.await_quiet(QUIET).await;
            obstacle.files.take();
        }
        self.obstacle = Some(obstacle);
        if may_pass {
            return Ok(NextRound::Again);
        }
        self.hold(entries, Failure::new(FailureKind::Infrastructure, blocker.why), by).await
    }

    async fn record_landings(
        &self,
        landings: Vec<(&QueueEntry, TargetMove)>,
        to: &CommitId,
        by: Option<TestRunId>,
    ) -> Result<()> {
        let first = landings[0].0;
        let names: Vec<_> = landings.iter().map(|(entry, _)| &entry.name).collect();
        let message = format!("{} took {}", self.queue_id.target, text::list(&names));
        let entries = landings.iter().map(|(entry, _)| (entry.owner, entry.name.clone())).collect();
        let event =
            Event { plan: first.plan, entries, ..Event::new(Kind::TrainAdvanced, &first.repo, to, message) };
        let recorded = self.engine.state.update(|tx| {
            tx.emit(event);
            let now = tx.now;
            landings.into_iter().try_for_each(|(entry, target_move)| tx.land(entry, target_move.to, by, now))
        });
        recorded.await
    }
}
