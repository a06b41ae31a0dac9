//! Private copies of a worktree's index, which is the agent's alone to write.

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt, path::PathBuf, sync::Arc, time::SystemTime};

use super::{Git, NO_HOOKS, NO_SPLIT_INDEX, Scratch, Status};
use crate::{
    model::{Context, Reason, Result, TreeId},
    system::blocking,
};

/// An untracked file above this size is not read.
pub const MAX_UNTRACKED: u64 = 32 << 20;

/// A copy that lasts from one look at a worktree to the next, with the objects of its uncommitted files.
/// So a look reads only the files that have changed since the last.
pub struct KeptIndex {
    scratch: Arc<Scratch>,
    /// When the original was written, and its size.
    copied: Option<(SystemTime, u64)>,
    /// The bytes of objects after the first look.
    first_size: Option<u64>,
}

/// A worktree's files at one moment.
pub struct KeptTree {
    pub tree: TreeId,
    /// Holds the tree.
    pub store: Arc<Scratch>,
    /// Untracked files that are left out for their size.
    pub too_large: Vec<String>,
}

impl KeptIndex {
    pub fn new(scratch: Scratch) -> Self {
        Self { scratch: Arc::new(scratch), copied: None, first_size: None }
    }

    /// Whether the old versions of files take so much room that it is better to start again.
    pub async fn is_bloated(&mut self) -> Result<bool> {
        let objects = walkdir::WalkDir::new(self.scratch.objects());
        let sizes = objects.into_iter().filter_map(|entry| Some(entry.ok()?.metadata().ok()?.len()));
        let size: u64 = blocking(move || Ok(sizes.sum())).await?;
        Ok(size > 2 * *self.first_size.get_or_insert(size) + MAX_UNTRACKED)
    }

    /// Stages what `status` lists. `git` is from `on_kept_index`, and gave that status.
    pub async fn stage(&self, git: &Git, mut status: Status) -> Result<KeptTree> {
        let root = git.dir.clone();
        let is_too_large = move |path: &Vec<u8>| {
            root.join(OsStr::from_bytes(path)).symlink_metadata().is_ok_and(|file| file.len() > MAX_UNTRACKED)
        };
        let untracked = std::mem::take(&mut status.untracked);
        let too_large: Vec<_>;
        (too_large, status.untracked) =
            blocking(move || Ok(untracked.into_iter().partition(is_too_large))).await?;
        git.stage(&status).await?;
        Ok(KeptTree {
            tree: git.write_tree().await?,
            store: self.scratch.clone(),
            too_large: too_large.iter().map(|path| super::lossy(path)).collect(),
        })
    }
}

impl Git {
    /// git on a new copy of its index.
    pub(super) async fn on_index_copy(&self, scratch: &Scratch) -> Result<Git> {
        duplicate(self.index().await?, scratch.index()).await?;
        Ok(self.on_index_of(scratch))
    }

    /// git on the kept copy, brought up to date with the original and the files.
    pub async fn on_kept_index(&self, kept: &mut KeptIndex) -> Result<Git> {
        let original = self.index().await?;
        let stamp = tokio::fs::metadata(&original).await.and_then(|file| Ok((file.modified()?, file.len())));
        let stamp = stamp.or_fail(Reason::GitFailed, "cannot read the worktree's index")?;
        if kept.copied.take() != Some(stamp) {
            duplicate(original, kept.scratch.index()).await?;
        }
        let git = self.on_index_of(&kept.scratch).writing_to(&kept.scratch);
        let refresh = ["update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"];
        git.git_with(&[NO_SPLIT_INDEX, NO_HOOKS], refresh).run().await?;
        kept.copied = Some(stamp);
        Ok(git)
    }

    pub(super) fn on_index_of(&self, scratch: &Scratch) -> Git {
        self.with("GIT_INDEX_FILE", scratch.index().display())
    }

    /// Each entry has the form "MODE BLOB\tPATH\0".
    pub(super) async fn set_index_entries(&self, entries: Vec<u8>) -> Result<()> {
        self.git_with(&[NO_SPLIT_INDEX], ["update-index", "-z", "--index-info"]).input(entries).run().await
    }

    pub(super) async fn index(&self) -> Result<PathBuf> {
        Ok(self.own_git_dir().await?.join("index"))
    }
}

async fn duplicate(index: PathBuf, copy: PathBuf) -> Result<()> {
    let duplicate = move || {
        let mut from = fs::File::open(index)?;
        let mut to = fs::File::create(copy)?;
        std::io::copy(&mut from, &mut to)?;
        // git tells racily clean files by the index's age, so the copy must be as old.
        to.set_modified(from.metadata()?.modified()?)
    };
    blocking(|| duplicate().or_fail(Reason::GitFailed, "cannot copy the worktree's index")).await
}
