//! Colours code by its language. Each line is coloured alone, and only when it is on screen.

use std::collections::HashMap;

use ratatui::{style::Style, text::Span};
use synoptic::{Highlighter, TokOpt};

const TAB_WIDTH: usize = 4;

/// A highlighter for each file extension that has been seen.
#[derive(Default)]
pub struct Syntax(HashMap<String, Option<Highlighter>>);

impl Syntax {
    /// `code` must be inert.
    pub fn colour(&mut self, path: &str, code: &str) -> Vec<Span<'static>> {
        let extension = match path.rsplit_once('.').map_or("", |(_, extension)| extension) {
            "jsx" | "mjs" | "cjs" => "js",
            other => other,
        };
        let known = self.0.entry(extension.to_owned());
        let Some(highlighter) = known.or_insert_with(|| synoptic::from_extension(extension, TAB_WIDTH))
        else {
            return vec![code.to_owned().into()];
        };
        highlighter.run(&[code.to_owned()]);
        let span = |token| match token {
            TokOpt::Some(text, kind) => Span::styled(text, style(&kind)),
            TokOpt::None(text) => Span::raw(text),
        };
        highlighter.line(0, code).into_iter().map(span).collect()
    }
}

/// Green and red are left to the signs of the diff.
fn style(kind: &str) -> Style {
    match kind {
        "keyword" | "kw" | "tag" | "heading" | "header" => Style::new().magenta(),
        "string" | "character" => Style::new().yellow(),
        "digit" | "boolean" | "struct" | "type" => Style::new().cyan(),
        "function" | "macro" | "attribute" | "key" | "table" => Style::new().blue(),
        "comment" => Style::new().dim(),
        _ => Style::new(),
    }
}
