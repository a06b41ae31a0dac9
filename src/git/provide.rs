//! Copies and links what git does not hold from the checkout into a worktree. All of it blocks.
//!
//! Nothing is written through a link, so nothing lands outside the worktree.

use std::{
    collections::BTreeSet,
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use crate::model::{
    error::{Context, Reason, Result},
    settings::Setup,
};

/// The paths in the checkout that `pattern` names, from its root. A name that exists is no glob.
pub fn matches(checkout: &Path, pattern: &str) -> Vec<PathBuf> {
    let relative: PathBuf =
        Path::new(pattern).components().filter(|part| *part != std::path::Component::CurDir).collect();
    if checkout.join(&relative).symlink_metadata().is_ok() {
        return vec![relative];
    }
    let glob = format!("{}/{}", glob::Pattern::escape(&checkout.to_string_lossy()), relative.display());
    let found = glob::glob(&glob).into_iter().flatten().flatten();
    let inside = found.filter_map(|path| Some(path.strip_prefix(checkout).ok()?.to_owned()));
    inside.filter(|path| path.iter().all(|part| part != ".git" && part != ".." && part != ".")).collect()
}

/// Fills a job's new worktree, leaving what git put there. Returns the paths that are ours.
pub fn for_job(checkout: &Path, worktree: &Path, setup: &Setup) -> Result<Vec<String>> {
    let mut provided = Vec::new();
    for (patterns, link) in [(&setup.link, true), (&setup.copy, false)] {
        for path in patterns.iter().flat_map(|pattern| matches(checkout, pattern)) {
            let added = add_missing(checkout, worktree, &path, link, &mut provided);
            added.or_fail(
                Reason::Storage,
                format!("cannot {} {}", if link { "link" } else { "copy" }, path.display()),
            )?;
        }
    }
    Ok(provided)
}

fn add_missing(
    checkout: &Path,
    worktree: &Path,
    path: &Path,
    link: bool,
    provided: &mut Vec<String>,
) -> io::Result<()> {
    let (from, to) = (checkout.join(path), worktree.join(path));
    if !make_parents(worktree, path)? {
        return Ok(());
    }
    match to.symlink_metadata() {
        // git tracks part of this folder: add the rest.
        Ok(there) if there.is_dir() && from.is_dir() => {
            for entry in fs::read_dir(&from)? {
                add_missing(checkout, worktree, &path.join(entry?.file_name()), link, provided)?;
            }
        }
        Ok(_) => {}
        Err(_) => {
            if link { symlink(&from, &to) } else { mirror(&from, &to) }?;
            provided.push(path.to_string_lossy().into_owned());
        }
    }
    Ok(())
}

/// Brings a test slot's copies up to date. Tests must not write into the checkout, so what jobs
/// link is copied too. What the checkout has `tracked` is not, as the candidate may have deleted it.
/// Returns the paths that are ours.
pub fn for_slot(
    checkout: &Path,
    tracked: &BTreeSet<PathBuf>,
    slot: &Path,
    setup: &Setup,
) -> Result<Vec<String>> {
    let mut provided = Vec::new();
    for path in setup.link.iter().chain(&setup.copy).flat_map(|pattern| matches(checkout, pattern)) {
        let copied = copy_untracked(checkout, tracked, slot, &path, &mut provided);
        copied.or_fail(Reason::Storage, format!("cannot copy {}", path.display()))?;
    }
    Ok(provided)
}

fn copy_untracked(
    checkout: &Path,
    tracked: &BTreeSet<PathBuf>,
    slot: &Path,
    path: &Path,
    provided: &mut Vec<String>,
) -> io::Result<()> {
    let from = checkout.join(path);
    let is_folder = from.symlink_metadata()?.is_dir();
    match tracked.range(path.to_owned()..).next().filter(|first| first.starts_with(path)) {
        Some(_) if !is_folder => {}
        // A folder that is tracked itself is a submodule, whose files git does not check out.
        Some(first) if first != path => {
            for entry in fs::read_dir(&from)? {
                copy_untracked(checkout, tracked, slot, &path.join(entry?.file_name()), provided)?;
            }
        }
        _ => {
            if make_parents(slot, path)? {
                mirror(&from, &slot.join(path))?;
            }
            provided.push(path.to_string_lossy().into_owned());
        }
    }
    Ok(())
}

/// False if a link or a file is in the way.
fn make_parents(root: &Path, path: &Path) -> io::Result<bool> {
    let mut folder = root.to_owned();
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

/// Copies what differs in size or age, by copy-on-write where the file system has it. Ages are
/// kept, as build tools go by them.
fn mirror(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from.canonicalize()?) {
        let entry = entry?;
        let inner: PathBuf = entry.path().iter().skip(entry.path().iter().count() - entry.depth()).collect();
        let target = if entry.depth() == 0 { to.to_owned() } else { to.join(inner) };
        let source = entry.path().symlink_metadata()?;
        if let Ok(there) = target.symlink_metadata() {
            let same_file =
                there.is_file() && there.len() == source.len() && there.modified()? == source.modified()?;
            if same_file || there.is_dir() && source.is_dir() {
                continue;
            }
            if there.is_dir() { fs::remove_dir_all(&target) } else { fs::remove_file(&target) }?;
        }
        if source.is_dir() {
            fs::create_dir(&target)?;
        } else if source.is_symlink() {
            symlink(fs::read_link(entry.path())?, &target)?;
        } else if source.is_file() {
            reflink_copy::reflink_or_copy(entry.path(), &target)?;
            fs::File::open(&target)?.set_modified(source.modified()?)?;
        }
    }
    Ok(())
}
