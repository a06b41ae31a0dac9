//! What can lie over a view and take the keys.

use std::collections::BTreeSet;

use crossterm::event::{Event, KeyCode};
use ratatui::style::Color;

use super::{
    action::{Effect, Request},
    form::Form,
    keys, look,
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
    /// A patch to show below the text.
    pub diff: String,
    pub scroll: Scroll,
    pub choices: Vec<Choice>,
    pub options: Option<AnswerOptions>,
}

/// The numbered options of an agent's question.
pub struct AnswerOptions {
    pub labels: Vec<String>,
    pub multiple: bool,
    /// Counted from 1.
    pub chosen: BTreeSet<u32>,
    /// The request that answers it, without the chosen options.
    pub action: Request,
}

pub struct Choice {
    pub key: &'static str,
    pub label: &'static str,
    pub action: Request,
    /// The action takes a text, so a form comes first.
    pub needs_text: bool,
}

impl Question {
    pub fn new(title: String, colour: Color, text: String, choices: Vec<Choice>) -> Self {
        Self { title, colour, text, diff: String::new(), scroll: Scroll::default(), choices, options: None }
    }
}

impl AnswerOptions {
    fn press(&mut self, number: u32) -> Option<Effect> {
        if !(1..=self.labels.len()).contains(&(number as usize)) {
            return None;
        }
        if !self.chosen.remove(&number) {
            self.chosen.insert(number);
        }
        if self.multiple { None } else { self.submit() }
    }

    fn submit(&self) -> Option<Effect> {
        (!self.chosen.is_empty()).then(|| Effect::Perform(self.answer()))
    }

    fn answer(&self) -> Request {
        let mut action = self.action.clone();
        if let Request::Act(request) = &mut action {
            request.options.extend(&self.chosen);
        }
        action
    }
}

impl Dialog {
    /// Asks before an action, which `y` confirms.
    pub fn confirm(title: String, colour: Color, text: String, label: &'static str, action: Request) -> Self {
        let yes = Choice { key: "y", label, action, needs_text: false };
        Self::Question(Question::new(title, colour, text, vec![yes]).into())
    }

    /// Shows a text, with nothing to choose.
    pub fn tell(title: &str, colour: Color, text: String) -> Self {
        Self::Question(Question::new(title.to_owned(), colour, text, Vec::new()).into())
    }

    /// Asks for the text that an action takes.
    pub fn message(title: String, placeholder: &str, action: Request) -> Self {
        Self::Form(Form::message(title, placeholder, action).into())
    }

    pub fn input(&mut self, input: Event) -> Option<Effect> {
        if let Self::Form(form) = self {
            return form.input(input);
        }
        let Event::Key(key) = input else { return None };
        let down = match key.code {
            KeyCode::Down | KeyCode::Char('j') => 1,
            KeyCode::Up | KeyCode::Char('k') => -1,
            KeyCode::PageDown => 10,
            KeyCode::PageUp => -10,
            _ => 0,
        };
        match (&mut *self, key.code) {
            _ if keys::is_ctrl_c(key) => return Some(Effect::Close),
            _ if !keys::is_plain(key) => {}
            (Self::Help | Self::ReviewHelp, _) | (_, KeyCode::Esc | KeyCode::Char('q')) => {
                return Some(Effect::Close);
            }
            (Self::Question(question), KeyCode::Char(pressed)) if down == 0 => {
                if let (Some(options), Some(number)) = (&mut question.options, pressed.to_digit(10)) {
                    return options.press(number);
                }
                match question.choices.iter().find(|choice| choice.key.starts_with(pressed)) {
                    Some(choice) if choice.needs_text => {
                        let action =
                            question.options.as_ref().map_or(choice.action.clone(), AnswerOptions::answer);
                        let title = format!("{}: {}", question.title, choice.label);
                        *self = Self::message(title, &look::fit(&question.text, 200), action);
                    }
                    Some(choice) => return Some(Effect::Perform(choice.action.clone())),
                    None if pressed == 'n' => return Some(Effect::Close),
                    None => {}
                }
            }
            (Self::Question(question), KeyCode::Enter) if let Some(options) = &question.options => {
                return options.submit();
            }
            (Self::Question(question), KeyCode::Enter) if question.choices.is_empty() => {
                return Some(Effect::Close);
            }
            (Self::Question(question), _) => question.scroll.by(down),
            (Self::Trash { dir, entries, selected }, KeyCode::Enter) => {
                let restore =
                    |entry: &TrashEntry| Request::Restore { dir: dir.clone(), entry: entry.clone() };
                return Some(entries.get(*selected).map(restore).map_or(Effect::Close, Effect::Perform));
            }
            (Self::Trash { entries, selected, .. }, _) => {
                *selected = selected.saturating_add_signed(down).min(entries.len().saturating_sub(1));
            }
            (Self::Form(_), _) => {}
        }
        None
    }
}
