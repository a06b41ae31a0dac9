//! Gemini: its trusted folders, its config and its transcripts.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use jsonc_parser::cst::CstObject;
use serde_json::{Value, json};

use super::{
    integrate::{
        commands::{self, Command},
        json,
        part::{DAY_IN_SECONDS, MARK, Part, Parts, Wiring},
    },
    transcript::record::{Record, count, first_entry, text},
};
use crate::{
    config::profiles,
    model::{Env, Result, Usage},
};

/// Trust in a checkout passes to its worktrees.
/// A list that is missing or unreadable trusts nothing: Gemini then asks for itself. Blocks.
pub fn is_trusted(env: &Env, checkout: &Path) -> bool {
    verdict(env, checkout).is_some_and(|level| matches!(&*level, "TRUST_FOLDER" | "TRUST_PARENT"))
}

/// As in Gemini, the longest entry that covers the folder decides.
fn verdict(env: &Env, checkout: &Path) -> Option<String> {
    let list = match env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") {
        Some(list) => list.into(),
        None => profiles::config_folder("gemini", env)?.join("trustedFolders.json"),
    };
    let text = fs::read_to_string(list).ok()?;
    let entries: BTreeMap<PathBuf, String> =
        jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &Default::default()).ok()?;
    let checkout = checkout.canonicalize().ok()?;
    let covers = |(path, level): &(PathBuf, String)| {
        let folder = if level == "TRUST_PARENT" { path.parent().unwrap_or(path) } else { path };
        folder.canonicalize().is_ok_and(|folder| checkout.starts_with(folder))
    };
    entries.into_iter().filter(covers).max_by_key(|(path, _)| path.as_os_str().len()).map(|(_, level)| level)
}

/// What `integrate` adds to its config.
pub(super) fn parts(Wiring { program, mut handler, .. }: Wiring) -> Parts {
    // Gemini's workers depend on these too, and must be able to report without a dialog.
    let server =
        json!({"command": program, "args": ["mcp"], "trust": true, "timeout": DAY_IN_SECONDS * 1000});
    let edit =
        |text: &str, server: &Value, remove| json::edit(text, |root| edit_server(root, server, remove));
    handler["name"] = "mission".into();
    let parts =
        [Part::OwnServer(server, edit), Part::Hooks(handler)].map(|part| ("settings.json".into(), part));
    parts.into_iter().chain(commands::files(command)).collect()
}

/// Unless it shows errors in full, Gemini retries an overload or a spent capacity for ever, and shows
/// no sign of that. Our server's entry records whether that setting is ours to take out again.
fn edit_server(root: &CstObject, entry: &Value, remove: bool) -> Result<()> {
    const SETTING: &str = "errorVerbosity";
    const ADDED_SETTING: &str = "mission has also added ui.errorVerbosity";
    const ADDED_SECTION: &str = "mission has also added ui, for its errorVerbosity";
    let note = root.to_serde_value().unwrap_or_default()["mcpServers"]["mission"]["description"].clone();
    let setting = root.object_value("ui").and_then(|ui| ui.get(SETTING));
    let mut entry = entry.clone();
    match setting {
        Some(setting) if remove && note == ADDED_SETTING => setting.remove(),
        Some(setting) if remove && note == ADDED_SECTION => {
            setting.remove();
            json::prune(root, "ui");
        }
        None if !remove => {
            entry["description"] =
                if root.get("ui").is_some() { ADDED_SETTING } else { ADDED_SECTION }.into();
            root.object_value_or_create("ui")
                .ok_or_else(|| json::misshapen("ui"))?
                .append(SETTING, "full".into());
        }
        _ => {}
    }
    json::server(root, "mcpServers", &entry, remove)
}

fn command(Command { name, description, instruction }: &Command) -> (String, String) {
    let text =
        format!("# {MARK}\ndescription = \"{description}\"\nprompt = \"{instruction}\\n\\n{{{{args}}}}\"\n");
    (format!("commands/{name}.toml"), text)
}

/// Messages that it has rewound were still paid for, so they count.
pub(super) fn records(entry: &Value) -> Vec<Record> {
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

pub(super) fn subagent_folder(session: &Path) -> Option<PathBuf> {
    Some(session.parent()?.join(first_entry(session)?["sessionId"].as_str()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_entry_that_covers_the_checkout_decides() {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().to_str().unwrap();
        let env = Env::inherit([("HOME".to_owned(), root.to_owned())]);
        for folder in [".gemini", "code/app", "code/ap", "code/other"] {
            fs::create_dir_all(home.path().join(folder)).unwrap();
        }
        let checkout = home.path().join("code/app");
        assert!(!is_trusted(&env, &checkout));
        for (list, trusted) in [
            (r#"{"~/code/app": "TRUST_FOLDER"}"#, true),
            ("\u{feff}{\r\n// mine\r\n\"~/code\": \"TRUST_FOLDER\"}", true),
            (r#"{"~/code/other": "TRUST_PARENT"}"#, true),
            (r#"{"~/code/ap": "TRUST_FOLDER"}"#, false),
            (r#"{"~/code": "TRUST_FOLDER", "~/code/app": "DO_NOT_TRUST"}"#, false),
            ("{", false),
        ] {
            fs::write(home.path().join(".gemini/trustedFolders.json"), list.replace('~', root)).unwrap();
            assert_eq!(is_trusted(&env, &checkout), trusted, "{list}");
        }
    }
}
