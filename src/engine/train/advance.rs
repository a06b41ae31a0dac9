//! Moves the target to a candidate that passed, or watches what is in the way until it shifts.

use std::{collections::HashSet, path::Path, time::Duration};

use super::drive::{Driver, NextRound};
use crate::{
    engine::{
        owners::file_events::Files,
        train::target::{move_target, run_post_merge_hook},
    },
    git::{Blocker, FastForward, Git, Moved},
    model::{
        error::Result,
        failure::{Failure, FailureKind},
        gate::Gate,
        id::{CommitId, TestRunId},
        rules::queue::QueueEntry,
        text,
        train::{Candidate, Point, ticket::TargetMove},
        view::event::{Event, Kind},
        world::World,
    },
    system::clock,
};

/// A lock is held this long by an ordinary git command of the user's, which is no cause for alarm.
const BRIEF_LOCK: Duration = Duration::from_secs(3);

/// The command that cleared the way should end before we take the checkout's index.
const QUIET: Duration = Duration::from_millis(150);

/// In a worktree's git directory, these tell what it has checked out and what it is in the middle of.
const MARKS: [&str; 5] = ["HEAD", "MERGE_HEAD", "rebase-merge", "rebase-apply", "BISECT_START"];

/// A failure that repeats this often under watch was no passing lock of someone else's.
const TRIES_UNDER_WATCH: u32 = 2;

/// What keeps the target from moving to a commit, and the files whose change may clear the way.
pub struct Obstacle {
    to: CommitId,
    why: String,
    tries: u32,
    files: Files,
}

impl Obstacle {
    /// Returns once the way may be clear. With no obstacle it never returns.
    pub async fn shifts(obstacle: Option<&Self>) {
        let Some(Self { files, .. }) = obstacle else { return std::future::pending().await };
        files.changed().await;
        files.await_quiet(QUIET).await;
    }

    /// Only the lock that is in the way is watched, as our own tries take and free the others.
    async fn watch(git: &Git, step: &FastForward<'_>, blocker: Blocker) -> Result<Self> {
        let FastForward { git_dir, from, to, .. } = *step;
        let linked = git_dir.join("worktrees");
        let mut paths = HashSet::new();
        let dirs = match blocker.checkout {
            Some(checkout) => {
                for change in git.changes(from, to).await? {
                    paths.extend(
                        checkout
                            .join(change.path)
                            .ancestors()
                            .take_while(|path| *path != checkout)
                            .map(Path::to_owned),
                    );
                }
                let own = git.within(&checkout).own_git_dir().await?;
                paths.insert(own.join("index"));
                vec![own]
            }
            // Without linked worktrees there is no such folder.
            None => linked
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path())
                .chain([git_dir.to_owned()])
                .collect(),
        };
        paths
            .extend(dirs.iter().flat_map(|dir| MARKS.map(|mark| dir.join(mark))).chain(dirs.iter().cloned()));
        paths.extend(blocker.lock);
        let folders: HashSet<_> = paths.iter().filter_map(|path| path.parent()).map(Path::to_owned).collect();
        let files = Files::new(move |path| paths.contains(path));
        files.watch(folders.into_iter().collect()).await?;
        Ok(Self { to: to.clone(), why: blocker.why, tries: 0, files })
    }
}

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
        let by = self.known.run_on(&candidate.point.tree).map(|run| run.id);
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
