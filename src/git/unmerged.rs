//! The files that git could not merge.

use std::collections::BTreeMap;

use super::lossy;

/// A file in an index or a tree.
#[derive(Clone)]
pub(super) struct Version {
    pub mode: String,
    pub blob: String,
}

/// For each file in conflict: the base's version, ours and theirs, as far as they have one.
pub(super) type Unmerged = BTreeMap<String, [Option<Version>; 3]>;

/// Reads entries of the form "MODE BLOB STAGE\tPATH".
pub(super) fn parse_unmerged<'a>(entries: impl Iterator<Item = &'a [u8]>) -> Unmerged {
    let mut unmerged = Unmerged::new();
    for entry in entries.map(lossy) {
        let Some((about, path)) = entry.split_once('\t') else { continue };
        let [mode, blob, stage] = about.split(' ').collect::<Vec<_>>()[..] else { continue };
        let Some(side) = ["1", "2", "3"].iter().position(|known| *known == stage) else { continue };
        unmerged.entry(path.to_owned()).or_default()[side] =
            Some(Version { mode: mode.to_owned(), blob: blob.to_owned() });
    }
    unmerged
}
