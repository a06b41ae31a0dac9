//! Touch sets: the paths that a job may change.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::model::{Context, Reason, Result, refuse};

/// Globs from the repository's root. A folder's name covers what is in it, and `!` excludes.
pub struct TouchSet {
    allowed: GlobSet,
    excluded: GlobSet,
    /// The allowing patterns. None at all allows everything that is not excluded.
    patterns: Vec<String>,
}

impl TouchSet {
    pub fn parse(patterns: &[String]) -> Result<Self> {
        let mut allowed = GlobSetBuilder::new();
        let mut excluded = GlobSetBuilder::new();
        let mut allowing = Vec::new();
        for pattern in patterns {
            let (set, glob) = match pattern.strip_prefix('!') {
                Some(glob) => (&mut excluded, glob),
                None => (&mut allowed, pattern.as_str()),
            };
            let glob = match glob.trim_start_matches("./").trim_matches('/') {
                "" if glob.is_empty() => refuse!(BadRequest, "bad glob {pattern:?}: it is empty"),
                "" | "." => "**",
                glob => glob,
            };
            if glob.split('/').any(|part| part == "..") {
                refuse!(BadRequest, "bad glob {pattern:?}: it leaves the repository");
            }
            let compile = |glob: &str| {
                let built = GlobBuilder::new(glob).literal_separator(true).build();
                built
                    .map_err(|error| error.kind().to_string())
                    .or_fail(Reason::BadRequest, format!("bad glob {pattern:?}"))
            };
            set.add(compile(glob)?);
            // `src/*` stays within src, so only a last part that is a name covers a folder.
            if !glob.rsplit('/').next().is_some_and(|last| last.contains('*')) {
                set.add(compile(&format!("{glob}/**"))?);
            }
            if !pattern.starts_with('!') {
                allowing.push(glob.to_owned());
            }
        }
        let build = |set: GlobSetBuilder| set.build().or_fail(Reason::BadRequest, "bad touch set");
        Ok(Self { allowed: build(allowed)?, excluded: build(excluded)?, patterns: allowing })
    }

    pub fn allows(&self, path: &str) -> bool {
        (self.patterns.is_empty() || self.allowed.is_match(path)) && !self.excluded.is_match(path)
    }

    pub fn violations<'a>(&self, changed: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        changed.into_iter().filter(|path| !self.allows(path)).map(str::to_owned).collect()
    }

    /// Whether both sets name some path. It tries each pattern's simplest path, and each pattern's
    /// file name in the other's folder, so it can miss an overlap but never invents one. A set with
    /// no allowing pattern has declared nothing, and overlaps nothing.
    pub fn overlaps(&self, other: &TouchSet) -> bool {
        let shared = |path: &str| self.allows(path) && other.allows(path);
        let probe = |a: &String, b: &String| {
            let folder: Vec<_> =
                a.split('/').take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
            let file = example(b.rsplit('/').next().unwrap_or(b));
            shared(&example(a)) || shared(&format!("{}/{file}", folder.join("/")))
        };
        self.patterns.iter().any(|a| other.patterns.iter().any(|b| probe(a, b) || probe(b, a)))
    }
}

/// The pairs of sets that overlap, later index first. Only sets whose patterns start in the same
/// folder, or in one above it, are compared.
pub fn overlapping(sets: &[TouchSet]) -> impl Iterator<Item = (usize, usize)> {
    let mut by_folder: BTreeMap<PathBuf, Vec<usize>> = BTreeMap::new();
    (0..sets.len()).flat_map(move |at| {
        let fixed = |pattern: &String| {
            pattern.split('/').take_while(|part| !part.contains(['*', '?', '[', '{', '\\'])).collect()
        };
        let folders: Vec<PathBuf> = sets[at].patterns.iter().map(fixed).collect();
        let mut near = BTreeSet::new();
        for folder in &folders {
            let below = by_folder.range(folder.clone()..).take_while(|(other, _)| other.starts_with(folder));
            near.extend(
                below
                    .map(|(_, sets)| sets)
                    .chain(folder.ancestors().filter_map(|above| by_folder.get(above)))
                    .flatten(),
            );
        }
        folders.into_iter().for_each(|folder| by_folder.entry(folder).or_default().push(at));
        near.into_iter()
            .filter(move |other: &usize| sets[at].overlaps(&sets[*other]))
            .map(move |other| (at, other))
    })
}

/// A path that `glob` matches.
fn example(glob: &str) -> String {
    let mut path = String::new();
    let flat = glob.replace("**/", "");
    let mut chars = flat.chars();
    while let Some(c) = chars.next() {
        match c {
            '*' | '?' => path.push('x'),
            '[' => path.extend(chars.by_ref().take_while(|c| *c != ']').collect::<String>().chars().next()),
            '{' => {
                path.extend(chars.by_ref().take_while(|c| *c != '}').collect::<String>().split(',').next())
            }
            c => path.push(c),
        }
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(patterns: &[&str]) -> TouchSet {
        TouchSet::parse(&patterns.iter().map(|p| p.to_string()).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn one_star_stays_in_its_folder_and_two_cross_folders() {
        assert!(set(&["src/*"]).allows("src/café.txt"));
        assert!(!set(&["src/*"]).allows("src/a/b.rs"));
        assert!(!set(&["*.rs"]).allows("src/a.rs"));
        assert!(set(&["src/**"]).allows("src/a/b.rs"));
    }

    #[test]
    fn a_folder_covers_its_contents_less_exclusions() {
        let set = set(&["./src/", "!src/generated"]);
        assert_eq!(set.violations(["src/a/b", "src/generated/x", "src2/a"]), ["src/generated/x", "src2/a"]);
    }

    #[test]
    fn exclusions_alone_allow_the_rest() {
        assert_eq!(set(&["!*.lock"]).violations(["a.lock", "b"]), ["a.lock"]);
    }

    #[test]
    fn overlap_needs_a_path_in_both() {
        assert!(set(&["src/**"]).overlaps(&set(&["src/api/*.rs"])));
        assert!(set(&["docs"]).overlaps(&set(&["**/*.md"])));
        assert!(!set(&["src/*.rs"]).overlaps(&set(&["src/*.md"])));
        assert!(!set(&["src", "!src/api"]).overlaps(&set(&["src/api"])));
        assert!(!set(&[]).overlaps(&set(&["src"])));
    }
}
