//! Keeps one check from changing what the next one finds. In CI, each job has a clone of its own.

use std::path::{Path, PathBuf};

use super::{dependencies::Needs, slot_record::Filled, spec::TestSpec};
use crate::{
    git::Ignore,
    model::{Context, Reason, Result},
};

/// The slot as it is once it has been set up.
pub struct Baseline {
    /// Gitignore patterns of the untracked files that stay.
    kept: Vec<String>,
    /// The tracked files that set-up has changed.
    edited: Vec<String>,
    /// Those that builds have changed since the last cleaning.
    built: Vec<String>,
}

impl Baseline {
    pub async fn take(spec: &TestSpec<'_>, filled: &Filled) -> Result<Self> {
        let slot = spec.git().within(&spec.slot.path);
        let (untracked, edited) =
            tokio::try_join!(slot.untracked_but(&filled.kept), slot.differing_from(spec.commit))?;
        let made = untracked.iter().map(|path| Ignore::path(path).pattern);
        Ok(Self { kept: filled.kept.iter().cloned().chain(made).collect(), edited, built: Vec::new() })
    }

    /// Undoes the last check's edits, unless it was a build that the next one may need.
    pub async fn restore(&mut self, spec: &TestSpec<'_>, was_build: bool, cleans: bool) -> Result<()> {
        let slot = spec.git().within(&spec.slot.path);
        let mut edited = slot.differing_from(spec.commit).await?;
        if cleans {
            self.built.clear();
            slot.clean_all_but(&self.kept).await?;
        } else if was_build {
            self.built.clone_from(&edited);
        }
        edited.retain(|path| !self.edited.contains(path) && !self.built.contains(path));
        slot.restore_in_slot(spec.commit, &edited).await
    }
}

/// The contents of the tracked lock files.
pub struct LockFiles(Vec<(String, PathBuf, Vec<u8>)>);

impl LockFiles {
    pub async fn read(slot: &Path, needs: &[Needs]) -> Self {
        let mut files = Vec::new();
        for name in needs.iter().flat_map(|project| &project.lock_files) {
            let path = slot.join(name);
            // A link could lead out of the slot.
            if let (false, Ok(bytes)) = (path.is_symlink(), tokio::fs::read(&path).await) {
                files.push((name.clone(), path, bytes));
            }
        }
        Self(files)
    }

    /// Returns the names of those that had changed.
    pub async fn restore(&self) -> Result<Vec<String>> {
        let mut rewritten = Vec::new();
        for (name, path, bytes) in &self.0 {
            if tokio::fs::read(path).await.is_ok_and(|now| now != *bytes) {
                tokio::fs::write(path, bytes).await.or_fail(Reason::Storage, path.display())?;
                rewritten.push(name.clone());
            }
        }
        Ok(rewritten)
    }
}
