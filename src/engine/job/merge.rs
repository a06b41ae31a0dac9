//! Merges one job without tests. The commit is made in memory, so a conflict changes nothing.

use std::sync::Arc;

use crate::{
    engine::{Caller, Engine},
    git::{Git, Moved, merge::Merger},
    model::{
        checkpoint::{Failure, FailureKind},
        error::{Error, Result},
        id::{Branch, CommitId},
        job::{Job, Landing, Pending},
        plan::Plan,
        settings::MergeStrategy,
        state::{JobState, PlanState},
        train::Point,
    },
    refuse,
};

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

impl Engine {
    pub async fn merge(&self, caller: &Caller, name: &str, merge: Merge) -> Result<Merged> {
        let job = self.find_job(caller, name).await?;
        self.refuse_workers(caller, "merge jobs")?;
        self.await_turn_if_finished(&job).await;
        let (lock, job) = self.lock_settled(self.fresh_job(job).await?.id).await?;
        if job.state == JobState::Running {
            refuse!(
                JobRunning,
                "job \"{}\" is still running\nhint: wait for it, or run `mission kill {}`",
                job.name,
                job.quoted()
            );
        }
        if job.state.is_in_train() || job.lands && self.store.world().awaits_pin(&job) {
            refuse!(WrongState, "job \"{}\" is on its way through the train already", job.name);
        }
        let git = Git::of(&job.repo, &self.env_from(caller).await?);
        let target = self.target_for(&git, &job, merge.into.as_deref(), merge.accept).await?;
        let taken = match self.take_work(&job, &target).await {
            Err(failure) if failure.kind == FailureKind::Touchset && merge.accept => {
                git.require_tip(&job.require_workspace()?.branch).await?.commit
            }
            Err(failure) if failure.kind == FailureKind::Touchset => {
                return Err(failure.to_error().hint("pass --accept to merge it anyway"));
            }
            work => work.map_err(|failure| failure.to_error().about(format!("job \"{}\"", job.name)))?.commit,
        };
        let landing = loop {
            let tip = git.require_tip(&target).await?;
            let landed = self.merge_commit(&git, &job, &merge, (&target, &tip), &taken).await?;
            let landing = Landing { target: target.clone(), taken: taken.clone(), landed };
            if self.move_target(&git, &job, &tip.commit, &landing).await? {
                break landing;
            }
        };
        let job = self.store.job(job.id)?;
        drop(lock);
        let cleanup_error = if merge.cleanup { self.clean_and_sweep(caller, &job).await.err() } else { None };
        Ok(Merged { job, landing, cleanup_error })
    }

    pub(crate) async fn await_turn_if_finished(&self, job: &Job) {
        if job.state != JobState::Running {
            self.await_turn(job.id).await;
        }
    }

    /// Where a person may take this job's work. Unless they `accept` that, it must not have crashed.
    pub(crate) async fn target_for(
        &self,
        git: &Git,
        job: &Job,
        into: Option<&str>,
        accept: bool,
    ) -> Result<Branch> {
        if let Some(plan) = self.store.world().live_plan_of(job) {
            refuse!(
                WrongState,
                "job \"{}\" is in the plan \"{}\", which merges it\nhint: see `mission plan status {}`",
                job.name,
                plan.name,
                plan.id
            );
        }
        if let Some(failure) = job.failure.as_ref().filter(|_| job.has_crashed() && !accept) {
            let hint =
                format!("run `mission resume {}`, or pass --accept to take its work as it is", job.quoted());
            refuse!(WrongState, "job \"{}\" failed: {}\nhint: {hint}", job.name, failure.message);
        }
        let target = job.target_or(match into {
            Some(name) => Some(git.branch_name(name).await?),
            None => None,
        })?;
        let is_abandoned = |plan: &Plan| matches!(plan.state, PlanState::Canceled | PlanState::Failed);
        if self.store.world().plan_of(job).is_some_and(|plan| plan.branch == target && is_abandoned(plan)) {
            refuse!(
                NoTarget,
                "the branch {target} went with its plan\nhint: name another with --into BRANCH"
            );
        }
        if target == job.require_workspace()?.branch {
            refuse!(BadRequest, "{target} is the job's own branch");
        }
        git.require_tip(&target)
            .await
            .map(|_| target)
            .map_err(|error| error.hint("name another with --into BRANCH"))
    }

    async fn merge_commit(
        &self,
        git: &Git,
        job: &Job,
        merge: &Merge,
        (target, tip): (&Branch, &Point),
        commit: &CommitId,
    ) -> Result<CommitId> {
        let earlier = job.taken_by(target);
        if earlier == Some(commit) || git.is_ancestor(commit, &tip.commit).await? {
            refuse!(NothingToMerge, "job \"{}\" has nothing that {target} lacks", job.name);
        }
        let sync = format!("run `mission sync {}`", job.quoted());
        let strategy = merge.strategy.unwrap_or(job.settings().merge_strategy);
        if strategy == MergeStrategy::FfOnly {
            if !git.is_ancestor(&tip.commit, commit).await? {
                refuse!(
                    WrongState,
                    "{target} has moved on, so it cannot fast-forward to \"{}\"\nhint: {sync}",
                    job.name
                );
            }
            return Ok(commit.clone());
        }
        let merger = Merger::new(git, &job.repo.git_dir, &tip.commit, self.scratch(&job.repo).await?);
        let tree = merger.merge(&tip.commit, commit, earlier).await?;
        let tree = tree.map_err(|files| {
            Failure::conflict(files, target)
                .to_error()
                .hint(format!("nothing was changed; merge {target} in the job's worktree"))
        })?;
        let message = |subject: &str| merge.message.clone().unwrap_or_else(|| job.commit_message(subject));
        match strategy {
            MergeStrategy::Squash if tree == tip.tree => {
                refuse!(NothingToMerge, "job \"{}\" changes nothing in {target}", job.name)
            }
            MergeStrategy::Squash => merger.commit(&tree, &[&tip.commit], &message(&job.name)).await,
            _ => {
                merger
                    .commit(&tree, &[&tip.commit, commit], &message(&format!("Merge job '{}'", job.name)))
                    .await
            }
        }
    }

    /// False if someone else moved it first.
    async fn move_target(&self, git: &Git, job: &Job, from: &CommitId, landing: &Landing) -> Result<bool> {
        let _queue = self.locks.landing(&job.repo).await;
        self.store.edit_job(job.id, |job| job.pending = Some(Pending::Merge(landing.clone()))).await?;
        self.failpoint("merge.recorded");
        let moved = git.advance(&job.repo.git_dir, &landing.target, from, &landing.landed).await;
        self.failpoint("merge.moved");
        self.conclude(job, matches!(moved, Ok(Moved::Done)).then(|| landing.clone())).await?;
        match moved? {
            Moved::Done => Ok(true),
            Moved::Raced => Ok(false),
            Moved::Held(why, _) => refuse!(TargetBusy, "{why}"),
        }
    }
}
