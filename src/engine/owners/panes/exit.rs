//! Puts the end of a process on record, and whether it died of a shortage.

use crate::{
    agent::version,
    engine::owners::{machine::Death, panes::Panes},
    model::{Exit, Job, Owner, Result, RunId, machine::Shortage},
};

impl Panes {
    /// tmux's word on a death. It is checked, as anyone can give a pane our marker.
    pub async fn pane_died(&self, run: RunId) -> Result<()> {
        let folder = self.folder(run);
        // In this order, as a runner records its exit before it ends.
        let is_alive = folder.is_alive()?;
        match folder.exit()? {
            _ if self.job_of(run).is_none() => Ok(()),
            None if is_alive => Ok(()),
            exit => self.record_exit(run, exit.unwrap_or(Exit::Vanished)).await,
        }
    }

    /// Takes over what the runner has said about the set-up.
    pub(super) async fn record_warnings(&self, run: RunId) -> Result<()> {
        let warnings = self.folder(run).warnings();
        if warnings.is_empty() || self.state.job(run.job).is_err() {
            return Ok(());
        }
        self.state
            .update_job(run.job, |job, now| {
                warnings.iter().for_each(|warning| job.warn_of_set_up(warning, now));
                Ok(())
            })
            .await
    }

    pub async fn record_exit(&self, run: RunId, mut exit: Exit) -> Result<()> {
        self.record_warnings(run).await?;
        let screen = match self.state.job(run.job) {
            Ok(job) if exit != Exit::Code(0) => self.last_screen(&job, run).await?,
            _ => String::new(),
        };
        if let Some(why) = self.refused_start(run, &exit, &screen).await {
            exit = Exit::CannotStart(why);
        }
        let shortage =
            self.state.job(run.job).ok().and_then(|job| self.shortage_behind(&job, run, &exit, &screen));
        let set_up = self.folder(run).is_set_up();
        self.home.failpoint("exit.seen");
        let record = self.state.apply(|world, now| {
            let is_current = world.jobs.get(&run.job).is_some_and(|job| job.run_id() == Some(run));
            match &shortage {
                _ if !is_current => Ok(()),
                Some(shortage) => world.job_mut(run.job)?.starved(shortage, exit, set_up, &screen, now),
                None => world.job_mut(run.job)?.exited(exit, set_up, &screen, now),
            }
        });
        record.await
    }

    /// Why the agent has refused its command line, if it has. No repair would mend that.
    async fn refused_start(&self, run: RunId, exit: &Exit, screen: &str) -> Option<String> {
        let job = self.job_of(run).filter(|job| matches!(exit, Exit::Code(_)) && job.agent.turns() == 0)?;
        let agent = Some(&job.spec.agent).filter(|agent| agent.interactive)?;
        let flag = version::refused_flag(agent, screen)?;
        let env = self.environments.of(Owner::Job(job.id)).await.ok()?;
        let cause = version::complaint(agent, &env).await.map(|old| format!("; {old}"));
        Some(format!("it does not know {flag}{}", cause.unwrap_or_default()))
    }

    fn shortage_behind(&self, job: &Job, run: RunId, exit: &Exit, screen: &str) -> Option<Shortage> {
        if matches!(exit, Exit::Code(0) | Exit::Stopped | Exit::Vanished) {
            return None;
        }
        let was_killed = exit.was_killed();
        // A coding agent outlives the commands that it runs, so only its own death counts.
        let dies_with_children = !job.spec.agent.interactive || matches!(exit, Exit::SetupFailed { .. });
        self.state.machine.shortage_behind(&Death {
            folders: &Vec::from_iter(job.workspace.iter().map(|workspace| workspace.path.as_path())),
            output: &format!("{screen}\n{exit}"),
            was_killed,
            saw_oom_kill: (was_killed || dies_with_children) && self.folder(run).saw_oom_kill(),
        })
    }
}
