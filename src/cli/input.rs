//! Arguments that several commands share, and the files that they name.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    time::Duration,
};

use clap::{
    Args,
    builder::{PossibleValue, PossibleValuesParser, TypedValueParser},
};

use super::{complete, session::Session};
use crate::{
    client,
    model::{Context, Reason, Result, refuse},
    proto::Budget,
};

/// The API's limits, in MiB. Reading stops there, so an endless file is refused too.
pub const PROMPT_LIMIT: u64 = 1;
pub const PLAN_LIMIT: u64 = 16;

pub const STDIN: &str = "-";

#[derive(Args)]
pub struct JobName {
    /// The job's name or id. Inside a job's worktree it may be left out
    #[arg(add = complete::jobs())]
    name: Option<String>,
}

impl JobName {
    /// Empty asks the daemon for the job that we are in.
    pub fn get(self) -> String {
        self.name.unwrap_or_default()
    }
}

#[derive(Args)]
pub struct JobNames {
    /// The jobs' names or ids. Inside a job's worktree they may be left out
    #[arg(value_name = "NAME", add = complete::jobs())]
    pub names: Vec<String>,
}

#[derive(Args)]
pub struct Timeout {
    /// Give up after this long, such as 90s or 10m, with exit status 124
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub timeout: Option<Duration>,
}

impl Timeout {
    /// The daemon enforces the timeout. This ends the wait too if the daemon does not answer.
    pub async fn bound<T>(&self, request: impl Future<Output = T>) -> Result<T, tonic::Status> {
        match self.timeout {
            Some(timeout) => client::within(timeout, request).await,
            None => Ok(request.await),
        }
    }
}

/// Parses one of an API enum's words to its number.
pub fn choice<E: TryFrom<i32> + 'static>(word: fn(&E) -> &'static str) -> impl TypedValueParser<Value = i32> {
    let words: Vec<_> =
        (0..).map_while(|number| E::try_from(number).ok()).map(|value| word(&value)).collect();
    let offered = words.iter().filter(|word| **word != "unspecified").map(|word| match *word {
        // git's spelling, which an enum's value cannot have.
        "ff_only" => PossibleValue::new("ff-only"),
        word => PossibleValue::new(word),
    });
    PossibleValuesParser::new(offered).map(move |given| {
        let given = given.replace('-', "_");
        (0..).zip(&words).find_map(|(number, word)| (*word == given).then_some(number)).unwrap_or_default()
    })
}

/// Parses "tokens=500000,cost=5,time=2h".
pub fn budget(given: &str) -> Result<Budget, String> {
    const USAGE: &str = "give one or more of tokens=N, cost=DOLLARS and time=DURATION, with commas";
    let mut budget = Budget::default();
    for cap in given.split(',') {
        let bad = |error: &dyn std::fmt::Display| format!("{cap}: {error}");
        match cap.trim().split_once('=') {
            Some(("tokens", count)) => budget.tokens = Some(count.parse().map_err(|error| bad(&error))?),
            Some(("cost", dollars)) => budget.cost = Some(dollars.parse().map_err(|error| bad(&error))?),
            Some(("time", span)) => {
                budget.time = Some(humantime::parse_duration(span).map_err(|error| bad(&error))?.into())
            }
            _ => return Err(USAGE.to_owned()),
        }
    }
    Ok(budget)
}

impl Session {
    pub fn absolute(&self, path: &str) -> String {
        let joined = Path::new(&self.client.dir).join(path);
        joined.components().collect::<std::path::PathBuf>().to_string_lossy().into_owned()
    }

    /// The argument itself, or for `-` the text of stdin.
    pub async fn text_or_stdin(&self, text: String) -> Result<String> {
        if text == STDIN { self.read(STDIN, PROMPT_LIMIT).await } else { Ok(text) }
    }

    /// The text of a file, or of stdin for `-`, without an editor's byte order mark or CRLFs.
    pub async fn read(&self, path: &str, limit_mib: u64) -> Result<String> {
        let file = (path != STDIN).then(|| self.absolute(path));
        let origin = file.clone().unwrap_or_else(|| "stdin".to_owned());
        let bytes = read_bounded(file, limit_mib << 20).await;
        let bytes = bytes.or_fail(Reason::BadRequest, format!("cannot read {origin}"))?;
        if bytes.len() as u64 > limit_mib << 20 {
            refuse!(TooLarge, "{origin} is over the limit of {limit_mib} MiB");
        }
        let text = String::from_utf8(bytes).or_fail(Reason::BadRequest, format!("{origin} is not UTF-8"))?;
        let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
        // Where only some lines end in CRLF, that is no editor's doing, and may be meant.
        let saved_with_crlf = text.matches("\r\n").count() == text.matches('\n').count();
        Ok(if saved_with_crlf { text.replace("\r\n", "\n") } else { text.to_owned() })
    }
}

/// Reads a file, or else stdin, up to one byte past the limit.
pub async fn read_bounded(file: Option<String>, limit: u64) -> io::Result<Vec<u8>> {
    let read = move || {
        let source: Box<dyn Read> = match file {
            Some(path) => Box::new(File::open(path)?),
            None => Box::new(io::stdin()),
        };
        let mut bytes = Vec::new();
        source.take(limit + 1).read_to_end(&mut bytes).map(|_| bytes)
    };
    tokio::task::spawn_blocking(read).await?
}
