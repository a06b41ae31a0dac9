//! What agents pass to their hooks, and what they read back. Each follows Claude Code's shapes.

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use super::transcript::record::count;
use crate::model::{
    Context, Fault, Hook, Reason, Result, Time, Usage, text,
    usage::{Cost, Quota},
};

const MAX_TEXT: usize = 8 << 10;
const TRANSCRIPT_TAIL: u64 = 1 << 20;

pub struct Payload(pub(super) Value);

impl Payload {
    pub fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json).map(Self).or_fail(Reason::BadRequest, "a hook's payload is JSON")
    }

    /// The first of these fields that holds text.
    pub(super) fn first(&self, pointers: &[&str]) -> Option<&str> {
        pointers.iter().filter_map(|pointer| self.0.pointer(pointer)?.as_str()).find(|text| !text.is_empty())
    }

    pub fn name(&self) -> &str {
        self.first(&["/hook_event_name"]).unwrap_or_default()
    }

    /// It goes on a command line, so it must not look like a flag.
    pub fn session(&self) -> Option<&str> {
        self.first(&["/session_id"])
            .filter(|id| id.len() <= 200 && !id.starts_with('-') && !id.contains('\0'))
    }

    pub fn model(&self) -> Option<&str> {
        self.first(&["/model"])
    }

    pub(super) fn tool(&self) -> &str {
        self.first(&["/tool_name", "/details/type"]).unwrap_or_default()
    }

    pub fn prompt(&self) -> &str {
        self.first(&["/prompt"]).unwrap_or_default()
    }

    pub fn transcript(&self) -> Option<PathBuf> {
        self.first(&["/transcript_path"]).map(PathBuf::from)
    }

    /// Set if the hook is a sub-agent's, whose endings are not those of the turn.
    pub fn subagent(&self) -> Option<&str> {
        self.first(&["/agent_id"])
    }

    pub fn is_compaction(&self) -> bool {
        self.0["source"] == "compact"
    }

    pub fn has_background_work(&self) -> bool {
        list(&self.0["background_tasks"]).any(|task| task["status"] == "running")
    }

    /// `None` unless the hook means an error or a limit.
    pub fn fault(&self, hook: Hook, now: Time) -> Option<Fault> {
        let message = self.first(&["/last_assistant_message", "/message"]).unwrap_or_default();
        let code = self.first(&["/error"]).unwrap_or_default();
        let resets_at = unix_time(&self.0["resets_at"]);
        match hook {
            Hook::Error if resets_at.is_none() => Some(Fault::read(code, message, now)),
            Hook::Error | Hook::Limit => {
                Some(Fault::limit(if message.is_empty() { code } else { message }, resets_at))
            }
            // This is how Gemini ends a turn that has failed. Its screen says why.
            Hook::Stop if self.0["prompt_response"] == "[no response text]" => {
                Some(Fault::read("", "the model gave no reply", now))
            }
            _ => None,
        }
    }

    /// The session's totals. Claude Code's status line has only the cost.
    pub fn usage(&self) -> Option<Usage> {
        let told = &self.0["usage"];
        let dollars =
            told["cost"].as_f64().or(self.0["cost"]["total_cost_usd"].as_f64().filter(|cost| *cost > 0.0));
        let usage = Usage {
            input: count(&told["input_tokens"]),
            output: count(&told["output_tokens"]),
            cache_read: count(&told["cache_read_tokens"]),
            cache_write: count(&told["cache_write_tokens"]),
            cost: dollars.and_then(Cost::of_dollars),
        };
        (usage != Usage::default()).then_some(usage)
    }

    pub fn quotas(&self) -> Vec<Quota> {
        let quota = |(key, window): (&str, &str)| {
            let told = &self.0["rate_limits"][key];
            let used_percent = told["used_percentage"].as_f64()?.round() as u32;
            Some(Quota { window: window.to_owned(), used_percent, resets_at: unix_time(&told["resets_at"]) })
        };
        [("five_hour", "5h"), ("seven_day", "7d")].into_iter().filter_map(quota).collect()
    }

    /// What the hook means this time, and the request or last message that it carries.
    pub fn meaning(&self, hook: Hook) -> (Hook, String) {
        let tool = self.tool();
        let said = match hook {
            // A question comes as a request to use the tool that asks it.
            Hook::Permission if matches!(tool, "AskUserQuestion" | "ask_user") => {
                return self.meaning(Hook::Question);
            }
            Hook::Permission => {
                let fields = [
                    "/tool_input/command",
                    "/tool_input/file_path",
                    "/tool_input/url",
                    "/details/command",
                    "/details/filePath",
                    "/message",
                ];
                let whole_input = self.0.get("tool_input").map(Value::to_string).unwrap_or_default();
                text::spelled_out(&text::joined([tool, self.first(&fields).unwrap_or(&whole_input)], ": "))
            }
            Hook::Question => self
                .first(&["/tool_input/questions/0/question", "/message"])
                .unwrap_or("it asks a question")
                .to_owned(),
            _ => self
                .first(&["/last_assistant_message", "/prompt_response", "/error"])
                .unwrap_or_default()
                .to_owned(),
        };
        (hook, shown(&said))
    }

    /// The reply that adds text to the model's context.
    pub fn context(&self, text: &str) -> String {
        json!({"hookSpecificOutput": {"hookEventName": self.name(), "additionalContext": text}}).to_string()
    }
}

/// An agent's text, made fit to show.
pub(super) fn shown(said: &str) -> String {
    let said = text::plain(said);
    let cut = if said.len() > MAX_TEXT { "…" } else { "" };
    format!("{}{cut}", text::start(&said, MAX_TEXT).trim())
}

/// The items of a JSON array. Any other value has none.
pub(super) fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(super) fn unix_time(seconds: &Value) -> Option<Time> {
    let number = seconds.as_f64().or_else(|| seconds.as_str()?.parse().ok());
    number.filter(|seconds| *seconds > 0.0).map(Time::of_unix_seconds)
}

/// The model of the last reply in a transcript of JSON lines. It blocks.
pub fn model_in(transcript: &Path) -> Option<String> {
    let mut file = File::open(transcript).ok()?;
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TRANSCRIPT_TAIL))).ok()?;
    file.read_to_end(&mut tail).ok()?;
    let entries = tail.rsplit(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    // Claude Code's own notices are from the model "<synthetic>".
    entries
        .filter_map(|entry| Payload(entry).first(&["/message/model", "/model"]).map(str::to_owned))
        .find(|model| !model.starts_with('<'))
}
