//! The other programs that the dashboard runs, and what each needs of the terminal.

use std::{io, process::Stdio};

use tokio::process::Command;

use crate::model::{name::slug, text};

pub struct Program {
    argv: Vec<String>,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// It takes the person to a pane.
    Jump,
    /// It opens a tmux window, and the dashboard goes on.
    OpenWindow,
    /// The person works in it until it ends.
    Interact,
}

impl Program {
    /// `mission attach` also records the way back.
    pub fn jump(dir: &str, job_id: &str) -> io::Result<Self> {
        let mission = crate::system::platform::own_program()?.to_string_lossy().into_owned();
        let argv = [&mission, "-C", dir, "attach", job_id].map(str::to_owned).into();
        Ok(Self { argv, purpose: Purpose::Jump })
    }

    pub fn in_place(argv: Vec<String>) -> Self {
        Self { argv, purpose: Purpose::Interact }
    }

    pub fn in_window(job_name: &str, command: Vec<String>) -> Self {
        let open = ["tmux", "new-window", "-d", "-n", &slug(job_name), "--"].map(str::to_owned);
        Self {
            argv: open.into_iter().chain(command.iter().map(|word| text::tmux_word(word))).collect(),
            purpose: Purpose::OpenWindow,
        }
    }

    /// The error is what the program wrote to stderr. An interactive one writes that to the terminal, and its
    /// exit status is ignored, as a shell's is only that of its last command.
    pub async fn run(&self) -> Result<(), String> {
        let Some((program, args)) = self.argv.split_first() else { return Ok(()) };
        let is_interactive = self.purpose == Purpose::Interact;
        let stderr = if is_interactive { Stdio::inherit() } else { Stdio::piped() };
        let child = Command::new(program).args(args).stderr(stderr).spawn();
        let output = async { child?.wait_with_output().await }.await;
        let output = output.map_err(|error| format!("cannot run {program}: {error}"))?;
        if output.status.success() || is_interactive {
            return Ok(());
        }
        Err(text::plain(&String::from_utf8_lossy(&output.stderr)))
    }
}

/// Runs a shell command of the user's. If it fails, its output stays in view until they have read it.
pub fn own_command(script: &str) -> Vec<String> {
    let wrapper = r#"sh -c "$1" || { printf '\nExit status %s. Press Enter.' $?; read -r _; }"#;
    ["/bin/sh", "-c", wrapper, "mission", script].map(str::to_owned).into()
}
