//! What keeps a target from moving, watched until it shifts.

use std::{collections::HashSet, path::Path, time::Duration};

use crate::{
    engine::owners::file_events::Files,
    git::{Blocker, FastForward, Git},
    model::{CommitId, Result},
};

/// The command that cleared the way should end before we take the checkout's index.
pub const QUIET: Duration = Duration::from_millis(150);

/// In a worktree's git directory, these tell what it has checked out and what it is in the middle of.
const MARKS: [&str; 5] = ["HEAD", "MERGE_HEAD", "rebase-merge", "rebase-apply", "BISECT_START"];

/// What keeps the target from moving to a commit, and the files whose change may clear the way.
pub struct Obstacle {
    pub to: CommitId,
    pub why: String,
    pub tries: u32,
    pub files: Files,
}

impl Obstacle {
    /// Returns once the way may be clear. With no obstacle it never returns.
    pub async fn shifts(obstacle: Option<&Self>) {
        let Some(Self { files, .. }) = obstacle else { return std::future::pending().await };
        files.changed().await;
        files.await_quiet(QUIET).await;
    }

    /// Only the lock that is in the way is watched, as our own tries take and free the others.
    pub async fn watch(git: &Git, step: &FastForward<'_>, blocker: Blocker) -> Result<Self> {
        let FastForward { git_dir, from, to, .. } = *step;
        let linked = git_dir.join("worktrees");
        let mut paths = HashSet::new();
        let dirs = match blocker.checkout {
            Some(checkout) => {
                for change in git.changes(from, to).await? {
                    paths.extend(
                        checkout
                            .join(change.file)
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
