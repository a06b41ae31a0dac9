//! Stops a job's process and removes its pane. The state changes first, so no exit can pass for success.

use std::{sync::Arc, time::Duration};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::{
    engine::{Caller, Engine},
    leftovers,
    model::{
        error::Result,
        id::JobId,
        job::{Exit, Job},
        step::Step,
    },
    process::blocking,
    tmux::Tmux,
};

const GRACE: Duration = Duration::from_secs(3);

impl Engine {
    /// Stops a job, whatever it is doing. Returns it, and whether it had stopped already.
    pub async fn kill(&self, caller: &Caller, name: &str, force: bool) -> Result<(Arc<Job>, bool)> {
        let id = self.controlled_job(caller, name).await?.id;
        // Whoever holds the job's lock may be waiting for one of the user's hooks. The stop is on
        // record first, so that the interrupted work cannot pass for a failure of the job's.
        let already = self.record_stop(id).await?;
        let interruption = self.interrupts.interrupt(id);
        let _lock = self.locks.job(id).await;
        drop(interruption);
        // That holder may have set the job going again.
        self.record_stop(id).await?;
        self.failpoint("kill.recorded");
        self.close_pane(&*self.store.job(id)?, force).await?;
        Ok((self.store.job(id)?, already))
    }

    /// Returns whether the job had stopped already.
    async fn record_stop(&self, id: JobId) -> Result<bool> {
        let outside_the_train = self.store.apply(|world, now| match world.job(id)?.ticket {
            Some(_) => Ok(None),
            None => world.stop(id, now).map(Some),
        });
        if let Some(already) = outside_the_train.await? {
            return Ok(already);
        }
        // The train may be moving the target to this job's work, and then it is too late.
        let _queue = self.locks.landing(&self.store.job(id)?.repo).await;
        self.store.apply(|world, now| world.stop(id, now)).await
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
