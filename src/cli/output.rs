//! Writing to stdout and stderr, either of which may have lost its reader.

use std::{
    io::{self, Write},
    time::Duration,
};

use console::{StyledObject, style};
use indicatif::{ProgressBar, ProgressFinish};
use serde::Serialize;

use super::outcome::{CliResult, Exit, Failure};
use crate::model::{Context, Reason, text};

/// Whether anyone still reads stdout.
#[derive(PartialEq)]
pub enum Reader {
    Present,
    Gone,
}

pub fn write(text: &str) -> CliResult<Reader> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Reader::Gone),
        written => {
            Ok(written.map(|()| Reader::Present).or_fail(Reason::Storage, "cannot write the output")?)
        }
    }
}

/// Prints text that ends in a line break. Empty text prints nothing.
pub fn print(text: &str) -> CliResult<Reader> {
    if text.is_empty() || text.ends_with('\n') { write(text) } else { write(&format!("{text}\n")) }
}

pub fn json(message: &impl Serialize) -> CliResult<Reader> {
    print(&serde_json::to_string(message).or_fail(Reason::Internal, "cannot write the reply as JSON")?)
}

/// Prints a message, as JSON or for a person.
pub fn emit<T: Serialize>(as_json: bool, message: &T, human: impl FnOnce(&T) -> String) -> CliResult<Reader> {
    if as_json { json(message) } else { print(&human(message)) }
}

pub fn note(message: &str) {
    complain(style("note:").dim(), &text::plain(message));
}

pub fn warn(message: &str) {
    complain(style("warning:").yellow(), &text::plain(message));
}

impl Failure {
    pub fn print(self) -> Exit {
        complain(style("error:").red(), &self.text());
        self.exit
    }
}

pub fn complain(label: StyledObject<&str>, message: &str) {
    #[expect(clippy::let_underscore_must_use, reason = "with stderr closed there is nowhere left to say so")]
    let _ = writeln!(io::stderr(), "{} {message}", label.bold().for_stderr());
}

/// Shows on stderr, if that is a terminal, that a long request is under way. Dropping it clears the line.
pub fn spinner(message: impl Into<std::borrow::Cow<'static, str>>) -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_message(message).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(120));
    spinner
}
