//! What the radar knows of one job's worktree, and reading it again when files have changed.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::Radar;
use crate::{
    engine::owners::file_events::{Changes, Files, holds_all_refs},
    git::{
        Git, KeptIndex, MAX_UNTRACKED,
        forecast::{Subject, Work},
    },
    model::{Branch, CommitId, Job, Result, Workspace, refuse, text},
};

#[derive(Default)]
pub struct Followed {
    /// Its folders, without the ignored ones.
    pub folders: BTreeSet<PathBuf>,
    index: Option<KeptIndex>,
    work: Option<Arc<Work>>,
    /// Why the last look failed. `work` is then from an earlier one.
    trouble: Option<String>,
    last_subject: Option<Subject>,
}

impl Followed {
    /// What a forecast for this job does not take in.
    pub fn blind_spot(&self) -> Option<String> {
        let files = self.work.as_ref().and_then(|work| work.uncommitted.as_ref());
        let too_large = files.map(|files| &files.too_large).filter(|paths| !paths.is_empty());
        let megabytes = MAX_UNTRACKED >> 20;
        let unread =
            too_large.map(|paths| format!("untracked and over {megabytes} MB: {}", text::list(paths)));
        self.trouble.clone().or(unread)
    }

    /// Whether a change at this path can change the job's work.
    fn is_affected_by(&self, path: &Path) -> bool {
        path.ancestors().take(2).any(|folder| self.folders.contains(folder))
    }
}

impl Radar {
    /// Brings `followed` up to date. A worktree that cannot be read keeps what was last known of it.
    pub(super) async fn follow(&self, files: &Files, job: &Job, followed: &mut Followed, changes: &Changes) {
        let Some(workspace) = &job.workspace else { return };
        let edited: Vec<_> = changes.paths.iter().filter(|path| followed.is_affected_by(path)).collect();
        let is_unknown = changes.overflowed || followed.folders.is_empty();
        let has_moved =
            changes.paths.iter().any(|path| holds_all_refs(path) || path.ends_with(workspace.branch.full()));
        if !is_unknown && !has_moved && edited.is_empty() && followed.trouble.is_none() {
            return;
        }
        let reread = async {
            let git = self.workspaces.git_in(job).await?;
            if is_unknown || edited.iter().any(|path| path.is_dir() || path.ends_with(".gitignore")) {
                // A folder that was made anew has lost its watch.
                followed
                    .folders
                    .retain(|folder| !is_unknown && !edited.iter().any(|path| folder.starts_with(path)));
                watch_new_folders(&git, files, &mut followed.folders).await?;
            }
            self.read_work(&git, job, workspace, followed).await?;
            self.workspaces.check_trial(job).await
        };
        followed.trouble = reread.await.err().map(|error| error.message);
    }

    async fn read_work(
        &self,
        git: &Git,
        job: &Job,
        workspace: &Workspace,
        followed: &mut Followed,
    ) -> Result<()> {
        let mut index = match followed.index.take() {
            Some(index) => index,
            None => KeptIndex::new(self.repositories.scratch(&job.repo).await?),
        };
        let git = git.on_kept_index(&mut index).await?;
        let status = git.status(&workspace.provided).await?;
        // In the middle of a rebase or merge, its files are not its work.
        let is_at_rest = status.branch.as_ref() == Some(&workspace.branch) && status.unmerged.is_empty();
        let head = match &status.head {
            Some(head) if is_at_rest => head.clone(),
            _ => refuse!(WrongState, "its worktree is off its branch, or in the middle of a rebase or merge"),
        };
        let uncommitted = if status.is_dirty() { Some(index.stage(&git, status).await?) } else { None };
        if uncommitted.is_none() || !index.is_bloated().await? {
            followed.index = Some(index);
        }
        followed.work = Some(Arc::new(Work { head, uncommitted }));
        Ok(())
    }

    /// `None` for a job whose worktree has never been read.
    pub(super) async fn subject(
        &self,
        job: &Arc<Job>,
        followed: &mut Followed,
        target: Option<(Branch, CommitId)>,
    ) -> Result<Option<Subject>> {
        let Some(work) = followed.work.clone() else { return Ok(None) };
        let is_current = |last: &Subject| {
            last.work.head == work.head && last.target == target && last.job.workspace == job.workspace
        };
        let base = match followed.last_subject.take().filter(is_current) {
            Some(last) => last.base,
            None => {
                let git = self.repositories.git(&job.repo);
                let own = self.workspaces.own_work(&git, job, &work.head, None).await?;
                self.workspaces.base_of(&git, job, &own).await?
            }
        };
        followed.last_subject = Some(Subject { job: job.clone(), work, base, target });
        Ok(followed.last_subject.clone())
    }
}

/// Until no more turn up, as one may be made while its parent is not yet watched.
async fn watch_new_folders(git: &Git, files: &Files, watched: &mut BTreeSet<PathBuf>) -> Result<()> {
    loop {
        let new: Vec<_> = git.folders().await?.difference(watched).cloned().collect();
        if new.is_empty() {
            return Ok(());
        }
        watched.extend(new.iter().cloned());
        files.watch_in_tree(git.dir(), new).await?;
    }
}
