//! Codex: its config and its transcripts.

use std::{
    fs,
    path::{Path, PathBuf},
};

use jiff::{Timestamp, civil, tz::TimeZone};
use serde_json::Value;
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::{
    hook::unix_time,
    integrate::{
        commands::{self, Command},
        part::{DAY_IN_SECONDS, MARK, Part, Parts, Wiring, may_edit_server},
    },
    transcript::record::{Record, count, entries, first_entry, text},
};
use crate::{
    config::profiles,
    model::{
        Context, Env, Fault, Reason, Result, Time, Usage,
        pattern::{Pattern, pattern},
        usage::Quota,
    },
};

/// Codex gives a server only the variables that are listed.
const FORWARDED: [&str; 10] = [
    "TMUX",
    "TMUX_PANE",
    "MISSION_HOME",
    "MISSION_SOCKET",
    "MISSION_JOB",
    "MISSION_JOB_ID",
    "MISSION_PLAN",
    "XDG_STATE_HOME",
    "XDG_DATA_HOME",
    "XDG_CONFIG_HOME",
];

/// It names the day unless that is today.
static RESET: Pattern = pattern(r"(?i)try again at (?:(\w+ \d+)\w\w, (\d+) )?(\d+:\d\d [AP]M)");

/// A list of writable roots on the command line replaces the user's, so ours starts with theirs. These are their items,
/// each followed by a comma. It blocks.
pub fn users_writable_roots(env: &Env) -> Option<String> {
    let folder = profiles::config_folder("codex", env)?;
    let config: DocumentMut = fs::read_to_string(folder.join("config.toml")).ok()?.parse().ok()?;
    let roots = config.get("sandbox_workspace_write")?.get("writable_roots")?.as_array()?;
    let as_item = |root: &str| {
        let path = if root.starts_with('~') { root.into() } else { folder.join(root) };
        Value::from(path.to_string_lossy()).to_string() + ","
    };
    Some(roots.iter().filter_map(|root| root.as_str()).map(as_item).collect())
}

/// When a limit ends, by the words of its message. Those leave out the seconds, so this is the end of that minute.
pub(super) fn stated_reset(message: &str, zone: &TimeZone, now: Time) -> Option<Time> {
    let found = RESET.captures(message)?;
    let day = match found.get(1) {
        Some(day) => civil::Date::strptime("%b %d %Y", format!("{} {}", day.as_str(), &found[2])).ok()?,
        None => zone.to_datetime(Timestamp::from_millisecond(now.0).ok()?).date(),
    };
    let time = civil::Time::strptime("%I:%M %p", &found[3]).ok()?;
    Some(Time(zone.to_timestamp(day.to_datetime(time)).ok()?.as_millisecond() + 60_000))
}

/// What `integrate` adds to its config.
pub(super) fn parts(Wiring { program, handler, .. }: Wiring) -> Parts {
    let parts = [
        ("config.toml".into(), Part::OwnServer(program.into(), server)),
        ("hooks.json".into(), Part::Hooks(handler)),
    ];
    parts.into_iter().chain(commands::files(skill)).collect()
}

/// Edits config.toml in place, so that comments and layout stay.
fn server(text: &str, program: &Value, remove: bool) -> Result<String> {
    let program = program.as_str().unwrap_or_default();
    let mut config: DocumentMut = text.parse().or_fail(Reason::BadConfig, "it is not TOML")?;
    let before = config.to_string();
    let mut unseen = Table::new();
    unseen.set_implicit(true);
    let servers = config.entry("mcp_servers").or_insert(Item::Table(unseen)).as_table_like_mut();
    let servers = servers.ok_or_else(|| Reason::BadConfig.because("mcp_servers is not a table"))?;
    if let Some(entry) = servers.get("mission") {
        let args = entry.get("args").and_then(Item::as_array).into_iter().flatten();
        let words = entry.get("command").and_then(Item::as_value).into_iter().chain(args);
        if !may_edit_server(&words.filter_map(|word| word.as_str()).collect::<Vec<_>>(), remove)? {
            return Ok(text.to_owned());
        }
    }
    if remove {
        servers.remove("mission");
    } else {
        if !servers.contains_key("mission") {
            servers.insert("mission", toml_edit::table());
        }
        let entry = &mut config["mcp_servers"]["mission"];
        if entry.get("command").and_then(Item::as_str) != Some(program) {
            entry["command"] = value(program);
        }
        entry["args"].or_insert(value(Array::from_iter(["mcp"])));
        entry["env_vars"].or_insert(value(Array::from_iter(FORWARDED)));
        entry["tool_timeout_sec"].or_insert(value(DAY_IN_SECONDS));
    }
    // The library writes every line ending as LF.
    Ok(match config.to_string() {
        edited if edited == before => text.to_owned(),
        edited if text.contains("\r\n") => edited.replace("\r\n", "\n").replace('\n', "\r\n"),
        edited => edited,
    })
}

/// Codex has skills in place of commands. They are called as `$mc`.
fn skill(Command { name, description, instruction }: &Command) -> (String, String) {
    let text =
        format!("---\n# {MARK}\nname: {name}\ndescription: {description} (mission)\n---\n{instruction}\n");
    (format!("skills/{name}/SKILL.md"), text)
}

/// What a line of its transcript means.
pub(super) fn records(entry: &Value, now: Time) -> Vec<Record> {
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
            let quotas: Vec<_> = windows.filter_map(|key| quota(&payload["rate_limits"][key])).collect();
            if quotas.is_empty() { Vec::new() } else { vec![Record::Quotas(quotas)] }
        }
        ("event_msg", "task_complete") if payload["error"].is_object() => {
            let error = &payload["error"];
            let code = error["codex_error_info"].to_string();
            vec![Record::Error(Fault::read(&code, text(&error["message"]), now))]
        }
        ("event_msg", "task_started") => vec![Record::Activity],
        _ => Vec::new(),
    }
}

fn quota(told: &Value) -> Option<Quota> {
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

/// Sessions are filed by year, month and day, and this one may have run past midnight.
pub(super) fn subagent_folders(session: &Path) -> Vec<PathBuf> {
    let beside = session.parent().unwrap_or(session);
    let newest = |root: &Path| (0..3).try_fold(root.to_owned(), |folder, _| entries(&folder).max());
    [beside.to_owned()].into_iter().chain(beside.ancestors().nth(3).and_then(newest)).collect()
}

/// Those folders hold other sessions too. `None` if the file does not say yet.
pub(super) fn is_subagent(session: &Path, file: &Path) -> Option<bool> {
    let own = first_entry(session)?;
    let other = first_entry(file)?;
    let parent = &other["payload"]["source"]["subagent"]["thread_spawn"]["parent_thread_id"];
    let id = own["payload"]["id"].as_str()?;
    Some(*parent == id || other["payload"]["session_id"] == id)
}
