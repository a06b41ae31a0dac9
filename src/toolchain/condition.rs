//! Questions about a project's files, in a form that the table of toolchains can hold as data.

use std::rc::Rc;

use glob::{MatchOptions, Pattern};
use serde_json::Value;

use super::project::{Project, Sources, is_foreign};
use crate::{
    model::{formats::dotted, paths},
    system::{process, wildcards::paths_matching},
};

/// Files are named by globs from the project's folder.
#[derive(Clone, Copy)]
pub enum Condition {
    Always,
    Never,
    /// It has one of its ecosystem's markers.
    Marked,
    Exists(&'static str),
    /// Some such file contains this text.
    Mentions(&'static str, &'static str),
    /// Some such file does not contain this text.
    Lacks(&'static str, &'static str),
    /// A line of the file starts with this text.
    HasLine(&'static str, &'static str),
    /// The JSON or TOML file has this dotted key.
    HasKey(&'static str, &'static str),
    /// One of the repository's workflows contains this text.
    CiMentions(&'static str),
    /// The user's checkout has the file, whether or not git tracks it.
    InCheckout(&'static str),
    /// Such a file of the checkout contains this text.
    InCheckoutMentions(&'static str, &'static str),
    OnPath(&'static str),
    Variable(&'static str),
    Not(&'static Condition),
    All(&'static [Condition]),
    Any(&'static [Condition]),
}

impl Project<'_> {
    pub fn meets(&self, condition: &Condition) -> bool {
        let Sources { checkout, env, .. } = self.sources;
        match *condition {
            Condition::Always => true,
            Condition::Never => false,
            Condition::Marked => self.marker().is_some(),
            Condition::Exists(files) => self.files(files).next().is_some(),
            Condition::Mentions(files, words) => self.texts(files).any(|text| text.contains(words)),
            Condition::Lacks(files, words) => self.texts(files).any(|text| !text.contains(words)),
            Condition::HasLine(files, start) => {
                self.texts(files).any(|text| text.lines().any(|line| line.starts_with(start)))
            }
            Condition::HasKey(file, key) => self.has_key(file, key),
            Condition::CiMentions(words) => {
                let workflows = Self { dir: ".github/workflows".to_owned(), ..self.clone() };
                workflows.meets(&Condition::Mentions("*", words))
            }
            Condition::InCheckout(files) => !paths_matching(&checkout.join(&self.dir), files).is_empty(),
            Condition::InCheckoutMentions(file, words) => {
                std::fs::read_to_string(checkout.join(&self.dir).join(file))
                    .is_ok_and(|text| text.contains(words))
            }
            Condition::OnPath(program) => process::find(program, env, checkout).is_some(),
            Condition::Variable(name) => env.get(name).is_some(),
            Condition::Not(inner) => !self.meets(inner),
            Condition::All(parts) => parts.iter().all(|part| self.meets(part)),
            Condition::Any(parts) => parts.iter().any(|part| self.meets(part)),
        }
    }

    /// The text beside the first condition that holds.
    pub fn first(&self, choices: &[(Condition, &'static str)]) -> Option<&'static str> {
        choices.iter().find(|(condition, _)| self.meets(condition)).map(|(_, text)| *text)
    }

    /// The texts beside all the conditions that hold.
    pub fn all(&self, choices: &[(Condition, &'static str)]) -> Vec<&'static str> {
        choices.iter().filter(|(condition, _)| self.meets(condition)).map(|(_, text)| *text).collect()
    }

    pub fn has_key(&self, file: &str, key: &str) -> bool {
        dotted(&self.value(file), key).is_some()
    }

    pub fn value(&self, file: &str) -> Rc<Value> {
        self.sources.tree.value(&paths::join(&self.dir, file))
    }

    /// The project's own files that the glob names, by their paths from its folder.
    pub fn files<'a>(&'a self, glob: &'a str) -> Box<dyn Iterator<Item = &'a str> + 'a> {
        let tree = self.sources.tree;
        if !glob.contains(['*', '?', '[']) {
            let path = paths::join(&self.dir, glob);
            return Box::new((tree.has_file(&path) || tree.has_folder(&path)).then_some(glob).into_iter());
        }
        let pattern = Pattern::new(glob).unwrap_or_default();
        // Comparing the ends first spares most paths the slower match.
        let ending = glob.rsplit(['*', '?', ']']).next().unwrap_or_default();
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let is_deep = glob.contains('/');
        let candidates = tree.files_in(&self.dir).filter(move |path| is_deep || !path.contains('/'));
        Box::new(candidates.filter(move |path| {
            path.ends_with(ending) && pattern.matches_with(path, options) && self.owns(path)
        }))
    }

    fn owns(&self, path: &str) -> bool {
        let boundaries = self.ecosystem().boundaries;
        let is_another_projects = |below: &str| {
            let dir = paths::join(&self.dir, below);
            boundaries.iter().any(|name| self.sources.tree.has_file(&paths::join(&dir, name)))
        };
        let mut folders = paths::upwards(paths::folder_of(path)).filter(|below| !below.is_empty());
        !folders.any(|below| is_foreign(paths::name_of(below)) || is_another_projects(below))
    }

    pub fn texts<'a>(&'a self, glob: &'a str) -> impl Iterator<Item = Rc<str>> {
        self.files(glob).filter_map(|path| self.sources.tree.text(&paths::join(&self.dir, path)))
    }
}
