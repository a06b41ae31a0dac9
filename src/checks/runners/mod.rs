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

impl Task {
    pub fn new(name: &str, dir: &str, ecosystem: Option<&'static str>, body: Body) -> Self {
        Self { name: name.to_owned(), dir: dir.to_owned(), ecosystem, body }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Body {
    /// Each runs in a shell of its own.
    Shell(Vec<String>),
    /// Code in another language, which can only be searched for forbidden commands.
    Foreign(String),
}

/// The tasks that a command runs. The error is the script or rule that it names, and that the project lacks.
pub type Expansion = Result<Vec<Task>, String>;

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
