//! Toolchains: how to recognise a project, install its dependencies and check it, and what a slot may keep.
//!
//! All that is particular to one toolchain is in `table/`. Everything here reads files, and so blocks.

mod condition;
mod install;
mod npm;
mod pip;
mod project;
mod table;
#[cfg(test)]
mod tests;
pub mod tree;

use crate::model::pattern::{Pattern, pattern};
use std::path::Path;

pub use condition::Condition;
pub use install::Install;
pub use project::{Project, Projects, Sources};
pub use table::{OTHER_SOURCES, PYTHON, TOOLCHAINS};

use crate::model::{CheckKind, Detected, paths};

/// One tool that installs dependencies or runs checks. In each list of choices, the first that holds wins.
pub struct Toolchain {
    pub name: &'static str,
    pub ecosystem: &'static Ecosystem,
    pub detect: Condition,
    /// `{file}` in a test or a check stands for the first of the ecosystem's markers that the project has.
    pub tests: &'static [(Condition, &'static str)],
    /// Commands that run the project's script or rule `{name}`.
    pub scripts: &'static [(Condition, &'static str)],
    /// Whether the checkout has its dependencies installed.
    pub installed: Condition,
    pub install: &'static [(Condition, &'static str)],
    /// Arguments for the install. Each one that holds is added.
    pub install_arguments: &'static [(Condition, &'static str)],
    /// The flags of CI's install that ours takes over. One that ends in `=` has a value.
    pub ci_flags: &'static [&'static str],
    /// Variables for all that runs in a worktree, so that it shares no file with a cache or the checkout.
    pub env: &'static [(&'static str, &'static str)],
    /// Runs the project's own install scripts again, on dependencies that are in place. Default: the install.
    pub rerun: Option<&'static str>,
    /// The names of those scripts in a package.json.
    pub install_scripts: &'static [&'static str],
    /// It copies a dependency on a local folder, where others link it.
    pub copies_local_folders: bool,
    pub python: Option<PythonEnvironment>,
    /// Splits its install in a project's folder, so that new worktrees can share the first part. It is `None` where
    /// the tool copies from a store of its own anyway.
    pub split: Option<fn(&Path, &str) -> Option<SplitInstall>>,
    /// Brings its lock file up to date with the manifests, and changes as little in it as it can.
    pub relock: &'static [(Condition, &'static str)],
}

/// An install in two parts. Paths are from the project's folder.
pub struct SplitInstall {
    /// Puts the dependencies in place, and runs no code of theirs or of the project's.
    pub fetch: String,
    /// The commands that do the rest.
    pub scripts: Vec<String>,
    /// What `fetch` makes.
    pub folders: Vec<String>,
    /// The files on which that depends.
    pub inputs: Vec<String>,
    /// A shell command that prints the versions and settings of the tools.
    pub probe: &'static str,
    /// How the names begin, in lower case, of the variables that change the result.
    pub variables: &'static [&'static str],
    /// The tool trusts this list of what is installed only while it is newer than all of that.
    pub index: &'static str,
}

/// What the toolchains of one language have in common. A folder has at most one toolchain of each.
pub struct Ecosystem {
    pub name: &'static str,
    /// The names of the files that may mark a project's folder. `*` stands for the start of a name.
    pub markers: &'static [&'static str],
    pub nesting: Nesting,
    /// A folder with one of these files is apart from the project around it.
    pub boundaries: &'static [&'static str],
    pub has_tests: Condition,
    /// The checks, other than tests, that a project's files call for.
    pub checks: &'static [(CheckKind, Condition, &'static str)],
    /// The programs that write into its dependency folders.
    pub installers: &'static [&'static str],
    /// Variables for an install that nobody watches. An empty value unsets one.
    pub install_env: &'static [(&'static str, &'static str)],
    /// Variables that keep a check from replaying an earlier result. Each value is added to the user's own.
    pub check_env: &'static [(&'static str, &'static str)],
    /// The variable that lends packages from other folders.
    pub search_path: Option<&'static str>,
    /// Folders of packages that its tools also look for in every folder above the project.
    pub found_above: &'static [&'static str],
    /// Globs of the tracked files that decide what an install does.
    pub manifests: &'static [&'static str],
    pub lock_files: &'static [&'static str],
    /// The names of the folders that hold dependencies.
    pub dependency_folders: &'static [&'static str],
    /// Globs of the names of what else an install makes. A slot keeps that until a manifest changes.
    pub installed_files: &'static [&'static str],
    /// Gitignore patterns of caches that their tool checks itself. A slot always keeps them.
    pub caches: &'static [&'static str],
    /// What those caches hold of the project's own packages, and is deleted before each run.
    pub own_output: Option<OwnOutput>,
    /// Gitignore patterns of generated folders, which must never pass for a job's work.
    pub generated: &'static [&'static str],
    /// The same for those that only an install makes.
    pub generated_by_install: &'static [&'static str],
    pub build_folders: &'static [BuildFolder],
    /// Downloads what its tools would otherwise fetch during a check, for one that has no network.
    pub fetch: Option<&'static str>,
    /// Where the user has its tools and their settings: paths from the home, and `$VARIABLES` that hold paths.
    pub tool_paths: &'static [&'static str],
    /// The variables that move its package caches.
    pub cache_variables: &'static [&'static str],
    /// The extensions of its source files.
    pub sources: &'static [&'static str],
}

/// What a project is to another of its ecosystem in a folder above.
pub enum Nesting {
    /// A project of its own.
    Apart,
    /// A part of the outer one, whose commands cover it.
    Part,
    /// A part, if the outer one's file has this key and its own has not.
    PartUnder(&'static str, &'static str),
    /// A member, if the globs under one of these files' keys name it. It shares the outer one's install.
    Member(&'static [(&'static str, &'static str)]),
}

/// Who makes a project's virtualenv.
#[derive(Clone, Copy, PartialEq)]
pub enum PythonEnvironment {
    /// We do, before the install. The command takes the interpreter as `$1`, and the folder as `$2`.
    MadeBy(&'static str),
    /// The install does, as `.venv`.
    MadeByTool,
}

pub struct OwnOutput {
    /// The key of a package's name, in each file that is named as the ecosystem's first marker.
    pub name_key: &'static str,
    /// Globs from the project's folder, with `{name}` for that name.
    pub paths: &'static [&'static str],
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

    /// Whether its dependency folder in `dir` is among these copied or linked paths. A virtualenv never
    /// counts, as the worktree gets a layer in its place.
    pub fn is_provided(&self, dir: &str, provided: &[String]) -> bool {
        let mut folders = self.ecosystem.dependency_folders.iter().map(|name| paths::join(dir, name));
        self.python.is_none() && folders.any(|folder| provided.contains(&folder))
    }
}

/// For a check that installs its own tools, as tox does: the command that only installs them.
pub fn fetch_for(check: &str) -> Option<String> {
    static TOX: Pattern = pattern(r"^([\w=./ -]+ )?tox( [\w=.,-]+)*$");
    let own_part = check.trim().split(" -- ").next()?;
    TOX.is_match(own_part).then(|| format!("{own_part} --notest"))
}

/// Each of these with its row of the table.
pub fn rows(detected: &[Detected]) -> impl Iterator<Item = (&Detected, &'static Toolchain)> {
    detected.iter().filter_map(|one| Some((one, Toolchain::named(&one.name)?)))
}

/// The same for those that install.
pub fn installing(detected: &[Detected]) -> impl Iterator<Item = (&Detected, &'static Toolchain)> {
    rows(detected).filter(|(one, _)| one.install.is_some())
}

/// Every ecosystem in the table, once.
pub fn ecosystems() -> impl Iterator<Item = &'static Ecosystem> {
    TOOLCHAINS.chunk_by(|one, next| one.ecosystem.name == next.ecosystem.name).map(|rows| rows[0].ecosystem)
}

/// A gitignore pattern of the table, for a project in `dir`.
pub fn pattern_in(dir: &str, pattern: &str) -> String {
    match pattern.strip_prefix('/') {
        Some(anchored) => format!("/{}", paths::join(&globset::escape(dir), anchored)),
        None => pattern.to_owned(),
    }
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
        if Toolchain::named(&one.name).is_some_and(|row| row.is_provided(&one.dir, provided)) {
            one.install = None;
        }
    }
    toolchains
}
