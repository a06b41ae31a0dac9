//! Hands each question about a transcript to the agent whose format it has.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::record::{Record, entries};
use crate::{
    agent::{claude, codex, gemini},
    model::{id::Time, words},
};

words! {
    /// Whose format the file is in that hooks name as `transcript_path`.
    pub enum TranscriptFormat { Claude, Codex, Gemini }
}

pub fn read(format: TranscriptFormat, entry: &Value, now: Time) -> Vec<Record> {
    match format {
        TranscriptFormat::Claude => claude::records(entry, now),
        TranscriptFormat::Codex => codex::records(entry, now),
        TranscriptFormat::Gemini => gemini::records(entry),
    }
}

/// The transcripts that may be those of the session's sub-agents.
pub fn subagent_candidates(format: TranscriptFormat, session: &Path) -> Vec<PathBuf> {
    let folders = match format {
        TranscriptFormat::Claude => vec![claude::subagent_folder(session)],
        TranscriptFormat::Codex => codex::subagent_folders(session),
        TranscriptFormat::Gemini => Vec::from_iter(gemini::subagent_folder(session)),
    };
    let is_transcript =
        |file: &PathBuf| file != session && file.extension().is_some_and(|end| end == "jsonl");
    folders.iter().flat_map(|folder| entries(folder)).filter(is_transcript).collect()
}

/// `None` if the file does not say yet.
pub fn is_subagent(format: TranscriptFormat, session: &Path, file: &Path) -> Option<bool> {
    if format == TranscriptFormat::Codex { codex::is_subagent(session, file) } else { Some(true) }
}
