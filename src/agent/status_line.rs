//! Claude Code tells its cost and quotas only to its status line. Ours takes the place of the user's, and runs it.

use std::{fs, path::Path};

use serde_json::Value;

use crate::model::env::Env;

/// The user's own command, from the settings that count most. It blocks.
pub fn users_command(env: &Env, checkout: &Path) -> Option<String> {
    let home = env.get("HOME").map(|home| Path::new(home).join(".claude"));
    let own = env.get("CLAUDE_CONFIG_DIR").map(Into::into).or(home);
    let of_project = ["settings.local.json", "settings.json"].map(|name| checkout.join(".claude").join(name));
    of_project.into_iter().chain(own.map(|folder| folder.join("settings.json"))).find_map(|path| {
        let text = fs::read_to_string(path).ok()?;
        let settings: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
        Some(settings["statusLine"]["command"].as_str()?.to_owned())
    })
}
