//! Questions about a project's files, in a form that the table of toolchains can hold as data.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use crate::{model::env::Env, process, wildcards::paths_matching};

/// A checkout or a worktree, and the environment in which its tools would run.
#[derive(Clone, Copy)]
pub struct Project<'a> {
    pub root: &'a Path,
    pub env: &'a Env,
}

/// Files are named by globs from the project's root.
#[derive(Clone, Copy)]
pub enum Condition {
    Always,
    Never,
    Exists(&'static str),
    /// The file contains this text.
    Mentions(&'static str, &'static str),
    /// A line of the file starts with this text.
    HasLine(&'static str, &'static str),
    /// The package.json has a script of this name.
    HasScript(&'static str, &'static str),
    /// The TOML file has this dotted key.
    HasKey(&'static str, &'static str),
    OnPath(&'static str),
    Variable(&'static str),
    Not(&'static Condition),
    All(&'static [Condition]),
    Any(&'static [Condition]),
}

impl Project<'_> {
    pub fn meets(&self, condition: &Condition) -> bool {
        match *condition {
            Condition::Always => true,
            Condition::Never => false,
            Condition::Exists(files) => self.files(files).next().is_some(),
            Condition::Mentions(files, words) => self.texts(files).any(|text| text.contains(words)),
            Condition::HasLine(files, start) => {
                self.texts(files).any(|text| text.lines().any(|line| line.starts_with(start)))
            }
            Condition::HasScript(files, name) => self.texts(files).any(|text| has_script(&text, name)),
            Condition::HasKey(files, key) => self.texts(files).any(|text| toml_value(&text, key).is_some()),
            Condition::OnPath(program) => process::find(program, self.env, self.root).is_some(),
            Condition::Variable(name) => self.env.get(name).is_some(),
            Condition::Not(inner) => !self.meets(inner),
            Condition::All(parts) => parts.iter().all(|part| self.meets(part)),
            Condition::Any(parts) => parts.iter().any(|part| self.meets(part)),
        }
    }

    /// The text beside the first condition that holds.
    pub(super) fn first(&self, choices: &[(Condition, &'static str)]) -> Option<&'static str> {
        choices.iter().find(|(condition, _)| self.meets(condition)).map(|(_, text)| *text)
    }

    /// A wildcard matches neither hidden folders nor the packages inside `node_modules`.
    fn files(&self, pattern: &str) -> impl Iterator<Item = PathBuf> {
        let found = paths_matching(self.root, pattern).into_iter();
        let is_foreign = |part: &OsStr| part == "node_modules" || part.as_encoded_bytes().starts_with(b".");
        found.filter(move |path| {
            let inner = path.strip_prefix(self.root).unwrap_or(path);
            !pattern.starts_with('*') || !inner.iter().any(is_foreign)
        })
    }

    fn texts(&self, pattern: &str) -> impl Iterator<Item = String> {
        let contents = self.files(pattern).filter_map(|path| fs::read(path).ok());
        contents.map(|bytes| String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
    }
}

fn has_script(package: &str, name: &str) -> bool {
    let package: serde_json::Value = serde_json::from_str(package).unwrap_or_default();
    // `npm init` writes a test script that only fails.
    package["scripts"][name].as_str().is_some_and(|script| !script.contains("no test specified"))
}

/// The value of a dotted key. A file that does not parse has none.
pub fn toml_value(text: &str, key: &str) -> Option<toml_edit::Item> {
    let document: toml_edit::DocumentMut = text.parse().ok()?;
    key.split('.').try_fold(document.as_item(), |item, part| item.get(part)).cloned()
}
