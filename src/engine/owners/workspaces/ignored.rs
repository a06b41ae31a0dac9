//! Keeps the ignored files that a job has made. They may hold secrets, so they go to the state folder, and not into git.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use super::Workspaces;
use crate::{
    git::{Copies, Git},
    model::{Context, Job, JobId, Reason, Result, text},
    system::{blocking, home::own_dir},
};

const MAX_BYTES: u64 = 500_000_000;

impl Workspaces {
    /// `inside` is git in the job's worktree. Returns whether there were any.
    pub(super) async fn save_ignored(&self, inside: &Git, job: &Job, copies: &Copies) -> Result<bool> {
        let root = inside.dir().to_owned();
        let start = root.join(job.spec.options.workdir.as_deref().unwrap_or_default());
        let reported =
            job.attempts.iter().flat_map(|attempt| &attempt.report).flat_map(|report| &report.artifacts);
        let results = reported.flat_map(|path| [root.join(path), start.join(path)]);
        let results =
            results.filter_map(|path| Some(path.strip_prefix(&root).ok()?.components().collect::<PathBuf>()));
        let mut files =
            inside.ignored_work(copies, results.filter(|path| path != Path::new("")).collect()).await?;

        let total: u64 = files.iter().map(|(_, size)| size).sum();
        if total > MAX_BYTES {
            files.sort_by_key(|(_, size)| std::cmp::Reverse(*size));
            let largest: Vec<_> = files.iter().map(|(path, _)| path.display().to_string()).collect();
            let error = Reason::UnsavedWork.because(format!(
                "its ignored files take {} MB, and the trash keeps at most {} MB of those: {}",
                total / 1_000_000,
                MAX_BYTES / 1_000_000,
                text::list(&largest)
            ));
            return Err(error.hint(format!("move or delete them in {}", root.display())));
        }
        let folder = self.home.ignored_files(job.id);
        // The earlier ones are in the worktree, which stays until these are whole.
        Git::delete_files(&folder).await?;
        if files.is_empty() {
            return Ok(false);
        }
        blocking(move || {
            let copy_all = || {
                own_dir(&folder)
                    .and_then(|()| files.iter().try_for_each(|(path, _)| copy(&root, &folder, path)))
            };
            copy_all().or_fail(Reason::UnsavedWork, "cannot save its ignored files").map(|()| true)
        })
        .await
    }

    /// Puts those that were saved for this job into a worktree.
    pub async fn restore_ignored(&self, job: JobId, worktree: &Path) -> Result<()> {
        let (folder, worktree) = (self.home.ignored_files(job), worktree.to_owned());
        if !folder.exists() {
            return Ok(());
        }
        let copy_all = move || {
            for entry in walkdir::WalkDir::new(&folder) {
                let entry = entry?;
                if let (false, Ok(path)) = (entry.file_type().is_dir(), entry.path().strip_prefix(&folder)) {
                    copy(&folder, &worktree, path)?;
                }
            }
            io::Result::Ok(())
        };
        blocking(move || copy_all().or_fail(Reason::Storage, "cannot restore its ignored files")).await
    }
}

/// Copies a file or a link from one folder to the same path in another. Nothing is written through a link.
fn copy(from: &Path, to: &Path, path: &Path) -> io::Result<()> {
    let (source, target) = (from.join(path), to.join(path));
    for place in target.ancestors().take_while(|place| *place != to).collect::<Vec<_>>().into_iter().rev() {
        if place.symlink_metadata().is_ok_and(|there| !there.is_dir()) {
            fs::remove_file(place)?;
        }
    }
    fs::create_dir_all(target.parent().unwrap_or(to))?;
    match fs::read_link(&source) {
        Ok(link) => symlink(link, target),
        Err(_) => reflink_copy::reflink_or_copy(&source, &target)
            .and_then(|_| fs::set_permissions(&target, source.metadata()?.permissions())),
    }
}
