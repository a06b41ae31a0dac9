//! Wires mission into the user's own config for an agent, or takes it out again.
//!
//! Every file is read and edited in memory before any is written, so a config that we cannot parse
//! changes nothing. What is not ours stays as it was, comments and layout included.

pub(super) mod commands;
pub(super) mod json;
pub(super) mod part;
#[cfg(test)]
mod tests;

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde_json::json;

use self::part::{HOOK, MARK, Part, Parts, Wiring};
use super::{claude, codex, gemini, opencode};
use crate::{
    config::profiles,
    model::{Context, Env, Reason, Result, refuse},
};

/// Returns the files that changed. Blocks.
pub fn apply(agent: &str, env: &Env, program: &Path, remove: bool) -> Result<Vec<PathBuf>> {
    let Some(home) = env.get("HOME").map(Path::new) else { refuse!(BadRequest, "HOME is not set") };
    let parts = parts(agent, env, &program.to_string_lossy())?;
    // Two integrations at once would each write a file without the other's change.
    let _lock = File::open(home)
        .and_then(|folder| folder.lock().map(|()| folder))
        .or_fail(Reason::Storage, format!("cannot lock {}", home.display()))?;

    let mut changes = Vec::new();
    for parts in parts.chunk_by(|a, b| a.0 == b.0) {
        let path = &parts[0].0;
        let old = read(path).or_fail(Reason::Storage, format!("cannot read {}", path.display()))?;
        let body = old.trim_start_matches('\u{feff}');
        let new = parts.iter().try_fold(body.to_owned(), |text, (_, part)| edit(agent, &text, part, remove));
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

fn parts(agent: &str, env: &Env, program: &str) -> Result<Parts> {
    let parts = match agent {
        "claude" => claude::parts,
        "codex" => codex::parts,
        "opencode" => opencode::parts,
        "gemini" => gemini::parts,
        _ => {
            let error = Reason::AgentNotFound.because(format!("there is no integration for {agent:?}"));
            return Err(error
                .hint("use claude, codex, opencode or gemini; any other MCP client can run `mission mcp`"));
        }
    };
    let Some(folder) = profiles::config_folder(agent, env) else {
        refuse!(Internal, "{agent} has no config folder")
    };
    let quoted = shlex::try_quote(program).or_fail(Reason::BadRequest, "mission's own path")?;
    let handler = json!({"type": "command", "command": format!("{quoted}{HOOK}")});
    let parts = parts(Wiring { env, folder: &folder, program, handler });
    Ok(parts.into_iter().map(|(path, part)| (folder.join(path), part)).collect())
}

/// An empty text stands for no file.
fn edit(agent: &str, text: &str, part: &Part, remove: bool) -> Result<String> {
    match part {
        // The user has a file of their own by this name.
        Part::File(_) if !text.is_empty() && !text.contains(MARK) => Ok(text.to_owned()),
        Part::File(_) if remove => Ok(String::new()),
        Part::File(ours) => Ok(ours.clone()),
        Part::Server(key, server) => json::edit(text, |root| json::server(root, key, server, remove)),
        Part::Hooks(handler) => {
            let events = profiles::named(agent).map_or(&[][..], |profile| &profile.integrated_hooks);
            json::edit(text, |root| json::hooks(root, events, handler, remove))
        }
        Part::OwnServer(server, edit) => edit(text, server, remove),
    }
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
            #[expect(
                clippy::let_underscore_must_use,
                reason = "this fails if the user keeps something else there, which is as it should be"
            )]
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
