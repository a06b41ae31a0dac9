//! Brings the target's new commits into a job's branch, or changes nothing.

use std::sync::Arc;

use super::changes::own_base;
use crate::{
    engine::{Caller, Engine},
    git::Git,
    model::{
        checkpoint::Failure,
        error::{Reason, Result},
        id::{Branch, CommitId},
        job::{Job, Pending},
        trash::Cause,
    },
    refuse,
    store::Write,
};

impl Engine {
    /// Also says whether it was up to date already.
    pub async fn sync(
        &self,
        caller: &Caller,
        name: &str,
        by_merge: bool,
        from_origin: bool,
    ) -> Result<(Arc<Job>, bool)> {
        let (_lock, job) = self.lock_settled(self.controlled_job(caller, name).await?.id).await?;
        refuse_mid_turn(&job, caller)?;
        if job.state.is_in_train() {
            refuse!(
                WrongState,
                "job \"{}\" is in the train, which merges it onto the latest target anyway",
                job.name
            );
        }
        let (workspace, target) = (job.require_workspace()?, job.target_or(None)?);
        let git = Git::of(&job.repo, &self.env_from(caller).await?).within(&workspace.path);
        let onto = source(&git, &target, from_origin).await?;
        if git.is_ancestor(&onto, &git.require_tip(&workspace.branch).await?.commit).await? {
            return Ok((job, true));
        }

        let saved = self.save(&job, Cause::Sync).await?;
        self.store
            .update(|tx| {
                tx.write(Write::Trash(Box::new(saved.clone())));
                tx.job_mut(job.id).map(|job| job.pending = Some(Pending::Sync))
            })
            .await?;
        self.failpoint("sync.recorded");
        let outcome = async {
            let head = self.commit_work(&git, &job).await.map_err(|failure| failure.to_error())?.commit;
            let submodules = git.gitlinks().await?;
            let conflicts = match by_merge {
                true => git.merge_here(&onto, &format!("Merge {target}")).await,
                false => git.rebase_here(&onto, &own_base(&git, &job, &head, None).await?).await,
            };
            self.failpoint("sync.applied");
            if conflicts.as_ref().is_ok_and(Vec::is_empty) {
                return git.follow_submodules(&job.repo.checkout, &submodules).await.map(drop);
            }
            git.abort().await?;
            if head != saved.snapshot.head {
                git.uncommit(&saved.snapshot).await?;
            }
            let hint =
                format!("nothing was changed; run `git merge {target}` in {}", workspace.path.display());
            Err(Failure::conflict(conflicts?, &target).to_error().hint(hint))
        }
        .await;
        self.store
            .edit_job(job.id, |job| {
                job.pending = None;
                job.workspace
                    .iter_mut()
                    .filter(|_| outcome.is_ok())
                    .for_each(|workspace| workspace.base = onto.clone());
            })
            .await?;
        outcome.map_err(|error| error.about(format!("cannot sync \"{}\"", job.name)))?;
        Ok((self.fresh_job(self.store.job(job.id)?).await?, false))
    }
}

/// Only the agent itself may have its files committed or changed while it works.
pub(super) fn refuse_mid_turn(job: &Job, caller: &Caller) -> Result<()> {
    if job.is_mid_turn() && caller.job != Some(job.id) {
        refuse!(
            AgentBusy,
            "the agent of \"{}\" is at work\nhint: run `mission wait {} --until done` first",
            job.name,
            job.quoted()
        );
    }
    Ok(())
}

async fn source(git: &Git, target: &Branch, from_origin: bool) -> Result<CommitId> {
    if !from_origin {
        return Ok(git.require_tip(target).await?.commit);
    }
    git.fetch().await?;
    git.on_origin(target)
        .await?
        .ok_or_else(|| Reason::NoTarget.because(format!("origin has no branch {target}")))
}
