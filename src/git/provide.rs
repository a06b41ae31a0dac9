//! Decides which of the checkout's untracked files a worktree gets, as copies or links. All of it blocks.

use std::{
    collections::BTreeSet,
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use super::copy::{Copier, CopyReport};
use crate::{
    isolation::is_virtualenv,
    model::{Context, Reason, Result, Setup},
    system::wildcards::paths_matching,
    toolchain,
};

/// What a worktree was given. Paths are from its root.
#[derive(Default)]
pub struct Provided {
    /// All that is ours, and so no part of anyone's work.
    pub paths: Vec<String>,
    /// Those that are links, through which writes reach the checkout.
    pub links: Vec<String>,
    /// Those that were to be links and are not, each with the reason.
    pub unlinked: Vec<(String, &'static str)>,
    pub copies: CopyReport,
}

/// The paths in the checkout that `pattern` names, from its root. A name that exists is no glob.
pub fn matches(checkout: &Path, pattern: &str) -> Vec<PathBuf> {
    let relative: PathBuf =
        Path::new(pattern).components().filter(|part| *part != std::path::Component::CurDir).collect();
    if checkout.join(&relative).symlink_metadata().is_ok() {
        return vec![relative];
    }
    let found = paths_matching(checkout, &relative.to_string_lossy()).into_iter();
    let inside = found.filter_map(|path| Some(path.strip_prefix(checkout).ok()?.to_owned()));
    inside.filter(|path| path.iter().all(|part| part != ".git" && part != ".." && part != ".")).collect()
}

/// Fills a job's new worktree, leaving what git put there.
pub fn for_job(checkout: &Path, worktree: &Path, setup: &Setup) -> Result<Provided> {
    let mut provider = Provider::new(checkout, worktree);
    for path in setup.link.iter().flat_map(|pattern| matches(checkout, pattern)) {
        let linked = provider.add_missing(&path, Some(setup));
        linked.or_fail(Reason::Storage, format!("cannot link {}", path.display()))?;
    }
    for path in setup.copy.iter().flat_map(|pattern| matches(checkout, pattern)) {
        let copied = provider.add_missing(&path, None);
        copied.or_fail(Reason::Storage, format!("cannot copy {}", path.display()))?;
    }
    Ok(provider.finish())
}

/// Brings a test slot's copies up to date, and removes those of `earlier` runs that are no longer
/// wanted. Tests must not write into the checkout, so what jobs link is copied too. What the checkout
/// or the candidate has `tracked` is never copied: the candidate's tree alone decides about that.
pub fn for_slot(
    checkout: &Path,
    slot: &Path,
    setup: &Setup,
    tracked: &BTreeSet<PathBuf>,
    earlier: &[String],
) -> Result<Provided> {
    let mut provider = Provider::new(checkout, slot);
    for path in setup.link.iter().chain(&setup.copy).flat_map(|pattern| matches(checkout, pattern)) {
        let copied = provider.copy_untracked(&path, tracked);
        copied.or_fail(Reason::Storage, format!("cannot copy {}", path.display()))?;
    }
    for path in earlier.iter().map(Path::new) {
        let overlaps = |other: &Path| other.starts_with(path) || path.starts_with(other);
        let is_wanted = provider.provided.paths.iter().any(|ours| overlaps(Path::new(ours)));
        if !is_wanted && !tracked.iter().any(|file| overlaps(file)) {
            let removed = provider.copier.remove(&slot.join(path));
            removed.or_fail(Reason::Storage, format!("cannot remove {}", path.display()))?;
        }
    }
    Ok(provider.finish())
}

struct Provider<'a> {
    copier: Copier<'a>,
    provided: Provided,
}

impl<'a> Provider<'a> {
    fn new(checkout: &'a Path, worktree: &'a Path) -> Self {
        Self {
            copier: Copier { checkout, worktree, copies: CopyReport::default() },
            provided: Provided::default(),
        }
    }

    fn finish(self) -> Provided {
        Provided { copies: self.copier.copies, ..self.provided }
    }

    /// Links the path if `linking` gives the set-up that asks for that, and otherwise copies it.
    fn add_missing(&mut self, path: &Path, linking: Option<&Setup>) -> io::Result<()> {
        let from = self.copier.checkout.join(path);
        let to = self.copier.worktree.join(path);
        if !self.copier.make_parents(path)? {
            return Ok(());
        }
        if let Ok(there) = to.symlink_metadata() {
            // git tracks part of this folder: add the rest. A submodule has its own `.git`.
            if there.is_dir() && from.is_dir() && !to.join(".git").exists() {
                for entry in fs::read_dir(&from)? {
                    self.add_missing(&path.join(entry?.file_name()), linking)?;
                }
            }
            return Ok(());
        }
        let name = path.to_string_lossy().into_owned();
        if let Some(harm) = linking.and_then(|setup| harm_of_link(self.copier.checkout, path, setup)) {
            self.copier.mirror(path)?;
            self.provided.unlinked.push((name.clone(), harm));
        } else if linking.is_some() {
            symlink(&from, &to)?;
            self.provided.links.push(name.clone());
        } else {
            self.copier.mirror(path)?;
        }
        self.provided.paths.push(name);
        Ok(())
    }

    fn copy_untracked(&mut self, path: &Path, tracked: &BTreeSet<PathBuf>) -> io::Result<()> {
        let from = self.copier.checkout.join(path);
        match tracked.range(path.to_owned()..).next().filter(|first| first.starts_with(path)) {
            Some(first) if first != path && from.symlink_metadata()?.is_dir() => {
                for entry in fs::read_dir(&from)? {
                    self.copy_untracked(&path.join(entry?.file_name()), tracked)?;
                }
            }
            Some(_) => {}
            None if self.copier.make_parents(path)? => {
                self.copier.mirror(path)?;
                // What stands in for a virtualenv is kept or made anew like any dependency folder.
                if !is_virtualenv(&from) {
                    self.provided.paths.push(path.to_string_lossy().into_owned());
                }
            }
            None => {}
        }
        Ok(())
    }
}

/// Why a folder of the checkout must not be linked, if so.
fn harm_of_link(checkout: &Path, path: &Path, setup: &Setup) -> Option<&'static str> {
    let folder = checkout.join(path);
    let name = path.file_name()?.to_str()?;
    if is_virtualenv(&folder) {
        return Some("a linked virtualenv would run your checkout's code");
    }
    if toolchain::is_build_folder(name) {
        return Some("worktrees that share a build folder run each other's code");
    }
    let ecosystem = toolchain::ecosystems().find(|ecosystem| ecosystem.dependency_folders.contains(&name))?;
    let mut words = setup.commands.iter().flat_map(|command| command.split(|c: char| !c.is_alphanumeric()));
    if words.any(|word| ecosystem.installers.contains(&word)) {
        return Some("the set-up commands would install into your checkout");
    }
    holds_projects_packages(checkout, &folder)
        .then_some("its workspace packages lead to your checkout's code")
}

/// Whether a dependency folder links to the project's own code, as a package or within a scope.
fn holds_projects_packages(checkout: &Path, folder: &Path) -> bool {
    let entries = walkdir::WalkDir::new(folder).min_depth(1).max_depth(2).into_iter().flatten();
    let mut targets =
        entries.filter(|entry| entry.path_is_symlink()).filter_map(|link| link.path().canonicalize().ok());
    targets.any(|target| {
        target.strip_prefix(checkout).is_ok_and(|inner| !toolchain::is_inside_tool_folder(inner))
    })
}
