//! Finds the changes to the config of a linter, formatter or type checker that are not known to only tighten it.

mod settings;
mod table;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use self::{
    settings::{Settings, Unmentioned},
    table::{LINTERS, Linter, MANIFESTS, SHARED_FILES},
};
use super::{
    concern::{Concern, ConcernKind},
    file::{ChangedFile, Versions, includes},
};
use crate::model::paths::{folder_of, name_of};

/// A config that is deleted is looked for in this many of the other changed files.
const MAX_SUCCESSORS: usize = 20;

/// One linter's view of a change.
struct LinterChange<'a> {
    linter: &'static Linter,
    /// The changed files that may configure it.
    files: Vec<&'a ChangedFile>,
    versions: &'a Versions<'a>,
    /// The folders to which the change adds a manifest.
    new_packages: &'a BTreeSet<&'a str>,
    /// The base mentions the linter. If not, the change brings it in, which adds a check however lenient it is.
    is_in_use: bool,
}

pub fn may_be_configured_in(path: &str) -> bool {
    LINTERS.iter().any(|linter| may_configure(linter, path))
}

fn may_configure(linter: &Linter, path: &str) -> bool {
    linter.files.is_match(path) || SHARED_FILES.is_match(path)
}

/// `gate` is the script of the gate's commands.
pub fn find_loosened(files: &[&ChangedFile], versions: &Versions, gate: &str) -> Vec<Concern> {
    let added = files.iter().filter(|file| file.before.is_none() && MANIFESTS.is_match(name_of(&file.path)));
    // A manifest that only holds a linter's settings is no package.
    let packages =
        added.filter(|file| !file.path.ends_with("pyproject.toml") || file.text_after().contains("\nname"));
    let new_packages = packages.map(|file| folder_of(&file.path)).collect();
    let mut concerns = Vec::new();
    for linter in &LINTERS {
        let files: Vec<_> = files.iter().copied().filter(|file| may_configure(linter, &file.path)).collect();
        if files.is_empty() {
            continue;
        }
        let mentions = |(path, text): (&&str, &&str)| {
            linter.files.is_match(path) || linter.name.is_match(path) || linter.name.is_match(text)
        };
        let is_in_use = linter.name.is_match(gate) || versions.before.iter().any(mentions);
        let review = LinterChange { linter, files, versions, new_packages: &new_packages, is_in_use };
        for file in &review.files {
            if let Some(evidence) = review.loosening(file) {
                concerns.push(Concern::new(ConcernKind::GateChanged, &file.path, evidence));
            }
        }
    }
    concerns
}

impl LinterChange<'_> {
    fn loosening(&self, file: &ChangedFile) -> Option<String> {
        let old = self.before(&file.path);
        let Some(new) = self.after(&file.path) else {
            let was_read = old.is_some_and(|old| old.exist)
                || self.linter.files.is_match(&file.path) && file.before.is_some();
            return was_read.then(|| "changes a linter's config, which then cannot be read".to_owned());
        };
        let old = old.unwrap_or_default();
        let shortfalls = match (old.exist, new.exist) {
            (false, false) => return None,
            (false, true) => self.shortfalls_of_new(file, &new),
            (true, true) => new.shortfalls(&old, self.linter, Unmentioned::Gone),
            (true, false) => match self.successor(file) {
                Some(successor) => successor.shortfalls(&old, self.linter, Unmentioned::Gone),
                None if self.linter.files.is_match(&file.path)
                    && !file.path.ends_with("ignore")
                    && !file.path.contains("_todo") =>
                {
                    return Some("deletes a linter's config".to_owned());
                }
                None => new.shortfalls(&old, self.linter, Unmentioned::Gone),
            },
        };
        (!shortfalls.is_empty()).then(|| format!("may loosen a check: {}", shortfalls.join("; ")))
    }

    /// A new config is measured against the one that held for its folder until now.
    fn shortfalls_of_new(&self, file: &ChangedFile, new: &Settings) -> Vec<String> {
        let folder = folder_of(&file.path);
        // A variant such as `tsconfig.build.json` is read only by a command that names it.
        let is_variant = |path: &str| name_of(path).contains("sconfig.") && !path.ends_with("sconfig.json");
        let mut others = self.files.iter().take(MAX_SUCCESSORS);
        let is_moved = others.any(|other| self.is_dropped(other) && is_near(&other.path, &file.path));
        if !self.is_in_use || self.new_packages.contains(folder) || is_variant(&file.path) || is_moved {
            return Vec::new();
        }
        let above = self.versions.before.keys().filter(|path| {
            may_configure(self.linter, path) && includes(folder_of(path), folder) && !is_variant(path)
        });
        let configs = above
            .filter_map(|path| Some((folder_of(path).len(), self.before(path).filter(|old| old.exist)?)));
        let old = configs.max_by_key(|(depth, _)| *depth).map(|(_, old)| old).unwrap_or_default();
        let replaces = self.linter.nearest_wins && !new.extend;
        new.shortfalls(&old, self.linter, if replaces { Unmentioned::Gone } else { Unmentioned::Inherited })
    }

    /// The settings of the file that takes over from this one.
    fn successor(&self, file: &ChangedFile) -> Option<Settings> {
        let near = self.files.iter().filter(|other| is_near(&other.path, &file.path)).take(MAX_SUCCESSORS);
        let mut new = near.filter(|other| !self.before(&other.path).is_some_and(|old| old.exist));
        new.find_map(|other| self.after(&other.path).filter(|new| new.exist))
    }

    fn is_dropped(&self, file: &ChangedFile) -> bool {
        self.before(&file.path).is_some_and(|old| old.exist)
            && self.after(&file.path).is_some_and(|new| !new.exist)
    }

    fn before(&self, path: &str) -> Option<Settings> {
        self.read(path, self.versions.before.get(path))
    }

    fn after(&self, path: &str) -> Option<Settings> {
        self.read(path, self.versions.after.get(path))
    }

    /// `None` if the file cannot be parsed.
    fn read(&self, path: &str, text: Option<&&str>) -> Option<Settings> {
        text.map_or(Some(Settings::default()), |text| Settings::read(self.linter, path, text))
    }
}

/// A config moves to another file of its folder, or along with its package.
fn is_near(a: &str, b: &str) -> bool {
    folder_of(a) == folder_of(b) || name_of(a) == name_of(b)
}
