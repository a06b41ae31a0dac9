//! What people see of the daemon in tmux: the status text, window marks and notifications.

use std::collections::HashMap;

use tmux_interface::{DisplayMessage, ListClients, SetOption, ShowOptions};

use super::{Tmux, literal, pane::if_marked};
use crate::model::{
    error::Result,
    id::{PaneId, RunId},
    text,
};

/// tmux refuses a command line of over 16 KiB.
const MARKS_PER_CALL: usize = 40;

impl Tmux<'_> {
    /// The global `@mission-*` options, without that prefix.
    pub async fn options(&self) -> Result<HashMap<String, String>> {
        let listed = self.run([ShowOptions::new().global().build()]).text().await?;
        Ok(text::mission_options(&listed))
    }

    /// Sets `@mission-status`. tmux redraws every client when an option changes.
    pub async fn show_status(&self, styled: &str) -> Result<()> {
        self.run([SetOption::new().global().option("@mission-status").value(styled).build()]).run().await
    }

    /// Sets `@mission-state` on jobs' windows, to a word of ours.
    pub async fn mark_windows(&self, marks: &[(PaneId, RunId, &'static str)]) -> Result<()> {
        for marks in marks.chunks(MARKS_PER_CALL) {
            let set = |(pane, run, word): &(PaneId, RunId, &str)| {
                if_marked(pane, *run, format!("set -w -t {pane} @mission-state {word}"))
            };
            self.run(marks.iter().map(set)).run().await?;
        }
        Ok(())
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
