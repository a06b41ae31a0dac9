//! Runs the hooks in a sandboxed job's worktree, and the commands that resolve its conflicts, in the sandbox.
//!
//! Even a hook that the job cannot edit may run its code, as `npm test` does.

use std::{
    ffi::OsString,
    fs, io,
    os::unix::fs::PermissionsExt,
    path::Path,
    process::{Command, ExitCode},
    sync::Arc,
};

use super::Git;
use crate::{
    model::{Context, Env, Reason, Result},
    sandbox::{Confinement, Network, Sandbox},
    system::{Program, blocking},
};

/// The first argument with which the binary runs a hook. The worktree's git directory follows, and then the hook.
pub const HOOK: &str = "__hook";

const SCRIPT: &str = include_str!("confined-hook.sh");
/// Our commands run no others in such a worktree.
const HOOKS: [&str; 7] = [
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "post-checkout",
    "pre-merge-commit",
    "post-merge",
];
const ORDERS: &str = "MISSION_CONFINEMENT";

pub fn install_hooks(folder: &Path, scratch: &Path) -> io::Result<()> {
    for name in HOOKS {
        let next = scratch.join(name);
        fs::write(&next, SCRIPT)?;
        fs::set_permissions(&next, fs::Permissions::from_mode(0o700))?;
        fs::rename(next, folder.join(name))?;
    }
    Ok(())
}

impl Git {
    pub fn confined(self, confinement: Confinement) -> Self {
        // Paths that are not UTF-8 leave it empty, and the hooks then fail.
        let orders = serde_json::to_string(&confinement).unwrap_or_default();
        let git = self.with(ORDERS, orders).with("MISSION_BIN", confinement.program.display());
        Self { confinement: Some(Arc::new(confinement)), ..git }
    }

    pub fn is_confined(&self) -> bool {
        self.confinement.is_some()
    }

    /// A shell script that may run code from the files in `folder`. `private` is an empty folder.
    pub(super) async fn script_in(&self, folder: &Path, private: &Path, script: &str) -> Result<Program> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", script]).env_clear().envs(self.env.iter()).current_dir(folder);
        let Some(confinement) = self.confinement.as_deref().cloned() else {
            return Ok(Program::of(shell, Reason::Internal));
        };
        let (folder, private, env) = (folder.to_owned(), private.to_owned(), self.env.clone());
        let confined = blocking(move || {
            Sandbox::new(confinement, &folder, &private, &env)?.confine(&shell, Network::None, &[])
        });
        Ok(Program::of(confined.await?, Reason::Internal))
    }
}

/// git has started it at the root of the worktree.
pub fn run_hook(env: &Env, own_git_dir: &Path, hook: &OsString, args: &[OsString]) -> Result<ExitCode> {
    let confinement: Confinement =
        serde_json::from_str(env.get(ORDERS).unwrap_or_default()).or_fail(Reason::Internal, ORDERS)?;
    let worktree = std::env::current_dir().or_fail(Reason::Internal, "the worktree")?;
    let private = tempfile::tempdir_in(&confinement.scratch).or_fail(Reason::Storage, "a scratch folder")?;
    let mut sandbox = Sandbox::new(confinement, &worktree, private.path(), env)?;
    sandbox.allow_staging(own_git_dir);
    // git too runs a script that does not name its shell.
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", r#""$0" "$@""#])
        .arg(hook)
        .args(args)
        .env_clear()
        .envs(env.iter().filter(|(name, _)| *name != ORDERS));
    let status =
        sandbox.confine(&command, Network::None, &[])?.status().or_fail(Reason::Internal, hook.display())?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
