//! The commands that prepare a worktree: detected installs, and the user's own, whose exports last.

use std::{
    collections::BTreeMap,
    fs, io,
    path::Path,
    process::{Command, Stdio},
};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::{
    isolation::Isolation,
    model::env::Env,
    toolchain::{Project, PythonEnvironment, Toolchain},
};

/// Runs the command `$1`, and then saves the environment in the file `$2`, also if the command calls
/// `exit` or sets a trap of its own. Debian's sh lacks `source`.
const SAVING_EXPORTS: &str = r#"mission_command=$1 mission_file=$2
set --
command -v source >/dev/null || source() { . "$@"; }
mission_save() { /usr/bin/env -0 >"$mission_file"; }
trap mission_save EXIT
eval "$mission_command"
mission_status=$?
mission_save
exit $mission_status"#;

/// The shell changes these by itself.
const SHELLS_OWN: [&str; 4] = ["PWD", "OLDPWD", "SHLVL", "_"];

/// One set-up command of the user's.
pub struct SetupCommand {
    pub command: Command,
    saved: NamedTempFile,
}

impl SetupCommand {
    /// The environment passes through a file in `folder`, which must be private.
    pub fn new(script: &str, env: &Env, folder: &Path) -> io::Result<Self> {
        let saved = NamedTempFile::new_in(folder)?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SAVING_EXPORTS, "sh", script]).arg(saved.path()).env_clear().envs(env.iter());
        Ok(Self { command, saved })
    }

    /// What the command changed, once it has run. One that ended in `exec` changed nothing.
    pub fn exports(&self) -> io::Result<Exports> {
        let saved = String::from_utf8_lossy(&fs::read(self.saved.path())?).into_owned();
        if saved.is_empty() {
            return Ok(Exports::default());
        }
        let after: BTreeMap<_, _> = saved.split('\0').filter_map(|pair| pair.split_once('=')).collect();
        let before: BTreeMap<_, _> =
            self.command.get_envs().filter_map(|(key, value)| key.to_str().zip(value?.to_str())).collect();
        // Some shells drop the variables whose names they could not spell, and those stay as they were.
        let is_shell_name = |key: &str| key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let keys = before.keys().chain(after.keys());
        let changed = keys.filter(|key| {
            // macOS hides the loader's variables from its own programs, `env` among them.
            let is_visible = is_shell_name(key) && !key.starts_with("DYLD_");
            before.get(*key) != after.get(*key) && is_visible && !SHELLS_OWN.contains(key)
        });
        Ok(Exports(changed.map(|key| (key.to_string(), after.get(key).map(ToString::to_string))).collect()))
    }
}

/// The variables that set-up commands set, or unset.
#[derive(Default, Serialize, Deserialize)]
pub struct Exports(BTreeMap<String, Option<String>>);

impl Exports {
    pub fn apply(&self, env: &mut Env) {
        for (key, value) in &self.0 {
            match value {
                Some(value) => env.set(key, value),
                None => env.remove(key),
            }
        }
    }

    pub fn add(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}

/// One run of a toolchain's install.
#[derive(Clone, Serialize, Deserialize)]
pub struct Install {
    pub toolchain: String,
    /// The dependencies are in place, and only the project's own install scripts must run again.
    pub is_rerun: bool,
}

/// An install as it would run in one worktree.
pub enum Installer {
    Ready {
        script: String,
        command: Box<Command>,
    },
    NothingToInstall,
    /// It would write into the user's own Python environment.
    Unsafe,
}

pub const UNSAFE_INSTALL: &str =
    "no Python environment of the worktree's own could be made, so nothing was installed";

impl Install {
    /// The command is chosen from the worktree's files, as the checkout's lock file may be untracked.
    pub fn prepare(&self, isolation: &Isolation) -> Installer {
        let project = Project { root: &isolation.site.worktree, env: &isolation.env };
        let Some(toolchain) = Toolchain::named(&self.toolchain) else { return Installer::NothingToInstall };
        let Some(install) = toolchain.install_command(project) else { return Installer::NothingToInstall };
        let script = match toolchain.rerun {
            Some(rerun) if self.is_rerun => rerun.to_owned(),
            _ => install,
        };
        let mut env = isolation.env.clone();
        match toolchain.python {
            Some(PythonEnvironment::Active) if !isolation.has_own_python() => return Installer::Unsafe,
            Some(PythonEnvironment::MadeByTool) => env.remove("VIRTUAL_ENV"),
            _ => {}
        }
        for (key, value) in toolchain.ecosystem.install_env {
            if value.is_empty() { env.remove(key) } else { env.set(key, value) }
        }
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &script]).env_clear().envs(env.iter()).stdin(Stdio::null());
        Installer::Ready { script, command: Box::new(command) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(script: &str) -> Env {
        let folder = tempfile::tempdir().unwrap();
        let mut env = Env::default();
        for key in ["KEPT", "GONE", "odd.name"] {
            env.set(key, "before");
        }
        fs::write(folder.path().join("activate"), "export NEW='two\nlines'").unwrap();
        let mut setup = SetupCommand::new(script, &env, folder.path()).unwrap();
        assert!(setup.command.current_dir(folder.path()).status().unwrap().success(), "{script}");
        setup.exports().unwrap().apply(&mut env);
        env
    }

    #[test]
    fn exports_last_however_the_command_ends() {
        for ending in ["cd /", "exit 0", "trap true EXIT", "PATH=/nowhere # a comment"] {
            let env = after(&format!("source ./activate; unset GONE; private=1; {ending}"));
            let variables: Vec<_> = env.iter().filter(|(key, _)| *key != "PATH").collect();
            let expected = r#"[("KEPT", "before"), ("NEW", "two\nlines"), ("odd.name", "before")]"#;
            assert_eq!(format!("{variables:?}"), expected, "{ending}");
        }
    }

    #[test]
    fn a_command_that_ends_in_exec_changes_nothing() {
        assert_eq!(after("unset GONE; exec true").get("GONE"), Some("before"));
    }
}
