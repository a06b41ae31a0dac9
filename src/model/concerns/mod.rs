//! Reads a job's own changes for what a green test run cannot vouch for.
//!
//! It goes by text and names, and runs nothing. `languages` and `gate_files` hold all that is known about
//! test frameworks.

pub mod concern;
pub mod file;
pub mod gate;
mod gate_files;
mod languages;
mod settings_files;
mod source;
pub mod suspect;
mod test_cases;
mod test_pairs;
pub mod weakening;

use self::{
    concern::{Concern, ConcernKind},
    file::ChangedFile,
    gate::Gate,
};
use super::touch_set::TouchSet;

/// Whether the rules need the file's text, and not only its name and size.
pub fn needs_text(path: &str, gate: &Gate) -> bool {
    let is_telling = languages::of(path).is_some() || gate.may_depend_on(path);
    is_telling && suspect::dependency_folder(path).is_none()
}

/// The concerns about the tests and the command that runs them.
pub fn about_tests(files: &[ChangedFile], gate: &Gate) -> Vec<Concern> {
    [weakening::find(files), gate.find_changes(files)].concat()
}

pub fn about_protected_paths(files: &[ChangedFile], protected: &TouchSet) -> Vec<Concern> {
    let changed = files.iter().filter(|file| protected.allows(&file.path));
    let concern = |file: &ChangedFile| {
        let message = format!("{} a path that `review.paths` protects", file.verb());
        Concern::new(ConcernKind::ProtectedPath, &file.path, message)
    };
    changed.map(concern).collect()
}
