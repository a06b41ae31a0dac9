//! Decides which jobs may go, and saves their work before anything of theirs is removed.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    engine::{Caller, Engine, Skipped},
    git::Git,
    model::{
        error::{Error, Reason, Result},
        id::{CommitId, JobId},
        job::{Job, Removal, Workspace},
        state::JobState,
        step::Owner,
        text,
        trash::Cause,
    },
    refuse,
    store::Write,
    tmux::Tmux,
};

pub enum Selection {
    Named(String),
    All,
    Merged,
    Plan(String),
}

#[derive(Default)]
pub struct Cleaned {
    pub cleaned: Vec<String>,
    /// Those of them that are in the trash.
    pub saved: Vec<String>,
    pub skipped: Vec<Skipped>,
    pub kept_branches: Vec<Skipped>,
}

impl Engine {
    pub async fn cleanup(
        &self,
        caller: &Caller,
        selection: Selection,
        delete_branch: bool,
    ) -> Result<Cleaned> {
        let repo = match &selection {
            Selection::Named(name) => self.find_job(caller, name).await?.repo.clone(),
            _ => self.repo(&caller.dir).await?,
        };
        let mut reply = Cleaned::default();
        for job in self.select(caller, &selection).await? {
            let can_be_saved = has_work_to_save(&job);
            match self.clean(caller, job.id, delete_branch).await {
                Ok(kept) => {
                    reply.saved.extend(can_be_saved.then(|| job.name.to_string()));
                    reply.cleaned.push(job.name.to_string());
                    let branch = job.workspace.as_ref().map(|workspace| workspace.branch.to_string());
                    reply.kept_branches.extend(branch.zip(kept).map(|(name, error)| Skipped { name, error }));
                }
                Err(error) if matches!(selection, Selection::Named(_)) => return Err(error),
                Err(error) => reply.skipped.push(Skipped { name: job.name.to_string(), error }),
            }
        }
        reply.kept_branches.extend(self.sweep(&repo, delete_branch && self.worker(caller).is_none()).await?);
        Ok(reply)
    }

    pub(super) async fn clean_and_sweep(&self, caller: &Caller, job: &Job) -> Result<()> {
        self.clean(caller, job.id, true).await?;
        self.sweep(&job.repo, false).await.map(drop)
    }

    async fn select(&self, caller: &Caller, selection: &Selection) -> Result<Vec<Arc<Job>>> {
        let plan = match selection {
            Selection::Named(name) => return Ok(vec![self.find_job(caller, name).await?]),
            Selection::Plan(name) => Some(self.require_plan(caller, name).await?.id),
            _ => None,
        };
        let git_dir = self.repo(&caller.dir).await?.git_dir;
        let world = self.fresh_world(Some(&git_dir)).await;
        let chosen = world.jobs_in(Some(&git_dir)).into_iter().filter(|job| match selection {
            Selection::Merged => job.state == JobState::Merged,
            _ => plan.is_none() || job.plan() == plan,
        });
        chosen.map(|job| world.job(job.id).cloned()).collect()
    }

    /// Returns why the branch stays, if it was to go.
    async fn clean(&self, caller: &Caller, id: JobId, delete_branch: bool) -> Result<Option<Error>> {
        // A job that is starting holds its lock for as long as its checkout takes.
        self.may_go(caller, &*self.store.job(id)?)?;
        let (_lock, job) = self.lock_job(id).await?;
        if job.removal.is_some() {
            return self.remove(id).await.map(|()| None);
        }
        self.may_go(caller, &job)?;
        let (mut saved, mut fate) = (None, Ok(None));
        if let Some(workspace) = &job.workspace {
            let git = Git::of(&job.repo, &self.env_of(Owner::Job(id)).await?);
            self.refuse_if_in_use(caller, &git, &job, workspace).await?;
            self.stop_everything(&job, false).await?;
            let job = self.store.job(id)?;
            if has_work_to_save(&job) {
                self.refuse_nested_work(&git, &job, workspace).await?;
                // The tip is read first: if the branch moves on after that, it is not deleted.
                fate = if delete_branch { self.deletable_at(&git, &job, workspace).await? } else { Ok(None) };
                saved = Some(self.save(&job, Cause::Cleanup).await?);
            } else if workspace.ready && workspace.path.exists() {
                refuse!(
                    UnsavedWork,
                    "its repository is gone, so nothing can be saved\nhint: move or delete {} yourself",
                    workspace.path.display()
                );
            } else if !workspace.adopted {
                fate = Ok(Some(workspace.base.clone()));
            }
        }
        self.failpoint("cleanup.saved");
        self.store
            .update(|tx| {
                saved.into_iter().for_each(|entry| tx.write(Write::Trash(Box::new(entry))));
                tx.job_mut(id)
                    .map(|job| job.removal = Some(Removal { delete_branch_at: fate.clone().ok().flatten() }))
            })
            .await?;
        self.failpoint("cleanup.recorded");
        self.remove(id).await.map(|()| fate.err())
    }

    fn may_go(&self, caller: &Caller, job: &Job) -> Result<()> {
        self.may_control(caller, job)?;
        let (world, name) = (self.store.world(), job.quoted());
        if job.state == JobState::Running && job.removal.is_none() {
            refuse!(
                JobRunning,
                "Cannot cleanup running job \"{}\"\nhint: run `mission kill {name}` first",
                job.name
            );
        }
        if let Some(plan) = world.live_plan_of(job) {
            refuse!(
                WrongState,
                "job \"{}\" is in the live plan \"{}\"\nhint: let it finish, or run `mission plan cancel {}`",
                job.name,
                plan.name,
                plan.id
            );
        }
        if job.state.is_in_train() || world.awaits_pin(job) {
            refuse!(
                WrongState,
                "job \"{}\" is queued for the train\nhint: let it land, or run `mission kill {name}`",
                job.name
            );
        }
        Ok(())
    }

    async fn refuse_if_in_use(
        &self,
        caller: &Caller,
        git: &Git,
        job: &Job,
        workspace: &Workspace,
    ) -> Result<()> {
        let (env, path) = (self.tmux_env(job).await?, &workspace.path);
        for socket in [&job.terminal.socket].into_iter().chain(&caller.tmux_socket).collect::<BTreeSet<_>>() {
            let own = caller.pane.as_ref().filter(|_| caller.tmux_socket.as_ref() == Some(socket));
            let panes = Tmux::new(socket, &env).panes().await?;
            let mut others = panes.iter().filter(|pane| {
                !pane.dead && pane.run.is_none_or(|run| run.job != job.id) && Some(&pane.id) != own
            });
            if let Some(pane) = others.find(|pane| pane.path.starts_with(path)) {
                refuse!(
                    WorktreeInUse,
                    "the pane {} of session {:?} is in {}\nhint: close it, or leave that folder",
                    pane.id,
                    pane.session,
                    path.display()
                );
            }
        }
        if workspace.ready && job.repo.git_dir.exists() {
            let worktrees = git.worktrees().await?;
            if worktrees.iter().any(|other| {
                other.path == *path && other.locked || other.path != *path && other.path.starts_with(path)
            }) {
                refuse!(
                    WorktreeInUse,
                    "{} is locked, or holds another worktree\nhint: see `git worktree list`",
                    path.display()
                );
            }
        }
        Ok(())
    }

    async fn refuse_nested_work(&self, git: &Git, job: &Job, workspace: &Workspace) -> Result<()> {
        if !workspace.path.exists() {
            return Ok(());
        }
        let git = git.within(&workspace.path);
        let nested = git.unsaved_nested(&git.status(&workspace.provided).await?, &job.repo.checkout).await?;
        if !nested.is_empty() {
            let hint = format!("push that work, or delete it from {}", workspace.path.display());
            refuse!(
                UnsavedWork,
                "{} holds work that the trash cannot keep\nhint: {hint}",
                text::list(&nested)
            );
        }
        Ok(())
    }

    /// The commit at which the branch may be deleted, or why it must stay.
    async fn deletable_at(
        &self,
        git: &Git,
        job: &Job,
        workspace: &Workspace,
    ) -> Result<Result<Option<CommitId>>> {
        let (world, branch) = (self.store.world(), Some(&workspace.branch));
        let builds_on_it = |other: &&Job| {
            other.workspace.as_ref().is_some_and(|its| its.target.as_ref() == branch)
                && !other.state.has_merged()
        };
        let why = if workspace.adopted {
            "it was yours before it was the job's".to_owned()
        } else if let Some(other) = world.jobs_in(Some(&job.repo.git_dir)).into_iter().find(builds_on_it) {
            format!("it is the target of job \"{}\"", other.name)
        } else if let Some(checkout) =
            git.checkouts_of(&workspace.branch).await?.iter().find(|path| **path != workspace.path)
        {
            format!("it is checked out in {}", checkout.display())
        } else {
            return Ok(Ok(git.tip(&workspace.branch).await?.map(|tip| tip.commit)));
        };
        Ok(Err(Reason::WrongState.because(why)))
    }
}

/// False for a job that never got a worktree, or whose repository is gone.
fn has_work_to_save(job: &Job) -> bool {
    job.ready_workspace().is_some() && job.repo.git_dir.exists()
}
