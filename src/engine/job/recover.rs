//! Finishes or undoes a merge or a sync that a daemon's death cut short.

use std::sync::Arc;

use crate::{
    engine::{Engine, locks::Guard},
    git::Git,
    model::{
        error::Result,
        id::JobId,
        job::{Job, Landing, Pending},
        step::Step,
    },
    refuse,
};

impl Engine {
    pub(crate) async fn recover_step(&self, id: JobId) -> Result<()> {
        match self.lock_for(&Step::Recover(id), id).await {
            Some((_lock, job)) => self.recover(&job).await,
            None => Ok(()),
        }
    }

    /// Locks a job for a request, with nothing left half done in it.
    pub(crate) async fn lock_settled(&self, id: JobId) -> Result<(Guard, Arc<Job>)> {
        let (lock, job) = self.lock_job(id).await?;
        if job.removal.is_some() {
            refuse!(JobNotFound, "job \"{}\" is being cleaned up", job.name);
        }
        self.recover(&job).await?;
        Ok((lock, self.store.job(id)?))
    }

    async fn recover(&self, job: &Job) -> Result<()> {
        let landed = match &job.pending {
            None => return Ok(()),
            Some(Pending::Sync) => {
                // The work is in the trash, and whatever is left in progress fails the job's next check.
                if let Err(error) = async { self.git_in(job).await?.abort().await }.await {
                    tracing::warn!(%error, job = %job.id, "could not undo a sync");
                }
                None
            }
            Some(Pending::Merge(landing)) => {
                let git = Git::of(&job.repo, &self.env);
                let (tip, landed) = tokio::try_join!(git.tip(&landing.target), git.resolve(&landing.landed))?;
                match tip.zip(landed) {
                    Some((tip, landed)) => {
                        git.is_ancestor(&landed, &tip.commit).await?.then(|| landing.clone())
                    }
                    None => None,
                }
            }
        };
        self.conclude(job, landed).await
    }

    pub(super) async fn conclude(&self, job: &Job, landed: Option<Landing>) -> Result<()> {
        self.store
            .update_job(job.id, |job, now| {
                job.pending = None;
                landed.map_or(Ok(()), |landing| job.merged(landing, now))
            })
            .await
    }
}
