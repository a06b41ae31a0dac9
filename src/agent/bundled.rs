//! The definitions and profiles of the agents that come with mission.

use super::opencode;

/// Each agent's name and YAML.
pub(super) const BUNDLED: &[(&str, &str)] = &[
    ("shell", include_str!("bundled/shell.yaml")),
    ("claude", include_str!("bundled/claude.yaml")),
    ("codex", include_str!("bundled/codex.yaml")),
    ("opencode", include_str!("bundled/opencode.yaml")),
    ("gemini", include_str!("bundled/gemini.yaml")),
    ("agy", include_str!("bundled/agy.yaml")),
    ("cursor-agent", include_str!("bundled/cursor-agent.yaml")),
    ("grok", include_str!("bundled/grok.yaml")),
];

/// Entries of a definition's `files` that are kept beside its YAML: agent, file name and text.
pub const BUNDLED_FILES: &[(&str, &str, &str)] = &[("opencode", "plugin.js", opencode::PLUGIN)];

/// Each bundled agent's name, with the two documents of its YAML: its definition, and its profile if it has one.
pub fn bundled() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    BUNDLED.iter().map(|(name, source)| {
        let (definition, profile) = source.split_once("\n---\n").unwrap_or((source, ""));
        (*name, definition, profile)
    })
}
