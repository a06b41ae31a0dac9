//! Who is asking, and from where.

use std::{path::PathBuf, sync::Arc};

use crate::{
    engine::owners::state::State,
    model::{Env, Job, JobId, PaneId, Terminal},
    tmux::Tmux,
};

#[derive(Clone, Default)]
pub struct Caller {
    pub dir: PathBuf,
    pub env: Option<Env>,
    pub tmux_socket: Option<PathBuf>,
    pub pane: Option<PaneId>,
    /// It counts only if it is a job of this daemon's.
    pub job: Option<JobId>,
    pub agent: Option<String>,
    pub model: Option<String>,
}

impl Caller {
    /// The job that is asking.
    pub fn worker(&self, state: &State) -> Option<Arc<Job>> {
        state.job(self.job?).ok()
    }

    /// Where the panes of the jobs that it starts open.
    pub fn terminal(&self, state: &State, env: &Env) -> Terminal {
        match (&self.tmux_socket, self.worker(state)) {
            (Some(socket), _) => Terminal { socket: socket.clone(), beside: self.pane.clone() },
            (None, Some(parent)) => parent.terminal.clone(),
            (None, None) => Terminal { socket: Tmux::default_socket(env), beside: None },
        }
    }
}
