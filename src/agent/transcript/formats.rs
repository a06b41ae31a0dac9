//! What a line means in each agent's transcript, and where its sub-agents keep theirs.

use std::{
    fs::{
        File, {self},
    },
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::{
    agent::hook::unix_time,
    model::{
        agent::fault::Fault,
        id::Time,
        usage::{Cost, Quota, Usage},
        words,
    },
};

words! {
    /// Whose format the file is in that hooks name as `transcript_path`.
    pub enum TranscriptFormat { Claude, Codex, Gemini }
}

pub enum Record {
    Reply {
        id: String,
        usage: Usage,
    },
    /// The session's total.
    Cost(Cost),
    Quotas(Vec<Quota>),
    Error(Fault),
    /// A turn begins or goes on, so an earlier error is over.
    Activity,
}

pub fn read(format: TranscriptFormat, entry: &Value, now: Time) -> Vec<Record> {
    match format {
        TranscriptFormat::Claude => claude(entry, now),
        TranscriptFormat::Codex => codex(entry, now),
        TranscriptFormat::Gemini => gemini(entry),
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

fn claude(entry: &Value, now: Time) -> Vec<Record> {
    let message = &entry["message"];
    match text(&entry["type"]) {
        "assistant" if entry["isApiErrorMessage"] == true => {
            let said = text(&message["content"][0]["text"]);
            let quota = &entry["quotaLimits"];
            vec![Record::Error(
                match entry["apiError"] == "usage_limit_reached" || quota["status"] == "rejected" {
                    true => Fault::limit(said, unix_time(&quota["resetsAt"])),
                    false => Fault::read(text(&entry["error"]), said, now),
                },
            )]
        }
        "assistant" => {
            let told = &message["usage"];
            let usage = Usage {
                input: count(&told["input_tokens"]),
                output: count(&told["output_tokens"]),
                cache_read: count(&told["cache_read_input_tokens"]),
                cache_write: count(&told["cache_creation_input_tokens"]),
                cost: None,
            };
            vec![Record::Reply { id: text(&message["id"]).to_owned(), usage }, Record::Activity]
        }
        "user" => vec![Record::Activity],
        "cost-state" if entry["hasUnknownModelCost"] != true => {
            Vec::from_iter(entry["totalCostUSD"].as_f64().and_then(Cost::of_dollars).map(Record::Cost))
        }
        _ => Vec::new(),
    }
}

fn codex(entry: &Value, now: Time) -> Vec<Record> {
    let payload = &entry["payload"];
    match (text(&entry["type"]), text(&payload["type"])) {
        ("token_usage_record", _) => {
            // Its input includes what is cached, and its output the reasoning.
            let told = &payload["usage"];
            let cache_read = count(&told["cached_input_tokens"]);
            let cache_write = count(&told["cache_write_input_tokens"]);
            let input = count(&told["input_tokens"]).saturating_sub(cache_read).saturating_sub(cache_write);
            let usage =
                Usage { input, output: count(&told["output_tokens"]), cache_read, cache_write, cost: None };
            vec![Record::Reply { id: text(&payload["response_id"]).to_owned(), usage }]
        }
        ("event_msg", "token_count") => {
            let windows = ["primary", "secondary"].into_iter();
            let quotas: Vec<_> =
                windows.filter_map(|key| codex_quota(&payload["rate_limits"][key])).collect();
            if quotas.is_empty() { Vec::new() } else { vec![Record::Quotas(quotas)] }
        }
        ("event_msg", "task_complete") if payload["error"].is_object() => {
            let error = &payload["error"];
            vec![Record::Error(Fault::read(
                &error["codex_error_info"].to_string(),
                text(&error["message"]),
                now,
            ))]
        }
        ("event_msg", "task_started") => vec![Record::Activity],
        _ => Vec::new(),
    }
}

fn codex_quota(told: &Value) -> Option<Quota> {
    let window = match count(&told["window_minutes"]) {
        minutes @ 1440.. => format!("{}d", minutes / 1440),
        minutes @ 60.. => format!("{}h", minutes / 60),
        minutes => format!("{minutes}m"),
    };
    Some(Quota {
        window,
        used_percent: told["used_percent"].as_f64()? as u32,
        resets_at: unix_time(&told["resets_at"]),
    })
}

/// Messages that it has rewound were still paid for, so they count.
fn gemini(entry: &Value) -> Vec<Record> {
    if entry["type"] != "gemini" {
        return Vec::new();
    }
    let told = &entry["tokens"];
    let cache_read = count(&told["cached"]);
    let usage = Usage {
        input: count(&told["input"]).saturating_sub(cache_read).saturating_add(count(&told["tool"])),
        output: count(&told["output"]).saturating_add(count(&told["thoughts"])),
        cache_read,
        ..Usage::default()
    };
    vec![Record::Reply { id: text(&entry["id"]).to_owned(), usage }]
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The transcripts that may be those of the session's sub-agents.
pub fn subagent_candidates(format: TranscriptFormat, session: &Path) -> Vec<PathBuf> {
    let beside = session.parent().unwrap_or(session);
    let folders: Vec<_> = match format {
        TranscriptFormat::Claude => vec![session.with_extension("").join("subagents")],
        TranscriptFormat::Gemini => Vec::from_iter(
            first_entry(session).and_then(|first| Some(beside.join(first["sessionId"].as_str()?))),
        ),
        // Sessions are filed by year, month and day, and this one may have run past midnight.
        TranscriptFormat::Codex => {
            let newest = |root: &Path| (0..3).try_fold(root.to_owned(), |folder, _| entries(&folder).max());
            [beside.to_owned()].into_iter().chain(beside.ancestors().nth(3).and_then(newest)).collect()
        }
    };
    let is_transcript =
        |file: &PathBuf| file != session && file.extension().is_some_and(|end| end == "jsonl");
    folders.iter().flat_map(|folder| entries(folder)).filter(is_transcript).collect()
}

/// `None` if the file does not say yet.
pub fn is_subagent(format: TranscriptFormat, session: &Path, file: &Path) -> Option<bool> {
    if format != TranscriptFormat::Codex {
        return Some(true);
    }
    let own = first_entry(session)?;
    let other = first_entry(file)?;
    let parent = &other["payload"]["source"]["subagent"]["thread_spawn"]["parent_thread_id"];
    let id = own["payload"]["id"].as_str()?;
    Some(*parent == id || other["payload"]["session_id"] == id)
}

fn first_entry(file: &Path) -> Option<Value> {
    // Opening a pipe would block.
    if !file.is_file() {
        return None;
    }
    let mut line = Vec::new();
    let opened = File::open(file).ok()?;
    BufReader::new(opened.take(super::MAX_LINE)).read_until(b'\n', &mut line).ok()?;
    serde_json::from_slice(&line).ok()
}
