//! What the last run left in a slot. It is kept in a file beside the slot, so both go together.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use crate::{
    home::own_dir,
    model::error::{Context, Reason, Result},
    process::blocking,
};

const FILE: &str = "record";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SlotRecord {
    /// The paths that were copied in.
    pub provided: Vec<String>,
    pub submodules: Vec<PathBuf>,
    /// A hash of the tree's links and .gitattributes files.
    pub layout: Option<u64>,
    /// By toolchain.
    pub dependencies: BTreeMap<String, Dependencies>,
    /// Whether the next run may find ignored files of this one's.
    pub keeps_files: bool,
    /// When git's index was last written before the tests.
    pub index_age: Option<SystemTime>,
    pub ended: Option<SystemTime>,
}

/// One toolchain's dependency folders.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Dependencies {
    /// A hash of the manifests and lock files that they were made from.
    pub manifests: u64,
    /// `None` unless our own install made them.
    pub installed: Option<Installed>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Installed {
    /// The dependency folders that were there afterwards.
    pub folders: Vec<String>,
    /// It also made files that a slot does not keep, such as a build of the project.
    pub made_more: bool,
}

impl SlotRecord {
    /// Reads the record and removes it, so that a run which is cut short leaves none. Without one,
    /// nothing in the slot is trusted.
    pub async fn take(private: &Path) -> Result<Self> {
        let path = private.join(FILE);
        blocking(move || {
            let Ok(bytes) = fs::read(&path) else { return Ok(Self::default()) };
            fs::remove_file(&path).or_fail(Reason::Storage, path.display())?;
            Ok(serde_json::from_slice(&bytes).unwrap_or_default())
        })
        .await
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
