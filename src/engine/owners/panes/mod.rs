//! The tmux panes in which agents run: opening one, following it, typing in it, and stopping it.

mod command;
mod exit;
mod keyboard;
mod open;
mod screen;
mod stop;
mod watch;

use std::path::Path;

pub use keyboard::{Keyboard, TYPING};
pub use open::EarlierStart;
pub use screen::Redraws;
pub use stop::Force;
use tokio::sync::broadcast;

use crate::{
    engine::owners::{environments::Environments, own_program::OwnProgram, state::State},
    git::Git,
    model::{Job, JobId, Result, RunId},
    runner::folder::Folder,
    system::Home,
    tmux::{PaneInfo, Tmux},
};

pub struct Panes {
    home: &'static Home,
    state: &'static State,
    program: &'static OwnProgram,
    environments: &'static Environments,
    /// Names each run whose screen has just changed.
    redraws: broadcast::Sender<RunId>,
}

impl Panes {
    pub fn new(
        home: &'static Home,
        state: &'static State,
        program: &'static OwnProgram,
        environments: &'static Environments,
    ) -> Self {
        Self { home, state, program, environments, redraws: broadcast::Sender::new(64) }
    }

    /// Every pane of the server at `socket`, whoever opened it. tmux runs with the job's environment.
    pub async fn list(&self, job: &Job, socket: &Path) -> Result<Vec<PaneInfo>> {
        Tmux::new(socket, &self.environments.for_tmux(job).await?).panes().await
    }

    /// The runs that have a pane on this server.
    pub async fn runs_on_server(&self, socket: &Path) -> Result<Vec<RunId>> {
        let panes = Tmux::new(socket, self.environments.own()).panes().await?;
        Ok(panes.into_iter().filter_map(|pane| pane.run).collect())
    }

    pub async fn server_is_up(&self, job: &Job) -> bool {
        Tmux::new(&job.terminal.socket, self.environments.own()).is_up().await
    }

    /// Deletes what the job's runs before this number have left, such as their screens.
    pub async fn forget_runs_before(&self, job: JobId, number: u32) -> Result<()> {
        for number in 1..number {
            Git::delete_files(&self.home.run(RunId { job, number })).await?;
        }
        Ok(())
    }

    fn folder(&self, run: RunId) -> Folder {
        Folder::new(self.home.run(run))
    }
}
