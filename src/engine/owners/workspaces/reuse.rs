//! With `autoCleanup`, a plan's merged job hands its untouched files on to one that is queued.
//!
//! They wait in the scratch folder, so a new daemon starts without them. Any doubt means a full checkout.

use std::{collections::BTreeSet, sync::Mutex, time::SystemTime};

use crate::{
    engine::owners::workspaces::Workspaces,
    git::{
        Git,
        reuse::{UntouchedFiles, keep_first_index},
        whereabouts::{Whereabouts, whereabouts},
    },
    model::{
        error::{Context, Reason, Result},
        id::{CommitId, PlanId},
        job::{Job, Workspace, state::JobState},
        world::World,
    },
    system::process::{blocking, lock_ignoring_poison},
};

/// The files that wait for a job, oldest first.
#[derive(Default)]
pub struct HandedOn(Mutex<Vec<FilesOfPlan>>);

struct FilesOfPlan {
    /// Its jobs share an environment, and so git's config.
    plan: PlanId,
    commit: CommitId,
    files: UntouchedFiles,
}

impl HandedOn {
    fn count(&self, plan: PlanId) -> usize {
        lock_ignoring_poison(&self.0).iter().filter(|one| one.plan == plan).count()
    }

    fn take_newest(&self, plan: PlanId) -> Option<FilesOfPlan> {
        let mut all = lock_ignoring_poison(&self.0);
        all.iter().rposition(|one| one.plan == plan).map(|at| all.remove(at))
    }

    /// A plan that has been handed more than its jobs will take, as after a cancel.
    fn plan_with_surplus(&self, world: &World) -> Option<PlanId> {
        let plans: BTreeSet<_> = lock_ignoring_poison(&self.0).iter().map(|one| one.plan).collect();
        plans.into_iter().find(|plan| !has_jobs_to_come(world, *plan, self.count(*plan)))
    }
}

/// Whether at least this many of the plan's jobs are about to need a worktree.
fn has_jobs_to_come(world: &World, plan: PlanId, count: usize) -> bool {
    let is_to_come = |job: &Job| {
        matches!(job.state(), JobState::Queued | JobState::Running) && job.ready_workspace().is_none()
    };
    let to_come = world.jobs.values().filter(|job| job.plan() == Some(plan) && is_to_come(job));
    to_come.take(count).count() == count
}

impl Workspaces {
    /// For a worktree that has just been checked out at its base.
    pub(super) fn prepare_to_hand_on(&self, job: &Job, workspace: &Workspace) {
        if job.plan().is_some() && job.settings().auto_cleanup {
            // Without it, the files are deleted like any others.
            let _ = keep_first_index(&workspace.path);
        }
    }

    /// For a worktree that holds no work, and is deleted next. It does nothing unless that is in place.
    pub async fn hand_files_on(&self, job: &Job) {
        let (Some(plan), Some(workspace)) = (job.plan(), &job.workspace) else { return };
        if !has_jobs_to_come(&self.store.world(), plan, self.handed_on.count(plan) + 1)
            || whereabouts(&job.repo.git_dir, job.id, workspace) != Whereabouts::InPlace
        {
            return;
        }
        let worktree = workspace.path.clone();
        let scratch = self.home.scratch();
        let take = move || {
            UntouchedFiles::take_from(&worktree, &scratch).or_fail(Reason::Storage, worktree.display())
        };
        match blocking(take).await {
            Ok(files) => lock_ignoring_poison(&self.handed_on.0).push(FilesOfPlan {
                plan,
                commit: workspace.base.clone(),
                files,
            }),
            Err(error) => tracing::debug!(%error, "its files are not handed on"),
        }
    }

    /// Deletes what was handed on to jobs that will not start after all. It never returns.
    pub(super) async fn delete_surplus_files(&self) {
        loop {
            let world = self.store.until(|world| self.handed_on.plan_with_surplus(world).is_some()).await;
            let plan = self.handed_on.plan_with_surplus(&world);
            if let Some(surplus) = plan.and_then(|plan| self.handed_on.take_newest(plan)) {
                delete(surplus).await;
            }
        }
    }

    /// Fills a worktree that is registered at `start`, and has no files. Returns a time before which none of
    /// them was written. `None` if nothing fit was handed on, and then it still has no files.
    pub(super) async fn fill_from_handed_on(
        &self,
        inside: &Git,
        job: &Job,
        start: &CommitId,
    ) -> Result<Option<SystemTime>> {
        let Some(newest) = job.plan().and_then(|plan| self.handed_on.take_newest(plan)) else {
            return Ok(None);
        };
        if !inside.checks_out_alike(&job.repo.git_dir, &newest.commit, start).await {
            delete(newest).await;
            return Ok(None);
        }
        let since = newest.files.since;
        let worktree = inside.dir().to_owned();
        let filled = async {
            blocking(move || newest.files.put_into(&worktree).or_fail(Reason::Storage, worktree.display()))
                .await?;
            inside.fill(&job.repo).await
        };
        let Err(error) = filled.await else { return Ok(Some(since)) };
        tracing::warn!(%error, "could not use the files that were handed on");
        inside.empty().await.map(|()| None)
    }
}

async fn delete(unwanted: FilesOfPlan) {
    let delete = move || {
        drop(unwanted);
        Ok(())
    };
    // What stays goes with the scratch folder, at the next start.
    let _ = blocking(delete).await;
}
