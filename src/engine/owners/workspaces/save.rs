//! Saves a job's commits and files under `refs/mission/`.

use std::path::Path;

use crate::{
    engine::owners::workspaces::{Workspaces, loss},
    git::{
        Copies, Git,
        whereabouts::{Whereabouts, whereabouts},
    },
    model::{
        Error, Job, Owner, Reason, Result, TrashId, Workspace,
        job::{
            Snapshot, WorktreeRemoval,
            trash::{Cause, TrashEntry},
        },
    },
    services::env_files,
    system::{blocking, clock},
};

impl Workspaces {
    /// Makes the entry's ref. The caller puts the entry on record with whatever it then intends.
    /// `None` if nothing is left of the job, not even its commits. It refuses if it cannot save all.
    pub async fn save(&self, job: &Job, cause: Cause) -> Result<Option<TrashEntry>> {
        let workspace = job.require_workspace()?;
        let git = Git::of(&job.repo, &self.environments.of(Owner::Job(job.id)).await?).without_hooks();
        let found = match job.worktree_removal() {
            // Whatever is at its path now is someone else's.
            WorktreeRemoval::Done => Whereabouts::Deleted { record: None },
            _ => whereabouts(&job.repo.git_dir, job.id, workspace),
        };
        let snapshot = match found {
            Whereabouts::InPlace => {
                let inside = git.within(&workspace.path);
                // A sync leaves them where they are.
                if cause != Cause::Sync {
                    self.unpoint_env_files(job).await?;
                    self.save_ignored(&inside, job, &copies(job, workspace)).await?;
                }
                Some(self.save_worktree(&inside, job, workspace).await?)
            }
            Whereabouts::Deleted { .. } if !job.repo.git_dir.exists() => None,
            Whereabouts::Deleted { record } => self.save_remains(&git, job, record.as_deref()).await?,
            lost => {
                let moved = || Reason::WrongState.because("its worktree has just been moved");
                return Err(Error { reason: Reason::UnsavedWork, ..loss(job, &lost).unwrap_or_else(moved) });
            }
        };
        let Some(snapshot) = snapshot else { return Ok(None) };
        self.keep(&git, job, cause, snapshot).await.map(Some)
    }

    /// The same for a worktree that is in place and whose branch stays. `None` if that branch holds all of it.
    pub async fn save_beyond_branch(&self, job: &Job, cause: Cause) -> Result<Option<TrashEntry>> {
        let workspace = job.require_workspace()?;
        let git = self.git_in(job).await?;
        self.unpoint_env_files(job).await?;
        let snapshot = self.save_worktree(&git, job, workspace).await?;
        let has_ignored = self.save_ignored(&git, job, &copies(job, workspace)).await?;
        if !has_ignored && git.tip(&workspace.branch).await?.is_some_and(|tip| tip.commit == snapshot.commit)
        {
            return Ok(None);
        }
        self.keep(&git, job, cause, snapshot).await.map(Some)
    }

    /// So that a copy which only we have changed is not taken for work. The next run points it again.
    async fn unpoint_env_files(&self, job: &Job) -> Result<()> {
        let (worktree, private) = (job.require_workspace()?.path.clone(), self.home.job_files(job.id));
        blocking(move || env_files::undo(&worktree, &private)).await
    }

    async fn keep(&self, git: &Git, job: &Job, cause: Cause, snapshot: Snapshot) -> Result<TrashEntry> {
        let entry = TrashEntry {
            id: TrashId::from_bits(fastrand::u64(..)),
            name: job.name.clone(),
            cause,
            repo: job.repo.clone(),
            branch: job.require_workspace()?.branch.clone(),
            snapshot,
            job: Some(job.clone()),
            saved: clock::now(),
        };
        git.create_ref(&entry.reference(), &entry.snapshot.commit).await?;
        Ok(entry)
    }

    async fn save_worktree(&self, inside: &Git, job: &Job, workspace: &Workspace) -> Result<Snapshot> {
        let (head, tip, held, autostash) = tokio::try_join!(
            inside.resolve("HEAD"),
            inside.tip(&workspace.branch),
            inside.held_commits(),
            inside.autostash()
        )?;
        let tip = tip.map(|tip| tip.commit);
        let head = head.or(tip.clone()).unwrap_or_else(|| workspace.base.clone());
        let mut tips = Vec::new();
        for commit in tip.into_iter().chain(held).chain(autostash.clone()) {
            if !tips.contains(&commit) && !self.repositories.reaches(&job.repo, &head, &commit).await? {
                tips.push(commit);
            }
        }

        let scratch = self.repositories.scratch(&job.repo).await?;
        Ok(Snapshot { autostash, ..inside.snapshot(&copies(job, workspace), &head, &tips, &scratch).await? })
    }

    /// For a worktree whose folder is gone: its branch, and what git's record of it holds.
    async fn save_remains(&self, git: &Git, job: &Job, record: Option<&Path>) -> Result<Option<Snapshot>> {
        let workspace = job.require_workspace()?;
        let tip = git.tip(&workspace.branch).await?.map(|tip| tip.commit);
        if let Some(record) = record {
            return git
                .snapshot_of_record(record, tip.as_slice(), &self.repositories.scratch(&job.repo).await?)
                .await;
        }
        let last_known = job.work.landing().map_or(&workspace.base, |landing| &landing.taken);
        match tip.or(git.resolve(last_known).await?) {
            Some(head) => git.keep(&head, &[]).await.map(Some),
            None => Ok(None),
        }
    }
}

fn copies(job: &Job, workspace: &Workspace) -> Copies {
    Copies {
        checkout: job.repo.checkout.clone(),
        provided: workspace.provided.clone(),
        virtualenvs: workspace.virtualenvs.clone(),
    }
}
