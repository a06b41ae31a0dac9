//! When, where and under which conditions a command runs.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use serde_json::Value;

use super::tools::{OPTION_VARIABLES, SKIP_VARIABLES};
use crate::model::{
    concerns::{file::includes, shell::Caveats, source::quoted},
    formats::{fields, items, nested, written},
    paths::follow,
    text,
};

/// The event of a CI system that does not tell its events apart.
pub const ANY_EVENT: &str = "any change";
/// Each command has a copy of its context, so the size of one is limited.
const MAX_ENTRIES: usize = 200;
const MAX_VALUE: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Context {
    /// The file that holds the command, after those that call it.
    pub files: Vec<String>,
    pub folder: String,
    pub caveats: Caveats,
    /// Only the variables that can change what a check does.
    pub variables: BTreeMap<String, String>,
    pub events: BTreeMap<String, Filter>,
}

/// The branches, paths and the like for which an event counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Filter {
    /// What passes, for each key. A key that is missing lets all pass.
    pub only: BTreeMap<String, BTreeSet<String>>,
    pub except: BTreeSet<String>,
}

impl Context {
    pub fn of_file(path: &str) -> Self {
        Self { files: vec![path.to_owned()], ..Self::default() }
    }

    pub fn is_for_releases(&self) -> bool {
        let is_for_releases = |event: &String| ["tags", "release", "schedule"].contains(&&**event);
        !self.events.is_empty() && self.events.keys().all(is_for_releases)
    }

    pub fn enter(&mut self, folder: &str) {
        self.folder = follow(&self.folder, folder);
    }

    pub fn add_caveat(&mut self, key: &str, value: &str) {
        self.caveats.insert(format!("it has `{key}: {}`", bounded(value)));
    }

    /// Notes a condition, unless it always holds.
    pub fn add_condition(&mut self, key: &str, condition: &Value) {
        const ALWAYS: &[&str] = &[
            "",
            "true",
            "always",
            "on_success",
            "automatic",
            "always()",
            "success()",
            "succeeded()",
            "!cancelled()",
            "!cancelled()&&!failure()",
            "success()||failure()",
            "succeededOrFailed()",
        ];
        let condition = written(condition).replace("${{", "").replace("}}", "");
        let dense = String::from_iter(condition.split_whitespace()).replace('"', "'");
        if !ALWAYS.contains(&&*dense) {
            self.add_caveat(key, &dense);
        }
    }

    /// Notes a switch that lets a command fail or skips it, unless it is off.
    pub fn add_switch(&mut self, key: &str, value: &Value) {
        if !["", "false", "0"].contains(&&*written(value).to_lowercase()) {
            self.add_caveat(key, &written(value));
        }
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        const MAX_VARIABLES: usize = 32;
        let is_telling = OPTION_VARIABLES.is_match(name) || SKIP_VARIABLES.is_match(name);
        if is_telling && self.variables.len() < MAX_VARIABLES {
            self.variables.insert(name.to_owned(), bounded(value));
        }
    }

    /// Takes a mapping, lines of `NAME=value`, or a list of either.
    pub fn set_variables(&mut self, variables: &Value) {
        for item in items(variables) {
            fields(item).for_each(|(name, value)| self.set_variable(name, &written(value)));
            let lines = item.as_str().unwrap_or_default().lines();
            for (name, value) in lines.filter_map(|line| line.split_once('=')) {
                self.set_variable(name.trim(), value.trim().trim_matches(['"', '\'']));
            }
        }
    }

    /// The context of a command in `callee`, when it is called from here.
    pub fn calling(&self, callee: &Self) -> Self {
        let mut joined = self.clone();
        joined.files.extend(callee.files.iter().cloned());
        joined.folder.clone_from(&callee.folder);
        joined.caveats.extend(callee.caveats.iter().cloned());
        joined.variables.extend(callee.variables.clone());
        joined
    }

    /// Why a command counts for less here than in `old`, if it does.
    pub fn shortfall(&self, old: &Self) -> Option<String> {
        if let Some(caveat) = self.caveats.difference(&old.caveats).next() {
            return Some(caveat.clone());
        }
        if self.folder != old.folder {
            let folder = if self.folder.is_empty() { "." } else { &self.folder };
            return Some(format!("it runs in `{folder}/`"));
        }
        for (name, value) in self.variables.iter().filter(|(name, _)| SKIP_VARIABLES.is_match(name)) {
            let known: Vec<_> = old.variables.get(name).into_iter().flat_map(|old| old.split(',')).collect();
            if value.split(',').any(|item| !item.is_empty() && !known.contains(&item)) {
                return Some(format!("it has {}", quoted(&format!("{name}={value}"))));
            }
        }
        old.events.iter().find_map(|(event, old)| match self.events.get(event) {
            None => Some(format!("it does not run on {event}")),
            Some(filter) => filter.shortfall(old),
        })
    }
}

impl Filter {
    /// Takes in lists under keys such as `branches`, `paths-ignore` or `branches.exclude`.
    pub fn add(&mut self, key: &str, value: &Value) {
        let is_exception = ["ignore", "exclude", "except"].iter().any(|word| key.contains(word));
        for item in items(value) {
            fields(item).for_each(|(inner, value)| self.add(&nested(key, inner), value));
            for entry in item.as_str().into_iter().flat_map(alternatives) {
                if self.except.len() + self.only.values().map(BTreeSet::len).sum::<usize>() > MAX_ENTRIES {
                    self.except.insert(format!("a filter with over {MAX_ENTRIES} entries"));
                    return;
                } else if is_exception || entry.starts_with('!') {
                    self.except.insert(format!("{key}: {entry}"));
                } else {
                    self.only.entry(key.trim_end_matches(".include").to_owned()).or_default().insert(entry);
                }
            }
        }
    }

    fn shortfall(&self, old: &Self) -> Option<String> {
        if let Some(exception) = self.except.difference(&old.except).next() {
            return Some(format!("it has {}", quoted(exception)));
        }
        self.only.iter().find_map(|(key, passing)| {
            let passes =
                |entry: &str| passing.contains(entry) || passing.iter().any(|wide| includes(wide, entry));
            match old.only.get(key) {
                None => (!passes("**")).then(|| format!("`{key}` limits it")),
                Some(old) => {
                    Some(format!("`{key}` lacks {}", quoted(old.iter().find(|entry| !passes(entry))?)))
                }
            }
        })
    }
}

/// A long value is cut, and ends in a hash of the whole, so that a change anywhere in it still shows.
fn bounded(value: &str) -> String {
    if value.len() <= MAX_VALUE {
        return value.to_owned();
    }
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(value);
    format!("{}…{hash:x}", text::start(value, MAX_VALUE))
}

/// A filter may be a regular expression that lists its entries, as in `^(docs|vendor)/`.
fn alternatives(entry: &str) -> Vec<String> {
    const MAX_ALTERNATIVES: usize = 200;
    let entry = entry.replace("(?x)", "");
    let parts = entry.splitn(MAX_ALTERNATIVES, '|');
    let parts = parts.map(|part| part.trim_matches(|c: char| c.is_whitespace() || "^$()".contains(c)));
    parts.filter(|part| !part.is_empty()).map(str::to_owned).collect()
}
