//! Typing into a job's pane, and checking what it shows first.

use std::time::Duration;

use tmux_interface::{CapturePane, DisplayMessage, ListClients, LoadBuffer};

use super::{MARKER, Tmux, pane::if_marked};
use crate::{
    clock,
    model::{
        error::Result,
        id::{PaneId, RunId, Time},
        text,
    },
    refuse,
};

impl Tmux<'_> {
    /// The pane's text this instant, from tmux itself.
    pub async fn visible_text(&self, pane: &PaneId, run: RunId) -> Result<String> {
        let owner = DisplayMessage::new()
            .print()
            .target_pane(&**pane)
            .message(format!("#{{{MARKER}}} #{{pane_dead}}"));
        let output = self
            .run([owner.build(), CapturePane::new().stdout().join().target_pane(&**pane).build()])
            .output()
            .await?;
        match String::from_utf8_lossy(&output.stdout).split_once('\n') {
            Some((owner, screen)) if owner == format!("{run} 0") => Ok(screen.to_owned()),
            _ => refuse!(PaneExited, "its pane is gone"),
        }
    }

    /// A bracketed paste. With no escape character in it, the text cannot end the paste early.
    pub async fn paste(&self, pane: &PaneId, run: RunId, message: &str) -> Result<()> {
        let buffer = format!("mission-{run}");
        let load = LoadBuffer::new().buffer_name(&buffer).path("-").build();
        let paste = if_marked(
            pane,
            run,
            format!("copy-mode -q -t {pane} ; paste-buffer -p -d -b {buffer} -t {pane}"),
        );
        self.run([load, paste]).input(text::plain(message)).run().await
    }

    /// Keys by their tmux names. Copy mode would swallow them, so it is left first.
    pub async fn press(&self, pane: &PaneId, run: RunId, keys: &[String]) -> Result<()> {
        let command = format!("copy-mode -q -t {pane} ; send-keys -t {pane} -- {}", text::shell_line(keys));
        self.run([if_marked(pane, run, command)]).run().await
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
}
