//! Makes exact copies of the checkout's untracked files in a worktree. All of it blocks.
//!
//! Nothing is written through a link, so nothing lands outside the worktree.

use std::{
    fs::{self, Metadata},
    io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    time::SystemTime,
};

use crate::isolation::is_virtualenv;

pub struct Copier<'a> {
    pub checkout: &'a Path,
    pub worktree: &'a Path,
    pub copies: CopyReport,
}

/// What copying has done so far.
#[derive(Default)]
pub struct CopyReport {
    /// Some file was written or removed.
    pub changed: bool,
    /// The age of the newest file written. Copies keep their ages, as build tools go by them.
    pub newest: Option<SystemTime>,
    /// The virtualenvs that were left out, as a copy would still run the checkout's code.
    pub virtualenvs: Vec<String>,
}

impl Copier<'_> {
    /// Makes `path` in the worktree equal to the checkout's, writing only what differs. If `path`
    /// itself is a link, what it leads to is copied.
    pub fn mirror(&mut self, path: &Path) -> io::Result<()> {
        self.mirror_from(&self.checkout.join(path).canonicalize()?, path)
    }

    fn mirror_from(&mut self, from: &Path, path: &Path) -> io::Result<()> {
        let source = from.symlink_metadata()?;
        if source.is_dir() && is_virtualenv(from) {
            self.copies.virtualenvs.push(path.to_string_lossy().into_owned());
            Ok(())
        } else if source.is_dir() {
            self.mirror_folder(from, path)
        } else if source.is_symlink() {
            self.mirror_link(from, &self.worktree.join(path))
        } else if source.is_file() {
            self.mirror_file(from, &source, &self.worktree.join(path))
        } else {
            Ok(())
        }
    }

    fn mirror_folder(&mut self, from: &Path, path: &Path) -> io::Result<()> {
        let to = self.worktree.join(path);
        if !to.symlink_metadata().is_ok_and(|there| there.is_dir()) {
            self.remove(&to)?;
            fs::create_dir(&to)?;
        }
        for entry in fs::read_dir(&to)? {
            let name = entry?.file_name();
            if from.join(&name).symlink_metadata().is_err() {
                self.remove(&to.join(name))?;
            }
        }
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            self.mirror_from(&from.join(&name), &path.join(name))?;
        }
        Ok(())
    }

    /// A link into the checkout comes to lead into the worktree.
    fn mirror_link(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let original = fs::read_link(from)?;
        let target = match original.strip_prefix(self.checkout) {
            Ok(inner) => self.worktree.join(inner),
            Err(_) => original,
        };
        if fs::read_link(to).is_ok_and(|there| there == target) {
            return Ok(());
        }
        self.remove(to)?;
        self.copies.changed = true;
        symlink(target, to)
    }

    /// The copy shares its blocks with the original where the file system can do that.
    fn mirror_file(&mut self, from: &Path, source: &Metadata, to: &Path) -> io::Result<()> {
        let looks = |file: &Metadata| (file.len(), file.modified().ok(), file.permissions());
        if to.symlink_metadata().is_ok_and(|there| there.is_file() && looks(&there) == looks(source)) {
            return Ok(());
        }
        self.remove(to)?;
        // Output that is dated in the future would pass for newer than any source.
        let age = source.modified()?.min(SystemTime::now());
        self.copies.changed = true;
        self.copies.newest = self.copies.newest.max(Some(age));
        reflink_copy::reflink_or_copy(from, to)?;
        fs::set_permissions(to, source.permissions())?;
        fs::File::open(to)?.set_modified(age)
    }

    /// Removes a file or folder, if there is one.
    pub fn remove(&mut self, path: &Path) -> io::Result<()> {
        let Ok(there) = path.symlink_metadata() else { return Ok(()) };
        self.copies.changed = true;
        if there.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
    }

    /// Makes the folders above `path`. False if a link or a file is in the way.
    pub fn make_parents(&self, path: &Path) -> io::Result<bool> {
        let mut folder = PathBuf::from(self.worktree);
        for part in path.parent().into_iter().flatten() {
            folder.push(part);
            match folder.symlink_metadata() {
                Ok(there) if there.is_dir() => {}
                Ok(_) => return Ok(false),
                Err(_) => fs::create_dir(&folder)?,
            }
        }
        Ok(true)
    }
}
