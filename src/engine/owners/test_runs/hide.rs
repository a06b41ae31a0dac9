//! Keeps a candidate from passing on a file in a job's worktree, which no fresh clone has.
//!
//! Where a changed file or link names a worktree, the slot's copy names a folder that does not exist. So the
//! checks fail only if they depend on that path, and a mention in a note does no harm.

use std::{fs, io, os::unix::ffi::OsStrExt, path::Path};

use regex::bytes::{Captures, Regex};

use super::{TestRuns, spec::TestSpec};
use crate::{
    model::{Context, Reason, Result, concerns::file::MAX_SIZE},
    system::blocking,
};

impl TestRuns {
    /// Returns a line for the log about each file that it has changed.
    pub(super) async fn hide_worktrees(&self, spec: &TestSpec<'_>) -> Result<Vec<String>> {
        if spec.commit == spec.tip {
            return Ok(Vec::new());
        }
        let usual = self.home.worktrees(spec.repo);
        let world = self.state.world();
        let jobs = world.jobs.awake().filter(|job| job.repo.git_dir == spec.repo.git_dir);
        let mut folders: Vec<_> = usual.canonicalize().into_iter().chain([usual]).collect();
        let elsewhere = jobs.filter_map(|job| Some(job.workspace.as_ref()?.path.clone()));
        let elsewhere: Vec<_> =
            elsewhere.filter(|path| !folders.iter().any(|usual| path.starts_with(usual))).collect();
        folders.extend(elsewhere);
        let changes = spec.git().changes_in(&spec.repo.git_dir, spec.tip, spec.commit).await?;
        let slot = spec.slot.path.clone();
        blocking(move || {
            let folders: Vec<_> = folders.iter().map(|folder| regex::escape(&folder.to_string_lossy())).collect();
            let pattern = Regex::new(&folders.join("|")).or_fail(Reason::Internal, "the worktrees' paths")?;
            let mut notes = Vec::new();
            for path in changes.into_iter().filter(|change| change.blobs[1].is_some()).map(|change| change.path) {
                // A name that is not UTF-8 cannot be found again.
                if hide_in(&slot.join(&path), &pattern).unwrap_or(false) {
                    notes.push(format!("{path} names a job's worktree, which a fresh clone lacks. The checks see a path that does not exist."));
                }
            }
            Ok(notes)
        })
        .await
    }
}

/// The new path has the same length, so that no formatter objects.
fn hide_in(file: &Path, worktrees: &Regex) -> io::Result<bool> {
    let facts = file.symlink_metadata()?;
    if facts.len() > MAX_SIZE {
        return Ok(false);
    }
    let bytes = if facts.is_symlink() {
        fs::read_link(file)?.as_os_str().as_bytes().to_vec()
    } else {
        fs::read(file)?
    };
    let misspelt = |found: &Captures| {
        let mut path = found[0].to_vec();
        let last = path.iter().rposition(u8::is_ascii_alphanumeric).unwrap_or_default();
        path[last] = b'_';
        path
    };
    let hidden = worktrees.replace_all(&bytes, misspelt);
    if *hidden == *bytes {
        return Ok(false);
    }
    if facts.is_symlink() {
        fs::remove_file(file)?;
        std::os::unix::fs::symlink(std::ffi::OsStr::from_bytes(&hidden), file)?;
    } else {
        fs::write(file, hidden)?;
    }
    Ok(true)
}
