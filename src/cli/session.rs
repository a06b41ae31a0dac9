//! What every command runs with: the global options, and the connection to the daemon.

use std::{
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use console::Term;
use serde::Serialize;
use tonic::Status;

use super::{
    outcome::{CliResult, Exit},
    output,
};
use crate::{client::Client, proto::JobRequest};

/// git pages the output of this alias as it would a diff of its own, so all its settings for that apply.
const PAGED_CAT: [&str; 4] = ["--paginate", "-c", "alias.mission-page=!cat", "mission-page"];

pub struct GlobalOptions {
    pub dir: Option<PathBuf>,
    pub json: bool,
}

impl GlobalOptions {
    pub async fn connect(&self) -> Result<Session, Status> {
        Ok(self.session(Client::connect(self.dir.as_deref()).await?))
    }

    /// Never starts the daemon.
    pub async fn if_running(&self) -> Result<Option<Session>, Status> {
        Ok(Client::if_running(self.dir.as_deref()).await?.map(|client| self.session(client)))
    }

    fn session(&self, client: Client) -> Session {
        if let Some(mismatch) = client.version_mismatch() {
            output::warn(&mismatch);
        }
        Session { client, json: self.json }
    }

    pub fn show<T: Serialize>(&self, reply: &T, human: impl FnOnce(&T) -> String) -> CliResult {
        output::emit(self.json, reply, human).map(|_| Exit::Done)
    }
}

pub struct Session {
    pub client: Client,
    pub json: bool,
}

/// A session makes its calls as its client does.
impl std::ops::Deref for Session {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Session {
    /// The `dir` of a request that can cover every repository.
    pub fn scope(&self, all: bool) -> String {
        if all { String::new() } else { self.dir.clone() }
    }

    pub fn job(&self, name: String) -> JobRequest {
        JobRequest { name, ..self.request() }
    }

    /// Prints a reply, as JSON or for a person.
    pub fn show<T: Serialize>(&self, reply: &T, human: impl FnOnce(&T) -> String) -> CliResult {
        output::emit(self.json, reply, human).map(|_| Exit::Done)
    }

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
