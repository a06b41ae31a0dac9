//! One field of a form: text to type, values to step through, or both.

use ratatui::style::Style;
use ratatui_textarea::{TextArea, WrapMode};

use crate::model::text;

pub struct Field {
    pub label: &'static str,
    pub editor: TextArea<'static>,
    pub shape: Shape,
    /// What the arrow keys step through, after the empty text that stands for the default.
    pub values: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Lines,
    Line,
    /// It takes only its values.
    Choice,
}

impl Field {
    pub fn new(label: &'static str, placeholder: &str, shape: Shape) -> Self {
        let mut editor = TextArea::default();
        editor.set_cursor_line_style(Style::new());
        editor.set_placeholder_text(placeholder);
        editor.set_placeholder_style(Style::new().dim());
        editor.set_wrap_mode(if shape == Shape::Lines { WrapMode::WordOrGlyph } else { WrapMode::None });
        Self { label, editor, shape, values: Vec::new() }
    }

    pub fn choice(label: &'static str, default: &str, values: &[&str]) -> Self {
        let values = values.iter().map(|value| (*value).to_owned()).collect();
        Self { values, ..Self::new(label, default, Shape::Choice) }
    }

    pub fn text(&self) -> String {
        self.editor.lines().join("\n")
    }

    pub fn insert(&mut self, given: &str) {
        // Terminals paste a line's end as CR.
        let given =
            text::plain(&given.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"));
        self.editor.insert_str(if self.shape == Shape::Lines {
            given
        } else {
            text::one_line(&given, usize::MAX)
        });
    }

    pub fn replace(&mut self, given: &str) {
        self.editor.select_all();
        self.editor.cut();
        self.insert(given);
    }

    /// Whether the arrow keys step through its values. In text that was typed they move the cursor.
    pub fn steps(&self) -> bool {
        !self.values.is_empty() && (self.editor.is_empty() || self.values.contains(&self.text()))
    }

    pub fn step(&mut self, by: isize) {
        let current = self.text();
        let mut round = vec![String::new()];
        round.extend(self.values.clone());
        let place = round.iter().position(|value| *value == current).unwrap_or(0);
        let next = (place as isize + by).rem_euclid(round.len() as isize);
        self.replace(&round[next as usize]);
    }
}
