//! Saves a job's commits and files under `refs/mission/`.

use crate::{
    clock,
    engine::owners::workspaces::Workspaces,
    git::Git,
    model::{
        error::Result,
        id::{Owner, TrashId},
        job::{
            Job,
            trash::{Cause, TrashEntry},
        },
    },
};

impl Workspaces {
    /// Makes the entry's ref. The caller puts the entry on record with whatever it then intends.
    pub async fn save(&self, job: &Job, cause: Cause) -> Result<TrashEntry> {
        let workspace = job.require_workspace()?;
        let git = Git::of(&job.repo, &self.environments.of(Owner::Job(job.id)).await?);
        let mut tips: Vec<_> = git.tip(&workspace.branch).await?.map(|tip| tip.commit).into_iter().collect();
        let snapshot = if workspace.path.exists() {
            let git = git.within(&workspace.path);
            let (status, stray, merging) = tokio::try_join!(
                git.status(&workspace.provided),
                git.stray_commits(),
                git.resolve("MERGE_HEAD")
            )?;
            let head = status.head.as_ref().or(tips.first()).unwrap_or(&workspace.base).clone();
            tips.extend(stray.into_iter().chain(merging));
            tips.retain(|tip| *tip != head);
            git.snapshot(&status, &head, &tips, &self.repositories.scratch(&job.repo).await?).await?
        } else {
            git.keep(tips.first().unwrap_or(&workspace.base), &[]).await?
        };
        let entry = TrashEntry {
            id: TrashId::from_bits(fastrand::u64(..)),
            name: job.name.clone(),
            cause,
            repo: job.repo.clone(),
            branch: workspace.branch.clone(),
            snapshot,
            job: Some(job.clone()),
            saved: clock::now(),
        };
        git.create_ref(&entry.reference(), &entry.snapshot.commit).await.map(|()| entry)
    }
}
