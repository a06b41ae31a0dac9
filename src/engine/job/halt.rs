//! Stops a job's process and removes its pane. The state changes first, so no exit can pass for success.

use std::{sync::Arc, time::Duration};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::{
    engine::{Caller, Engine},
    leftovers,
    model::{
        checkpoint::{Failure, FailureKind},
        error::Result,
        id::JobId,
        job::{Exit, Job},
        state::JobState,
        step::Step,
    },
    process::blocking,
    tmux::Tmux,
};

const GRACE: Duration = Duration::from_secs(3);

impl Engine {
    /// Also says whether it had stopped already.
    pub async fn kill(&self, caller: &Caller, name: &str, force: bool) -> Result<(Arc<Job>, bool)> {
        let (_lock, job) = self.lock_job(self.controlled_job(caller, name).await?.id).await?;
        let id = job.id;
        let queue = self.locks.landing(&job.repo).await;
        let already = self.store.apply(|world, now| {
            let job = world.job(id)?;
            let (holds_a_plan, had_process) = (world.live_plan_of(job).is_some(), job.live_run().is_some());
            if !(job.state.is_unstarted()
                || job.state == JobState::Running
                || job.state.is_in_train()
                || world.awaits_pin(job))
            {
                return Ok(!had_process);
            }
            let job = world.job_mut(id)?;
            job.halt(JobState::Stopped, now)?;
            job.failure = holds_a_plan.then(|| Failure::new(FailureKind::JobFailed, "it was killed"));
            Ok(false)
        });
        let already = already.await?;
        drop(queue);
        self.failpoint("kill.recorded");
        self.close_pane(&*self.store.job(id)?, force).await?;
        Ok((self.store.job(id)?, already))
    }

    pub(crate) async fn halt_step(&self, id: JobId) -> Result<()> {
        let Some((_lock, job)) = self.lock_for(&Step::Halt(id), id).await else { return Ok(()) };
        self.close_pane(&job, false).await
    }

    /// The job's lock must be held.
    pub(crate) async fn close_pane(&self, job: &Job, force: bool) -> Result<()> {
        if job.run.is_none() {
            return Ok(());
        }
        self.stop_everything(job, force).await?;
        Tmux::new(&job.terminal.socket, &self.tmux_env(job).await?).close(job.id).await?;
        self.store.edit_job(job.id, |job| job.run.iter_mut().for_each(|run| run.pane = None)).await
    }

    /// Stops the agent, and then what the job has left running in its worktree.
    pub(super) async fn stop_everything(&self, job: &Job, force: bool) -> Result<()> {
        self.stop_process(job, force).await?;
        let Some(workspace) = job.ready_workspace() else { return Ok(()) };
        let worktree = workspace.path.clone();
        blocking(move || {
            leftovers::end(&worktree, if force { Duration::ZERO } else { GRACE });
            Ok(())
        })
        .await
    }

    pub(crate) async fn stop_process(&self, job: &Job, force: bool) -> Result<()> {
        let (Some(run), Some(pane)) = (job.live_run_id(), job.pane()) else { return Ok(()) };
        let folder = self.folder(run);
        // Only while the runner lives is its id sure to be its own. A group that has just gone needs no signal.
        let signal = |signal| {
            Pid::from_raw(pane.pid)
                .filter(|_| folder.is_alive())
                .map(|group| kill_process_group(group, signal).is_ok())
        };
        if !force && signal(Signal::TERM) == Some(true) {
            let ended =
                self.store.until(|world| world.jobs.get(&job.id).is_none_or(|job| job.live_run().is_none()));
            // After the grace it is killed, which is what follows anyway.
            let _ = tokio::time::timeout(GRACE, ended).await;
        }
        let outcome = self.record_exit(run, folder.exit().unwrap_or(Exit::Stopped)).await;
        if folder.exit().is_none() {
            signal(Signal::KILL);
        }
        outcome
    }
}
