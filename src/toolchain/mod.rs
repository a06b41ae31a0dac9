//! Toolchains: how to recognise a project, install its dependencies and test it, and what a slot may keep.
//!
//! All that is particular to one toolchain is in `table.rs`. Everything here reads files, and so blocks.

mod condition;
mod table;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use condition::{Condition, Project, toml_value};
use serde_json::Value;
pub use table::{OTHER_SOURCES, PYTHON, TOOLCHAINS};

use crate::model::{
    resolve::{Remedy, Resolver},
    settings::Detected,
};

/// One tool that installs dependencies or runs tests. In each list of choices, the first that holds wins.
pub struct Toolchain {
    pub name: &'static str,
    pub ecosystem: &'static Ecosystem,
    pub detect: Condition,
    pub tests: &'static [(Condition, &'static str)],
    /// Whether the checkout has its dependencies installed.
    pub installed: Condition,
    pub install: &'static [(Condition, &'static str)],
    /// Arguments for the install. Each one that holds is added.
    pub install_arguments: &'static [(Condition, &'static str)],
    /// Runs the project's own install scripts again, on dependencies that are in place.
    pub rerun: Option<&'static str>,
    /// The names of those scripts in a package.json.
    pub install_scripts: &'static [&'static str],
    /// It copies a dependency on a local folder, where others link it.
    pub copies_local_folders: bool,
    pub python: Option<PythonEnvironment>,
    /// Brings its lock file up to date with the manifests, and changes as little in it as it can.
    pub relock: &'static [(Condition, &'static str)],
    /// A step that the tests may need first. Only `doctor --tests` tries it.
    pub build: &'static [(Condition, &'static str)],
}

/// What the toolchains of one language have in common. A project has at most one toolchain of each.
pub struct Ecosystem {
    pub name: &'static str,
    /// The programs that write into its dependency folders.
    pub installers: &'static [&'static str],
    /// Variables for an install that nobody watches. An empty value unsets one.
    pub install_env: &'static [(&'static str, &'static str)],
    /// Globs of the tracked files that decide what an install does.
    pub manifests: &'static [&'static str],
    pub lock_files: &'static [&'static str],
    /// The names of the folders that hold dependencies.
    pub dependency_folders: &'static [&'static str],
    /// Gitignore patterns of what an install makes. A slot keeps it until a manifest changes.
    pub installed_files: &'static [&'static str],
    /// Gitignore patterns of caches that their tool checks itself. A slot always keeps them.
    pub caches: &'static [&'static str],
    /// Gitignore patterns of generated folders, which must never pass for a job's work. Each has the
    /// condition under which a project gets that folder.
    pub generated: &'static [(Condition, &'static str)],
    pub build_folders: &'static [BuildFolder],
    /// The extensions of its source files.
    pub sources: &'static [&'static str],
}

/// Where an install puts Python packages.
#[derive(Clone, Copy, PartialEq)]
pub enum PythonEnvironment {
    /// Into the active environment, so the worktree needs one of its own first.
    Active,
    /// Into a `.venv` that the tool makes.
    MadeByTool,
}

/// A folder that a tool writes to, and that people can move out of the project.
pub struct BuildFolder {
    /// The variables that move it. The first overrides every other way.
    pub variables: &'static [&'static str],
    /// The flag that moves it.
    pub flag: Option<&'static str>,
    pub setting: Option<Setting>,
    /// Its usual place in a worktree.
    pub usual: &'static str,
}

/// A key in a TOML file that a tool looks for in the project, in each folder above it, and in its own home.
pub struct Setting {
    /// The folder that holds the file. Under the user's home, it is also the tool's own.
    pub folder: &'static str,
    /// The variable that moves the tool's home.
    pub home: &'static str,
    pub files: &'static [&'static str],
    pub key: &'static str,
}

impl Toolchain {
    pub fn named(name: &str) -> Option<&'static Self> {
        TOOLCHAINS.iter().find(|toolchain| toolchain.name == name)
    }

    /// `None` if this project gives it nothing to install.
    pub fn install_command(&self, project: Project) -> Option<String> {
        let arguments = self.install_arguments.iter().filter(|(condition, _)| project.meets(condition));
        let words = [project.first(self.install)?].into_iter().chain(arguments.map(|(_, words)| *words));
        Some(words.collect::<Vec<_>>().join(" "))
    }

    /// Whether the install of this package.json depends on source files, and not on manifests alone.
    pub fn installs_from_sources(&self, package: &str) -> bool {
        let package: Value = serde_json::from_str(package.trim_start_matches('\u{feff}')).unwrap_or_default();
        let lists = ["dependencies", "devDependencies"].iter().filter_map(|key| package[key].as_object());
        let mut versions = lists.flat_map(|list| list.values()).filter_map(Value::as_str);
        let is_local_folder = |version: &str| version.starts_with("file:") && !version.ends_with(".tgz");
        self.install_scripts.iter().any(|name| package["scripts"][name].is_string())
            || self.copies_local_folders && versions.any(is_local_folder)
    }

    pub fn test_command(&self, project: Project) -> Option<&'static str> {
        project.first(self.tests)
    }

    pub fn build_command(&self, project: Project) -> Option<&'static str> {
        project.first(self.build)
    }

    /// Whether its dependency folder is among these copied or linked paths. A virtualenv never counts,
    /// as the worktree gets a layer in its place.
    pub fn is_provided(&self, provided: &[String]) -> bool {
        let folders = self.ecosystem.dependency_folders;
        self.python.is_none() && provided.iter().any(|path| folders.contains(&path.as_str()))
    }
}

/// The project's toolchains, one for each ecosystem, in the table's order.
pub fn of(project: Project) -> Vec<&'static Toolchain> {
    let mut found: Vec<&Toolchain> = Vec::new();
    for toolchain in TOOLCHAINS {
        let has_sibling = found.iter().any(|other| other.ecosystem.name == toolchain.ecosystem.name);
        if !has_sibling && project.meets(&toolchain.detect) {
            found.push(toolchain);
        }
    }
    found
}

/// What a checkout's files say about how to set it up and test it.
pub struct Detection {
    pub toolchains: Vec<Detected>,
    pub test_command: Option<String>,
    /// How to make each one's lock file anew.
    pub lock_files: Vec<Resolver>,
}

pub fn detect(checkout: Project) -> Detection {
    let toolchains = of(checkout);
    let test_command = toolchains.iter().find_map(|toolchain| toolchain.test_command(checkout));
    let describe = |toolchain: &&Toolchain| {
        let is_installed = checkout.meets(&toolchain.installed);
        let install = if is_installed { toolchain.install_command(checkout) } else { None };
        Detected { name: toolchain.name.to_owned(), install }
    };
    let relock = |toolchain: &&Toolchain| {
        let paths = toolchain.ecosystem.lock_files.iter().filter(|name| checkout.root.join(name).exists());
        let paths: Vec<_> = paths.map(|name| format!("/{name}")).collect();
        if paths.is_empty() {
            return None;
        }
        let command = checkout.first(toolchain.relock)?;
        Some(Resolver { paths, remedy: Remedy::Run(command.to_owned()) })
    };
    Detection {
        lock_files: toolchains.iter().filter_map(relock).collect(),
        toolchains: toolchains.iter().map(describe).collect(),
        test_command: test_command.map(str::to_owned),
    }
}

/// The table's rows for these, whether or not they install.
pub fn rows(detected: &[Detected]) -> impl Iterator<Item = &'static Toolchain> {
    detected.iter().filter_map(|one| Toolchain::named(&one.name))
}

/// The table's rows for those that install.
pub fn installing(detected: &[Detected]) -> impl Iterator<Item = &'static Toolchain> {
    detected.iter().filter(|one| one.install.is_some()).filter_map(|one| Toolchain::named(&one.name))
}

/// Every ecosystem in the table, once.
pub fn ecosystems() -> impl Iterator<Item = &'static Ecosystem> {
    TOOLCHAINS.chunk_by(|one, next| one.ecosystem.name == next.ecosystem.name).map(|rows| rows[0].ecosystem)
}

/// Whether a path from the project's root lies below a folder of dependencies or build output.
pub fn is_inside_tool_folder(path: &Path) -> bool {
    let above = path.parent().into_iter().flatten();
    above.filter_map(|part| part.to_str()).any(|name| {
        is_build_folder(name) || ecosystems().any(|ecosystem| ecosystem.dependency_folders.contains(&name))
    })
}

/// Whether some tool builds into a folder of this name, and would be misled if worktrees shared it.
pub fn is_build_folder(name: &str) -> bool {
    ecosystems().any(|ecosystem| {
        ecosystem.build_folders.iter().any(|folder| folder.usual == name)
            && !ecosystem.dependency_folders.contains(&name)
    })
}

/// A job installs nothing into a dependency folder that it was given: a link leads to the user's own.
pub fn unless_provided(detected: &[Detected], provided: &[String]) -> Vec<Detected> {
    let mut toolchains = detected.to_vec();
    for one in &mut toolchains {
        if Toolchain::named(&one.name).is_some_and(|row| row.is_provided(provided)) {
            one.install = None;
        }
    }
    toolchains
}
