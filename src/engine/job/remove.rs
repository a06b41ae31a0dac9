//! Removes a job whose work is saved, and what its repository no longer needs. Each part can be repeated.

use std::ops::Range;

use crate::{
    engine::{Engine, Skipped, spares::Order},
    git::Git,
    model::{
        error::{Reason, Result},
        id::{Branch, CommitId, JobId, RunId},
        job::Repo,
        plan::{Integration, Plan},
        state::PlanState,
        step::Step,
    },
};

impl Engine {
    pub(crate) async fn remove_step(&self, id: JobId) -> Result<()> {
        let Some((lock, job)) = self.lock_for(&Step::Remove(id), id).await else { return Ok(()) };
        self.remove(id).await?;
        drop(lock);
        self.sweep(&job.repo, false).await.map(drop)
    }

    /// The job's lock must be held, and its removal be on record.
    pub(super) async fn remove(&self, id: JobId) -> Result<()> {
        let job = self.store.job(id)?;
        // A broken tmux, which may be why a launch is being undone, must not keep the job for ever.
        if let Err(error) = self.close_pane(&job, false).await {
            tracing::warn!(%error, %id, "could not remove a pane");
        }
        if let Some(workspace) = &job.workspace {
            let git = Git::of(&job.repo, &self.env);
            self.delete_worktree(&git, &job.repo, &workspace.path).await?;
            if let Some(at) = job
                .removal
                .as_ref()
                .and_then(|removal| removal.delete_branch_at.as_ref())
                .filter(|_| job.repo.git_dir.exists())
            {
                self.delete_branch(&git, &job.repo, &workspace.branch, at).await?;
            }
        }
        self.failpoint("cleanup.removed");
        self.delete_run_folders(id, 1..job.run.as_ref().map_or(1, |run| run.number + 1)).await?;
        Git::delete_files(&self.home.job_files(id)).await?;
        self.interrupts.forget(id);
        self.store
            .update(|tx| {
                tx.jobs.remove(&id);
                job.plan()
                    .map_or(Ok(()), |plan| tx.plan_mut(plan).map(|plan| plan.jobs.retain(|job| *job != id)))
            })
            .await
    }

    /// Only if it is still at that commit and nobody is using it. Returns whether it is gone.
    pub(crate) async fn delete_branch(
        &self,
        git: &Git,
        repo: &Repo,
        branch: &Branch,
        at: &CommitId,
    ) -> Result<bool> {
        let _shared = self.locks.worktrees(repo).await;
        match git.tip(branch).await? {
            None => Ok(true),
            Some(tip) if tip.commit != *at || git.is_in_use(&repo.git_dir, branch).await? => Ok(false),
            Some(_) => git.delete_ref(&branch.full(), Some(at)).await.map(|()| true),
        }
    }

    pub(super) async fn delete_run_folders(&self, job: JobId, numbers: Range<u32>) -> Result<()> {
        for number in numbers {
            Git::delete_files(&self.home.run(RunId { job, number })).await?;
        }
        Ok(())
    }

    /// Forgets plans that have no jobs left, and with the last job the idle slots. Returns the
    /// plans' branches that stay although they were to go.
    pub(super) async fn sweep(&self, repo: &Repo, delete_branches: bool) -> Result<Vec<Skipped>> {
        let (world, mut kept) = (self.store.world(), Vec::new());
        for plan in
            world.plans.values().filter(|plan| plan.repo.git_dir == repo.git_dir && plan.jobs.is_empty())
        {
            if self.is_spent(plan, delete_branches).await? {
                self.store.update(|tx| Ok(tx.plans.remove(&plan.id))).await?;
            } else if delete_branches && plan.state == PlanState::Completed {
                kept.push(Skipped {
                    name: plan.branch.to_string(),
                    error: Reason::WrongState.because("it is not merged yet"),
                });
            }
        }
        if world.jobs_in(Some(&repo.git_dir)).is_empty() {
            self.delete_idle_slots(repo).await?;
            // A config that cannot be read is no reason to give up spares.
            if let Ok(config) = self.config(repo).await {
                self.order_spares(Order {
                    repo: repo.clone(),
                    git: Git::of(repo, &self.env),
                    count: config.spares(),
                    at: None,
                });
            }
        }
        self.expire_trash().await.map(|()| kept)
    }

    /// Whether nothing is left of the plan to look after. A completed one's branch stays until it is merged.
    async fn is_spent(&self, plan: &Plan, delete_branch: bool) -> Result<bool> {
        if plan.integration == Integration::Gone || !plan.repo.git_dir.exists() {
            return Ok(true);
        }
        let git = Git::of(&plan.repo, &self.env);
        let tips = git.branches().await?;
        let Some(tip) = tips.get(&plan.branch) else { return Ok(true) };
        if plan.state != PlanState::Completed || !delete_branch {
            return Ok(false);
        }
        let facts = plan.pull_request.as_ref().and_then(|known| known.facts.as_ref());
        let merged = match plan.base_branch.as_ref().and_then(|base| tips.get(base)) {
            _ if facts.is_some_and(|(facts, _)| facts.state == "MERGED" && facts.head == **tip) => true,
            Some(base) => git.is_ancestor(tip, base).await?,
            None => false,
        };
        Ok(merged && self.delete_branch(&git, &plan.repo, &plan.branch, tip).await?)
    }
}
