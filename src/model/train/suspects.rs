//! Which of a red batch its log points at. That only orders the search: it blames nobody.

use std::collections::{HashMap, HashSet};

use crate::model::CommitId;

/// After this many red runs without the suspects, the logs are no longer believed.
const MISSES: usize = 2;

/// What the logs of red runs have suggested so far. Entries go by their pinned commits.
#[derive(Default)]
pub struct Suspicion {
    suspects: HashSet<CommitId>,
    /// The others in the latest run that named a suspect.
    bystanders: HashSet<CommitId>,
    misses: usize,
}

/// In the order in which they are merged.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    Bystander,
    Suspect,
    /// It was not in that run. So a stream of newcomers cannot keep the suspects waiting.
    Other,
}

impl Suspicion {
    /// Takes in a red run, and those of its `entries` that the log names.
    pub fn hear(&mut self, entries: &[CommitId], named: &[CommitId]) {
        if !self.suspects.is_empty() && entries.iter().all(|entry| !self.suspects.contains(entry)) {
            self.misses += 1;
        }
        // A log that names most of them tells nothing.
        if self.is_believed() && !named.is_empty() && named.len() * 2 <= entries.len() {
            self.suspects.extend(named.iter().cloned());
            self.bystanders = entries.iter().cloned().collect();
        }
    }

    /// Starts afresh once all the suspects have left the queue.
    pub fn keep_to(&mut self, queue: &[CommitId]) {
        self.suspects.retain(|suspect| queue.contains(suspect));
        if self.suspects.is_empty() {
            *self = Self::default();
        }
    }

    pub(super) fn is_believed(&self) -> bool {
        self.misses < MISSES
    }

    pub(super) fn standing(&self, entry: &CommitId) -> Standing {
        if self.suspects.contains(entry) {
            Standing::Suspect
        } else if self.bystanders.contains(entry) {
            Standing::Bystander
        } else {
            Standing::Other
        }
    }
}

/// A way in which a log can point at a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Clue<'a> {
    /// Its path, or its name alone.
    Path(&'a str),
    /// What it shares with its tests, its module or its package.
    Topic(&'a str),
}

/// The indexes of the entries that the failure lines point at most clearly. `changed` has each entry's paths.
pub fn named_by(failure_lines: &[&str], changed: &[Vec<String>]) -> Vec<usize> {
    let mentioned: HashSet<_> = failure_lines.iter().flat_map(|line| clues_in(line)).collect();
    let matches: Vec<HashSet<_>> = changed
        .iter()
        .map(|paths| {
            paths.iter().flat_map(|path| clues_to(path)).filter(|clue| mentioned.contains(clue)).collect()
        })
        .collect();
    let mut sharing = HashMap::<Clue, f64>::new();
    matches.iter().flatten().for_each(|clue| *sharing.entry(*clue).or_default() += 1.0);

    // A file that many of them change, such as a module's index, says little about each.
    let weight = |clue: &Clue| if matches!(clue, Clue::Path(_)) { 3.0 } else { 1.0 } / sharing[clue];
    let scores: Vec<f64> = matches.iter().map(|clues| clues.iter().map(weight).fold(0.0, f64::max)).collect();
    let best = scores.iter().copied().fold(0.0, f64::max);
    (0..scores.len()).filter(|entry| scores[*entry] > best / 2.0).collect()
}

fn clues_to(path: &str) -> Vec<Clue<'_>> {
    let mut parts = path.rsplit('/');
    let name = parts.next().unwrap_or(path);
    let folder = parts.next().map(Clue::Topic);
    [Clue::Path(path), Clue::Path(name), Clue::Topic(topic(name))].into_iter().chain(folder).collect()
}

fn clues_in(line: &str) -> Vec<Clue<'_>> {
    let mut clues = Vec::new();
    for word in line.split(|c: char| !c.is_alphanumeric() && !"_-./@+:".contains(c)) {
        let names_a_module = word.contains("::");
        for part in word.split(':').map(|part| part.trim_end_matches('.')).filter(|part| !part.is_empty()) {
            // The log's path may be absolute, or start at a package.
            let starts = [0].into_iter().chain(part.match_indices('/').map(|(at, _)| at + 1));
            clues.extend(starts.map(|start| Clue::Path(&part[start..])));
            if names_a_module || part.contains(['.', '/']) {
                clues.push(Clue::Topic(topic(part.rsplit('/').next().unwrap_or(part))));
            }
        }
    }
    clues
}

/// "sum", for `sum.py`, `test_sum.py`, `sum_test.go` and `sum.spec.ts`.
fn topic(file_name: &str) -> &str {
    let stem = file_name.trim_start_matches('.').split('.').next().unwrap_or(file_name);
    let affixes = [
        stem.strip_prefix("test_"),
        stem.strip_suffix("_test"),
        stem.strip_suffix("_spec"),
        stem.strip_suffix("Test"),
    ];
    affixes.into_iter().flatten().next().unwrap_or(stem)
}
