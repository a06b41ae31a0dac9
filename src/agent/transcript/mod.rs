//! Reads an agent's own record of a session, for its usage and its errors.
//!
//! Each reading takes up where the last one stopped, and holds one line at a time.

pub(super) mod record;
#[cfg(test)]
mod tests;

use std::{
    collections::HashMap,
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use jiff::tz::TimeZone;
use serde_json::Value;

use self::record::{MAX_LINE, Record, entries};
use crate::{
    agent::{claude, codex, gemini},
    model::{Env, Fault, Time, Usage, agent::fault::FaultKind, id::stable_hash, usage::Quota, words},
};

pub struct Transcript {
    format: TranscriptFormat,
    path: PathBuf,
    /// The one in which the agent tells the time.
    zone: TimeZone,
    /// How far each file has been read: the session's own, and its sub-agents'.
    offsets: HashMap<PathBuf, u64>,
    /// The files that might have been a sub-agent's, and whether they are.
    candidates: HashMap<PathBuf, bool>,
    /// By the hash of the reply's id. Agents record one reply several times.
    replies: HashMap<u64, Usage>,
    reading: Reading,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RecordedError {
    /// The same in every reading.
    pub id: u64,
    pub fault: Fault,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    pub usage: Usage,
    pub quotas: Vec<Quota>,
    /// Set if the last turn has ended in an error.
    pub error: Option<RecordedError>,
}

impl Transcript {
    /// `env` is the agent's.
    pub fn new(format: TranscriptFormat, path: PathBuf, env: &Env) -> Self {
        let named =
            |name: &str| TimeZone::get(name.trim_start_matches(':')).or_else(|_| TimeZone::posix(name)).ok();
        Self {
            format,
            path,
            zone: env.get("TZ").and_then(named).unwrap_or_else(TimeZone::system),
            offsets: HashMap::new(),
            candidates: HashMap::new(),
            replies: HashMap::new(),
            reading: Reading::default(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// All that the files say by now. It blocks.
    pub fn read(&mut self, now: Time) -> Reading {
        for file in subagent_candidates(self.format, &self.path) {
            if !self.candidates.contains_key(&file)
                && let Some(is_ours) = is_subagent(self.format, &self.path, &file)
            {
                self.candidates.insert(file, is_ours);
            }
        }
        let subagents = self.candidates.iter().filter(|(_, is_ours)| **is_ours).map(|(file, _)| file.clone());
        for file in [self.path.clone()].into_iter().chain(subagents).collect::<Vec<_>>() {
            // Agents name the file before they make it.
            if let Err(error) = self.read_file(&file, now) {
                tracing::debug!(%error, file = %file.display(), "could not read a transcript");
            }
        }
        self.reading.usage = Usage { cost: self.reading.usage.cost, ..self.replies.values().copied().sum() };
        self.reading.clone()
    }

    fn read_file(&mut self, path: &Path, now: Time) -> io::Result<()> {
        // Opening a pipe would block.
        let facts = path.metadata()?;
        if !facts.is_file() {
            return Ok(());
        }
        // A file that has shrunk was written anew.
        let mut offset = self.offsets.get(path).copied().filter(|known| *known <= facts.len()).unwrap_or(0);
        let mut reader = BufReader::with_capacity(64 << 10, File::open(path)?);
        reader.seek(SeekFrom::Start(offset))?;
        let mut line = Vec::new();
        loop {
            line.clear();
            let mut length = (&mut reader).take(MAX_LINE).read_until(b'\n', &mut line)? as u64;
            if line.ends_with(b"\n") {
                let parsed = serde_json::from_slice(&line).map(|entry| records(self.format, &entry, now));
                for record in parsed.unwrap_or_default() {
                    self.take_in(record, path, offset, now);
                }
            } else if length == MAX_LINE {
                length += reader.skip_until(b'\n')? as u64;
            } else {
                // The rest of the line is still being written.
                self.offsets.insert(path.to_owned(), offset);
                return Ok(());
            }
            offset += length;
        }
    }

    fn take_in(&mut self, record: Record, file: &Path, offset: u64, now: Time) {
        match record {
            Record::Reply { id, usage } => {
                let known = self.replies.entry(stable_hash(id.as_bytes())).or_default();
                *known = *known + usage.since(*known);
            }
            // A sub-agent's turns are its own.
            _ if file != self.path => {}
            Record::Cost(cost) => self.reading.usage.cost = Some(cost),
            Record::Quotas(quotas) => self.reading.quotas = quotas,
            Record::Activity => self.reading.error = None,
            Record::Error(mut fault) => {
                if fault.kind == FaultKind::Limit {
                    let spent = self.reading.quotas.iter().filter(|quota| quota.used_percent >= 100);
                    fault.resets_at = fault.resets_at.or(spent.filter_map(|quota| quota.resets_at).max());
                    fault.resets_at =
                        fault.resets_at.or_else(|| codex::stated_reset(&fault.message, &self.zone, now));
                }
                let id = stable_hash(format!("{} {offset}", file.display()).as_bytes());
                self.reading.error = Some(RecordedError { id, fault });
            }
        }
    }
}

words! {
    /// Whose format the file is in that hooks name as `transcript_path`.
    pub enum TranscriptFormat { Claude, Codex, Gemini }
}

fn records(format: TranscriptFormat, entry: &Value, now: Time) -> Vec<Record> {
    match format {
        TranscriptFormat::Claude => claude::records(entry, now),
        TranscriptFormat::Codex => codex::records(entry, now),
        TranscriptFormat::Gemini => gemini::records(entry),
    }
}

/// The transcripts that may be those of the session's sub-agents.
fn subagent_candidates(format: TranscriptFormat, session: &Path) -> Vec<PathBuf> {
    let folders = match format {
        TranscriptFormat::Claude => claude::subagent_folders(session),
        TranscriptFormat::Codex => codex::subagent_folders(session),
        TranscriptFormat::Gemini => Vec::from_iter(gemini::subagent_folder(session)),
    };
    let is_transcript =
        |file: &PathBuf| file != session && file.extension().is_some_and(|end| end == "jsonl");
    folders.iter().flat_map(|folder| entries(folder)).filter(is_transcript).collect()
}

/// `None` if the file does not say yet.
fn is_subagent(format: TranscriptFormat, session: &Path, file: &Path) -> Option<bool> {
    if format == TranscriptFormat::Codex { codex::is_subagent(session, file) } else { Some(true) }
}
