//! Our MCP server in Codex's config.toml, edited in place so that comments and layout stay.

use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::{DAY_IN_SECONDS, may_edit_server};
use crate::model::error::{Context, Reason, Result};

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

pub fn server(text: &str, program: &str, remove: bool) -> Result<String> {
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
