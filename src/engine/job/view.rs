//! A job's pane, to read or to go to.

use crate::{
    engine::{Caller, Engine},
    model::{error::Result, id::RunId, job::Job, settings::Placement},
    process::blocking,
    refuse,
    screen::{self, Capture},
    tmux::Tmux,
};

impl Engine {
    pub async fn capture(&self, job: &Job, lines: usize, after: Option<u64>) -> Result<Capture> {
        match job.run_id() {
            Some(run) => self.capture_run(run, lines, after).await,
            None => Ok(Capture::default()),
        }
    }

    async fn capture_run(&self, run: RunId, lines: usize, after: Option<u64>) -> Result<Capture> {
        let dir = self.home.run(run);
        blocking(move || Ok(screen::capture(&dir, screen::first_seq(run.number), lines, after))).await
    }

    pub(super) async fn last_screen(&self, run: RunId) -> Result<String> {
        Ok(self.capture_run(run, 80, None).await?.text)
    }

    /// The tmux command that shows the pane: as a person would type it, and as a program should run it.
    pub async fn attach(&self, caller: &Caller, name: &str) -> Result<[Vec<String>; 2]> {
        let job = self.find_job(caller, name).await?;
        let (socket, env) = (&job.terminal.socket, self.tmux_env(&job).await?);
        let panes = Tmux::new(socket, &env).panes().await?;
        let Some(pane) = panes.iter().find(|pane| pane.run.is_some() && pane.run == job.run_id()) else {
            let name = job.quoted();
            refuse!(
                PaneExited,
                "job \"{}\" is {} and has no pane\nhint: `mission capture {name}` shows its last screen",
                job.name,
                job.state
            );
        };
        let inside = caller.tmux_socket.as_ref() == Some(socket);
        let is_default = *socket == Tmux::default_socket(caller.env.as_ref().unwrap_or(&env));
        let command = |names_server: bool, target: &str| {
            let server = names_server.then(|| ["-S".to_owned(), socket.to_string_lossy().into_owned()]);
            let action = [if inside { "switch-client" } else { "attach" }, "-t", target].map(str::to_owned);
            ["tmux".to_owned()].into_iter().chain(server.into_iter().flatten()).chain(action).collect()
        };
        let readable = if job.settings().placement == Placement::Session { &pane.session } else { &*pane.id };
        Ok([
            command(!inside && (!is_default || caller.tmux_socket.is_some()), readable),
            command(true, &pane.id),
        ])
    }
}
