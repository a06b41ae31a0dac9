//! Shows long text on a terminal through the person's own pager.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use console::Term;

use super::{
    outcome::{CliResult, Exit},
    session::Session,
};

/// git pages the output of this alias as it would a diff of its own, so all its settings for that apply.
const PAGED_CAT: [&str; 4] = ["--paginate", "-c", "alias.mission-page=!cat", "mission-page"];

impl Session {
    /// Prints a reply as `show` does, but on a terminal through the pager.
    pub fn page<T: serde::Serialize>(&self, reply: &T, human: impl FnOnce(&T) -> String) -> CliResult {
        if self.json || !Term::stdout().is_term() {
            return self.show(reply, human);
        }
        let mut git = Command::new("git");
        git.args(["-C", &self.client.dir]).args(PAGED_CAT).stdin(Stdio::piped());
        let mut pager = git.spawn()?;
        if let Some(mut input) = pager.stdin.take() {
            #[expect(
                clippy::let_underscore_must_use,
                reason = "the person may quit the pager before it has read everything"
            )]
            let _ = writeln!(input, "{}", human(reply));
        }
        pager.wait()?;
        Ok(Exit::Done)
    }
}
