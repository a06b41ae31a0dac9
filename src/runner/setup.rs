//! The commands that prepare a worktree: detected installs, and the user's own, whose exports last.

use std::{
    collections::BTreeMap,
    io,
    io::Read,
    path::Path,
    process::{Command, Stdio},
};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::{
    isolation::Isolation,
    model::{Context, Detected, Env, Reason, Result, Script, text},
    sandbox::{Network, Sandbox},
    toolchain::{PythonEnvironment, Toolchain},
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

/// Makes the virtualenv `$2` unless it is there, hides it from git, and activates it.
const IN_VIRTUALENV: &str = r#"test -e "$2/pyvenv.cfg" || {make} || exit
echo '*' >"$2/.gitignore"
export VIRTUAL_ENV="$2" PATH="$2/bin:$PATH""#;

/// The shell changes these by itself.
const SHELLS_OWN: [&str; 4] = ["PWD", "OLDPWD", "SHLVL", "_"];

/// One set-up command of the user's.
pub struct SetupCommand {
    pub command: Command,
    saved: NamedTempFile,
}

impl SetupCommand {
    /// The environment passes through a file in `folder`, which must be private.
    pub fn new(script: &str, isolation: &Isolation, folder: &Path) -> Result<Self> {
        let folder = isolation.sandbox.as_ref().map_or(folder.to_owned(), Sandbox::builds);
        let saved = NamedTempFile::new_in(&folder).or_fail(Reason::Storage, folder.display())?;
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", SAVING_EXPORTS, "sh", script])
            .arg(saved.path())
            .env_clear()
            .envs(isolation.env.iter());
        Ok(Self { command: isolation.confine(command, Network::Outside)?, saved })
    }

    /// What the command changed, once it has run. One that ended in `exec` changed nothing.
    pub fn exports(&self) -> io::Result<Exports> {
        // The command could have put a link in the file's place.
        let mut bytes = Vec::new();
        self.saved.as_file().read_to_end(&mut bytes)?;
        let saved = String::from_utf8_lossy(&bytes);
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

/// A project's install as people are shown it, and the command that runs it in its folder. `None` if it has none.
pub fn install_command(project: &Detected, isolation: &Isolation) -> Result<Option<(String, Command)>> {
    let (Some(toolchain), Some(install)) = (Toolchain::named(&project.name), &project.install) else {
        return Ok(None);
    };
    let mut env = isolation.env.clone();
    for (key, value) in toolchain.ecosystem.install_env {
        if value.is_empty() { env.remove(key) } else { env.set(key, value) }
    }
    let mut command = Command::new("/bin/sh");
    command.env_clear().envs(env.iter());
    // A job may start from a commit that lacks the project's folder.
    let enter = format!("cd ./{} || exit", text::shell_word(&project.dir));
    match toolchain.python {
        Some(PythonEnvironment::MadeBy(make)) => {
            let (interpreter, virtualenv) = isolation.virtualenv_to_make(&project.dir);
            let script = format!("{enter}\n{}\n{install}", IN_VIRTUALENV.replace("{make}", make));
            command.args(["-c", &script, "sh"]).arg(interpreter).arg(virtualenv)
        }
        Some(PythonEnvironment::MadeByTool) | None => command.args(["-c", &format!("{enter}\n{install}")]),
    };
    let mut command = isolation.confine(command, Network::Outside)?;
    command.stdin(Stdio::null());
    Ok(Some((Script::new(&project.dir, install).line_from_root(), command)))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn after(script: &str) -> Env {
        let folder = tempfile::tempdir().unwrap();
        let mut env = Env::default();
        for key in ["KEPT", "GONE", "odd.name"] {
            env.set(key, "before");
        }
        fs::write(folder.path().join("activate"), "export NEW='two\nlines'").unwrap();
        let mut setup = SetupCommand::new(
            script,
            &Isolation::new(Default::default(), env.clone()).unwrap(),
            folder.path(),
        )
        .unwrap();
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
