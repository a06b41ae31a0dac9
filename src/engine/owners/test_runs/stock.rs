//! A record of the files that an install has made, by which a slot undoes what checks do to them. It blocks.

use std::{
    collections::HashMap,
    fs, io,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::Path,
};

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use crate::model::id::stable_hash;

/// Python checks these against their sources.
const BYTECODE: &str = "__pycache__";
/// Builds leave records in these, and trust them when their output has gone.
const BUILD_RECORDS: [&str; 2] = [".cache", ".tmp"];
/// The folders that package managers keep for themselves, beside the packages.
const MANAGERS_OWN: [&str; 5] = [".bin", ".pnpm", ".bun", ".state", ".ignored"];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Stock {
    /// The files and folders that it covers, from the slot's root.
    pub paths: Vec<String>,
    /// By a hash of each file's path: a hash of its size, age and mode, or of a link's target.
    stamps: HashMap<u64, u64>,
}

impl Stock {
    pub fn take(slot: &Path, paths: Vec<String>) -> io::Result<Self> {
        let mut stamps = HashMap::new();
        for path in &paths {
            let is_record = |entry: &DirEntry| {
                entry.depth() == 1 && BUILD_RECORDS.iter().any(|name| entry.file_name() == *name)
            };
            for entry in walk(slot, path).filter_entry(|entry| !is_bytecode(entry) && !is_record(entry)) {
                let entry = entry?;
                stamps.insert(key(&entry), stamp(&entry)?);
            }
        }
        Ok(Self { paths, stamps })
    }

    /// Deletes what has been added since. Returns whether all the rest is as it was.
    pub fn restore(&self, slot: &Path) -> io::Result<bool> {
        let mut found = 0;
        for path in &self.paths {
            let mut entries = walk(slot, path).filter_entry(|entry| !is_bytecode(entry));
            while let Some(entry) = entries.next().transpose()? {
                match self.stamps.get(&key(&entry)) {
                    Some(known) if *known == stamp(&entry)? => found += 1,
                    Some(_) => return Ok(false),
                    None if entry.file_type().is_dir() => {
                        entries.skip_current_dir();
                        fs::remove_dir_all(entry.path())?;
                    }
                    None => fs::remove_file(entry.path())?,
                }
            }
        }
        Ok(found == self.stamps.len())
    }

    /// Whether one of its `node_modules` holds a folder that is no package, and so was generated.
    pub fn has_generated_folder(&self, slot: &Path) -> bool {
        let folders = self.paths.iter().filter(|path| path.trim_end_matches('/').ends_with("node_modules"));
        let mut entries = folders.filter_map(|path| fs::read_dir(slot.join(path)).ok()).flatten().flatten();
        entries.any(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_known =
                name.starts_with('@') || MANAGERS_OWN.iter().chain(&BUILD_RECORDS).any(|own| *own == name);
            !is_known && entry.path().is_dir() && !entry.path().join("package.json").exists()
        })
    }
}

fn walk(slot: &Path, path: &str) -> walkdir::IntoIter {
    WalkDir::new(slot.join(path)).follow_root_links(false).into_iter()
}

fn is_bytecode(entry: &DirEntry) -> bool {
    entry.file_name() == BYTECODE
}

fn key(entry: &DirEntry) -> u64 {
    stable_hash(entry.path().as_os_str().as_bytes())
}

fn stamp(entry: &DirEntry) -> io::Result<u64> {
    // A package manager rewrites the notes that it keeps beside the packages at every run.
    let is_note = entry.depth() == 1 && entry.file_name().as_bytes().starts_with(b".")
        || entry.file_name() == "lock.yaml";
    if entry.file_type().is_symlink() {
        return Ok(stable_hash(fs::read_link(entry.path())?.as_os_str().as_bytes()));
    }
    if entry.file_type().is_dir() || is_note {
        return Ok(0);
    }
    let facts = fs::symlink_metadata(entry.path())?;
    // The launchers of a package's programs are written anew too.
    let is_launcher = entry.path().parent().is_some_and(|folder| folder.ends_with(".bin"));
    let age = if is_launcher { [0, 0] } else { [facts.mtime(), facts.mtime_nsec()] };
    let numbers = [facts.len().cast_signed(), facts.mode().into(), age[0], age[1]];
    Ok(stable_hash(numbers.map(i64::to_le_bytes).as_flattened()))
}
