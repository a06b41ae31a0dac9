//! What every command runs with: the global options, and the connection to the daemon.

use std::path::PathBuf;

use serde::Serialize;
use tonic::Status;

use super::{
    outcome::{CliResult, Exit},
    output::{self, Reader},
};
use crate::{client::Client, proto::JobRequest};

pub struct Options {
    pub dir: Option<PathBuf>,
    pub json: bool,
}

impl Options {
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
        emit(self.json, reply, human).map(|_| Exit::Done)
    }
}

pub struct Session {
    pub client: Client,
    pub json: bool,
}

impl Session {
    pub fn dir(&self) -> String {
        self.client.dir.clone()
    }

    /// The `dir` of a request that can cover every repository.
    pub fn scope(&self, all: bool) -> String {
        if all { String::new() } else { self.dir() }
    }

    pub fn job(&self, name: String) -> JobRequest {
        JobRequest { dir: self.dir(), caller: self.client.caller(), name }
    }

    /// Prints a reply, as JSON or for a person.
    pub fn show<T: Serialize>(&self, reply: &T, human: impl FnOnce(&T) -> String) -> CliResult {
        self.emit(reply, human).map(|_| Exit::Done)
    }

    /// Prints one message of a stream.
    pub fn emit<T: Serialize>(&self, message: &T, human: impl FnOnce(&T) -> String) -> CliResult<Reader> {
        emit(self.json, message, human)
    }
}

fn emit<T: Serialize>(json: bool, message: &T, human: impl FnOnce(&T) -> String) -> CliResult<Reader> {
    if json { output::json(message) } else { output::print(&human(message)) }
}

/// Makes a call once, and gives its reply.
macro_rules! once {
    ($session:expr, $service:ident.$method:ident($request:expr)) => {
        $session.client.$service().$method($request).await.map(tonic::Response::into_inner)
    };
}
pub(super) use once;
