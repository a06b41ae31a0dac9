//! Keeps jobs and test runs from changing the user's hooks and identity through the git directory that all share.
//!
//! A script stands in for git, and sends such settings to one worktree's own config. A hook that an install
//! has pointed at one of our worktrees is put back. All of it blocks.

use std::{
    fs, io,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{model::Env, system::home::own_dir};

const GUARD: &str = include_str!("git-guard.sh");
/// A younger file may be half written, and a hook that has just gone may be about to be replaced.
const SETTLED: Duration = Duration::from_secs(1);

/// Agents that outlived the last daemon may run the script at any moment.
pub fn install_guard(folder: &Path, scratch: &Path) -> io::Result<()> {
    let next = scratch.join("git");
    fs::write(&next, GUARD)?;
    fs::set_permissions(&next, fs::Permissions::from_mode(0o700))?;
    fs::rename(next, folder.join("git"))
}

/// `folder` is the one that `install_guard` was given.
pub fn use_guard(env: &mut Env, folder: &Path, git_dir: &Path) {
    let home = env.get("GIT_CONFIG_GLOBAL").or(env.get("HOME")).unwrap_or_default().to_owned();
    env.set("MISSION_GIT_HOME", home);
    env.set("MISSION_GIT_DIR", git_dir.display());
    env.prepend_to_path(folder);
}

/// Keeps a copy of each of the user's hooks in `copies`, and puts it back where a hook now names one of `ours`.
pub fn keep_hooks(git_dir: &Path, copies: &Path, ours: &[PathBuf]) -> io::Result<()> {
    let hooks = git_dir.join("hooks");
    // A repository need not have the folder.
    let all = hooks.read_dir().into_iter().flatten().flatten().filter(|hook| !hook.path().is_dir());
    for hook in all.filter(|hook| !hook.file_name().to_string_lossy().ends_with(".sample")) {
        let (file, copy) = (hook.path(), copies.join(hook.file_name()));
        let Ok(text) = text_of(&file) else { continue };
        let known = text_of(&copy).ok();
        if ours.iter().any(|folder| text.contains(&format!("{}/", folder.display()))) {
            tracing::info!(hook = %file.display(), "put back a hook that named one of our worktrees");
            if known.is_some() { replace(&copy, &file)? } else { fs::remove_file(&file)? }
        } else if !text.is_empty() && known.as_ref().is_none_or(|known| *known != text && is_settled(&file)) {
            own_dir(copies)?;
            replace(&file, &copy)?;
        }
    }
    for copy in copies.read_dir().into_iter().flatten().flatten() {
        if hooks.join(copy.file_name()).symlink_metadata().is_err() && is_settled(&hooks) {
            fs::remove_file(copy.path())?;
        }
    }
    Ok(())
}

/// What a file holds, or where a link leads.
fn text_of(file: &Path) -> io::Result<String> {
    match fs::read_link(file) {
        Ok(target) => Ok(target.to_string_lossy().into_owned()),
        Err(_) => fs::read(file).map(|bytes| super::lossy(&bytes)),
    }
}

fn is_settled(path: &Path) -> bool {
    let changed = path.symlink_metadata().and_then(|file| file.modified());
    changed.is_ok_and(|at| at.elapsed().is_ok_and(|age| age >= SETTLED))
}

/// In one step, as git may run the hook at any moment.
fn replace(from: &Path, to: &Path) -> io::Result<()> {
    let next = to.with_added_extension(format!("{:08x}.sample", fastrand::u32(..)));
    match fs::read_link(from) {
        Ok(target) => symlink(target, &next)?,
        Err(_) => fs::copy(from, &next).map(drop)?,
    }
    fs::rename(next, to)
}
