//! What mission knows of a bundled agent's program, beside how to run it. It holds for an agent that a person
//! has started too, so no config changes it and no job stores it.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use serde::Deserialize;

use super::yaml;
use crate::{
    agent::bundled::bundled,
    model::{Env, Reason},
};

/// A variable's name may have a `*` at its start or its end.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Profile {
    #[serde(skip)]
    pub name: &'static str,
    /// Its place in `PREFERRED`.
    preference: u8,
    /// The oldest that is known to work.
    pub oldest_version: [u32; 3],
    /// The files of instructions that it reads from its own worktree, and not from the checkout.
    pub instructions: Vec<String>,
    /// The name that it gives an MCP server.
    pub mcp_client: String,
    /// The key in an MCP call's `_meta` under which it names its `model`.
    pub mcp_metadata: String,
    /// It gives an MCP server only part of its environment, and none of the keys that a worker needs.
    pub withholds_variables: bool,
    /// They say where the person's own files are, such as its credentials.
    place_variables: Vec<String>,
    /// They describe one session, so work that the agent starts must not inherit them.
    session_variables: Vec<String>,
    shell: Shell,
    /// Where the person's own config for it is: the first of these whose variable is set.
    config_folder: Vec<String>,
    /// The events for which `integrate` adds our hook to that config.
    pub integrated_hooks: Vec<String>,
    /// The checkout's folders to link into a worktree that lacks them.
    pub links: Vec<String>,
}

/// The common variables that an agent sets for its shell commands, along with `marker`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Shell {
    marker: String,
    sets: Vec<String>,
    except: Vec<String>,
}

#[expect(clippy::expect_used, reason = "the profiles are our own, and tests parse them")]
pub static PROFILES: LazyLock<Vec<Profile>> = LazyLock::new(|| {
    let parse = |(name, _, source)| {
        let profile = yaml::parse(source, name, Reason::Internal).expect("our own profiles are valid")?;
        Some(Profile { name, ..profile })
    };
    let mut profiles: Vec<_> = bundled().filter_map(parse).collect();
    profiles.sort_by_key(|profile| profile.preference);
    profiles
});

/// With no agent chosen, the first of these that is installed.
pub static PREFERRED: LazyLock<Vec<&str>> =
    LazyLock::new(|| PROFILES.iter().map(|profile| profile.name).collect());

pub fn named(name: &str) -> Option<&'static Profile> {
    PROFILES.iter().find(|profile| profile.name == name)
}

pub fn config_folder(agent: &str, env: &Env) -> Option<PathBuf> {
    named(agent)?.config_folder.iter().find_map(|place| {
        let (variable, rest) = place.split_once('/').unwrap_or((place, ""));
        Some(Path::new(env.get(variable.strip_prefix('$')?)?).join(rest))
    })
}

pub fn is_place_variable(key: &str) -> bool {
    PROFILES.iter().any(|profile| is_among(key, &profile.place_variables))
}

/// What work started by a client gets of that client's environment, which may be an agent's.
pub fn inherit(vars: impl IntoIterator<Item = (String, String)>) -> Env {
    let mut vars: Vec<_> = vars.into_iter().collect();
    for Profile { session_variables, shell, .. } in PROFILES.iter() {
        if !shell.marker.is_empty() && vars.iter().any(|(key, _)| *key == shell.marker) {
            vars.retain(|(key, _)| !is_among(key, &shell.sets) || is_among(key, &shell.except));
        }
        vars.retain(|(key, _)| !is_among(key, session_variables));
    }
    Env::inherit(vars)
}

fn is_among(key: &str, names: &[String]) -> bool {
    names.iter().any(|name| match name.split_once('*') {
        Some((start, end)) => key.starts_with(start) && key.ends_with(end),
        None => key == name,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_an_agent_sets_for_its_shell_is_dropped_only_under_that_agent() {
        let kept = |keys: &str| {
            let env = inherit(keys.split(' ').map(|key| (key.to_owned(), "1".to_owned())));
            env.iter().map(|(key, _)| key.as_str()).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(kept("CLAUDECODE GIT_CONFIG_COUNT GIT_PAGER"), "GIT_CONFIG_COUNT GIT_PAGER");
        assert_eq!(kept("CODEX_CI CODEX_HOME GIT_PAGER NO_COLOR"), "CODEX_HOME");
        assert_eq!(kept("GEMINI_CLI_IN_SHELL GIT_CONFIG_COUNT GIT_CONFIG_GLOBAL"), "GIT_CONFIG_GLOBAL");
        assert_eq!(*PREFERRED, ["claude", "codex", "opencode", "gemini"]);
    }
}
