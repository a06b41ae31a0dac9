//! Reads a job's own changes for what a green gate cannot vouch for.
//!
//! It goes by text and names, and runs nothing. What is known about tools is data: test frameworks in `languages`
//! and `gate_files`, the commands of checks in `checks::tools`, and linters' settings in `linters::table`.

mod checks;
pub mod concern;
#[cfg(test)]
mod examples;
pub mod file;

mod gate_changes;
mod gate_files;
mod languages;
mod linters;
mod makefile;
pub mod migrations;
pub mod shell;
mod source;
pub mod suspect;
mod test_cases;
mod test_pairs;
pub mod trace;
pub mod weakening;

use std::collections::HashSet;

use self::{
    concern::{Concern, ConcernKind},
    file::{ChangedFile, Versions},
    trace::Trace,
};
use super::pattern::{Pattern, pattern};
use crate::model::{TouchSet, paths::name_of};

/// Whether the rules need the file's text, and not only its name and size.
pub fn needs_text(path: &str, trace: &Trace) -> bool {
    let is_telling = languages::of(path).is_some() || trace.may_depend_on(path) || may_define_checks(path);
    is_telling && suspect::dependency_folder(path).is_none()
}

/// Whether it may be a CI file, a script or a linter's config. If a change has one, the rules also need the
/// base's others among the texts of the `Trace`, as these call and override each other.
pub fn may_define_checks(path: &str) -> bool {
    /// The projects in these folders are test data, or other people's.
    static SAMPLES: Pattern = pattern(r"(^|/)(_*fixtures_*|testdata|vendor|third_party)/");
    let is_known = checks::may_be_in(path) || linters::may_be_configured_in(path);
    is_known && !SAMPLES.is_match(path) && suspect::dependency_folder(path).is_none()
}

pub fn may_hold_tests(path: &str) -> bool {
    languages::of(path).is_some_and(|language| language.test_files.is_match(path))
}

/// The names of the tests that are new in the file, or whose code has changed.
pub fn changed_tests(file: &ChangedFile) -> Vec<String> {
    let Some(language) = languages::of(&file.path) else { return Vec::new() };
    let [before, after] = [file.text_before(), file.text_after()]
        .map(|text| test_cases::read(&file.path, text, language).tests);
    let changed = after
        .into_iter()
        .filter(|new| !before.iter().any(|old| old.name == new.name && old.body == new.body));
    changed.map(|test| test.name).collect()
}

/// The concerns about the tests, and about all other checks.
pub fn about_tests(files: &[ChangedFile], trace: &Trace) -> Vec<Concern> {
    [weakening::find(files), about_checks(files, trace)].concat()
}

/// At most one concern for each file.
fn about_checks(files: &[ChangedFile], trace: &Trace) -> Vec<Concern> {
    let files: Vec<_> =
        files.iter().filter(|file| suspect::dependency_folder(&file.path).is_none()).collect();
    let versions = Versions::of(&trace.texts, &files, may_define_checks);
    let mut found = gate_changes::find(&files, trace);
    // A large file without an ending is more likely a program than a script.
    let is_unread = |file: &&&ChangedFile| {
        let is_defining = may_define_checks(&file.path) && name_of(&file.path).contains('.');
        is_defining && file.before.is_some() && file.is_too_large_to_compare()
    };
    let unread = |file: &&ChangedFile| {
        Concern::new(
            ConcernKind::GateChanged,
            &file.path,
            "it may define checks, and is too large to compare",
        )
    };
    found.extend(files.iter().filter(is_unread).map(unread));
    found.extend(checks::find_weakened(&files, &versions));
    found.extend(linters::find_loosened(&files, &versions, &trace.command));
    let mut seen = HashSet::new();
    found.retain(|concern| seen.insert(concern.path.clone()));
    found
}

pub fn about_protected_paths(files: &[ChangedFile], protected: &TouchSet) -> Vec<Concern> {
    let changed = files.iter().filter(|file| protected.allows(&file.path));
    let concern = |file: &ChangedFile| {
        let message = format!("{} a path that `review.paths` protects", file.verb());
        Concern::new(ConcernKind::ProtectedPath, &file.path, message)
    };
    changed.map(concern).collect()
}
