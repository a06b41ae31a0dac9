//! Finds the projects of a commit: in every folder, and in every language.

use std::collections::BTreeSet;

use glob::{MatchOptions, Pattern};

use super::{
    Condition, Ecosystem, Nesting, TOOLCHAINS, Toolchain,
    condition::{Folder, Sources, is_foreign},
    ecosystems,
};
use crate::model::{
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

    pub fn folder(&self) -> Folder<'_> {
        Folder { sources: self.sources, dir: &self.dir, boundaries: self.ecosystem().boundaries }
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
        let relock = self.folder().first(self.toolchain.relock).filter(|_| !paths.is_empty())?;
        let command = match self.dir.as_str() {
            "" => relock.to_owned(),
            dir => format!("cd {} && {relock}", text::shell_word(dir)),
        };
        Some(Resolver { paths, remedy: Remedy::Run(command) })
    }

    /// A command of the table, with its `{file}` filled in.
    pub fn filled(&self, command: &str) -> String {
        let folder = self.folder();
        let file = self.ecosystem().markers.iter().find_map(|marker| folder.files(marker).next());
        command.replace("{file}", &text::shell_word(file.unwrap_or_default()))
    }

    /// The globs of what a slot must delete of its caches, from the repository's root.
    pub fn own_output(&self) -> Vec<String> {
        let Some(output) = &self.ecosystem().own_output else { return Vec::new() };
        let is_manifest = |path: &&str| paths::name_of(path) == self.ecosystem().markers[0];
        let manifests = self.sources.tree.files_in(&self.dir).filter(is_manifest);
        let name = |path| Some(dotted(&self.folder().value(path), output.name_key)?.as_str()?.to_owned());
        let is_plain = |name: &String| name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        let dir = Pattern::escape(&self.dir);
        let globs = |name: String| output.paths.iter().map(move |glob| glob.replace("{name}", &name));
        manifests
            .filter_map(name)
            .filter(is_plain)
            .flat_map(globs)
            .map(|glob| paths::join(&dir, &glob))
            .collect()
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
        let marked = sources.tree.files_in("").map(|path| (paths::folder_of(path), paths::name_of(path)));
        let dirs: BTreeSet<_> = marked
            .filter(|(_, name)| markers.iter().any(|marker| marks(marker, name)))
            .map(|(dir, _)| dir)
            .collect();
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

    fn listed(&self, dir: &str, ecosystem: &Ecosystem) -> Option<&Project<'a>> {
        self.all.iter().find(|project| project.dir == dir && project.ecosystem().name == ecosystem.name)
    }

    /// `None` if the folder has no project of this ecosystem, or only a part of an outer one.
    fn at(&self, dir: &str, ecosystem: &'static Ecosystem) -> Option<Project<'a>> {
        let folder = Folder { sources: self.sources, dir, boundaries: ecosystem.boundaries };
        let mut rows = TOOLCHAINS.iter().filter(|row| row.ecosystem.name == ecosystem.name);
        let own = Project {
            sources: self.sources,
            dir: dir.to_owned(),
            toolchain: rows.find(|row| folder.meets(&row.detect))?,
            workspace: None,
        };
        let mut outer = paths::upwards(dir).skip(1).filter_map(|above| self.listed(above, ecosystem));
        match ecosystem.nesting {
            Nesting::Apart => Some(own),
            Nesting::Part => outer.next().is_none().then_some(own),
            Nesting::PartUnder(file, key) => {
                let is_whole = Condition::HasKey(file, key);
                let is_part = !folder.meets(&is_whole)
                    && outer.any(|outer| outer.folder().meets(&is_whole) && !excludes(outer, file, key, dir));
                (!is_part).then_some(own)
            }
            Nesting::Member(lists) => {
                if let Some(root) = outer.clone().find(|outer| lists_member(outer, lists, dir)) {
                    return Some(Project {
                        toolchain: root.toolchain,
                        workspace: Some(root.installer().dir),
                        ..own
                    });
                }
                let has_manifest =
                    ecosystem.boundaries.iter().any(|name| folder.meets(&Condition::Exists(name)));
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
    let manifest = outer.folder().value(file);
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
        let manifest = outer.folder().value(file);
        let globs = dotted(&manifest, key).map(strings).unwrap_or_default();
        let is_excluded = globs.iter().filter_map(|glob| glob.strip_prefix('!')).any(names_it);
        !is_excluded && globs.into_iter().any(names_it)
    })
}
