//! Puts a checkout back after a fast-forward that failed half way.
//!
//! git writes the files, then the index, and then the ref. A full disk or an interruption can stop it
//! after the second, or in the middle of the first.

use std::{
    collections::HashSet,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{Change, FastForward, Git, fields, lossy, nul_terminated};
use crate::{
    model::{Context, Reason, Result},
    system::blocking,
};

/// Changes whenever a file is written or replaced. `None`: there is no such file.
type Stamp = Option<(u64, u64, i64, i64)>;

fn stamp(path: &Path) -> Stamp {
    let found = path.symlink_metadata().ok().filter(|found| !found.is_dir())?;
    Some((found.ino(), found.size(), found.ctime(), found.ctime_nsec()))
}

/// The index, and the files that a move would change, as they were before it.
pub(super) struct FilesBefore {
    index: (PathBuf, Stamp),
    files: Vec<(String, Stamp)>,
}

impl Git {
    pub(super) async fn note_files(&self, changes: &[Change], own_git_dir: &Path) -> Result<FilesBefore> {
        let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
        let root = self.dir.clone();
        let index = own_git_dir.join("index");
        blocking(move || {
            let files = paths.into_iter().map(|path| (path.clone(), stamp(&root.join(path))));
            Ok(FilesBefore { files: files.collect(), index: (index.clone(), stamp(&index)) })
        })
        .await
    }

    /// Returns whether there was anything to undo.
    pub(super) async fn undo_move(&self, step: &FastForward<'_>, before: &FilesBefore) -> Result<bool> {
        let (index, index_before) = &before.index;

        if stamp(index) != *index_before && self.index_has(step).await? {
            self.git(["read-tree", "-m", "-u", step.to, step.from]).umask(self.env.umask()).run().await?;
            return Ok(true);
        }
        let mut was_undone = false;
        let mut overwritten = Vec::new();
        for (path, stamp_before) in &before.files {
            let file = self.dir.join(path);
            if stamp(&file) == *stamp_before || !self.is_debris(step, path).await? {
                continue;
            }
            was_undone = true;
            if stamp(&file).is_some() {
                fs::remove_file(&file).or_fail(Reason::Storage, file.display())?;
                remove_empty_folders(&self.dir, &file);
            }
            if stamp_before.is_some() {
                overwritten.push(path);
            }
        }
        if !overwritten.is_empty() {
            let write_again =
                self.git(["checkout-index", "-q", "-z", "--stdin"]).input(nul_terminated(&overwritten));
            write_again.umask(self.env.umask()).run().await?;
        }
        Ok(was_undone)
    }

    /// Whether the index has all that the move changes.
    async fn index_has(&self, step: &FastForward<'_>) -> Result<bool> {
        let listed = self.git(["diff-index", "--cached", "--name-only", "-z", step.to]).bytes().await?;
        let differing: HashSet<_> = fields(&listed).map(lossy).collect();
        let changes = self.changes_in(step.git_dir, step.from, step.to).await?;
        Ok(!changes.iter().any(|change| differing.contains(&change.path)))
    }

    /// Whether the file is gone, or holds no more than the start of its new version. Anything else
    /// is an edit that the person made at that moment.
    async fn is_debris(&self, step: &FastForward<'_>, path: &str) -> Result<bool> {
        let file = self.dir.join(path);
        let content = match fs::read_link(&file) {
            Ok(target) => target.into_os_string().into_encoded_bytes(),
            Err(_) if stamp(&file).is_none() => return Ok(true),
            Err(_) => fs::read(&file).or_fail(Reason::Storage, file.display())?,
        };
        let new = self.git(["cat-file", "--filters", &format!("{}:{path}", step.to)]).output().await?;
        Ok(new.status.success() && new.stdout.starts_with(&content))
    }
}

fn remove_empty_folders(root: &Path, file: &Path) {
    for folder in file.ancestors().skip(1).take_while(|folder| *folder != root) {
        if fs::remove_dir(folder).is_err() {
            return;
        }
    }
}
