//! What can lie over a view and take the keys.

use crossterm::event::{Event, KeyCode, KeyModifiers};
use ratatui::style::Color;

use super::{
    action::Action,
    form::{Form, Step},
    preview::Scroll,
};
use crate::proto::TrashEntry;

pub enum Dialog {
    Help,
    ReviewHelp,
    Question(Box<Question>),
    Form(Box<Form>),
    Trash { dir: String, entries: Vec<TrashEntry>, selected: usize },
}

/// Its text is fixed when it opens, so the answer is to what the person read.
pub struct Question {
    pub title: String,
    pub colour: Color,
    pub text: String,
    pub scroll: Scroll,
    pub choices: Vec<Choice>,
}

pub struct Choice {
    pub key: &'static str,
    pub label: &'static str,
    pub action: Action,
}

impl Dialog {
    pub fn ask(title: String, colour: Color, text: String, choices: Vec<Choice>) -> Self {
        Self::Question(Box::new(Question { title, colour, text, scroll: Scroll::default(), choices }))
    }

    pub fn input(&mut self, input: Event) -> Step {
        if let Self::Form(form) = self {
            return form.input(input);
        }
        let Event::Key(key) = input else { return Step::Stay };
        let down = match key.code {
            KeyCode::Down | KeyCode::Char('j') => 1,
            KeyCode::Up | KeyCode::Char('k') => -1,
            KeyCode::PageDown => 10,
            KeyCode::PageUp => -10,
            _ => 0,
        };
        match (self, key.code) {
            (_, KeyCode::Char('c')) if key.modifiers == KeyModifiers::CONTROL => return Step::Close,
            _ if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => {}
            (Self::Help | Self::ReviewHelp, _) | (_, KeyCode::Esc | KeyCode::Char('q')) => {
                return Step::Close;
            }
            (Self::Question(question), KeyCode::Char(pressed)) if down == 0 => {
                match question.choices.iter().find(|choice| choice.key.starts_with(pressed)) {
                    Some(choice) => return Step::Perform(choice.action.clone()),
                    None if pressed == 'n' => return Step::Close,
                    None => {}
                }
            }
            (Self::Question(question), KeyCode::Enter) if question.choices.is_empty() => return Step::Close,
            (Self::Question(question), _) => question.scroll.by(down),
            (Self::Trash { dir, entries, selected }, KeyCode::Enter) => {
                let restore = |entry: &TrashEntry| Action::Restore { dir: dir.clone(), entry: entry.clone() };
                return entries.get(*selected).map(restore).map_or(Step::Close, Step::Perform);
            }
            (Self::Trash { entries, selected, .. }, _) => {
                *selected = selected.saturating_add_signed(down).min(entries.len().saturating_sub(1));
            }
            (Self::Form(_), _) => {}
        }
        Step::Stay
    }
}
