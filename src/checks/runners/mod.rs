//! Programs that run a project's own scripts or rules by name. Each file reads one family's definitions.

mod just;
mod make;
mod package_scripts;
mod sessions;
mod taskfile;

use super::words::program;
use crate::toolchain::Projects;

/// One script or rule.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Task {
    pub name: String,
    pub dir: String,
    /// The ecosystem whose packages it can run.
    pub ecosystem: Option<&'static str>,
    pub body: Body,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Body {
    /// Each runs in a shell of its own.
    Shell(Vec<String>),
    /// Code in another language, which can only be searched for forbidden commands.
    Foreign(String),
}

pub enum Expansion {
    Tasks(Vec<Task>),
    /// What the command names, and the project lacks.
    Undefined(String),
}

impl FromIterator<Result<Task, String>> for Expansion {
    fn from_iter<I: IntoIterator<Item = Result<Task, String>>>(tasks: I) -> Self {
        tasks.into_iter().collect::<Result<_, _>>().map_or_else(Self::Undefined, Self::Tasks)
    }
}

/// `None` if the command's program is no runner.
pub fn expand(projects: &Projects, words: &[String], dir: &str) -> Option<Expansion> {
    let tree = projects.sources.tree;
    let arguments = &words[1..];
    match program(words) {
        "make" | "gmake" => Some(make::expand(tree, arguments, dir)),
        "just" => Some(just::expand(tree, arguments, dir)),
        "task" | "go-task" => Some(taskfile::expand(tree, arguments, dir)),
        name => package_scripts::expand(projects, name, arguments, dir)
            .or_else(|| sessions::expand(tree, name, arguments, dir)),
    }
}

/// The first line that `is_head`, with the blank and the further indented lines that follow it.
fn block(text: &str, is_head: impl Fn(&str) -> bool) -> Option<(&str, Vec<&str>)> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines = text.lines().skip_while(|line| !is_head(line));
    let head = lines.next()?;
    Some((head, lines.take_while(|line| line.trim().is_empty() || indent(line) > indent(head)).collect()))
}
