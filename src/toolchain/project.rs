//! Finds the projects of a commit: in every folder, and in every language.

use std::{collections::BTreeSet, path::Path};

use glob::{MatchOptions, Pattern};

use super::{Ecosystem, Nesting, TOOLCHAINS, Toolchain, ecosystems, tree::Tree};
use crate::model::{
    Env,
    formats::{dotted, strings},
    gate::check::ProjectId,
    paths,
    resolve::{Remedy, Resolver},
    text,
};

/// A manifest in one of these serves the project around it.
const SUPPORTING_FOLDERS: &[&str] = &[
    "__tests__",
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
    "cypress",
    "doc",
    "docs",
    "e2e",
    "fuzz",
    "spec",
    "test",
    "tests",
];

/// Folders that hold other people's code, or code that is only shown or read by tests.
const FOREIGN_FOLDERS: &[&str] = &[
    "__fixtures__",
    "bower_components",
    "demo",
    "demos",
    "deps",
    "extern",
    "external",
    "fixture",
    "node_modules",
    "playground",
    "playgrounds",
    "sample",
    "samples",
    "site-packages",
    "templates",
    "testdata",
    "third-party",
    "third_party",
    "thirdparty",
    "vendor",
    "vendored",
];

/// A commit's files, the user's checkout, and the environment in which tools would run.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub tree: &'a Tree,
    pub checkout: &'a Path,
    pub env: &'a Env,
}

#[derive(Clone)]
pub struct Project<'a> {
    pub sources: Sources<'a>,
    pub dir: String,
    pub toolchain: &'static Toolchain,
    /// The folder of the workspace that installs it, if it is a member of one.
    pub workspace: Option<String>,
}

impl Project<'_> {
    pub fn ecosystem(&self) -> &'static Ecosystem {
        self.toolchain.ecosystem
    }

    pub fn id(&self) -> ProjectId {
        ProjectId { dir: self.dir.clone(), ecosystem: self.ecosystem().name }
    }

    /// The project whose install gives this one its dependencies.
    pub fn installer(&self) -> ProjectId {
        ProjectId { dir: self.workspace.clone().unwrap_or_else(|| self.dir.clone()), ..self.id() }
    }

    /// The paths of the lock files that it has.
    pub fn lock_files(&self) -> Vec<String> {
        let paths = self.ecosystem().lock_files.iter().map(|name| paths::join(&self.dir, name));
        paths.filter(|path| self.sources.tree.has_file(path)).collect()
    }

    /// How to make its lock file anew.
    pub fn lock_file_rule(&self) -> Option<Resolver> {
        let anchored = |path: &String| format!("/{}", globset::escape(path));
        let paths: Vec<_> = self.lock_files().iter().map(anchored).collect();
        let relock = self.first(self.toolchain.relock).filter(|_| !paths.is_empty())?;
        let command = match self.dir.as_str() {
            "" => relock.to_owned(),
            dir => format!("cd {} && {relock}", text::shell_word(dir)),
        };
        Some(Resolver { paths, remedy: Remedy::Run(command) })
    }

    /// The first of its ecosystem's markers that it has.
    pub fn marker(&self) -> Option<&str> {
        self.ecosystem().markers.iter().find_map(|marker| self.files(marker).next())
    }

    pub fn has_tests(&self) -> bool {
        self.meets(&self.ecosystem().has_tests)
    }

    /// The globs of what a slot must delete of its caches, from the repository's root.
    pub fn own_output(&self) -> Vec<String> {
        let Some(output) = &self.ecosystem().own_output else { return Vec::new() };
        let is_manifest = |path: &&str| paths::name_of(path) == self.ecosystem().markers[0];
        let manifests = self.sources.tree.files_in(&self.dir).filter(is_manifest);
        let name = |path| Some(dotted(&self.value(path), output.name_key)?.as_str()?.to_owned());
        let is_plain = |name: &String| name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        let dir = Pattern::escape(&self.dir);
        let globs = |name: String| output.paths.iter().map(move |glob| glob.replace("{name}", &name));
        let names = manifests.filter_map(name).filter(is_plain);
        names.flat_map(globs).map(|glob| paths::join(&dir, &glob)).collect()
    }
}

/// An outer project comes before those inside it.
pub struct Projects<'a> {
    pub sources: Sources<'a>,
    pub all: Vec<Project<'a>>,
}

impl<'a> Projects<'a> {
    pub fn find(sources: Sources<'a>) -> Self {
        let markers: Vec<_> = ecosystems().flat_map(|ecosystem| ecosystem.markers).collect();
        let is_marker = |path: &&str| markers.iter().any(|marker| marks(marker, paths::name_of(path)));
        let dirs: BTreeSet<_> = sources.tree.files_in("").filter(is_marker).map(paths::folder_of).collect();
        let is_aside = |name: &str| is_foreign(name) || SUPPORTING_FOLDERS.contains(&name);
        let mut projects = Self { sources, all: Vec::new() };
        for dir in dirs.into_iter().filter(|dir| !dir.split('/').any(is_aside)) {
            for ecosystem in ecosystems() {
                projects.all.extend(projects.at(dir, ecosystem));
            }
        }
        projects
    }

    /// The project of this ecosystem that holds the folder. It may lie where `find` does not look, as
    /// when CI checks an example.
    pub fn around(&self, dir: &str, ecosystem: &str) -> Option<Project<'a>> {
        let ecosystem = ecosystems().find(|known| known.name == ecosystem)?;
        paths::upwards(dir)
            .find_map(|dir| self.listed(dir, ecosystem).cloned().or_else(|| self.at(dir, ecosystem)))
    }

    /// The projects of the nearest folder that has any with sources, from `dir` upwards.
    pub fn nearest(&self, dir: &str) -> Vec<Project<'a>> {
        let with_sources = ecosystems().filter(|ecosystem| !ecosystem.sources.is_empty());
        let mut found: Vec<_> =
            with_sources.filter_map(|ecosystem| self.around(dir, ecosystem.name)).collect();
        let deepest = found.iter().map(|project| project.dir.len()).max();
        found.retain(|project| Some(project.dir.len()) == deepest);
        found
    }

    /// Those that are no members of a workspace.
    pub fn roots(&self) -> impl Iterator<Item = &Project<'a>> {
        self.all.iter().filter(|project| project.workspace.is_none())
    }

    pub fn members_of(&self, root: &ProjectId) -> impl Iterator<Item = &Project<'a>> {
        self.all.iter().filter(move |project| project.workspace.is_some() && project.installer() == *root)
    }

    pub fn with_members(&self, root: &ProjectId) -> Vec<ProjectId> {
        self.members_of(root).map(Project::id).chain([root.clone()]).collect()
    }

    fn listed(&self, dir: &str, ecosystem: &Ecosystem) -> Option<&Project<'a>> {
        self.all.iter().find(|project| project.dir == dir && project.ecosystem().name == ecosystem.name)
    }

    /// `None` if the folder has no project of this ecosystem, or only a part of an outer one.
    fn at(&self, dir: &str, ecosystem: &'static Ecosystem) -> Option<Project<'a>> {
        let rows = TOOLCHAINS.iter().filter(|row| row.ecosystem.name == ecosystem.name);
        let project =
            |toolchain| Project { sources: self.sources, dir: dir.to_owned(), toolchain, workspace: None };
        let own = rows.map(project).find(|project| project.meets(&project.toolchain.detect))?;
        let mut outer = paths::upwards(dir).skip(1).filter_map(|above| self.listed(above, ecosystem));
        match ecosystem.nesting {
            Nesting::Apart => Some(own),
            Nesting::Part => outer.next().is_none().then_some(own),
            Nesting::PartUnder(file, key) => {
                let is_part = !own.has_key(file, key)
                    && outer.any(|outer| outer.has_key(file, key) && !excludes(outer, file, key, dir));
                (!is_part).then_some(own)
            }
            Nesting::Member(lists) => {
                if let Some(root) = outer.clone().find(|outer| lists_member(outer, lists, dir)) {
                    let workspace = Some(root.installer().dir);
                    return Some(Project { toolchain: root.toolchain, workspace, ..own });
                }
                let has_manifest = ecosystem.boundaries.iter().any(|name| own.files(name).next().is_some());
                (has_manifest || outer.next().is_none()).then_some(own)
            }
        }
    }
}

fn marks(marker: &str, name: &str) -> bool {
    marker.strip_prefix('*').map_or(marker == name, |ending| name.ends_with(ending))
}

/// Whether the list `exclude` under this key of the outer project's file names the folder.
fn excludes(outer: &Project, file: &str, key: &str, dir: &str) -> bool {
    let manifest = outer.value(file);
    let inner = paths::within(&outer.dir, dir).unwrap_or_default();
    strings(&manifest[key]["exclude"]).iter().any(|excluded| paths::within(excluded, inner).is_some())
}

fn lists_member(outer: &Project, lists: &[(&str, &str)], dir: &str) -> bool {
    let inner = paths::within(&outer.dir, dir).unwrap_or_default();
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let names_it = |glob: &str| {
        let glob = glob.trim_start_matches("./").trim_end_matches('/');
        Pattern::new(glob).is_ok_and(|pattern| pattern.matches_with(inner, options))
    };
    lists.iter().any(|(file, key)| {
        let manifest = outer.value(file);
        let globs = dotted(&manifest, key).map(strings).unwrap_or_default();
        let is_excluded = globs.iter().filter_map(|glob| glob.strip_prefix('!')).any(names_it);
        !is_excluded && globs.into_iter().any(names_it)
    })
}

/// Whether a folder of this name holds no code of the project's own.
pub fn is_foreign(name: &str) -> bool {
    let name = name.to_lowercase();
    let last_word = name.rsplit(['-', '_']).next().unwrap_or_default();
    let is_sample = ["example", "examples", "fixtures", "template"].contains(&last_word);
    name.starts_with('.') || name.contains("{{") || is_sample || FOREIGN_FOLDERS.contains(&name.as_str())
}
