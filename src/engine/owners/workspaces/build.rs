//! Makes worktrees, and removes them and their branches.

use std::{path::Path, time::SystemTime};

use super::set_up::SetUp;
use crate::{
    engine::owners::{locks::Guard, workspaces::Workspaces},
    git::{
        CheckoutConfig, Git,
        new_branches::NewBranch,
        whereabouts::{Whereabouts, whereabouts},
    },
    model::{
        error::Result,
        id::{Branch, CommitId},
        job::{Job, Workspace},
        repo::Repo,
    },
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
        // Both are asked for before the wait, so that launches which queue here share runs of git.
        let config = git.checkout_config(&job.repo.git_dir);
        let branch = start.map(|start| self.new_branches.order(git, &workspace.branch, start));
        let shared = self.locks.worktrees(&job.repo).await;
        let (spare_since, config) =
            tokio::join!(self.register(shared, git, &job.repo, workspace, branch.as_deref()), config);
        let spare_since = spare_since?;
        let config = config?;
        let files_since = match spare_since {
            Some(since) => since,
            None => self.check_out(&inside, job, start, &config).await?,
        };
        if start == Some(&workspace.base) {
            self.prepare_to_hand_on(job, workspace);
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
    /// which none of that one's files was written. `shared` is the lock on the repository's worktrees.
    async fn register(
        &self,
        mut shared: Guard,
        git: &Git,
        repo: &Repo,
        workspace: &Workspace,
        new_branch: Option<&NewBranch>,
    ) -> Result<Option<SystemTime>> {
        // The branch comes first: it tells the next daemon that the folder is ours to delete.
        if let Some(branch) = new_branch {
            self.new_branches.make(branch).await?;
            if let Some(spare) = self.claim_spare(&shared, git, repo, workspace, &branch.at).await? {
                if self.use_spare(shared, &spare.path, git, repo, workspace).await? {
                    return Ok(Some(spare.since));
                }
                shared = self.locks.worktrees(repo).await;
            }
        }
        git.add_worktree(&workspace.path, &workspace.branch, new_branch.is_some()).await?;
        drop(shared);
        self.home.failpoint("worktree.added");
        Ok(None)
    }

    /// Returns a time before which none of the worktree's files was written.
    async fn check_out(
        &self,
        inside: &Git,
        job: &Job,
        start: Option<&CommitId>,
        config: &CheckoutConfig,
    ) -> Result<SystemTime> {
        if let Some(start) = start
            && let Some(since) = self.fill_from_handed_on(inside, job, start).await?
        {
            return Ok(since);
        }
        let since = SystemTime::now();
        inside.fill_quickly(&job.repo, config).await.map(|()| since)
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
