//! How a command ends: its exit status, and the error that it prints.

use std::{io, process::ExitCode};

use tonic::{Code, Status};

use crate::{
    client::{self, Client},
    model::{Error, text},
};

pub type CliResult<T = Exit> = Result<T, Failure>;

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    /// What was waited for paused, failed or was cancelled.
    Unmet = 3,
    TimedOut = 124,
}

impl Exit {
    /// This status, unless all went well.
    pub fn unless(self, good: bool) -> Self {
        if good { Self::Done } else { self }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

pub struct Failure {
    message: String,
    reason: Option<String>,
    pub exit: Exit,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), reason: None, exit: Exit::Failed }
    }

    /// For a mistake in the arguments that clap cannot see.
    pub fn usage(message: impl Into<String>) -> Self {
        Self { exit: Exit::Usage, ..Self::new(message) }
    }

    /// The message, with the reason at the end of its first line.
    pub fn text(&self) -> String {
        let mut message = text::plain(self.message.trim_end());
        if let Some(reason) = &self.reason {
            message.insert_str(message.find('\n').unwrap_or(message.len()), &format!(" [{reason}]"));
        }
        message
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        let reason = client::reason(&status);
        let message = match reason {
            None if Client::is_interruption(&status) => {
                // A daemon that dies under a stream leaves only HTTP/2's words, which tell a person nothing.
                let cause = if status.message().starts_with("h2 protocol error") {
                    "it has stopped"
                } else {
                    status.message()
                };
                format!(
                    "lost the connection to the daemon: {cause}\nhint: `mission overview` shows where things stand"
                )
            }
            _ => status.message().to_owned(),
        };
        let exit = if status.code() == Code::DeadlineExceeded { Exit::TimedOut } else { Exit::Failed };
        Self { message, reason, exit }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { reason: Some(error.reason.to_string()), ..Self::new(error.message) }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new(error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_that_breaks_says_that_the_daemon_stopped_and_any_other_cause_is_kept() {
        let cases = [
            (Status::unknown("h2 protocol error: error reading a body from connection"), "it has stopped"),
            (Status::unavailable("cannot start the daemon"), "cannot start the daemon"),
        ];
        for (status, cause) in cases {
            let told = Failure::from(status).text();
            assert!(told.starts_with(&format!("lost the connection to the daemon: {cause}\n")), "{told}");
        }
    }
}
