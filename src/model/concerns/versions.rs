//! The files that define a project's checks, before and after a change.

use std::collections::BTreeMap;

use super::file::{ChangedFile, MAX_COMPARED, Texts};

/// Texts by path. A file that is missing or too large has no entry.
pub struct Versions<'a> {
    pub before: BTreeMap<&'a str, &'a str>,
    pub after: BTreeMap<&'a str, &'a str>,
}

impl<'a> Versions<'a> {
    /// `base` has those files of the base that were read. `is_wanted` picks by path.
    pub fn of(base: &'a Texts, changed: &[&'a ChangedFile], is_wanted: impl Fn(&str) -> bool) -> Self {
        let base = base.iter().filter(|(path, text)| !text.is_empty() && is_wanted(path));
        let before: BTreeMap<_, _> =
            base.map(|(path, text)| (&**path, text.trim_start_matches('\u{feff}'))).collect();
        let mut versions = Self { after: before.clone(), before };
        for file in changed.iter().filter(|file| is_wanted(&file.path)) {
            let sides = [
                (&mut versions.before, file.before.is_some(), file.text_before()),
                (&mut versions.after, file.after.is_some(), file.text_after()),
            ];
            for (side, exists, text) in sides {
                side.remove(&*file.path);
                side.extend(exists.then_some((&*file.path, text)));
            }
        }
        for side in [&mut versions.before, &mut versions.after] {
            side.retain(|_, text| text.len() as u64 <= MAX_COMPARED);
        }
        versions
    }
}
