//! Claude Code: its config, its status line and its transcripts.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use super::{
    hook::unix_time,
    integrate::{
        commands,
        part::{Part, Parts, Wiring},
    },
    transcript::record::{Record, count, entries, text},
};
use crate::{
    config::profiles,
    model::{Env, Fault, Time, Usage, usage::Cost},
};

/// Claude Code tells its cost and quotas only to its status line. Ours takes the place of the user's, and runs it.
/// This is the user's own command, from the settings that count most. It blocks.
pub fn users_status_line(env: &Env, checkout: &Path) -> Option<String> {
    let own = profiles::config_folder("claude", env);
    let of_project = ["settings.local.json", "settings.json"].map(|name| checkout.join(".claude").join(name));
    of_project.into_iter().chain(own.map(|folder| folder.join("settings.json"))).find_map(|path| {
        let text = fs::read_to_string(path).ok()?;
        let settings: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
        Some(settings["statusLine"]["command"].as_str()?.to_owned())
    })
}

/// What `integrate` adds to its config.
pub(super) fn parts(Wiring { env, program, handler, .. }: Wiring) -> Parts {
    let server = json!({"command": program, "args": ["mcp"], "alwaysLoad": true});
    // By default this file is beside the config folder, and not in it.
    let state =
        Path::new(env.get("CLAUDE_CONFIG_DIR").or(env.get("HOME")).unwrap_or_default()).join(".claude.json");
    let parts = [(state, Part::Server("mcpServers", server)), ("settings.json".into(), Part::Hooks(handler))];
    parts.into_iter().chain(commands::files(commands::markdown)).collect()
}

/// What a line of its transcript means.
pub(super) fn records(entry: &Value, now: Time) -> Vec<Record> {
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

/// The agents of each workflow have a folder of their own.
pub(super) fn subagent_folders(session: &Path) -> Vec<PathBuf> {
    let folder = session.with_extension("").join("subagents");
    entries(&folder.join("workflows")).chain([folder]).collect()
}
