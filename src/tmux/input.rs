//! Typing into a job's pane, and checking what it shows first.

use std::time::Duration;

use tmux_interface::{DeleteBuffer, DisplayMessage, IfShell, ListClients, LoadBuffer, TmuxCommand};

use super::{MARKER, Tmux};
use crate::{
    model::{PaneId, Result, RunId, Time, refuse, text},
    system::clock,
};

/// What a guarded command prints, to show that it has run.
const DONE: &str = "done";
const PROGRAM: &str = "#{pane_pid} #{pane_current_command}";

/// Who must be in a pane for it to be read or typed in.
#[derive(Clone, Debug, PartialEq)]
pub enum Occupant {
    Run(RunId),
    /// In a pane of the user's: its first process, and the name of the program in the foreground.
    Program {
        pane_pid: u32,
        name: String,
    },
}

/// Runs `command` only if the pane has that occupant and is alive. A paste into a dead pane crashes
/// tmux 3.2a and 3.3a, so the server itself must check, with nothing in between.
fn if_alive(pane: &PaneId, owner: &Occupant, command: String) -> TmuxCommand<'static> {
    let (facts, expected) = match owner {
        Occupant::Run(run) => (format!("#{{{MARKER}}}"), run.to_string()),
        Occupant::Program { pane_pid, name } => (PROGRAM.to_owned(), format!("{pane_pid} {name}")),
    };
    let alive = format!("#{{==:{facts} #{{pane_dead}},{expected} 0}}");
    IfShell::new().not_execute().target_pane(pane.to_string()).shell_command(alive).command(command).build()
}

/// Copy mode would swallow keys.
fn leave_copy_mode(pane: &PaneId, owner: &Occupant) -> TmuxCommand<'static> {
    if_alive(pane, owner, format!("copy-mode -q -t {pane}"))
}

/// What a guarded command printed after its sign that it ran.
fn after_done(output: &[u8]) -> Result<String> {
    match String::from_utf8_lossy(output).split_once(&format!("{DONE}\n")) {
        Some((_, rest)) => Ok(rest.to_owned()),
        None => refuse!(PaneExited, "its agent has exited, or its pane is gone"),
    }
}

impl Tmux<'_> {
    /// The program in a pane of the user's. `None` if its name could not stand in a format.
    pub async fn program_in(&self, pane: &PaneId) -> Result<Option<Occupant>> {
        let question = DisplayMessage::new().print().target_pane(pane.to_string()).message(PROGRAM).build();
        let answer = self.run([question]).text().await?;
        let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        let parts = answer.trim().split_once(' ').filter(|(_, name)| is_plain(name));
        Ok(parts.and_then(|(pid, name)| {
            Some(Occupant::Program { pane_pid: pid.parse().ok()?, name: name.to_owned() })
        }))
    }

    /// The pane's text this instant, from tmux itself.
    pub async fn visible_text(&self, pane: &PaneId, owner: &Occupant) -> Result<String> {
        self.ask(pane, owner, &format!("capture-pane -p -J -t {pane}")).await
    }

    /// The text between the start of the cursor's row and the cursor.
    pub async fn text_before_cursor(&self, pane: &PaneId, owner: &Occupant) -> Result<String> {
        let question =
            format!("display -p -t {pane} '#{{cursor_x}} #{{cursor_y}}' ; capture-pane -p -t {pane}");
        let answer = self.ask(pane, owner, &question).await?;
        let mut lines = answer.lines();
        let cursor = lines.next().and_then(|cursor| {
            let (column, row) = cursor.split_once(' ')?;
            Some((column.parse().ok()?, row.parse().ok()?))
        });
        let Some((column, row)) = cursor else { refuse!(TmuxFailed, "tmux did not say where the cursor is") };
        Ok(console::truncate_str(lines.nth(row).unwrap_or_default(), column, "").into_owned())
    }

    /// A bracketed paste. With no escape character in it, the text cannot end the paste early.
    pub async fn paste(&self, pane: &PaneId, owner: &Occupant, message: &str) -> Result<()> {
        let buffer = format!("mission-{pane}");
        let commands = [
            LoadBuffer::new().buffer_name(&buffer).path("-").build(),
            leave_copy_mode(pane, owner),
            if_alive(pane, owner, format!("paste-buffer -p -b {buffer} -t {pane} ; display -p {DONE}")),
            DeleteBuffer::new().buffer_name(&buffer).build(),
        ];
        after_done(&self.run(commands).input(text::plain(message)).bytes().await?).map(drop)
    }

    /// Keys by their tmux names. They reach this pane alone, even with `synchronize-panes`.
    pub async fn press(&self, pane: &PaneId, owner: &Occupant, keys: &[String]) -> Result<()> {
        let send = format!("send-keys -t {pane} -- {}", text::shell_line(keys));
        let sync = format!("-t {pane} synchronize-panes");
        // The option was on for the window, or else for this pane only.
        let restore =
            format!("set -pu {sync} ; if -F -t {pane} '#{{?pane_synchronized,0,1}}' 'set -p {sync} on'");
        let [alone, plainly] = [format!("set -p {sync} off ; {send} ; {restore}"), send]
            .map(|command| text::shell_word(&command));
        let press = format!("display -p {DONE} ; if -F -t {pane} '#{{pane_synchronized}}' {alone} {plainly}");
        after_done(&self.run([leave_copy_mode(pane, owner), if_alive(pane, owner, press)]).bytes().await?)
            .map(drop)
    }

    /// What `command` prints, if the pane is alive.
    async fn ask(&self, pane: &PaneId, owner: &Occupant, command: &str) -> Result<String> {
        let question = if_alive(pane, owner, format!("display -p {DONE} ; {command}"));
        after_done(&self.run([question]).output().await?.stdout)
    }

    /// For each client that is looking at the pane, how long ago its person last pressed a key.
    pub async fn viewers(&self, pane: &PaneId) -> Result<Vec<Duration>> {
        let listed =
            self.run([ListClients::new().format("#{pane_id} #{client_activity}").build()]).text().await?;
        let theirs =
            listed.lines().filter_map(|line| line.split_once(' ')).filter(|(viewed, _)| *viewed == &**pane);
        Ok(theirs
            .filter_map(|(_, seconds)| seconds.parse::<i64>().ok())
            .map(|seconds| clock::now().since(Time(seconds * 1000)))
            .collect())
    }

    /// Whether some client shows the pane's window, be another pane of that the active one.
    pub async fn is_in_view(&self, pane: &PaneId) -> Result<bool> {
        let listed = self.run([ListClients::new().format("#{P:#{pane_id} }").build()]).text().await?;
        Ok(listed.split_whitespace().any(|shown| shown == &**pane))
    }
}
