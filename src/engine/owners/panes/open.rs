//! Opens a pane whose runner waits until its orders are written, and then starts the agent.

use std::{path::Path, time::Duration};

use crate::{
    engine::owners::panes::Panes,
    model::{Context, Env, Exit, Job, Reason, Result, RunId, job::Pane, name::slug, refuse},
    runner::RUNNER,
    system::blocking,
    tmux::{NewPane, PaneInfo, Tmux},
};

/// A runner that dies before it has opened its lifeline tells nobody, so its pane is looked at.
const RUNNER_CHECK: Duration = Duration::from_secs(2);

/// How far an earlier try to start the same run got.
pub enum EarlierStart {
    /// Its pane is there, with its orders.
    Opened(Pane),
    /// It ran, and its exit is now on record.
    Ended,
    /// No agent ran, and no pane of the job's is left.
    Nothing,
}

impl Panes {
    pub async fn earlier_start(&self, job: &Job, run: RunId) -> Result<EarlierStart> {
        let folder = self.folder(run);
        let opened = if folder.path().exists() { self.pane_of(job, run).await? } else { None };
        match opened {
            Some(pane) if folder.is_prepared() => {
                Ok(EarlierStart::Opened(pane.to_pane(job.settings().placement)))
            }
            None if folder.is_claimed() => {
                self.record_exit(run, folder.exit()?.unwrap_or(Exit::Vanished)).await?;
                Ok(EarlierStart::Ended)
            }
            unused => {
                if unused.is_some() || run.number > 1 {
                    self.discard(job).await?;
                }
                Ok(EarlierStart::Nothing)
            }
        }
    }

    /// The runner does not look for its orders until the result is dropped.
    pub async fn hold_runner(&self, run: RunId) -> Result<std::fs::File> {
        let folder = self.folder(run);
        blocking(move || folder.shut_gate().or_fail(Reason::Storage, folder.path().display())).await
    }

    pub async fn open(&self, job: &Job, env: &Env, dir: &Path, run: RunId) -> Result<Pane> {
        let folder = self.folder(run);
        let argv = [self.program.path()?, RUNNER.as_ref(), folder.path()];
        let env = self.environments.with_own_tmux(env.clone());
        let new = NewPane {
            run,
            slug: &slug(&job.name),
            placement: job.settings().placement,
            beside: job.terminal.beside.as_ref(),
            dir,
            argv: &argv.map(|word| word.to_string_lossy().into_owned()),
            output: &folder.output(),
            may_be_restored: self.has_lost_last_pane(run)? || has_saved_sessions(&env),
        };
        Tmux::new(&job.terminal.socket, &env).open(&new).await
    }

    /// The run before this one never recorded an exit, as after a reboot.
    fn has_lost_last_pane(&self, run: RunId) -> Result<bool> {
        Ok(run.number > 1 && self.folder(RunId { number: run.number - 1, ..run }).exit()?.is_none())
    }

    /// Returns once the runner has taken its orders.
    pub async fn await_runner(&self, job: &Job, run: RunId) -> Result<()> {
        let folder = self.folder(run);
        let line = folder.listen_for_start().or_fail(Reason::Storage, folder.path().display())?;
        while !folder.is_claimed() {
            if tokio::time::timeout(RUNNER_CHECK, line.next()).await.is_err()
                && self.pane_of(job, run).await?.is_none_or(|pane| pane.dead)
                && !folder.is_claimed()
            {
                refuse!(
                    TmuxFailed,
                    "its pane ended before {} had started in it",
                    self.program.path()?.display()
                );
            }
        }
        Ok(())
    }

    /// What tmux says of this run's pane, if it is still there.
    pub async fn pane_of(&self, job: &Job, run: RunId) -> Result<Option<PaneInfo>> {
        let panes = self.list(job, &job.terminal.socket).await?;
        Ok(panes.into_iter().find(|pane| pane.run == Some(run)))
    }

    /// Removes the job's panes from tmux, and records nothing.
    pub async fn discard(&self, job: &Job) -> Result<()> {
        Tmux::new(&job.terminal.socket, &self.environments.for_tmux(job).await?).close(job.id).await
    }
}

/// Whether tmux-resurrect has saved sessions in one of its usual folders.
fn has_saved_sessions(env: &Env) -> bool {
    let home = Path::new(env.get("HOME").unwrap_or("/"));
    let data = env.get("XDG_DATA_HOME").map_or(home.join(".local/share"), Into::into);
    home.join(".tmux/resurrect").exists() || data.join("tmux/resurrect").exists()
}
