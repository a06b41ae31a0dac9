//! Moves the target to a candidate that passed, or watches what is in the way until it shifts.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    time::Duration,
};

use super::drive::{Driver, Then};
use crate::{
    engine::files::Files,
    git::{Git, Moved},
    model::{
        checkpoint::{Failure, FailureKind},
        error::Result,
        event::{Event, Kind},
        id::CommitId,
        queue::Rider,
        text,
        train::{Candidate, Point},
    },
};

/// A lock is held this long by an ordinary git command of the user's, which is no cause for alarm.
const BRIEF_LOCK: Duration = Duration::from_secs(3);

/// The command that cleared the way should end before we take the checkout's index.
const QUIET: Duration = Duration::from_millis(150);

/// In a worktree's git directory, these tell what it has checked out and what it is in the middle of.
const MARKS: [&str; 5] = ["HEAD", "MERGE_HEAD", "rebase-merge", "rebase-apply", "BISECT_START"];

pub struct Obstacle {
    to: CommitId,
    why: String,
    files: Files,
}

impl Obstacle {
    pub async fn shifts(obstacle: Option<&Self>) {
        let Some(Self { files, .. }) = obstacle else { return std::future::pending().await };
        files.changed().await;
        files.settle(QUIET).await;
    }

    /// A try of ours takes locks too, so their going counts only where one was the cause.
    async fn watch(
        git: &Git,
        git_dir: &Path,
        checkout: Option<PathBuf>,
        (from, to): (&CommitId, &CommitId),
        why: String,
    ) -> Result<Self> {
        let (mut paths, linked) = (HashSet::new(), git_dir.join("worktrees"));
        let dirs = match checkout {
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
        let lock = why.split('\'').find(|quoted| quoted.ends_with(".lock"));
        paths.extend(lock.map(PathBuf::from));
        let folders: HashSet<_> = paths.iter().filter_map(|path| path.parent()).map(Path::to_owned).collect();
        let files = Files::new(move |path| paths.contains(path));
        files.watch(folders.into_iter().collect()).await?;
        Ok(Self { to: to.clone(), why, files })
    }
}

impl Driver<'_> {
    pub async fn advance(
        &mut self,
        git: &Git,
        tip: &Point,
        candidate: &Candidate,
        riders: &[Rider],
    ) -> Result<Then> {
        let (engine, track, to) = (self.engine, self.track, &candidate.point.commit);
        let landings = self.known.landings(tip, candidate, riders)?;
        let by = self.known.run_on(&candidate.point.tree, &riders[0].recipe).map(|run| run.id);
        let queue = engine.locks.landing(&riders[0].repo).await;
        let world = engine.store.world();
        if landings.iter().any(|(rider, _)| world.ticket_of(rider).is_none()) {
            return Ok(Then::Again);
        }
        let watched = self.obstacle.take().inspect(|obstacle| drop(obstacle.files.take()));
        engine.failpoint("train.moving");
        let (why, checkout) = match git.advance(&track.git_dir, &track.target, &tip.commit, to).await? {
            Moved::Raced => return Ok(Then::Again),
            Moved::Held(why, checkout) => (why, checkout),
            Moved::Done => {
                engine.failpoint("train.moved");
                let names: Vec<_> = landings.iter().map(|(rider, _)| &rider.name).collect();
                let event = Event::new(
                    Kind::TrainAdvanced,
                    &riders[0].repo,
                    to,
                    format!("{} took {}", track.target, text::list(&names)),
                );
                let recorded = engine.store.update(|tx| {
                    tx.emit(Event { plan: landings[0].0.plan, ..event });
                    let now = tx.now;
                    landings.into_iter().try_for_each(|(rider, landed)| tx.land(rider, landed, by, now))
                });
                return recorded.await.map(|()| Then::Again);
            }
        };
        drop(queue);
        // Only a try that was made under watch shows that the way is still blocked.
        let Some(obstacle) = watched.filter(|known| known.to == *to && known.why == why) else {
            self.obstacle =
                Some(Obstacle::watch(git, &track.git_dir, checkout, (&tip.commit, to), why).await?);
            return Ok(Then::Again);
        };
        if why.contains(".lock'") && tokio::time::timeout(BRIEF_LOCK, obstacle.files.changed()).await.is_ok()
        {
            return Ok(Then::Again);
        }
        self.obstacle = Some(obstacle);
        self.hold(riders, Failure::new(FailureKind::Infrastructure, why), by).await
    }
}
