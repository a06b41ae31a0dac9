//! A line that is typed in the footer: the filter of a list, or the search of a review.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::model::text;

/// The most characters that one paste adds.
const MAX_PASTE: usize = 100;

#[derive(Default)]
pub struct Query {
    pub text: String,
    /// It takes the keys.
    pub is_typing: bool,
}

impl Query {
    /// Enter ends the typing and keeps the text. Escape ends it and drops the text.
    pub fn press(&mut self, key: KeyEvent) {
        match (key.modifiers == KeyModifiers::CONTROL, key.code) {
            (_, KeyCode::Enter) => self.is_typing = false,
            (_, KeyCode::Esc) | (true, KeyCode::Char('c')) => *self = Self::default(),
            (true, KeyCode::Char('u')) => self.text.clear(),
            (_, KeyCode::Backspace) | (true, KeyCode::Char('h')) => _ = self.text.pop(),
            (false, KeyCode::Char(typed)) => self.text.push(typed),
            _ => {}
        }
    }

    pub fn paste(&mut self, pasted: &str) {
        self.text.push_str(&text::one_line(pasted, MAX_PASTE));
    }
}
