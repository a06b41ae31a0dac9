//! Brings the target's new commits into a job's branch, or changes nothing.

use std::sync::Arc;

use crate::{
    engine::{
        Engine,
        access::Permit,
        job::{lock::lock_recovered, refresh::fresh_job},
        owners::workspaces::{WorkError, own_base},
    },
    git::Git,
    model::{
        error::{Reason, Result},
        failure::Failure,
        id::{Branch, CommitId},
        job::{Job, Pending, trash::Cause},
    },
    store::Write,
};

#[derive(Clone, Copy, Default)]
pub struct SyncOptions {
    /// Merge the target, where the default is to rebase onto it.
    pub by_merge: bool,
    pub from_origin: bool,
}

pub struct Synced {
    pub job: Arc<Job>,
    pub was_up_to_date: bool,
}

pub async fn sync(engine: &Engine, permit: &Permit, name: &str, options: SyncOptions) -> Result<Synced> {
    let (lock, job) = lock_recovered(engine, permit.job(engine, name).await?.id).await?;
    let target = job.may_sync(permit.job)?;
    let workspace = job.require_workspace()?;
    let git = engine
        .workspaces
        .git_with(&job, &engine.environments.of_caller(permit).await?)
        .within(&workspace.path);
    let onto = source(&git, &target, options.from_origin).await?;
    if git.is_ancestor(&onto, &git.require_tip(&workspace.branch).await?.commit).await? {
        return Ok(Synced { job, was_up_to_date: true });
    }

    let saved = engine.workspaces.save(&job, Cause::Sync).await?;
    engine
        .store
        .update(|tx| {
            tx.write(Write::Trash(Box::new(saved.clone())));
            tx.job_mut(job.id).map(|job| job.pending = Some(Pending::Sync))
        })
        .await?;
    engine.home.failpoint("sync.recorded");
    let outcome = async {
        let head =
            engine.workspaces.commit_work(&lock, &git, &job).await.map_err(WorkError::into_error)?.commit;
        let submodules = git.gitlinks().await?;
        let conflicts = match options.by_merge {
            true => git.merge_here(&onto, &format!("Merge {target}")).await,
            false => git.rebase_here(&onto, &own_base(&git, &job, &head, None).await?).await,
        };
        engine.home.failpoint("sync.applied");
        if conflicts.as_ref().is_ok_and(Vec::is_empty) {
            return git.follow_submodules(&job.repo.checkout, &submodules).await.map(drop);
        }
        git.abort().await?;
        if head != saved.snapshot.head {
            git.uncommit(&saved.snapshot).await?;
        }
        let hint = format!("nothing was changed; run `git merge {target}` in {}", workspace.path.display());
        Err(Failure::conflict(conflicts?, &target).to_error().hint(hint))
    }
    .await;
    engine
        .store
        .edit_job(job.id, |job| {
            job.pending = None;
            if outcome.is_ok()
                && let Some(workspace) = &mut job.workspace
            {
                workspace.base = onto.clone();
            }
        })
        .await?;
    outcome.map_err(|error| error.about(format!("cannot sync \"{}\"", job.name)))?;
    Ok(Synced { job: fresh_job(engine, engine.store.job(job.id)?).await?, was_up_to_date: false })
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
