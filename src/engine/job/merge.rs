//! Merges one job without tests. The commit is made in memory, so a conflict changes nothing.

use std::sync::Arc;

use crate::{
    engine::{
        Engine,
        access::Permit,
        job::{
            cleanup::clean_and_sweep, lock::lock_recovered, recover::conclude, refresh::fresh_job,
            turn::await_turn_if_finished,
        },
        owners::locks::JobLock,
        review::inspect::inspected,
        train::target::{move_target, named_branch, require_target, run_post_merge_hook},
    },
    git::{FastForward, Git, Moved, carry::OwnWork},
    model::{
        concerns::concern::summarise,
        error::{Error, Reason, Result},
        failure::Failure,
        id::{Branch, CommitId},
        job::{Job, Landing, Pending},
        rules::admission::CheckedWork,
        settings::{History, MergeStrategy},
        text,
        train::{Point, ticket::TargetMove},
    },
    refuse,
};

const MAX_RACES: usize = 20;

pub struct Merge {
    pub strategy: Option<MergeStrategy>,
    pub message: Option<String>,
    pub into: Option<String>,
    pub accept: bool,
    pub cleanup: bool,
}

pub struct Merged {
    pub job: Arc<Job>,
    pub landing: Landing,
    /// Why the clean-up that was asked for failed.
    pub cleanup_error: Option<Error>,
}

pub async fn merge(engine: &Engine, permit: &Permit, name: &str, merge: Merge) -> Result<Merged> {
    let job = permit.job(engine, name).await?;
    await_turn_if_finished(engine, &job).await;
    let job = inspected(engine, fresh_job(engine, job).await?).await?;
    let (lock, job) = lock_recovered(engine, job.id).await?;
    let git = Git::of(&job.repo, &engine.environments.of_caller(permit).await?);
    let into = named_branch(&git, merge.into.as_deref()).await?;
    let target = engine.store.world().may_merge(&job, into, merge.accept)?;
    require_target(&git, &target).await?;
    let work = take_for_merge(engine, &lock, &job, &target, &merge).await?;
    let (landing, hook) = land_untested(engine, &git, &job, &merge, work).await?;
    let job = engine.store.job(job.id)?;
    drop(lock);
    if let Some(checkout) = hook {
        run_post_merge_hook(engine, job.repo.clone(), checkout).await;
    }
    let cleanup_error = if merge.cleanup { clean_and_sweep(engine, permit, &job).await.err() } else { None };
    Ok(Merged { job, landing, cleanup_error })
}

/// Unless the person accepts that, the work must be within its touch set, and in no doubt.
async fn take_for_merge(
    engine: &Engine,
    lock: &JobLock,
    job: &Job,
    target: &Branch,
    merge: &Merge,
) -> Result<CheckedWork> {
    let accept = merge.accept;
    let mut job = job.clone();
    job.message = merge.message.clone().or(job.message);
    Arc::make_mut(&mut job.spec).settings.history =
        match merge.strategy.unwrap_or(job.settings().merge_strategy) {
            MergeStrategy::Squash => History::Squash,
            MergeStrategy::Merge => History::Merge,
            MergeStrategy::FfOnly => History::Rebase,
        };
    let job = &job;
    let about = |error: Error| error.about(format!("job \"{}\"", job.name));
    let anyway = "pass --accept to merge it anyway";
    let checked = engine.workspaces.check_work(lock, job, target, job.commit_under_review()).await;
    let mut checked = checked.map_err(|error| about(error.into_error()))?;
    let submission = checked.submission.clone();
    if !accept && !checked.strayed.is_empty() {
        return Err(Failure::touchset(checked.strayed, &job.spec.options.touch_set).to_error().hint(anyway));
    }
    if let Some(difference) = &submission.difference {
        let error = Reason::WrongState
            .because(format!("it has changed since it was held, in {}", text::list(&difference.files)));
        return Err(
            about(error).hint(format!("`mission land {} --cancel` drops the checkpoint", job.quoted()))
        );
    }
    // Work with no changes is refused whatever the person says.
    let concerns =
        if submission.is_empty() { Vec::new() } else { summarise(job.holding(&submission.concerns)) };
    let review = job.lacks_reviewers_approval().then(|| engine.store.world().review_status(job)).flatten();
    let reasons = [concerns, checked.doubts.clone(), Vec::from_iter(review)].concat();
    if !accept && !reasons.is_empty() {
        return Err(about(Reason::WrongState.because(reasons.join("; "))).hint(anyway));
    }
    engine.store.edit_job(job.id, |job| job.record_submission(Some(submission))).await?;
    // As with `git merge -m`, it takes the place of git's own subject.
    if checked.messages.history == History::Merge
        && let Some(message) = &merge.message
    {
        let judged = engine.workspaces.judged(&engine.workspaces.git_in(job).await?, message).await;
        checked.messages.message = judged.map_err(|error| about(error.into_error()))?;
    }
    Ok(checked)
}

/// Also returns the checkout in which the post-merge hook is due, if any.
async fn land_untested(
    engine: &Engine,
    git: &Git,
    job: &Job,
    merge: &Merge,
    work: CheckedWork,
) -> Result<(Landing, Option<Git>)> {
    let target = &work.target;
    for _ in 0..MAX_RACES {
        let tip = git.require_tip(target).await?;
        let target_move = merge_commit(engine, git, job, merge, &tip, &work).await?;
        let landing = Landing {
            target: target.clone(),
            taken: work.commit.clone(),
            landed: target_move.to.clone(),
            moves: vec![target_move],
            onward: None,
            reverted_by: None,
            pull_request: None,
        };
        match move_on_record(engine, git, job, &tip.commit, &landing).await? {
            Moved::Done { hook_due_in } => return Ok((landing, hook_due_in)),
            Moved::Raced => {}
            Moved::Held(blocker) => refuse!(TargetBusy, "{}", blocker.why),
        }
    }
    refuse!(TargetBusy, "someone else moved {target} first, {MAX_RACES} times in a row")
}

async fn merge_commit(
    engine: &Engine,
    git: &Git,
    job: &Job,
    merge: &Merge,
    tip: &Point,
    checked: &CheckedWork,
) -> Result<TargetMove> {
    let target = &checked.target;
    let work = &OwnWork { head: checked.commit.clone(), bases: checked.bases.clone() };
    let commit = &work.head;
    if work.bases == [commit.clone()] || git.is_ancestor(commit, &tip.commit).await? {
        refuse!(NothingToMerge, "job \"{}\" has nothing that {target} lacks", job.name);
    }

    let strategy = merge.strategy.unwrap_or(job.settings().merge_strategy);
    let is_plain = engine.repositories.merges_plainly(&job.repo, work, &tip.commit).await?;
    if strategy == MergeStrategy::FfOnly {
        if !is_plain || !git.is_ancestor(&tip.commit, commit).await? {
            let error = Reason::WrongState
                .because(format!("{target} has moved on, so it cannot fast-forward to \"{}\"", job.name));
            return Err(error.hint(format!("run `mission sync {}`", job.quoted())));
        }
        return Ok(TargetMove::new(tip.commit.clone(), commit.clone()));
    }
    let merger =
        engine.repositories.merger(git, &job.repo, &tip.commit).await?.resolving(&job.settings().resolve);
    let landed = merger.land(work, tip, &checked.messages, is_plain, None).await?.map_err(|conflict| {
        conflict
            .with(target)
            .to_error()
            .hint(format!("nothing was changed; merge {target} in the job's worktree"))
    })?;
    if landed.top == *tip {
        refuse!(NothingToMerge, "job \"{}\" changes nothing in {target}", job.name);
    }
    Ok(TargetMove { resolved: landed.resolved, ..TargetMove::new(tip.commit.clone(), landed.top.commit) })
}

/// The intent is on record during the move, so that the next daemon can tell whether it happened.
async fn move_on_record(
    engine: &Engine,
    git: &Git,
    job: &Job,
    from: &CommitId,
    landing: &Landing,
) -> Result<Moved> {
    let queue = engine.locks.landing(&job.repo).await;
    engine.store.edit_job(job.id, |job| job.pending = Some(Pending::Merge(landing.clone()))).await?;
    engine.home.failpoint("merge.recorded");
    let step = FastForward { git_dir: &job.repo.git_dir, branch: &landing.target, from, to: &landing.landed };
    let moved = move_target(engine, &queue, git, &step).await;
    engine.home.failpoint("merge.moved");
    conclude(engine, job, matches!(moved, Ok(Moved::Done { .. })).then(|| landing.clone())).await?;
    moved
}
