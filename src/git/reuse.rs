//! Moves the files that a job never touched from its worktree to another's, which spares git writing them.
//!
//! A file is taken only if it is exactly as git wrote it. The proof is its change time, which no program can
//! set, and which moves with every write, `chmod` and link. The index that the agent has used plays no part.

use std::{
    collections::HashMap,
    ffi::OsStr,
    fs::{
        Metadata, {self},
    },
    io,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::Path,
    time::SystemTime,
};

use git2::IndexEntry;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::worktree::require_linked_git_dir;

/// In the worktree's own git directory: its index as it was before any agent ran.
const FIRST_INDEX: &str = "mission.index";
const FILES: &str = "files";
const INDEX: &str = "index";

/// Some of a commit's files, and an index of all of them. Dropping it deletes them. All of it blocks.
pub struct UntouchedFiles {
    folder: TempDir,
    /// None of them was written before this.
    pub since: SystemTime,
}

/// Keeps the index of a worktree that has just been checked out. A hard link is enough, as git replaces an
/// index and never edits it.
pub fn keep_first_index(worktree: &Path) -> io::Result<()> {
    let own = require_linked_git_dir(worktree)?;
    fs::hard_link(own.join(INDEX), own.join(FIRST_INDEX))
}

impl UntouchedFiles {
    /// Moves them into a new folder in `under`, and deletes the worktree's other files.
    /// After a failure, any of the worktree's files may be gone.
    pub fn take_from(worktree: &Path, under: &Path) -> io::Result<Self> {
        let first_index = require_linked_git_dir(worktree)?.join(FIRST_INDEX);
        let folder = TempDir::new_in(under)?;
        let files = folder.path().join(FILES);
        fs::rename(first_index, folder.path().join(INDEX))?;
        fs::create_dir(&files)?;
        let since = delete_touched(worktree, &folder.path().join(INDEX), permissions(&files.metadata()?))?;
        move_entries(worktree, &files)?;
        Ok(Self { folder, since })
    }

    /// For a worktree that is registered and has no files. `Git::fill` then writes what is missing or differs.
    pub fn put_into(self, worktree: &Path) -> io::Result<()> {
        fs::rename(self.folder.path().join(INDEX), require_linked_git_dir(worktree)?.join(INDEX))?;
        move_entries(&self.folder.path().join(FILES), worktree)
    }
}

fn permissions(file: &Metadata) -> u32 {
    file.mode() & 0o777
}

/// Leaves only the files that are as the index has them. Returns when the oldest of those was written.
fn delete_touched(worktree: &Path, index: &Path, folder_permissions: u32) -> io::Result<SystemTime> {
    let written = index.metadata()?;
    let entries = git2::Index::open(index).map_err(io::Error::other)?;
    let entries: HashMap<_, _> = entries
        .iter()
        .map(|entry| (worktree.join(OsStr::from_bytes(&entry.path)).into_os_string(), entry))
        .collect();
    let link = worktree.join(".git");
    let mut oldest = SystemTime::now();
    for found in WalkDir::new(worktree).min_depth(1).contents_first(true) {
        let found = found?;
        let path = found.path();
        let file = path.symlink_metadata()?;
        if file.is_dir() {
            // Only an empty one can be removed.
            if fs::remove_dir(path).is_err() && permissions(&file) != folder_permissions {
                return Err(io::Error::other("a folder's permissions were changed"));
            }
        } else if entries.get(path.as_os_str()).is_some_and(|entry| is_untouched(&file, entry, &written)) {
            oldest = oldest.min(file.modified()?);
        } else if path != link {
            fs::remove_file(path)?;
        }
    }
    Ok(oldest)
}

fn is_untouched(file: &Metadata, entry: &IndexEntry, index: &Metadata) -> bool {
    let changed = (file.ctime(), file.ctime_nsec());
    let recorded = (i64::from(entry.ctime.seconds()), i64::from(entry.ctime.nanoseconds()));
    // An index has only the low half of an inode's number.
    let is_same_file = file.ino() & u64::from(u32::MAX) == u64::from(entry.ino);
    // The clock of files ticks coarsely, so an edit in the tick in which the index was written would not show.
    is_same_file && changed == recorded && changed < (index.mtime(), index.mtime_nsec())
}

fn move_entries(from: &Path, to: &Path) -> io::Result<()> {
    let names = from.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    for name in names.iter().filter(|name| *name != ".git") {
        fs::rename(from.join(name), to.join(name))?;
    }
    Ok(())
}
