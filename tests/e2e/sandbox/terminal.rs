//! A person's terminal: a pane of a second private tmux server, with keys to press and a screen.

use std::path::PathBuf;

use super::{Args, Sandbox, eventually, eventually_shows, wait::watch};

pub struct Terminal<'a> {
    sb: &'a Sandbox,
    socket: PathBuf,
}

impl Sandbox {
    /// Runs a shell command on a terminal of that size. The screen stays after it ends.
    pub fn terminal(&self, command: &str, columns: u16, rows: u16) -> Terminal<'_> {
        let socket = tempfile::tempdir_in(&self.root).unwrap().keep().join("terminal");
        let terminal = Terminal { sb: self, socket };
        let config = terminal.socket.with_extension("conf");
        self.write(&config, "set -g status off\nset -g remain-on-exit on\nset -s escape-time 0\n");
        let (columns, rows) = (columns.to_string(), rows.to_string());
        let command = format!("unset TMUX TMUX_PANE; {command}");
        let config = config.to_str().unwrap();
        terminal.tmux(["-f", config, "new-session", "-d", "-x", &columns, "-y", &rows, &command]);
        terminal
    }

    /// A client attached to this session of the sandbox's server. Both are made if need be.
    pub fn attach(&self, session: &str) -> Terminal<'_> {
        let command = format!("exec tmux -u new-session -A -s {}", super::quote(session));
        let terminal = self.terminal(&command, 120, 40);
        eventually("the client attaches", || terminal.client("#{session_name}").is_some());
        terminal
    }
}

impl Terminal<'_> {
    /// A command for the outer server, whose one pane is this terminal.
    #[track_caller]
    pub fn tmux(&self, args: impl Args) -> String {
        self.sb.call("tmux").args(["-u", "-S"]).args([&self.socket]).args(args).run().ok()
    }

    /// Presses keys, by tmux's names for them: `["C-b", "M"]`.
    pub fn keys<const N: usize>(&self, keys: [&str; N]) {
        self.tmux(["send-keys", "--"].into_iter().chain(keys));
    }

    pub fn type_text(&self, text: &str) {
        let bytes = text.bytes().map(|byte| format!("{byte:02x}"));
        self.tmux(["send-keys".to_owned(), "-H".to_owned()].into_iter().chain(bytes));
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.tmux(["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]);
    }

    pub fn screen(&self) -> String {
        self.tmux(["capture-pane", "-p"])
    }

    /// Waits for these words, and gives the screen.
    #[track_caller]
    pub fn shows(&self, words: &str) -> String {
        eventually_shows(words, || self.screen())
    }

    /// Waits until these words are gone, and gives the screen.
    #[track_caller]
    pub fn hides(&self, words: &str) -> String {
        watch(&format!("{words:?} to go"), || self.screen(), |screen| !screen.contains(words))
    }

    /// Waits for a popup's frame to go. Until then it takes the keys, even if it looks empty.
    #[track_caller]
    pub fn closes_popup(&self) {
        self.hides("┘");
    }

    /// Expands a format for this terminal's client of the sandbox's server. None: it is not attached.
    pub fn client(&self, format: &str) -> Option<String> {
        let tty = self.tmux(["display-message", "-p", "#{pane_tty}"]) + " ";
        let clients = self.sb.run("tmux", ["list-clients", "-F", &format!("#{{client_tty}} {format}")]);
        clients.stdout.lines().find_map(|line| line.strip_prefix(&tty)).map(str::to_owned)
    }
}
