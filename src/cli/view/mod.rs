//! Replies as text for people. Whatever a user or an agent wrote passes through `line` or `block`
//! here, so that it cannot drive the terminal. Colour appears on terminals only.

pub mod decision;
pub mod gate;
mod graph;
pub mod job;
pub mod plan;
pub mod review;
mod table;
pub mod time;
pub mod train;

use std::{fmt::Display, path::Path};

use console::style;
pub use table::{Facts, Table};

pub use crate::model::text::{joined, paragraphs};
use crate::{
    model::text,
    proto::{Budget, Concern, Refusal, Toolchain, phrases},
};

/// Foreign text, on one line.
pub fn line(text: &str) -> String {
    text::one_line(text, 1000)
}

/// Foreign text, with each line behind a margin.
pub fn block(text: &str, margin: impl Display) -> String {
    lines(text::plain(text).trim_end().lines().map(|line| format!("{margin}{line}")))
}

pub fn name(name: &str) -> String {
    if name.is_empty() { String::new() } else { style(text::plain(name)).bold().to_string() }
}

/// A status, a plan's state or a result, in the colour of its meaning.
pub fn word(word: &str) -> String {
    let styled = style(line(word));
    let styled = match word {
        "" => return String::new(),
        "merged" | "completed" | "passed" => styled.green(),
        "done" => styled.blue(),
        "failed" | "conflict" | "error" | "rejected" | "timed_out" | "setup_failed" | "infrastructure"
        | "killed" => styled.red(),
        "waiting" | "blocked" | "parked" | "paused" | "pending" | "flaky" | "needs_review" => styled.yellow(),
        "running" | "working" | "testing" => styled.cyan(),
        "merging" | "creating_pr" => styled.magenta(),
        "queued" | "stopped" | "canceled" | "untested" => styled.dim(),
        _ => styled,
    };
    styled.to_string()
}

/// A command about one job, ready to paste.
pub fn command(verb: &str, name: &str) -> String {
    let dashes = if name.starts_with('-') { "-- " } else { "" };
    format!("`mission {verb} {dashes}{}`", text::shell_word(&text::plain(name)))
}

pub fn commit(id: &str) -> String {
    phrases::short_commit(id).to_owned()
}

/// The last part of a repository's path.
pub fn repository(path: &str) -> String {
    line(&Path::new(path).file_name().unwrap_or_default().to_string_lossy())
}

pub fn or<'a>(text: &'a str, otherwise: &'a str) -> &'a str {
    if text.is_empty() { otherwise } else { text }
}

/// A message of the daemon's, as a sentence of its own.
pub fn sentence(message: &str) -> String {
    text::capitalised(&line(message))
}

pub fn lines(lines: impl IntoIterator<Item = String>) -> String {
    joined(lines, "\n")
}

pub fn toolchains(toolchains: &[Toolchain]) -> String {
    joined(toolchains.iter().map(Toolchain::describe), "; ")
}

pub fn budget(budget: Option<Budget>) -> String {
    budget.map(|budget| budget.describe()).unwrap_or_default()
}

pub fn concerns(concerns: &[Concern]) -> String {
    lines(
        concerns
            .iter()
            .map(|concern| format!("  {} {}", style("!").yellow().bold(), line(&concern.describe()))),
    )
}

pub fn warnings(warnings: &[String]) -> String {
    lines(warnings.iter().map(|warning| format!("{} {}", style("warning:").yellow().bold(), line(warning))))
}

/// A text under its title, or nothing if the text is empty.
pub fn titled(title: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("{}\n{body}", style(title).bold()) }
}

/// The same for a list of foreign texts.
pub fn section(title: &str, items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    titled(title, lines(items.into_iter().map(|item| block(item.as_ref(), "  "))))
}

pub fn refusals<'a>(verb: &'a str, refusals: &'a [Refusal]) -> impl Iterator<Item = String> + 'a {
    refusals.iter().map(move |refusal| {
        format!(
            "{} {}: {} [{}]",
            style(verb).yellow(),
            name(&refusal.name),
            line(&refusal.message),
            refusal.reason
        )
    })
}

/// Foreign text, in the colours of a diff.
pub fn patch(patch: &str) -> String {
    let mut in_header = false;
    lines(text::plain(patch).lines().map(|line| {
        in_header = line.starts_with("diff ") || in_header && !line.starts_with("@@");
        let styled = style(line);
        match line.chars().next() {
            _ if in_header => styled.bold(),
            Some('+') => styled.green(),
            Some('-') => styled.red(),
            Some('@') => styled.cyan(),
            _ => styled,
        }
        .to_string()
    }))
}
