//! What the last run left in a slot. It is kept in a file beside the slot, so both go together.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::stock::Stock;
use crate::{
    model::{Context, Reason, Result},
    system::{blocking, home::own_dir},
};

const FILE: &str = "record";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SlotRecord {
    /// The paths that were copied in.
    pub provided: Vec<String>,
    pub submodules: Vec<PathBuf>,
    /// A hash of the tree's links and .gitattributes files.
    pub layout: Option<u64>,
    /// By project.
    pub dependencies: BTreeMap<String, Dependencies>,
    /// The paths of dependencies that are to be deleted, whatever `train.keep` says.
    #[serde(skip)]
    pub discarded: Vec<String>,
    /// Whether the next run may find ignored files of this one's.
    pub keeps_files: bool,
    /// When git's index was last written before the tests.
    pub index_age: Option<SystemTime>,
    pub ended: Option<SystemTime>,
}

/// What one project's install has made.
#[derive(Clone, Serialize, Deserialize)]
pub struct Dependencies {
    /// A hash of the manifests and lock files that they were made from.
    pub manifests: u64,
    pub stock: Stock,
    pub reinstall: Reinstall,
}

/// What must be done again for each run, though no manifest has changed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reinstall {
    Nothing,
    /// The install builds from the project's sources.
    Scripts,
    /// It writes the results among the dependencies, where old ones would stay.
    Whole,
}

impl SlotRecord {
    /// Reads the record and removes it, so that a run which is cut short leaves none. Without one,
    /// nothing in the slot is trusted.
    pub async fn take(private: &Path) -> Result<Self> {
        let path = private.join(FILE);
        let Ok(bytes) = tokio::fs::read(&path).await else { return Ok(Self::default()) };
        tokio::fs::remove_file(&path).await.or_fail(Reason::Storage, path.display())?;
        Ok(serde_json::from_slice(&bytes).unwrap_or_default())
    }

    pub async fn save(mut self, private: &Path) -> Result<()> {
        self.ended = Some(SystemTime::now());
        let private = private.to_owned();
        blocking(move || {
            let write = || own_dir(&private).and(fs::write(private.join(FILE), serde_json::to_vec(&self)?));
            write().or_fail(Reason::Storage, private.display())
        })
        .await
    }
}

/// A slot that holds a candidate's files.
pub struct Filled {
    pub record: SlotRecord,
    /// Gitignore patterns of the untracked files that belong there: copies, caches and dependencies.
    pub kept: Vec<String>,
    pub virtualenvs: Vec<String>,
    /// For the log.
    pub warnings: Vec<String>,
}
