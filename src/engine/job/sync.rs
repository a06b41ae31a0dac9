//! Brings the target's new commits into a job's branch, or changes nothing.
//!
//! The new commits are made in memory. The worktree then moves to them in one step, which writes only
//! the files that the target has changed, so an agent that is still writing loses nothing.

use std::sync::Arc;

use crate::{
    engine::{
        Engine, Permit,
        job::{recover::lock_recovered, refresh::fresh_job},
        owners::workspaces::require_worktree,
        review::inspect::inspect_step,
    },
    git::Git,
    model::{
        Branch, CommitId, CommitMessages, Error, History, Job, JobId, OwnWork, Point, Reason, Result,
        commit_message::merge_subject,
        job::{commit_messages, review::has_loose_work, trash::Cause},
        refuse,
        rules::permits,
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
    let target = permits::may_sync(&job, permit.job)?;
    let workspace = require_worktree(&job)?;
    let at_home = engine.workspaces.git_with(&job, &engine.environments.of_caller(permit).await?);
    let git = at_home.within(&workspace.path);
    let onto = source(&at_home, &target, options.from_origin).await?;
    let work = engine.workspaces.work_on_branch(&git, &job, None).await?;
    let is_plain = engine.repositories.merges_plainly(&job.repo, &work, &onto).await?;
    if is_plain && git.is_ancestor(&onto, &work.head).await? {
        return Ok(Synced { job, was_up_to_date: true });
    }

    let Some(saved) = engine.workspaces.save(&job, Cause::Sync).await? else {
        refuse!(WrongState, "nothing is left of job \"{}\"", job.name);
    };
    let before = saved.snapshot.clone();
    engine.state.write(Write::Trash(Box::new(saved))).await?;
    engine.home.failpoint("sync.recorded");
    let about = |error: Error| error.about(format!("cannot sync \"{}\"", job.name));
    let committed = engine.workspaces.commit_work(&lock, &git, &job).await;
    let head = committed.map_err(|error| about(error.into_error()))?.commit;
    let work = OwnWork { head, ..work };
    let moved = move_onto(engine, &git, &job, &work, (&target, &onto), options.by_merge && is_plain).await;
    engine.home.failpoint("sync.applied");
    if let Err(error) = moved {
        if work.head != before.head && git.resolve("HEAD").await?.as_ref() == Some(&work.head) {
            git.uncommit(&before).await?;
        }
        return Err(about(error));
    }
    record_base(engine, job.id, onto).await?;
    if has_loose_work(&job) {
        inspect_step(engine, job.id).await?;
    }
    Ok(Synced { job: fresh_job(engine, engine.state.job(job.id)?).await?, was_up_to_date: false })
}

/// Moves the worktree to the job's work on top of a commit of the target's, or on a conflict changes nothing.
pub(in crate::engine) async fn move_onto(
    engine: &Engine,
    git: &Git,
    job: &Job,
    work: &OwnWork,
    (target, onto): (&Branch, &CommitId),
    by_merge: bool,
) -> Result<()> {
    let merger = engine.repositories.merger(git, &job.repo, onto).await?.resolving(&job.settings().resolve);
    let new_head = if !by_merge {
        let message = commit_messages::summary(job, &[]).to_string();
        let messages = CommitMessages { history: History::Rebase, message, ..CommitMessages::default() };
        let onto = Point { commit: onto.clone(), tree: git.tree_of(onto).await? };
        merger.land(work, &onto, &messages, false).await?.map(|landed| landed.top.commit)
    } else if git.is_ancestor(&work.head, onto).await? {
        Ok(onto.clone())
    } else {
        let subject = merge_subject(target, &job.require_workspace()?.branch);
        match merger.merge(onto, &work.head).await? {
            Ok(merged) => Ok(merger.commit(&merged.tree, &[&work.head, onto], &subject).await?),
            Err(conflict) => Err(conflict),
        }
    };
    let new_head = new_head.map_err(|conflict| {
        let hint = format!("nothing was changed; run `git merge {target}` in {}", git.dir().display());
        conflict.with(target).to_error().hint(hint)
    })?;
    let submodules = git.gitlinks().await?;
    git.move_branch_here(&work.head, &new_head, "mission: synced").await?;
    git.follow_submodules(&job.repo.checkout, &submodules).await.map(drop)
}

/// From now on the job builds on this commit.
pub(in crate::engine) async fn record_base(engine: &Engine, id: JobId, base: CommitId) -> Result<()> {
    let record = |job: &mut Job| {
        if let Some(workspace) = &mut job.workspace {
            workspace.base = base;
        }
    };
    engine.state.edit_job(id, record).await
}

async fn source(git: &Git, target: &Branch, from_origin: bool) -> Result<CommitId> {
    if !from_origin {
        return Ok(git.require_tip(target).await?.commit);
    }
    git.fetch_origin().await?;
    git.resolve(&format!("refs/remotes/origin/{target}"))
        .await?
        .ok_or_else(|| Reason::NoTarget.because(format!("origin has no branch {target}")))
}
