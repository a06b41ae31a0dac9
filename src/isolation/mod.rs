//! Keeps the agents, set-up commands and tests of a worktree from reaching the user's checkout.
//!
//! A person's environment leads back to their checkout in many ways: a search path, an editable
//! install, a build folder. Each is pointed at the worktree instead. This runs in the runner and in
//! the guard, just before their commands, and all of it blocks.

mod build_folders;
mod checks;
mod python;
mod redirect;
mod test_command;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

pub use python::{is_virtualenv, private_layers};
use serde::{Deserialize, Serialize};

use crate::{
    model::{Detected, Env, Repo, Result, Setup},
    system::Home,
    toolchain,
};

/// A job's worktree or a test slot, and what it must be kept apart from.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Site {
    /// The checkout that the work was started from, and the repository's main one if that is another.
    pub checkouts: Vec<PathBuf>,
    /// Folders that may lie in the checkout, and are no part of the project.
    pub exempt: Vec<PathBuf>,
    pub worktree: PathBuf,
    /// A folder outside the worktree, for files that belong to this worktree alone.
    pub private: PathBuf,
    pub toolchains: Vec<Detected>,
    /// The user has set-up commands, which may make a virtualenv of their own.
    pub has_commands: bool,
    /// The checkout's virtualenvs that were to be copied or linked, from its root.
    pub virtualenvs: Vec<String>,
}

impl Site {
    pub fn new(
        home: &Home,
        repo: &Repo,
        worktree: &Path,
        private: PathBuf,
        setup: &Setup,
        env: &Env,
    ) -> Self {
        let main = if repo.git_dir.ends_with(".git") { repo.git_dir.parent() } else { None };
        let mut checkouts: Vec<_> = [&*repo.checkout].into_iter().chain(main).map(Path::to_owned).collect();
        checkouts.dedup();
        // In a repository of dotfiles, every one of the person's tools lies in the checkout.
        let users_home = env.get("HOME").and_then(|home| Path::new(home).canonicalize().ok());
        checkouts.retain(|checkout| !users_home.as_ref().is_some_and(|home| home.starts_with(checkout)));
        Self {
            checkouts,
            exempt: vec![repo.git_dir.clone(), home.bin(), home.git_guard(), home.runs()],
            worktree: worktree.to_owned(),
            private,
            toolchains: setup.toolchains.clone(),
            has_commands: !setup.commands.is_empty(),
            virtualenvs: Vec::new(),
        }
    }

    /// Warns of variables that name something which the checkout has, and the worktree will not get.
    pub fn warn_of_missing_files(&self, env: &Env) -> Vec<String> {
        let mut warnings = Vec::new();
        for (key, value) in self.redirections(env) {
            let Ok(inner) = Path::new(&value).strip_prefix(&self.worktree) else { continue };
            let in_checkout = self.checkouts.iter().any(|checkout| checkout.join(inner).is_file());
            if in_checkout && !Path::new(&value).exists() && !toolchain::is_inside_tool_folder(inner) {
                warnings.push(format!(
                    "{key} names {}, which git does not hold; list it in .worktreeinclude to have it copied",
                    inner.display()
                ));
            }
        }
        warnings
    }
}

/// An environment in which nothing leads back to the checkout.
pub struct Isolation {
    pub site: Site,
    pub env: Env,
    /// The Python interpreters that were found to be harmless.
    harmless: BTreeSet<PathBuf>,
}

impl Isolation {
    /// Nothing is changed until `start`.
    pub fn new(site: Site, env: Env) -> Self {
        Self { site, env, harmless: BTreeSet::new() }
    }

    pub fn start(&mut self) -> Result<()> {
        let layered = self.layer_provided_virtualenvs();
        self.activate_checkouts_virtualenv();
        self.enforce().and(layered)
    }

    /// Does its work again, after a set-up command has changed the environment. Whatever fails, the
    /// rest is still done.
    pub fn enforce(&mut self) -> Result<()> {
        let inner = self.replace_checkouts_python();
        for (key, value) in self.site.redirections(&self.env) {
            self.env.set(&key, value);
        }
        self.site.unshare_build_folders(&mut self.env);
        for (key, value) in toolchain::rows(&self.site.toolchains).flat_map(|(_, row)| row.env) {
            self.env.set(key, value);
        }
        inner.and(self.replace_outside_python())
    }
}
