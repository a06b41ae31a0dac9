//! Wires mission into the user's own config for an agent, or takes it out again.
//!
//! Every file is read and edited in memory before any is written, so a config that we cannot parse
//! changes nothing. What is not ours stays as it was, comments and layout included.

mod commands;
mod json;
#[cfg(test)]
mod tests;
mod toml;

use std::{
    fs::{
        File, {self},
    },
    io::{
        Write, {self},
    },
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use super::{OPENCODE_PLUGIN, trust};
use crate::{
    model::{
        agent::Invocation,
        env::Env,
        error::{Context, Reason, Result},
    },
    refuse,
};

/// In each file that is wholly ours.
const MARK: &str = "Written by mission";

/// Ends each of our hook commands.
const HOOK: &str = " hook --integrated";

/// `mc_wait` may rightly take this long.
const DAY_IN_SECONDS: i64 = 86_400;

/// What we add to one file.
enum Part {
    File(String),
    /// An entry named `mission` in the object of this name.
    Server(&'static str, Value),
    /// Our handler, for each of these events.
    Hooks(&'static [&'static str], Value),
    /// The server for Gemini, which also needs to show its errors.
    GeminiServer(Value),
    /// The program, as an MCP server in Codex's TOML.
    CodexServer(String),
}

/// Returns the files that changed. Blocks.
pub fn apply(agent: &str, env: &Env, program: &Path, remove: bool) -> Result<Vec<PathBuf>> {
    let Some(home) = env.get("HOME").map(Path::new) else { refuse!(BadRequest, "HOME is not set") };
    let parts = parts(agent, env, home, &program.to_string_lossy())?;
    // Two integrations at once would each write a file without the other's change.
    let _lock = File::open(home)
        .and_then(|folder| folder.lock().map(|()| folder))
        .or_fail(Reason::Storage, format!("cannot lock {}", home.display()))?;

    let mut changes = Vec::new();
    for parts in parts.chunk_by(|a, b| a.0 == b.0) {
        let path = &parts[0].0;
        let old = read(path).or_fail(Reason::Storage, format!("cannot read {}", path.display()))?;
        let body = old.trim_start_matches('\u{feff}');
        let new = parts.iter().try_fold(body.to_owned(), |text, (_, part)| edit(&text, part, remove));
        let new = new.map_err(|error| error.about(path.display()).hint("nothing was changed"))?;
        if new != body {
            changes.push((path.clone(), format!("{}{new}", &old[..old.len() - body.len()])));
        }
    }
    for (path, text) in &changes {
        write(path, text).or_fail(Reason::Storage, format!("cannot write {}", path.display()))?;
    }
    Ok(changes.into_iter().map(|(path, _)| path).collect())
}

fn parts(agent: &str, env: &Env, home: &Path, program: &str) -> Result<Vec<(PathBuf, Part)>> {
    let folder = |variable, default: &str| env.get(variable).map_or(home.join(default), PathBuf::from);
    let quoted = shlex::try_quote(program).or_fail(Reason::BadRequest, "mission's own path")?;
    let handler = json!({"type": "command", "command": format!("{quoted}{HOOK}")});
    let (root, mut parts, commands): (_, _, commands::Format) = match agent {
        "claude" => {
            let events = &[
                "SessionStart",
                "UserPromptSubmit",
                "PermissionRequest",
                "PostToolUse",
                "Stop",
                "StopFailure",
                "SessionEnd",
            ];
            let server = json!({"command": program, "args": ["mcp"], "alwaysLoad": true});
            let parts = vec![
                (folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"), Part::Server("mcpServers", server)),
                ("settings.json".into(), Part::Hooks(events, handler)),
            ];
            (folder("CLAUDE_CONFIG_DIR", ".claude"), parts, commands::claude)
        }
        "codex" => {
            let events = &[
                "SessionStart",
                "UserPromptSubmit",
                "PermissionRequest",
                "PostToolUse",
                "Stop",
                "Interrupt",
                "SessionEnd",
            ];
            let parts = vec![
                ("config.toml".into(), Part::CodexServer(program.to_owned())),
                ("hooks.json".into(), Part::Hooks(events, handler)),
            ];
            (folder("CODEX_HOME", ".codex"), parts, commands::codex)
        }
        "opencode" => {
            let root = folder("XDG_CONFIG_HOME", ".config").join("opencode");
            let config =
                if root.join("opencode.jsonc").exists() { "opencode.jsonc" } else { "opencode.json" };
            let server =
                json!({"type": "local", "command": [program, "mcp"], "timeout": DAY_IN_SECONDS * 1000});
            let plugin = Invocation { values: [("mission", program)].into(), ..Default::default() }
                .fill(&OPENCODE_PLUGIN.replace(r#"["hook"]"#, r#"["hook", "--integrated"]"#));
            let parts = vec![
                (config.into(), Part::Server("mcp", server)),
                ("plugins/mission.js".into(), Part::File(plugin)),
            ];
            (root, parts, commands::claude)
        }
        "gemini" => {
            // Gemini's workers depend on these too, and must be able to report without a dialog.
            let events =
                &["SessionStart", "BeforeAgent", "AfterTool", "Notification", "AfterAgent", "SessionEnd"];
            let server =
                json!({"command": program, "args": ["mcp"], "trust": true, "timeout": DAY_IN_SECONDS * 1000});
            let mut handler = handler;
            handler["name"] = "mission".into();
            let parts = vec![
                ("settings.json".into(), Part::GeminiServer(server)),
                ("settings.json".into(), Part::Hooks(events, handler)),
            ];
            (trust::gemini_folder(env).unwrap_or_default(), parts, commands::gemini)
        }
        _ => {
            let error = Reason::AgentNotFound.because(format!("there is no integration for {agent:?}"));
            return Err(error
                .hint("use claude, codex, opencode or gemini; any other MCP client can run `mission mcp`"));
        }
    };
    parts.extend(commands::ALL.iter().map(commands).map(|(name, text)| (name.into(), Part::File(text))));
    Ok(parts.into_iter().map(|(path, part)| (root.join(path), part)).collect())
}

/// An empty text stands for no file.
fn edit(text: &str, part: &Part, remove: bool) -> Result<String> {
    match part {
        // The user has a file of their own by this name.
        Part::File(_) if !text.is_empty() && !text.contains(MARK) => Ok(text.to_owned()),
        Part::File(_) if remove => Ok(String::new()),
        Part::File(ours) => Ok(ours.clone()),
        Part::Server(key, server) => json::edit(text, |root| json::server(root, key, server, remove)),
        Part::Hooks(events, handler) => json::edit(text, |root| json::hooks(root, events, handler, remove)),
        Part::GeminiServer(server) => json::edit(text, |root| json::gemini_server(root, server, remove)),
        Part::CodexServer(program) => toml::server(text, program, remove),
    }
}

/// Whether an MCP server named `mission` is to be edited. Someone else's is refused, or left alone.
fn may_edit_server(command_line: &[&str], remove: bool) -> Result<bool> {
    let ours = matches!(command_line, [_, "mcp"]);
    if !ours && !remove {
        refuse!(AlreadyExists, "another MCP server is already named \"mission\"; rename or remove it");
    }
    Ok(ours)
}

fn read(path: &Path) -> io::Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => read,
    }
}

/// Replaces the file in one step. It keeps its mode, and a link into the user's dotfiles stays a link.
fn write(path: &Path, text: &str) -> io::Result<()> {
    let linked = path.is_symlink();
    if text.is_empty() && !linked {
        fs::remove_file(path)?;
        if path.ends_with("SKILL.md")
            && let Some(skill) = path.parent()
        {
            // This fails if the user keeps something else there, which is as it should be.
            let _ = fs::remove_dir(skill);
        }
        return Ok(());
    }
    let path = if linked { path.canonicalize()? } else { path.to_owned() };
    let text = if text.is_empty() && path.to_string_lossy().contains(".json") { "{}\n" } else { text };
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Ok(old) = fs::metadata(&path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}
