//! The `tmux` program.
//!
//! Panes are addressed by id, and touched only while they carry our marker: a restarted server
//! hands the same ids to strangers. Prompts and messages never pass through tmux's arguments.

mod input;
mod pane;
mod status;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

pub use input::Occupant;
pub use pane::{NewPane, PaneInfo};
pub use status::{AgentMark, Watchdog};
use tmux_interface::TmuxCommand;

use crate::{
    model::{Env, Reason, Result, text},
    system::Program,
};

/// The pane option that holds a run's id.
const MARKER: &str = "@mission-job";

/// One tmux server.
pub struct Tmux<'a> {
    socket: &'a Path,
    env: &'a Env,
}

impl<'a> Tmux<'a> {
    /// `env` becomes the server's own, should a command start it.
    pub fn new(socket: &'a Path, env: &'a Env) -> Self {
        Self { socket, env }
    }

    /// Where plain `tmux` would look, with this environment.
    pub fn default_socket(env: &Env) -> PathBuf {
        let root = Path::new(env.get("TMUX_TMPDIR").unwrap_or("/tmp"));
        let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        root.join(format!("tmux-{}/default", rustix::process::getuid().as_raw()))
    }

    /// "3.3a", and the like.
    pub async fn version(env: &Env) -> Result<String> {
        let said = Program::new("tmux", env, Reason::TmuxFailed).args(["-V"]).text().await?;
        Ok(said.trim_start_matches(|c: char| !c.is_ascii_digit()).to_owned())
    }

    /// Several commands in one call, which the server runs with nothing in between.
    fn run<'c>(&self, commands: impl IntoIterator<Item = TmuxCommand<'c>>) -> Program {
        let mut args = Vec::new();
        for command in commands {
            if !args.is_empty() {
                args.push(";".to_owned());
            }
            args.extend(command.to_vec().iter().map(|arg| text::tmux_word(arg)));
        }
        Program::new("tmux", self.env, Reason::TmuxFailed)
            .label(format!("tmux {}", args.first().map_or("", String::as_str)))
            .limit(Duration::from_secs(60))
            .args(["-u", "-S"])
            .args([self.socket])
            .args(args)
    }

    /// Whether a server is listening.
    pub async fn is_up(&self) -> bool {
        tokio::net::UnixStream::connect(self.socket).await.is_ok()
    }
}

/// Text that tmux's format expansion gives back unchanged.
fn literal(text: &str) -> String {
    text.replace('#', "##")
}
