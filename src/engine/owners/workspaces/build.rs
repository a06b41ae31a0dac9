//! Makes worktrees, and removes them and their branches.

use std::{path::Path, time::SystemTime};

use super::set_up::SetUp;
use crate::{
    engine::owners::workspaces::Workspaces,
    git::{
        Git,
        whereabouts::{Whereabouts, whereabouts},
    },
    model::{Branch, CommitId, Job, Repo, Result, Workspace},
};

impl Workspaces {
    /// Makes the worktree, on a new branch at `start` or on the one that exists.
    pub async fn build(
        &self,
        git: &Git,
        job: &Job,
        workspace: &Workspace,
        start: Option<&CommitId>,
    ) -> Result<SetUp> {
        let inside = git.within(&workspace.path);
        // Not `try_join`: a git that is making the worktree must not outlive the lock.
        let (spare_since, config, ()) = tokio::join!(
            self.register(git, &job.repo, workspace, start),
            git.checkout_config(&job.repo.git_dir),
            self.keep_hooks(&job.repo.git_dir)
        );
        let spare_since = spare_since?;
        let config = config?;
        let files_since = spare_since.unwrap_or_else(SystemTime::now);
        if spare_since.is_none() {
            inside.fill_quickly(&job.repo, &config).await?;
        }
        let mut set_up = self.set_up(&inside, job, workspace, &config, files_since).await?;
        if config.may_run_hook
            && let Err(error) = inside.announce_checkout(start.unwrap_or(&workspace.base)).await
        {
            set_up.faults.push(format!("the post-checkout hook failed: {error}"));
        }
        Ok(set_up)
    }

    /// Makes the branch, and a worktree without files. If a spare serves instead, it returns a time before
    /// which none of that one's files was written.
    async fn register(
        &self,
        git: &Git,
        repo: &Repo,
        workspace: &Workspace,
        start: Option<&CommitId>,
    ) -> Result<Option<SystemTime>> {
        let mut shared = self.locks.worktrees(repo).await;
        // The branch comes first: it tells the next daemon that the folder is ours to delete.
        if let Some(start) = start {
            git.create_ref(&workspace.branch.full(), start).await?;
            if let Some(spare) = self.claim_spare(&shared, git, repo, workspace, start).await? {
                if self.use_spare(shared, &spare.path, git, repo, workspace).await? {
                    return Ok(Some(spare.since));
                }
                shared = self.locks.worktrees(repo).await;
            }
        }
        git.add_worktree(&workspace.path, &workspace.branch, start.is_some()).await?;
        drop(shared);
        self.home.failpoint("worktree.added");
        Ok(None)
    }

    /// Registers a test slot's worktree, without its files.
    pub async fn add_slot(&self, git: &Git, repo: &Repo, path: &Path, commit: &CommitId) -> Result<()> {
        let _shared = self.locks.worktrees(repo).await;
        git.add_slot(repo, path, commit).await
    }

    /// Only if it is still at that commit and nobody is using it. Returns whether it is gone.
    pub async fn delete_branch(
        &self,
        git: &Git,
        repo: &Repo,
        branch: &Branch,
        at: &CommitId,
    ) -> Result<bool> {
        let _shared = self.locks.worktrees(repo).await;
        match git.tip(branch).await? {
            None => Ok(true),
            Some(tip) if tip.commit != *at || git.is_in_use(&repo.git_dir, branch).await? => Ok(false),
            Some(_) => git.delete_ref(&branch.full(), Some(at)).await.map(|()| true),
        }
    }

    /// Deletes the job's worktree, unless something else has taken its place. A half-made one always goes.
    pub async fn delete_worktree_of(&self, job: &Job) -> Result<()> {
        let Some(workspace) = &job.workspace else { return Ok(()) };
        let is_ours = match whereabouts(&job.repo.git_dir, job.id, workspace) {
            Whereabouts::InPlace | Whereabouts::Deleted { .. } => true,
            Whereabouts::Moved(_) | Whereabouts::Orphaned | Whereabouts::Replaced => !workspace.ready,
        };
        if is_ours {
            self.keep_hooks(&job.repo.git_dir).await;
            self.delete_worktree(&self.repositories.git(&job.repo), &job.repo, &workspace.path).await?;
        }
        Ok(())
    }

    pub async fn delete_worktree(&self, git: &Git, repo: &Repo, path: &Path) -> Result<()> {
        if Git::has_own_ignores(path) {
            let _shared = self.locks.worktrees(repo).await;
            git.forget_ignores_of(path).await?;
        }
        Git::delete_worktree_files(path).await?;
        self.home.failpoint("worktree.deleted");
        let _shared = self.locks.worktrees(repo).await;
        if repo.git_dir.exists() { git.forget_worktree(path).await } else { Ok(()) }
    }
}
