//! Forms: a new job, and a message for an agent. What was typed stays until the daemon has taken it.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Style;
use ratatui_textarea::{TextArea, WrapMode};

use super::{action::Action, look};
use crate::model::text;

/// What a dialog makes of a key.
pub enum Step {
    Stay,
    Close,
    Perform(Action),
}

pub struct Field {
    pub label: &'static str,
    pub editor: TextArea<'static>,
    pub multi_line: bool,
}

impl Field {
    fn new(label: &'static str, placeholder: &str, multi_line: bool) -> Self {
        let mut editor = TextArea::default();
        editor.set_cursor_line_style(Style::new());
        editor.set_placeholder_text(placeholder);
        editor.set_placeholder_style(Style::new().dim());
        editor.set_wrap_mode(if multi_line { WrapMode::WordOrGlyph } else { WrapMode::None });
        Self { label, editor, multi_line }
    }

    fn text(&self) -> String {
        self.editor.lines().join("\n")
    }
}

pub struct Form {
    pub title: String,
    pub fields: Vec<Field>,
    pub focus: usize,
    pub error: Option<String>,
    /// The request that the daemon has yet to answer.
    pub submitted: Option<Action>,
    /// Escape was pressed once, with text that a second would throw away.
    pub leaving: bool,
    /// What it asks for, less the text.
    action: Action,
}

impl Form {
    pub fn new_job(dir: String) -> Self {
        let fields = vec![
            Field::new("Name", "fix-login", false),
            Field::new("Prompt", "What should the agent do? Empty opens it idle.", true),
            Field::new("Agent", "the repository's default", false),
        ];
        let title = format!("New job in {}", look::folder(&dir));
        Self::new(title, fields, Action::Launch { dir, name: "".into(), prompt: "".into(), agent: "".into() })
    }

    /// One text, which becomes the action's message.
    pub fn message(title: String, placeholder: &str, action: Action) -> Self {
        Self::new(title, vec![Field::new("Message", placeholder, true)], action)
    }

    fn new(title: String, fields: Vec<Field>, action: Action) -> Self {
        let mut form = Self { title, fields, focus: 0, error: None, submitted: None, leaving: false, action };
        form.move_focus(0);
        form
    }

    pub fn is_message(&self) -> bool {
        self.fields.len() == 1
    }

    pub fn refused(&mut self, why: String) {
        (self.submitted, self.error) = (None, Some(why));
    }

    pub fn input(&mut self, input: Event) -> Step {
        match input {
            Event::Key(KeyEvent { modifiers: KeyModifiers::CONTROL, code: KeyCode::Char('c'), .. }) => {
                return Step::Close;
            }
            _ if self.submitted.is_some() => {}
            Event::Key(key) => return self.key(key),
            Event::Paste(pasted) => {
                // Terminals paste a line's end as CR.
                let pasted = text::plain(&pasted.replace("\r\n", "\n").replace('\r', "\n"));
                let field = &mut self.fields[self.focus];
                field.editor.insert_str(if field.multi_line {
                    pasted
                } else {
                    text::one_line(&pasted, usize::MAX)
                });
            }
            _ => {}
        }
        Step::Stay
    }

    fn key(&mut self, key: KeyEvent) -> Step {
        let warned = std::mem::take(&mut self.leaving);
        let (multi_line, last) = (self.fields[self.focus].multi_line, self.fields.len() - 1);
        match (key.modifiers, key.code) {
            (_, KeyCode::Esc) if warned || self.fields.iter().all(|field| field.editor.is_empty()) => {
                return Step::Close;
            }
            (_, KeyCode::Esc) => self.leaving = true,
            (KeyModifiers::CONTROL, KeyCode::Char('s')) => return self.submit(),
            (KeyModifiers::NONE, KeyCode::Enter) if self.focus == last => return self.submit(),
            (_, KeyCode::Enter) | (KeyModifiers::CONTROL, KeyCode::Char('j' | 'm')) if multi_line => {
                self.fields[self.focus].editor.insert_newline();
            }
            (_, KeyCode::Enter | KeyCode::Tab) | (KeyModifiers::CONTROL, KeyCode::Char('j' | 'm')) => {
                self.move_focus(1)
            }
            (_, KeyCode::BackTab) => self.move_focus(last),
            // The editor has undo here; a shell's user expects the line to go.
            (KeyModifiers::CONTROL, KeyCode::Char('u')) => {
                _ = self.fields[self.focus].editor.delete_line_by_head()
            }
            _ => _ = self.fields[self.focus].editor.input(key),
        }
        Step::Stay
    }

    fn move_focus(&mut self, by: usize) {
        self.focus = (self.focus + by) % self.fields.len();
        for (place, field) in self.fields.iter_mut().enumerate() {
            field.editor.set_cursor_style(if place == self.focus {
                Style::new().reversed()
            } else {
                Style::new()
            });
        }
    }

    fn submit(&mut self) -> Step {
        let mut action = self.action.clone();
        let typed = |place: usize| self.fields[place].text();
        match &mut action {
            Action::Launch { name, prompt, agent, .. } => {
                (*name, *prompt, *agent) = (typed(0).trim().into(), typed(1), typed(2).trim().into());
            }
            Action::Act { text, .. } | Action::RequestChanges { text, .. } => *text = typed(0),
            Action::AddComment { comment, .. } => comment.text = typed(0),
            _ => {}
        }
        (self.submitted, self.error) = (Some(action.clone()), None);
        Step::Perform(action)
    }
}
