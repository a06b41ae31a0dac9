//! Spare worktrees: checked out ahead of time, and handed to the next job.
//!
//! A spare is whole while a marker beside it names its commit. Removing the marker claims it.

use std::{
    fs,
    io::{
        Write, {self},
    },
    path::{Path, PathBuf},
    time::SystemTime,
};

use tokio::sync::mpsc::UnboundedReceiver;

use crate::{
    engine::owners::{locks::Guard, workspaces::Workspaces},
    git::Git,
    model::{CommitId, Context, Reason, Repo, Result, TestRun, Workspace},
    system::{blocking, home::own_dir},
};

const MARKER: &str = "ready";

/// Asks for a repository to have `count` spares.
pub struct SpareOrder {
    pub repo: Repo,
    pub git: Git,
    pub count: usize,
    /// The commit that the next job is expected to start from, if that is not the checkout's HEAD.
    pub at: Option<CommitId>,
}

pub(super) struct ClaimedSpare {
    pub path: PathBuf,
    /// None of its files was written before this.
    pub since: SystemTime,
}

/// The whole spares, and the folders that are none.
async fn list(root: PathBuf) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    blocking(move || {
        // Most repositories have no such folder.
        let entries = root
            .canonicalize()
            .and_then(fs::read_dir)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        Ok(entries.filter(|path| path.is_dir()).partition(|path| path.with_extension(MARKER).exists()))
    })
    .await
}

/// The spares that git still has on record, because a crash came after their folder had gone.
async fn half_removed(git: &Git, root: &Path) -> Result<Vec<PathBuf>> {
    let Ok(root) = root.canonicalize() else { return Ok(Vec::new()) };
    let paths = git.worktrees().await?.into_iter().map(|worktree| worktree.path);
    Ok(paths.filter(|path| path.starts_with(&root) && !path.exists()).collect())
}

/// The marker is dated from before the first of the spare's files was written.
fn mark_whole(spare: &Path, commit: &CommitId, since: SystemTime) -> io::Result<()> {
    let mut marker = fs::File::create(spare.with_extension(MARKER))?;
    marker.write_all(commit.as_bytes())?;
    marker.set_modified(since)
}

/// Returns the spare's commit, and a time before which none of its files was written.
async fn claim(spare: &Path) -> Result<(CommitId, SystemTime)> {
    let marker = spare.with_extension(MARKER);
    blocking(move || {
        let take = || {
            let commit = CommitId(fs::read_to_string(&marker)?);
            let since = marker.metadata()?.modified()?;
            fs::remove_file(&marker).map(|()| (commit, since))
        };
        take().or_fail(Reason::Storage, marker.display())
    })
    .await
}

impl Workspaces {
    pub fn order_spares(&self, order: SpareOrder) {
        #[expect(clippy::let_underscore_must_use, reason = "the task that takes them lives as long as we do")]
        let _ = self.spare_orders.send(order);
    }

    /// If a job starts once this run has passed, its files are checked out meanwhile. The next start
    /// brings the number of spares back to the setting.
    pub fn expect_dependant(&self, run: &TestRun, git: Git) {
        let entries: Vec<_> = run.entries.iter().map(|(owner, _)| *owner).collect();
        if let Some(job) = self.state.world().released_by(&entries) {
            let count = job.settings().spares.max(1);
            let at = Some(run.commit.clone());
            self.order_spares(SpareOrder { repo: run.repo.clone(), git, count, at });
        }
    }

    pub(super) async fn keep_spares(&self, mut orders: UnboundedReceiver<SpareOrder>) {
        while let Some(order) = orders.recv().await {
            if let Err(error) = self.stock(&order).await {
                tracing::warn!(%error, "could not make a spare worktree");
            }
        }
    }

    async fn stock(&self, SpareOrder { repo, git, count, at }: &SpareOrder) -> Result<()> {
        let root = self.home.spares(&repo.git_dir);
        if *count == 0 && !root.exists() {
            return Ok(());
        }
        let shared = self.locks.worktrees(repo).await;
        let (whole, mut unwanted) = list(root.clone()).await?;
        for spare in whole.iter().skip(*count) {
            claim(spare).await?;
            unwanted.push(spare.clone());
        }
        // Listing is slow among many jobs, and a record without its folder does no harm meanwhile.
        if self.state.world().jobs_in(Some(&repo.git_dir)).is_empty() {
            unwanted.extend(half_removed(git, &root).await?);
        }
        drop(shared);
        for folder in unwanted {
            self.delete_worktree(git, repo, &folder).await?;
        }
        for _ in whole.len()..*count {
            let commit = match at {
                Some(commit) => commit.clone(),
                None => git.base("HEAD").await?.0,
            };
            let path = own_dir(&root)
                .and_then(|()| root.canonicalize())
                .or_fail(Reason::Storage, root.display())?
                .join(format!("spare-{:08x}", fastrand::u32(..)));
            {
                let _shared = self.locks.worktrees(repo).await;
                git.add_spare(&path, &commit).await?;
            }
            let inside = git.within(&path);
            let since = SystemTime::now();
            inside.fill(repo).await?;
            inside.trust_index().await?;
            let _shared = self.locks.worktrees(repo).await;
            blocking(move || mark_whole(&path, &commit, since).or_fail(Reason::Storage, path.display()))
                .await?;
        }
        Ok(())
    }

    /// One whose files would equal a fresh checkout's, once it is brought to `start`.
    pub(super) async fn claim_spare(
        &self,
        _shared: &Guard,
        git: &Git,
        repo: &Repo,
        workspace: &Workspace,
        start: &CommitId,
    ) -> Result<Option<ClaimedSpare>> {
        let root = self.home.spares(&repo.git_dir);
        if !root.exists() || workspace.path.exists() {
            return Ok(None);
        }
        let Some(path) = list(root).await?.0.pop() else { return Ok(None) };
        let (at, since) = claim(&path).await?;
        Ok(git.checks_out_alike(&repo.git_dir, &at, start).await.then_some(ClaimedSpare { path, since }))
    }

    /// Makes it the worktree of the workspace's new branch. If that fails, it returns false, and nothing has changed.
    pub(super) async fn use_spare(
        &self,
        shared: Guard,
        spare: &Path,
        git: &Git,
        repo: &Repo,
        workspace: &Workspace,
    ) -> Result<bool> {
        let moved = git.move_worktree(spare, &workspace.path).await;
        drop(shared);
        self.home.failpoint("spare.moved");
        let Err(error) = moved.and(git.within(&workspace.path).switch_quietly(&workspace.branch).await)
        else {
            return Ok(true);
        };
        tracing::warn!(%error, "could not use a spare worktree");
        self.delete_worktree(git, repo, &workspace.path).await.map(|()| false)
    }
}
