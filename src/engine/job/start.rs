//! Opens the pane of a job's next process. It may be cut short anywhere and run again: a process
//! that has started is adopted, and never started twice.

use std::{path::Path, time::Duration};

use super::workspace::Wish;
use crate::{
    engine::{Engine, spares::Order},
    git::Git,
    model::{
        error::{Context, Reason, Result},
        id::{JobId, RunId},
        job::{Exit, Job, Letter, Pane},
        name::slug,
        prompt::{self, Words},
        step::{Owner, Step},
    },
    ports,
    process::blocking,
    refuse,
    runner::{RUNNER, folder::Lifeline},
    tmux::{NewPane, Tmux},
};

/// A runner that dies before it has opened its lifeline tells nobody, so its pane is looked at.
const RUNNER_CHECK: Duration = Duration::from_secs(2);

impl Engine {
    pub(crate) async fn start_step(&self, id: JobId) -> Result<()> {
        let Some((_lock, job)) = self.lock_for(&Step::Start(id), id).await else { return Ok(()) };
        match (self.start(id, false).await, job.run_id()) {
            (Err(error), Some(run)) => self.record_exit(run, Exit::CannotStart(error.message)).await,
            (outcome, _) => outcome,
        }
    }

    /// `fresh` says that the job got its workspace just now, so that nothing can be left of an earlier try.
    pub(super) async fn start(&self, id: JobId, fresh: bool) -> Result<()> {
        let job = self.store.job(id)?;
        let Some(run) = job.run_id() else { return Ok(()) };
        let (env, folder) = (self.tmux_env(&job).await?, self.folder(run));
        let tmux = Tmux::new(&job.terminal.socket, &env);
        let words = prompt::words(&job, &self.store.prompt(id).await?, &self.store.world());
        let listen = || folder.listen_for_start().or_fail(Reason::Storage, folder.path().display());

        let opened = match folder.path().exists() {
            true => tmux.panes().await?.into_iter().find(|pane| pane.run == Some(run)),
            false => None,
        };
        let (pane, line) = match opened {
            Some(pane) if folder.is_prepared() => (pane.to_pane(job.settings().placement), listen()?),
            None if folder.is_claimed() => {
                return self.record_exit(run, folder.exit().unwrap_or(Exit::Vanished)).await;
            }
            unused => {
                if unused.is_some() || run.number > 1 {
                    tmux.close(id).await?;
                }
                if !fresh {
                    self.reserve(&job).await?;
                }
                let fresh = fresh || job.workspace.is_none();
                let Some(pane) = self.open_workplace(&tmux, run, &words, fresh).await? else { return Ok(()) };
                (pane, listen()?)
            }
        };
        self.await_runner(&tmux, run, line).await?;
        self.failpoint("start.opened");
        let wanted = self.store.update_job(id, |job, _| {
            let Some(current) = job.run.as_mut().filter(|current| current.is_starting()) else {
                return Ok(false);
            };
            current.pane = Some(pane);
            job.outbox.splice(..0, words.typed.map(Letter::automatic));
            Ok(true)
        });
        if !wanted.await? {
            tmux.close(id).await?;
        }
        // Only now, so that the checkout does not slow this start.
        let git = Git::of(&job.repo, &self.env_of(Owner::Job(id)).await?);
        self.order_spares(Order { repo: job.repo.clone(), git, count: job.settings().spares, at: None });
        // The agent is running by now, so this must not pass for a failure to start it.
        if let Err(error) = self.delete_run_folders(id, 1..run.number).await {
            tracing::warn!(%error, "could not remove an earlier run's folder");
        }
        Ok(())
    }

    /// Its ports, and for a plan's job a workspace at the integration branch's tip.
    async fn reserve(&self, job: &Job) -> Result<()> {
        let mut wish = None;
        if let (None, Some(plan)) = (&job.workspace, self.store.world().plan_of(job)) {
            let branches = Git::of(&job.repo, &self.env).branches().await?;
            let Some(tip) = branches.get(&plan.branch).cloned() else {
                return self.store.apply(|world, now| world.lose_branch(plan.id, now)).await;
            };
            wish = Some(Wish::new(&self.home, &job.repo, tip, Some(plan.branch.clone()), branches).await?);
        }
        self.store
            .update(|tx| {
                if let Some(wish) = wish {
                    tx.job_mut(job.id)?.workspace = Some(wish.grant(tx, job)?);
                }
                tx.assign_port(job.id, ports::is_held)
            })
            .await
    }

    async fn ensure_worktree(&self, job: &Job, fresh: bool) -> Result<()> {
        let id = job.id;
        let Some(workspace) = job.workspace.as_ref().filter(|workspace| !workspace.ready) else {
            return Ok(());
        };
        let git = self.git_for(job).await?;
        let mut has_branch = workspace.adopted;
        // No agent has run in a worktree that is not ready, so a half-made one holds no work.
        if !fresh
            && git.tip(&workspace.branch).await?.is_some_and(|tip| has_branch || tip.commit == workspace.base)
        {
            self.delete_worktree(&git, &job.repo, &workspace.path).await?;
            has_branch = true;
        }
        let furnished =
            self.build_workspace(&git, job, workspace, (!has_branch).then_some(&workspace.base)).await?;
        self.failpoint("worktree.filled");
        self.store.update_job(id, |job, now| furnished.record(job, now)).await
    }

    /// Makes the worktree and the pane side by side, and then lets the runner go. `None` if the
    /// job was called off meanwhile.
    async fn open_workplace(
        &self,
        tmux: &Tmux<'_>,
        run: RunId,
        words: &Words,
        fresh: bool,
    ) -> Result<Option<Pane>> {
        let (job, folder) = (self.store.job(run.job)?, self.folder(run));
        if !job.is_starting() {
            return Ok(None);
        }
        let Some(workspace) = &job.workspace else { refuse!(Internal, "it was given no worktree") };
        let _gate =
            blocking(move || folder.shut_gate().or_fail(Reason::Storage, folder.path().display())).await?;
        let (filled, pane) =
            tokio::join!(self.ensure_worktree(&job, fresh), self.open_pane(tmux, &job, &workspace.path, run));
        let pane = pane?;
        let prepared = async {
            let job = filled.and_then(|()| self.store.job(run.job))?;
            if job.is_starting() {
                self.write_launch(&job, run, words).await?;
                self.failpoint("start.prepared");
            }
            Ok(job.is_starting().then_some(pane))
        };
        match prepared.await {
            Ok(Some(pane)) => Ok(Some(pane)),
            unprepared => {
                let closed = tmux.close(run.job).await;
                unprepared.and(closed).map(|()| None)
            }
        }
    }

    async fn open_pane(&self, tmux: &Tmux<'_>, job: &Job, dir: &Path, run: RunId) -> Result<Pane> {
        self.require_own_program()?;
        let folder = self.folder(run);
        let argv = [self.exe.as_path(), RUNNER.as_ref(), folder.path()]
            .map(|word| word.to_string_lossy().into_owned());
        tmux.open(&NewPane {
            run,
            slug: &slug(&job.name),
            placement: job.settings().placement,
            beside: job.terminal.beside.as_ref(),
            dir,
            argv: &argv,
            output: &folder.output(),
        })
        .await
    }

    async fn await_runner(&self, tmux: &Tmux<'_>, run: RunId, line: Lifeline) -> Result<()> {
        let folder = self.folder(run);
        while !folder.is_claimed() {
            if tokio::time::timeout(RUNNER_CHECK, line.next()).await.is_err()
                && !tmux.panes().await?.iter().any(|pane| pane.run == Some(run) && !pane.dead)
                && !folder.is_claimed()
            {
                refuse!(TmuxFailed, "its pane ended before {} had started in it", self.exe.display());
            }
        }
        Ok(())
    }
}
