//! File events, gathered into sets of paths, for the train and the radar.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

use crate::{
    model::{Branch, Result},
    system::{blocking, clock, lock_ignoring_poison},
};

const MAX_PATHS: usize = 10_000;
const BLIND_PAUSE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Changes {
    pub paths: HashSet<PathBuf>,
    /// Some were not recorded, so anything may have changed.
    pub overflowed: bool,
}

pub struct Files {
    /// `None` if the system has none to give.
    watcher: Option<Arc<Mutex<RecommendedWatcher>>>,
    /// The system has refused a watch. So anything may have changed, and we look at each `BLIND_PAUSE`.
    is_blind: AtomicBool,
    gathered: Arc<(Mutex<Changes>, Notify)>,
}

impl Files {
    /// Only paths that pass `matters` are gathered.
    pub fn new(matters: impl Fn(&Path) -> bool + Send + 'static) -> Self {
        let gathered = Arc::new((Mutex::new(Changes::default()), Notify::new()));
        let shared = gathered.clone();
        let gather = move |event: notify::Result<notify::Event>| {
            let mut changes = lock_ignoring_poison(&shared.0);
            match event {
                Ok(event) if !event.need_rescan() && changes.paths.len() < MAX_PATHS => {
                    changes.paths.extend(event.paths.into_iter().filter(|path| matters(path)));
                }
                _ => changes.overflowed = true,
            }
            shared.1.notify_one();
        };
        let watcher =
            RecommendedWatcher::new(gather, Config::default().with_event_kinds(EventKindMask::CORE));
        let watcher =
            watcher.inspect_err(|error| tracing::warn!(%error, "cannot watch files, and polls instead"));
        let is_blind = AtomicBool::new(watcher.is_err());
        Self { watcher: watcher.ok().map(|watcher| Arc::new(watcher.into())), is_blind, gathered }
    }

    /// Watches each folder's own entries. One that is gone is passed over.
    pub async fn watch(&self, folders: Vec<PathBuf>) -> Result<()> {
        self.watch_as(RecursiveMode::NonRecursive, folders).await
    }

    /// Watches these folders of the worktree at `root`, of which the first call names the root itself.
    ///
    /// Linux takes a watch for each folder, so ignored ones are best left out. macOS has few watches,
    /// but one covers a whole tree.
    pub async fn watch_in_tree(&self, root: &Path, mut folders: Vec<PathBuf>) -> Result<()> {
        if !crate::system::platform::is_like_macos() {
            return self.watch(folders).await;
        }
        folders.retain(|folder| folder == root);
        self.watch_as(RecursiveMode::Recursive, folders).await
    }

    async fn watch_as(&self, mode: RecursiveMode, folders: Vec<PathBuf>) -> Result<()> {
        let Some(watcher) = self.watcher.clone() else { return Ok(()) };
        let watch = move |folder: &PathBuf| {
            let error = lock_ignoring_poison(&watcher).watch(folder, mode).err()?;
            // It may have been deleted just now.
            folder.is_dir().then_some(error)
        };
        let refusal = blocking(move || Ok(folders.iter().filter(|folder| folder.is_dir()).find_map(watch)));
        if let Some(error) = refusal.await?
            && !self.is_blind.swap(true, Ordering::Relaxed)
        {
            tracing::warn!(%error, "cannot watch a folder, and polls instead");
        }
        Ok(())
    }

    pub async fn unwatch(&self, folders: Vec<PathBuf>) -> Result<()> {
        let Some(watcher) = self.watcher.clone() else { return Ok(()) };
        blocking(move || {
            // A folder that was deleted has lost its watch already.
            folders.iter().for_each(|folder| drop(lock_ignoring_poison(&watcher).unwatch(folder)));
            Ok(())
        })
        .await
    }

    /// Returns once there is something to take.
    pub async fn changed(&self) {
        if self.is_blind.load(Ordering::Relaxed) {
            return clock::sleep(BLIND_PAUSE).await;
        }
        while !self.has_changes() {
            self.gathered.1.notified().await;
        }
    }

    /// Returns once no more has come for `quiet`, or after a few times that in a steady stream.
    pub async fn await_quiet(&self, quiet: Duration) {
        let calm = async { while clock::timeout(quiet, self.gathered.1.notified()).await.is_ok() {} };
        // Either way it is time to look.
        clock::at_most(quiet * 3, calm).await;
    }

    fn has_changes(&self) -> bool {
        let changes = lock_ignoring_poison(&self.gathered.0);
        changes.overflowed || !changes.paths.is_empty()
    }

    pub fn take(&self) -> Changes {
        let mut changes = std::mem::take(&mut *lock_ignoring_poison(&self.gathered.0));
        changes.overflowed |= self.is_blind.load(Ordering::Relaxed);
        changes
    }
}

/// The folders in which a move of this branch shows, whichever way refs are stored.
pub fn ref_folders(git_dir: &Path, branch: &Branch) -> Vec<PathBuf> {
    let file = git_dir.join(branch.full());
    let above = file.ancestors().skip(1).take_while(|folder| folder.starts_with(git_dir));
    above.map(Path::to_owned).chain([git_dir.join("reftable")]).collect()
}

/// Whether a change to this file can move any branch.
pub fn holds_all_refs(path: &Path) -> bool {
    path.ends_with("packed-refs") || path.ends_with("reftable/tables.list")
}
