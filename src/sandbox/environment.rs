//! The variables of a confined command: no keys of the user's, and package caches of its own.

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{
    model::{Env, secrets},
    toolchain,
};

/// These lead to programs that act with the user's rights, or to caches that are out of reach.
const UNREACHABLE: [&str; 7] = [
    "SSH_AUTH_SOCK",
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "DOCKER_HOST",
    "TMUX",
    "RUSTC_WRAPPER",
    "MISSION_SOCKET",
];
const NPM_SETTINGS: &str = "npmrc";

/// `own` is the user's environment. What CI, a service or a set-up command has set stays.
pub fn apply(command: &mut Command, own: &Env, caches: &Path, private: &Path) {
    for (name, value) in own.iter().filter(|(name, value)| secrets::is_key(name, value)) {
        if command.get_envs().any(|set| set == (name.as_ref(), Some(value.as_ref()))) {
            command.env_remove(name);
        }
    }
    for name in UNREACHABLE {
        command.env_remove(name);
    }
    let of_tools = toolchain::ecosystems().flat_map(|ecosystem| ecosystem.cache_variables);
    for name in of_tools.chain(&["XDG_CACHE_HOME"]) {
        // npm takes its variables in either case.
        command.env_remove(name.to_uppercase()).env(name, caches.join(name.to_lowercase()));
    }
    command.env_remove("NPM_CONFIG_USERCONFIG").env("npm_config_userconfig", private.join(NPM_SETTINGS));
    // It runs the hooks that it has installed from a folder that it cannot write.
    if let Some(hooks) = in_home(own, ".cache/pre-commit").filter(|folder| folder.exists()) {
        command.env("PRE_COMMIT_HOME", hooks);
    }
}

/// npm has its registry and its tokens in one file, so it gets a copy without the tokens.
pub fn write_settings(own: &Env, private: &Path) -> io::Result<()> {
    let text = in_home(own, ".npmrc").and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default();
    let is_key = |line: &str| line.starts_with("//") || line.starts_with('_') || line.starts_with("key");
    let kept: String = text
        .split_inclusive('\n')
        .filter(|line| !is_key(line.trim_start_matches(['\u{feff}', ' ', '\t'])))
        .collect();
    fs::write(private.join(NPM_SETTINGS), kept)
}

/// Cargo reads its settings in the folder of its caches. Each pair is a file, and the place for a link to it.
pub fn links(own: &Env, caches: &Path) -> Vec<(PathBuf, PathBuf)> {
    let settings = in_home(own, ".cargo/config.toml").filter(|file| file.exists());
    Vec::from_iter(settings.map(|file| (file, caches.join("cargo_home/config.toml"))))
}

fn in_home(env: &Env, path: &str) -> Option<PathBuf> {
    Some(Path::new(env.get("HOME")?).join(path))
}
