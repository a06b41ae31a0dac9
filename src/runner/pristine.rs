//! Pristine copies of dependencies, from which a new worktree gets its own. All of it blocks.
//!
//! A copy is taken before any script or agent has run, and is never written to again. Files are copied, by reflink
//! where the disk can, so that no worktree shares a write with another.

use std::{
    cmp::Reverse,
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::SystemTime,
};

use walkdir::WalkDir;

use crate::{
    isolation::Isolation,
    model::{Context, Detected, Reason, Result, id::stable_hash},
    sandbox::Network,
    system::{files::delete_folder, gauges, home::own_dir},
    toolchain::{SplitInstall, Toolchain},
};

/// On the whole machine. Those that were used last stay.
const KEPT: usize = 4;

/// Marks a folder that is being written or deleted, and so is no copy.
const UNFINISHED: &str = "tmp";

/// Installs the project by way of a copy. `passes` runs a command in its folder.
/// False if that cannot be done or has failed, and then the ordinary install is due.
pub fn install(
    root: &Path,
    project: &Detected,
    isolation: &Isolation,
    passes: impl Fn(&str) -> bool,
) -> bool {
    let folder = isolation.site.worktree.join(&project.dir);
    let Some(split) = split(project, &folder) else { return false };
    let Some(key) = key(&split, &folder, isolation) else { return false };
    let copy = root.join(key);
    if copy.exists() {
        println!("mission: copying the dependencies of an earlier install");
        if let Err(error) = take(&copy, &folder, &split) {
            println!("mission: could not copy them: {error}");
            return false;
        }
    } else if !passes(&split.fetch) {
        return false;
    } else if let Err(error) = keep(root, &copy, &folder, &split) {
        println!("mission: could not keep a copy of the dependencies: {error}");
    }
    split.scripts.iter().all(|script| passes(script))
}

fn split(project: &Detected, folder: &Path) -> Option<SplitInstall> {
    let split = Toolchain::named(&project.name)?.split?(folder, project.install.as_deref()?)?;
    // A link in the repository could lead a copy out of the worktree.
    let is_fresh = |inner: &String| {
        let path = folder.join(inner);
        path.symlink_metadata().is_err()
            && path.parent().is_some_and(|above| above.canonicalize().is_ok_and(|real| real == above))
    };
    (!split.folders.is_empty() && split.folders.iter().all(is_fresh)).then_some(split)
}

/// Covers all that the first part of the install depends on. What a sandboxed job has fetched serves no other kind.
fn key(split: &SplitInstall, folder: &Path, isolation: &Isolation) -> Option<String> {
    let mut probe = Command::new("/bin/sh");
    probe.args(["-c", split.probe]).current_dir(folder).env_clear().envs(isolation.env.iter());
    let tools = isolation
        .confine(probe, Network::Outside)
        .ok()?
        .output()
        .ok()
        .filter(|output| output.status.success())?;
    let counts = |name: &str| split.variables.iter().any(|start| name.to_lowercase().starts_with(start));
    let variables: Vec<_> = isolation.env.iter().filter(|(name, _)| counts(name)).collect();
    let inputs: Vec<_> = split
        .inputs
        .iter()
        .map(|path| fs::read(folder.join(path)).ok().map(|bytes| stable_hash(&bytes)))
        .collect();
    let facts = (&split.fetch, tools.stdout, variables, inputs, isolation.sandbox.is_some());
    Some(format!("{:016x}", stable_hash(format!("{facts:?}").as_bytes())))
}

fn take(copy: &Path, folder: &Path, split: &SplitInstall) -> io::Result<()> {
    let mark_used = || fs::File::open(copy)?.set_modified(SystemTime::now());
    mark_used()?;
    copy_folders(copy, folder, &split.folders)?;
    if let Ok(index) = fs::File::open(folder.join(split.index)) {
        index.set_modified(SystemTime::now())?;
    }
    // An eviction renames the copy before it deletes anything. So this fails unless ours is whole.
    mark_used()
}

fn keep(root: &Path, copy: &Path, folder: &Path, split: &SplitInstall) -> io::Result<()> {
    if gauges::disk(root).is_some_and(|disk| disk.shortage().is_some()) {
        return Ok(());
    }
    own_dir(root)?;
    let unfinished = unfinished_in(root);
    let kept = copy_folders(folder, &unfinished, &split.folders).and_then(|()| fs::rename(&unfinished, copy));
    delete_folder(&unfinished)?;
    // Another worktree may have been quicker.
    if !copy.exists() {
        kept?;
    }
    keep_only(root, KEPT).map_err(io::Error::other)
}

/// Its name has our process id, so that one which is left over can be told from one in use.
fn unfinished_in(root: &Path) -> PathBuf {
    root.join(format!("{:08x}.{}.{UNFINISHED}", fastrand::u32(..), std::process::id()))
}

fn is_abandoned(unfinished: &Path) -> bool {
    let owner = unfinished.file_stem().and_then(|stem| Path::new(stem).extension()?.to_str()?.parse().ok());
    owner
        .and_then(rustix::process::Pid::from_raw)
        .is_none_or(|owner| rustix::process::test_kill_process(owner).is_err())
}

/// Deletes all copies but the `count` that were used last.
pub fn keep_only(root: &Path, count: usize) -> Result<()> {
    let entries = fs::read_dir(root).into_iter().flatten().flatten().map(|entry| entry.path());
    let (mut unwanted, mut copies): (Vec<_>, Vec<_>) = entries.partition(|path| path.extension().is_some());
    unwanted.retain(|path| is_abandoned(path));
    copies.sort_by_cached_key(|path| Reverse(path.metadata().and_then(|facts| facts.modified()).ok()));
    for copy in copies.iter().skip(count) {
        let aside = unfinished_in(root);
        // Another process may have been quicker.
        unwanted.extend(fs::rename(copy, &aside).is_ok().then_some(aside));
    }
    unwanted.iter().try_for_each(|folder| delete_folder(folder).or_fail(Reason::Storage, folder.display()))
}

/// Links are copied as links. The files are shared out among the cores.
fn copy_folders(from: &Path, to: &Path, folders: &[String]) -> io::Result<()> {
    let mut files = Vec::new();
    // A folder is missing if all of its packages are for other systems.
    for folder in folders.iter().filter(|folder| from.join(folder).exists()) {
        for entry in WalkDir::new(from.join(folder)).follow_root_links(false) {
            let entry = entry?;
            let twin = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
            match entry.file_type() {
                kind if kind.is_dir() => fs::create_dir_all(twin)?,
                kind if kind.is_symlink() => symlink(fs::read_link(entry.path())?, twin)?,
                _ => files.push((entry.into_path(), twin)),
            }
        }
    }
    // The standard library makes a reflink where the file system has them, on Linux and on macOS.
    let copy_all = |share: &[(PathBuf, PathBuf)]| {
        share.iter().try_for_each(|(file, twin)| fs::copy(file, twin).map(drop))
    };
    thread::scope(|scope| {
        let shares = files.chunks(files.len().div_ceil(gauges::cores()).max(1));
        let workers: Vec<_> = shares.map(|share| scope.spawn(move || copy_all(share))).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().map_err(|_| io::Error::other("a copy broke off"))?)
    })
}
