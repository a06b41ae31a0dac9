//! What an integration adds to an agent's config, and how we know our own additions.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::model::{Env, Result, refuse};

/// In each file that is wholly ours.
pub const MARK: &str = "Written by mission";

/// Ends each of our hook commands.
pub const HOOK: &str = " hook --integrated";

/// `mc_wait` may rightly take this long.
pub const DAY_IN_SECONDS: i64 = 86_400;

/// What an agent's parts are made from.
pub struct Wiring<'a> {
    pub env: &'a Env,
    /// The agent's config folder.
    pub folder: &'a Path,
    /// The path of mission.
    pub program: &'a str,
    /// The hook that calls it.
    pub handler: Value,
}

/// Each with its file's path from the config folder. The parts of one file follow each other.
pub type Parts = Vec<(PathBuf, Part)>;

/// What we add to one file.
pub enum Part {
    File(String),
    /// An entry named `mission` in the object of this name.
    Server(&'static str, Value),
    /// Our handler, for each of the profile's `integratedHooks`.
    Hooks(Value),
    /// An MCP server's entry, with the function that adds it to a file's text or removes it.
    OwnServer(Value, fn(&str, &Value, bool) -> Result<String>),
}

/// Whether an MCP server named `mission` is to be edited. Someone else's is refused, or left alone.
pub fn may_edit_server(command_line: &[&str], remove: bool) -> Result<bool> {
    let ours = matches!(command_line, [_, "mcp"]);
    if !ours && !remove {
        refuse!(AlreadyExists, "another MCP server is already named \"mission\"; rename or remove it");
    }
    Ok(ours)
}
