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
    process::Command,
};

pub use python::{is_virtualenv, private_layers};
use serde::{Deserialize, Serialize};

use crate::{
    model::{
        Context, Detected, Env, Reason, Repo, Result, Setup, id::stable_hash, name::slug,
        services::PORTS_IN_A_BLOCK,
    },
    sandbox::{Confinement, Network, Sandbox, bridge::Bridges},
    system::{Home, ports},
    toolchain,
};

/// The folder in a worktree's private one with the sockets that lead out of a sandbox.
pub const BRIDGES: &str = "bridges";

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
    /// mission itself.
    pub program: PathBuf,
    /// `None` unless it has code of a sandboxed job's.
    pub confinement: Option<Confinement>,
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
            program: home.program(),
            confinement: None,
        }
    }

    /// Without one, Docker Compose goes by the folder's name, which other repositories' slots and jobs have too.
    fn compose_project(&self) -> String {
        let folder = slug(&self.worktree.file_name().unwrap_or_default().to_string_lossy());
        let folder: String = folder
            .to_lowercase()
            .chars()
            .filter(|letter| letter.is_ascii_alphanumeric() || *letter == '-')
            .take(30)
            .collect();
        format!("mission-{folder}-{:010x}", stable_hash(self.private.as_os_str().as_encoded_bytes()) >> 24)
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
    pub sandbox: Option<Sandbox>,
    /// The Python interpreters that were found to be harmless.
    harmless: BTreeSet<PathBuf>,
}

impl Isolation {
    /// Nothing is changed until `start`.
    pub fn new(site: Site, env: Env) -> Result<Self> {
        let sandbox = site
            .confinement
            .clone()
            .map(|confinement| Sandbox::new(confinement, &site.worktree, &site.private, &env));
        Ok(Self { sandbox: sandbox.transpose()?, site, env, harmless: BTreeSet::new() })
    }

    /// The command as it must be run. It keeps its folder and variables, but not its input and output.
    pub fn confine(&self, command: Command, network: Network) -> Result<Command> {
        match &self.sandbox {
            Some(sandbox) => sandbox.confine(&command, network, &[]),
            None => Ok(command),
        }
    }

    /// For a command with a network of its own: the ways to the servers that run on this worktree's ports.
    pub fn bridges(&self) -> Result<Bridges> {
        let mut bridges = Bridges::default();
        let first = self
            .env
            .get("MISSION_PORT")
            .and_then(|port| port.parse::<u16>().ok())
            .filter(|_| cfg!(target_os = "linux"));
        for port in first
            .into_iter()
            .flat_map(|first| first..first.saturating_add(PORTS_IN_A_BLOCK))
            .filter(|port| ports::is_taken(*port))
        {
            self.add_bridge(&mut bridges, port, port)?;
        }
        Ok(bridges)
    }

    pub fn add_bridge(&self, bridges: &mut Bridges, inside: u16, outside: u16) -> Result<()> {
        bridges
            .reach(inside, outside, &self.site.private.join(BRIDGES))
            .or_fail(Reason::Storage, format!("cannot lead to port {outside}"))
    }

    pub fn start(&mut self) -> Result<()> {
        self.env.set("COMPOSE_PROJECT_NAME", self.site.compose_project());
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
