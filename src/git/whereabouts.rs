//! Tells a job's worktree from whatever else may stand at its path. All of it blocks, briefly.
//!
//! git keeps a record of each linked worktree in a folder of the repository's. We put the job's id
//! there, so it goes when the worktree is removed, and follows when the worktree or the repository moves.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::worktree::{linked_git_dir, require_linked_git_dir};
use crate::model::{Branch, JobId, Workspace};

const MARKER: &str = "mission-job";

#[derive(Debug, PartialEq)]
pub enum Whereabouts {
    InPlace,
    /// By `git worktree move`.
    Moved(PathBuf),
    /// Its folder is gone. git's record, if that is left, still holds its HEAD and index.
    Deleted {
        record: Option<PathBuf>,
    },
    /// Its files are there, but the repository that knew them was moved, deleted or cloned afresh.
    Orphaned,
    /// Something else is at its path.
    Replaced,
}

pub fn mark_as_jobs(worktree: &Path, job: JobId) -> io::Result<()> {
    fs::write(require_linked_git_dir(worktree)?.join(MARKER), job.to_string())
}

pub fn whereabouts(git_dir: &Path, job: JobId, workspace: &Workspace) -> Whereabouts {
    let path = &workspace.path;
    if is_plainly_in_place(git_dir, job, path) {
        return Whereabouts::InPlace;
    }
    let record = find_record(git_dir, job, workspace);
    if let Some(record) = &record {
        let links_back =
            |folder: &Path| linked_git_dir(folder).is_some_and(|linked| is_same(&linked, record));
        if links_back(path) {
            return Whereabouts::InPlace;
        }
        if let Some(moved) = recorded_folder(record).filter(|folder| links_back(folder)) {
            return Whereabouts::Moved(moved.canonicalize().unwrap_or(moved));
        }
    }
    if path.symlink_metadata().is_err() || path.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        Whereabouts::Deleted { record }
    } else if record.is_none() && linked_git_dir(path).is_some_and(|linked| !linked.exists()) {
        Whereabouts::Orphaned
    } else {
        Whereabouts::Replaced
    }
}

/// The usual case, in the fewest reads: each listing asks this of every job.
fn is_plainly_in_place(git_dir: &Path, job: JobId, path: &Path) -> bool {
    let Some(record) = linked_git_dir(path) else { return false };
    let is_of_this_repository = record.parent() == Some(&git_dir.join("worktrees"));
    is_of_this_repository && fs::read_to_string(record.join(MARKER)).is_ok_and(|id| id == job.to_string())
}

/// The folder in which this repository keeps its record of the job's worktree, if it has one.
pub fn find_record(git_dir: &Path, job: JobId, workspace: &Workspace) -> Option<PathBuf> {
    let records = git_dir.join("worktrees");
    let is_jobs = |record: &PathBuf| match fs::read_to_string(record.join(MARKER)) {
        Ok(id) => id == job.to_string(),
        Err(_) => {
            !workspace.is_marked
                && recorded_folder(record).is_some_and(|folder| is_same(&folder, &workspace.path))
        }
    };
    let likeliest =
        linked_git_dir(&workspace.path).and_then(|linked| Some(records.join(linked.file_name()?)));
    likeliest
        .filter(is_jobs)
        .or_else(|| records.read_dir().ok()?.flatten().map(|entry| entry.path()).find(is_jobs))
}

/// Where git believes that the worktree is.
fn recorded_folder(record: &Path) -> Option<PathBuf> {
    let link = fs::read_to_string(record.join("gitdir")).ok()?;
    Some(record.join(link.trim_end_matches('\n')).parent()?.to_owned())
}

fn is_same(a: &Path, b: &Path) -> bool {
    a == b || a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// Whether the worktree is surely on this branch. With reftable only git can tell, so this says no.
pub fn is_plainly_on(worktree: &Path, branch: &Branch) -> bool {
    let head = linked_git_dir(worktree).and_then(|record| fs::read_to_string(record.join("HEAD")).ok());
    head.is_some_and(|head| head.trim_end().strip_prefix("ref: ") == Some(&branch.full()))
}
