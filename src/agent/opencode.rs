//! OpenCode: its config, and the plugin that stands in for hooks.

use serde_json::json;

use super::integrate::{
    commands,
    part::{DAY_IN_SECONDS, Part, Parts, Wiring},
};
use crate::model::agent::Invocation;

pub(super) const PLUGIN: &str = include_str!("bundled/opencode.js");

/// What `integrate` adds to its config.
pub(super) fn parts(Wiring { folder, program, .. }: Wiring) -> Parts {
    let config = if folder.join("opencode.jsonc").exists() { "opencode.jsonc" } else { "opencode.json" };
    let server = json!({"type": "local", "command": [program, "mcp"], "timeout": DAY_IN_SECONDS * 1000});
    let plugin = Invocation { values: [("mission", program)].into(), ..Default::default() }
        .fill(&PLUGIN.replace(r#"["hook"]"#, r#"["hook", "--integrated"]"#));
    let parts =
        [(config.into(), Part::Server("mcp", server)), ("plugins/mission.js".into(), Part::File(plugin))];
    parts.into_iter().chain(commands::files(commands::markdown)).collect()
}
