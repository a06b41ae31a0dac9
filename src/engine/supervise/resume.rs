//! Brings an agent back to its job, in its own session where it has one.

use std::sync::Arc;

use crate::{
    engine::{Caller, Engine, Skipped},
    model::{
        error::Result,
        id::JobId,
        job::{AttemptCause, Exit, Job, Letter, Opening},
        prompt,
        state::JobState,
        step::Owner,
    },
    refuse,
    store::Write,
    tmux::Tmux,
};

impl Engine {
    pub async fn resume(&self, caller: &Caller, name: &str, message: &str) -> Result<Arc<Job>> {
        let job = self.controlled_job(caller, name).await?;
        self.collect_exit(&job).await?;
        self.revive(caller, job.id, message).await
    }

    /// Every job of the repository whose pane vanished while it ran.
    pub async fn resume_all(&self, caller: &Caller, message: &str) -> Result<(Vec<Arc<Job>>, Vec<Skipped>)> {
        let (git_dir, world) = (self.repo(&caller.dir).await?.git_dir, self.store.world());
        let (mut resumed, mut skipped) = (Vec::new(), Vec::new());
        for job in world.jobs_in(Some(&git_dir)) {
            self.collect_exit(job).await?;
            let vanished = |job: &Arc<Job>| {
                job.state == JobState::Failed
                    && job.has_crashed()
                    && job.run.as_ref().is_some_and(|run| run.exit == Some(Exit::Vanished))
            };
            if self.store.job(job.id).is_ok_and(|job| vanished(&job)) {
                match async {
                    self.may_control(caller, job)?;
                    self.revive(caller, job.id, message).await
                }
                .await
                {
                    Ok(job) => resumed.push(job),
                    Err(error) => skipped.push(Skipped { name: job.name.to_string(), error }),
                }
            }
        }
        Ok((resumed, skipped))
    }

    /// A daemon that this very request started may not have looked yet.
    async fn collect_exit(&self, job: &Job) -> Result<()> {
        match job.run_id() {
            Some(run) => self.pane_died(run).await,
            None => Ok(()),
        }
    }

    async fn revive(&self, caller: &Caller, id: JobId, message: &str) -> Result<Arc<Job>> {
        prompt::validate(message)?;
        let (lock, job) = self.lock_settled(id).await?;
        let (env, name) = (self.env_from(caller).await?, job.quoted());
        if job.state == JobState::Running {
            refuse!(
                JobRunning,
                "job \"{}\" is still running\nhint: talk to it with `mission send {name} TEXT`",
                job.name
            );
        }
        if job.run.is_none() {
            refuse!(WrongState, "job \"{}\" is {}, and has never started", job.name, job.state);
        }
        if job.live_run().is_some()
            && job.spec.agent.has_turn_signals()
            && !matches!(job.state, JobState::Stopped | JobState::Canceled)
        {
            let text = if message.is_empty() { prompt::GO_ON } else { message }.to_owned();
            self.store.world().refuse_past_limit(job.settings().max_jobs)?;
            self.reopen(&job, AttemptCause::Resume, |job| job.outbox.push(Letter { text, automatic: false }))
                .await?;
            return self.store.job(id);
        }
        self.stop_process(&job, false).await?;
        let server_is_up = Tmux::new(&job.terminal.socket, &env).is_up().await;
        let terminal = if server_is_up || caller.tmux_socket.is_none() {
            job.terminal.clone()
        } else {
            self.terminal(caller, &env)
        };
        let (keeper, queue) = (self.env_owner(Owner::Job(id)), self.locks.landing(&job.repo).await);
        let recorded = self.store.update(|tx| {
            tx.refuse_past_limit(job.settings().max_jobs)?;
            tx.write(Write::Env(keeper, env));
            let now = tx.now;
            let job = tx.job_mut(id)?;
            job.terminal = terminal;
            job.begin_attempt(AttemptCause::Resume, now)
                .map(|()| job.begin_run(Opening::Resume(message.to_owned()), now))
        });
        recorded.await?;
        drop((queue, lock));
        self.once_started(&job).await
    }
}
