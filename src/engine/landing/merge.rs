//! `mission merge`: a request without tests. The commit is made in memory, so a conflict changes nothing.

use std::sync::Arc;

use crate::{
    engine::{
        Engine, Permit,
        job::{
            cleanup::clean_and_sweep, recover::lock_recovered, refresh::fresh_job,
            turn::await_turn_if_finished,
        },
        landing::take::take_at_once,
        train::target::{move_target, named_branch, require_target, run_post_merge_hook},
    },
    git::{FastForward, Git, Moved},
    model::{
        Branch, Consent, Error, History, Job, LandRequest, Point, Reason, Result, TargetMove, World,
        job::{MergeRecord, Tests},
        refuse,
        rules::gate::{Admitted, Judged},
        settings::MergeStrategy,
    },
};

const MAX_RACES: usize = 20;

pub struct MergeOptions {
    pub strategy: Option<MergeStrategy>,
    pub message: Option<String>,
    pub into: Option<String>,
    pub accept: bool,
    pub cleanup: bool,
}

pub struct Merged {
    pub job: Arc<Job>,
    pub landing: MergeRecord,
    /// Why the clean-up that was asked for failed.
    pub cleanup_error: Option<Error>,
}

pub async fn merge(engine: &Engine, permit: &Permit, name: &str, options: MergeOptions) -> Result<Merged> {
    let job = permit.job(engine, name).await?;
    await_turn_if_finished(engine, &job).await;
    let (lock, job) = lock_recovered(engine, fresh_job(engine, job).await?.id).await?;
    let git = engine.workspaces.git_with(&job, &engine.environments.of_caller(permit).await?);
    let into = named_branch(&git, options.into.as_deref()).await?;
    let consent = if options.accept { Consent::Accept } else { Consent::AtOnce };
    let target = engine.state.world().may_merge(&job, into, consent)?;
    require_target(&git, &target).await?;
    let strategy = options.strategy.unwrap_or(job.settings().merge_strategy);
    let history = match strategy {
        MergeStrategy::Squash => History::Squash,
        MergeStrategy::Merge => History::Merge,
        MergeStrategy::FfOnly => History::Rebase,
    };
    let request = LandRequest {
        into: Some(target.clone()),
        tests: Tests::Skip,
        history: Some(history),
        message: options.message.or_else(|| job.work.request()?.message.clone()),
        ..LandRequest::default()
    };
    let (work, version) =
        take_at_once(engine, &lock, &git, &job, request, consent, "pass --accept to merge it anyway").await?;
    let (landing, hook) =
        Untested { engine, git: &git, job: &job, target, strategy, work }.deliver(version).await?;
    let job = engine.state.job(job.id)?;
    drop(lock);
    if let Some(checkout) = hook {
        run_post_merge_hook(engine, job.repo.clone(), checkout).await;
    }
    let cleanup_error =
        if options.cleanup { clean_and_sweep(engine, permit, &job).await.err() } else { None };
    Ok(Merged { job, landing, cleanup_error })
}

/// Admitted work on its way to a branch.
struct Untested<'a> {
    engine: &'a Engine,
    git: &'a Git,
    job: &'a Job,
    target: Branch,
    strategy: MergeStrategy,
    work: Admitted,
}

impl Untested<'_> {
    /// Also returns the checkout in which the post-merge hook is due, if any.
    async fn deliver(self, version: Judged) -> Result<(MergeRecord, Option<Git>)> {
        let Self { engine, git, job, target, .. } = &self;
        for _ in 0..MAX_RACES {
            let tip = git.require_tip(target).await?;
            let target_move = self.merge_onto(&tip).await?;
            let landed = target_move.to.clone();
            let taken = self.work.work().clone();
            let merge = MergeRecord {
                target: target.clone(),
                taken,
                landed,
                target_move: Some(target_move),
                pull_request: None,
            };
            let queue = engine.locks.landing(&job.repo).await;
            // The intent is on record during the move, so that the next daemon can tell whether it happened.
            engine.state.edit_job(job.id, |job| job.work.set_merging(Some(merge.clone()))).await?;
            engine.home.failpoint("merge.recorded");
            let step = FastForward {
                git_dir: &job.repo.git_dir,
                branch: target,
                from: &tip.commit,
                to: &merge.landed,
            };
            let moved = move_target(engine, &queue, git, &step).await;
            engine.home.failpoint("merge.moved");
            if let Ok(Moved::Done { hook_due_in }) = moved {
                let record = |world: &mut World, now| {
                    version.record(world.job_mut(job.id)?);
                    world.record_merge(job.id, merge.clone(), now)
                };
                return engine.state.apply(record).await.map(|()| (merge, hook_due_in));
            }
            engine.state.edit_job(job.id, |job| job.work.set_merging(None)).await?;
            if let Moved::Held(blocker) = moved? {
                refuse!(TargetBusy, "{}", blocker.why);
            }
        }
        refuse!(TargetBusy, "someone else moved {target} first, {MAX_RACES} times in a row")
    }

    async fn merge_onto(&self, tip: &Point) -> Result<TargetMove> {
        let Self { engine, git, job, target, .. } = self;
        let work = self.work.work();
        let commit = &work.head;
        if work.is_empty() {
            refuse!(NothingToMerge, "job \"{}\" has nothing that {target} lacks", job.name);
        }

        let is_plain = engine.repositories.merges_plainly(&job.repo, work, &tip.commit).await?;
        if self.strategy == MergeStrategy::FfOnly {
            if !is_plain || !git.is_ancestor(&tip.commit, commit).await? {
                let error = Reason::WrongState
                    .because(format!("{target} has moved on, so it cannot fast-forward to \"{}\"", job.name));
                return Err(error.hint(format!("run `mission sync {}`", job.quoted())));
            }
            return Ok(TargetMove::new(tip.commit.clone(), commit.clone()));
        }
        let merger =
            engine.repositories.merger(git, &job.repo, &tip.commit).await?.resolving(&job.settings().resolve);
        let landed = merger.land(work, tip, self.work.messages(), is_plain).await?.map_err(|conflict| {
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
}
