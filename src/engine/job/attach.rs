//! Says how to get to a job's pane.

use crate::{
    engine::{Caller, Engine, find::find_job, supervise::sleep::wake_for_visit},
    model::{PaneId, Reason, Result, settings::Placement},
    tmux::Tmux,
};

/// The tmux command that shows the pane.
pub struct AttachCommand {
    /// As a person would type it.
    pub readable: Vec<String>,
    /// As a program should run it.
    pub exact: Vec<String>,
    pub pane: PaneId,
}

pub async fn attach(engine: &Engine, caller: &Caller, name: &str) -> Result<AttachCommand> {
    let id = find_job(engine, caller, name).await?.id;
    // A worker only asks where a pane is.
    if caller.job.is_none() {
        wake_for_visit(engine, id).await?;
    }
    let job = engine.state.job(id)?;
    let pane = match job.run_id() {
        Some(run) => engine.panes.pane_of(&job, run).await?,
        None => None,
    };
    let Some(pane) = pane else {
        let error = Reason::PaneExited.because(format!(
            "job \"{}\" is {} and has no pane",
            job.name,
            engine.state.world().status(&job)
        ));
        let hint = match job.agent.run() {
            Some(_) => format!("`mission capture {}` shows its last screen", job.quoted()),
            None => format!("`mission status {}` says what it waits for", job.quoted()),
        };
        return Err(error.hint(hint));
    };
    let socket = &job.terminal.socket;
    let job_env = engine.environments.for_tmux(&job).await?;
    let is_inside = caller.tmux_socket.as_ref() == Some(socket);
    let is_default = *socket == Tmux::default_socket(caller.env.as_ref().unwrap_or(&job_env));
    let command = |names_server: bool, target: &str| {
        let server = names_server.then(|| ["-S".to_owned(), socket.to_string_lossy().into_owned()]);
        let action = [if is_inside { "switch-client" } else { "attach" }, "-t", target].map(str::to_owned);
        ["tmux".to_owned()].into_iter().chain(server.into_iter().flatten()).chain(action).collect()
    };
    let target = if job.settings().placement == Placement::Session { &pane.session } else { &*pane.id };
    Ok(AttachCommand {
        pane: pane.id.clone(),
        readable: command(!is_inside && (!is_default || caller.tmux_socket.is_some()), target),
        exact: command(true, &pane.id),
    })
}
