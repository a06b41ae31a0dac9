//! The live text beside the list: a pane, a diff or a test log, reduced to characters and colours.

use std::{cell::Cell, ops::Range};

use ansi_to_tui::IntoText;
use ratatui::{
    style::{Style, Stylize},
    text::{Line, Span},
};

use super::{action::JobRef, look};

#[derive(Clone, PartialEq)]
pub enum Source {
    Pane(JobRef),
    Diff(JobRef),
    /// The log of a run, or the one that decided a job.
    Log {
        dir: String,
        job: String,
        run: String,
        title: String,
    },
}

#[derive(Default)]
pub struct Content(Vec<Line<'static>>);

impl Content {
    pub fn note(text: &str) -> Self {
        Self(text.lines().map(|line| Line::from(look::inert(line)).dim()).collect())
    }

    /// Keeps the colours of a program's output, and no other escape sequence.
    pub fn screen(styled: &str) -> Self {
        let Ok(text) = styled.into_text() else { return Self::note(styled) };
        let inert = |span: Span| Span::styled(look::inert(&span.content), span.style);
        let mut lines: Vec<Line> =
            text.into_iter().map(|line| line.into_iter().map(inert).collect()).collect();
        while lines.pop_if(|line| line.iter().all(|span| span.content.trim().is_empty())).is_some() {}
        Self(lines)
    }

    /// A patch, with each file's header cut down to its name and what became of it.
    pub fn diff(patch: &str) -> Self {
        if patch.is_empty() {
            return Self::note("No changes against its target.");
        }
        let mut lines = Vec::new();
        let mut in_header = false;
        for line in patch.lines() {
            if let Some(paths) = line.strip_prefix("diff --git ") {
                let path = paths.rsplit_once(" b/").map_or(paths, |(_, path)| path);
                if !lines.is_empty() {
                    lines.push(Line::default());
                }
                lines.push(look::inert(path).bold().underlined().into());
                in_header = true;
                continue;
            }
            in_header &= !line.starts_with("@@");
            if in_header && ["index ", "--- ", "+++ "].iter().any(|noise| line.starts_with(noise)) {
                continue;
            }
            let style = if in_header { Style::new().dim() } else { look::patch_style(line) };
            lines.push(Span::styled(look::inert(line), style).into());
        }
        Self(lines)
    }
}

/// How far a text is scrolled. Only drawing knows the height, so drawing keeps it in bounds.
#[derive(Default)]
pub struct Scroll(Cell<usize>);

impl Scroll {
    pub fn by(&self, lines: isize) {
        self.0.set(self.0.get().saturating_add_signed(lines));
    }

    pub fn window(&self, lines: usize, height: usize) -> Range<usize> {
        self.0.set(self.0.get().min(lines.saturating_sub(height)));
        self.0.get()..lines.min(self.0.get() + height)
    }
}

#[derive(Default)]
pub struct Preview {
    pub source: Option<Source>,
    pub content: Content,
    /// From the top of a diff, and from the end of anything else.
    scroll: Scroll,
}

impl Preview {
    pub fn show(&mut self, source: Option<Source>) {
        if self.source != source {
            *self = Self { source, ..Self::default() };
        }
    }

    fn is_diff(&self) -> bool {
        matches!(self.source, Some(Source::Diff(_)))
    }

    pub fn scroll_down(&self, lines: isize) {
        self.scroll.by(if self.is_diff() { lines } else { -lines });
    }

    pub fn lines(&self, height: u16) -> Vec<Line<'static>> {
        let all = &self.content.0;
        let window = self.scroll.window(all.len(), height.into());
        all[if self.is_diff() { window } else { all.len() - window.end..all.len() - window.start }].to_vec()
    }
}
