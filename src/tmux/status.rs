//! What people see of the daemon in tmux: the status text, window marks and notifications.

use crate::model::view::status::JobStatus;
use std::{collections::HashMap, process::Stdio};

use tmux_interface::{
    DisplayMessage, IfShell, ListClients, SetEnvironment, SetOption, ShowOptions, TmuxCommand,
};

use super::{Tmux, literal, pane::if_marked};
use crate::model::{Context, PaneId, Reason, Result, RunId, text};

/// tmux refuses a command line of over 16 KiB.
const MARKS_PER_CALL: usize = 40;

/// Acts when it is dropped, or when this process dies: either closes the shell's input.
pub struct Watchdog {
    _shell: tokio::process::Child,
}

/// What an agent that is no job is doing.
#[derive(Clone, Copy, PartialEq)]
pub enum AgentMark {
    Working,
    Idle,
    AtDialog,
    /// It counts as waiting until someone has looked at its pane.
    TurnEnded,
    Gone,
}

impl Tmux<'_> {
    /// The global `@mission-*` options, without that prefix.
    pub async fn options(&self) -> Result<HashMap<String, String>> {
        let listed = self.run([ShowOptions::new().global().build()]).text().await?;
        Ok(text::mission_options(&listed))
    }

    /// Sets `@mission-status`, and `#{mission_status}`: a format that names an unknown variable reads the
    /// global environment. tmux redraws every client when an option changes.
    pub async fn show_status(&self, styled: &str) -> Result<()> {
        let option = |name| SetOption::new().global().option(name);
        let commands = [
            SetEnvironment::new().global().hidden().name("mission_status").value(styled).build(),
            option("@mission-status").value(styled).build(),
            option("@mission-daemon").value(std::process::id().to_string()).build(),
        ];
        self.run(commands).run().await
    }

    /// Starts a shell that waits for this process to end, however it does. It then replaces our figures
    /// with "mission off" and hides the window marks, unless the next daemon has taken over.
    pub fn watch_over_status(&self) -> Result<Watchdog> {
        let is_ours = format!("#{{==:#{{@mission-daemon}},{}}}", std::process::id());
        let off = "#{?#{!=:#{@mission-status},},mission off,}";
        let retire = format!(
            "set-environment -ghF mission_status '{off}' ; set -gF @mission-status '{off}' ; set -g @mission-daemon off"
        );
        let mut shell = tokio::process::Command::new("/bin/sh");
        shell.args(["-c", r#"read -r _; exec tmux -u -S "$@""#, "mission-watchdog"]);
        shell.arg(self.socket).args(["if-shell", "-F", &is_ours, &retire]);
        shell.env_clear().envs(self.env.iter()).current_dir("/").process_group(0);
        let child = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Ok(Watchdog { _shell: child.or_fail(Reason::Internal, "cannot start /bin/sh")? })
    }

    /// Sets `@mission-state` on jobs' windows, to a word of ours, and `@mission-merged`.
    pub async fn mark_windows(&self, marks: &[(PaneId, RunId, JobStatus)]) -> Result<()> {
        for marks in marks.chunks(MARKS_PER_CALL) {
            let set = |(pane, run, status): &(PaneId, RunId, JobStatus)| {
                let (word, has_merged) = (status.window_mark(), u8::from(*status == JobStatus::Merged));
                if_marked(
                    pane,
                    *run,
                    format!(
                        "set -w -t {pane} @mission-merged {has_merged} ; set -w -t {pane} @mission-state {word}"
                    ),
                )
            };
            self.run(marks.iter().map(set)).run().await?;
        }
        Ok(())
    }

    /// Sets the pane's own `@mission-state`, and its window's unless that has a job. `@mission-agent` holds
    /// the program's name, so that the mark counts no more once the pane runs something else.
    pub async fn mark_agent(&self, pane: &PaneId, mark: AgentMark) -> Result<()> {
        let state = match mark {
            AgentMark::Working => "working",
            AgentMark::Idle => "idle",
            AgentMark::AtDialog => "waiting",
            AgentMark::TurnEnded => "#{?#{E:@mission-watched},idle,waiting}",
            AgentMark::Gone => "",
        };
        let program = if mark == AgentMark::Gone { "" } else { "#{pane_current_command}" };
        let is_unseen = if mark == AgentMark::TurnEnded { "1" } else { "" };
        let set = |name: &'static str, value: &'static str| {
            let mut command = TmuxCommand::new();
            command.name("set-option").push_flag("-pF").push_option("-t", pane.to_string());
            command.push_param(name).push_param(value);
            command
        };
        let mark_window = IfShell::new()
            .not_execute()
            .target_pane(pane.to_string())
            .shell_command("#{==:#{P:#{@mission-job}},}")
            .command(format!("set -wF -t {} @mission-state '{state}'", text::shell_word(pane)));
        let commands = [
            set("@mission-agent", program),
            set("@mission-state", state),
            set("@mission-unseen", is_unseen),
            mark_window.build(),
        ];
        self.run(commands).run().await
    }

    /// Shows a message to every attached client.
    pub async fn notify(&self, message: &str) -> Result<()> {
        // display-message expands formats and strftime's `%`.
        let message = literal(&text::one_line(message, 300)).replace('%', "%%");
        let show = DisplayMessage::new().delay(5000).message(format!("mission: {message}"));
        let clients = self.run([ListClients::new().format("#{client_name}").build()]).text().await?;
        for client in clients.lines() {
            // It also fails if the client has left meanwhile, which is no matter.
            let shown = self.run([show.clone().target_client(client).build()]).output().await?;
            // tmux 3.2a cannot parse `-c` here, so only the client that was last used can be told.
            if shown.stderr.starts_with(b"usage:") {
                return self.run([show.build()]).output().await.map(drop);
            }
        }
        Ok(())
    }
}
