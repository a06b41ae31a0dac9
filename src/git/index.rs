//! Private copies of a worktree's index, which is the agent's alone to write.

use std::{fs, path::PathBuf, time::SystemTime};

use super::{Git, Scratch};
use crate::{
    model::error::{Context, Reason, Result},
    process::blocking,
};

/// A copy that lasts from one look at a worktree to the next.
///
/// git reads every file that is as young as the index, until it may write that index again. After
/// a checkout that is most files, and reading them takes ten times as long as the rest of a look.
pub struct KeptIndex {
    scratch: Scratch,
    /// When the original was written, and its size.
    copied: Option<(SystemTime, u64)>,
}

impl KeptIndex {
    pub fn new(scratch: Scratch) -> Self {
        Self { scratch, copied: None }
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
        let git = self.on_index_of(&kept.scratch);
        let quietly = ["-c", "core.splitIndex=false", "-c", "core.hooksPath=/dev/null"];
        let refresh = ["update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"];
        git.git(quietly.into_iter().chain(refresh)).run().await?;
        kept.copied = Some(stamp);
        Ok(git)
    }

    pub(super) fn on_index_of(&self, scratch: &Scratch) -> Git {
        self.with("GIT_INDEX_FILE", scratch.index().display())
    }

    async fn index(&self) -> Result<PathBuf> {
        Ok(self.git(["rev-parse", "--path-format=absolute", "--git-path", "index"]).text().await?.into())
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
