//! Stops a job's processes, and removes its pane.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::{
    engine::{JobLock, owners::panes::Panes},
    model::{Context, Exit, Job, Reason, Result},
    services::await_stopped,
    system::{blocking, clock, leftovers},
};

const GRACE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq)]
pub enum Force {
    /// SIGTERM, and SIGKILL after a grace.
    Gently,
    AtOnce,
}

impl Panes {
    pub async fn close(&self, lock: &JobLock, force: Force) -> Result<()> {
        let job = self.state.job(lock.id())?;
        if job.agent.run().is_none() {
            return Ok(());
        }
        self.stop_everything(lock, force).await?;
        self.discard(&job).await?;
        let forget_pane = |job: &mut Job| {
            if let Some(run) = job.agent.run_mut() {
                run.pane = None;
            }
        };
        self.state.edit_job(job.id, forget_pane).await
    }

    /// Stops the agent, and then what the job has left running in its worktree.
    pub async fn stop_everything(&self, lock: &JobLock, force: Force) -> Result<()> {
        self.stop_agent(lock, force).await?;
        let job = self.state.job(lock.id())?;
        let Some(workspace) = job.ready_workspace() else { return Ok(()) };
        let (worktree, private) = (workspace.path.clone(), self.home.job_files(job.id));
        blocking(move || {
            leftovers::end(&worktree, if force == Force::Gently { GRACE } else { Duration::ZERO });
            await_stopped(&private).or_fail(Reason::Storage, private.display())
        })
        .await
    }

    /// Whether the agent has left a command running, such as a dev server.
    pub async fn has_background_work(&self, job: &Job) -> Result<bool> {
        let (Some(run), Some(pane), Some(workspace)) =
            (job.live_run_id(), job.agent.pane(), job.ready_workspace())
        else {
            return Ok(false);
        };
        let (folder, runner, worktree) = (self.folder(run), pane.pid, workspace.path.clone());
        blocking(move || Ok(leftovers::has_background_work(&worktree, runner, &folder.helpers()))).await
    }

    pub async fn stop_agent(&self, lock: &JobLock, force: Force) -> Result<()> {
        let job = self.state.job(lock.id())?;
        let (Some(run), Some(pane)) = (job.live_run_id(), job.agent.pane()) else { return Ok(()) };
        let folder = self.folder(run);
        // Only while the runner lives is its id sure to be its own. A group that has just gone needs no signal.
        let signal = |signal| -> Result<bool> {
            Ok(folder.is_alive()?
                && Pid::from_raw(pane.pid).is_some_and(|group| kill_process_group(group, signal).is_ok()))
        };
        if force == Force::Gently && signal(Signal::TERM)? {
            let ended = self
                .state
                .until(|world| world.jobs.get(&job.id).is_none_or(|job| job.agent.live_run().is_none()));
            // After the grace it is killed, which is what follows anyway.
            clock::at_most(GRACE, ended).await;
        }
        let outcome = self.record_exit(run, folder.exit()?.unwrap_or(Exit::Stopped)).await;
        if folder.exit()?.is_none() {
            signal(Signal::KILL)?;
        }
        outcome
    }
}
