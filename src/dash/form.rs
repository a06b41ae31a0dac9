//! Forms: a new job, and a message for an agent. What was typed stays until the daemon has taken it.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Style;

use super::{
    action::{Effect, Request},
    field::{Field, Shape},
    keys, look,
};
use crate::proto::{ChoicesReply, LaunchRequest, land_as};

/// The places of the new-job form's fields. In every form the text comes first.
const TEXT: usize = 0;
const NAME: usize = 1;
const AGENT: usize = 2;
const MODEL: usize = 3;
const BASE: usize = 4;
const PERMISSIONS: usize = 5;
const LANDING: usize = 6;
const CHANGES: usize = 7;
const AFTER: usize = 8;

const SANDBOX: &str = "no prompts, in its sandbox";
const AUTO: &str = "no prompts";
const LAND: &str = "by itself, if the tests pass";
const LAND_AS_PR: &str = "by itself, as a pull request";
const WITH_CHANGES: &str = "copy them into the job";

pub struct Form {
    pub title: String,
    pub fields: Vec<Field>,
    pub focus: usize,
    pub error: Option<String>,
    /// The request that the daemon has yet to answer.
    pub submitted: Option<Request>,
    /// Escape was pressed once, with text that a second would throw away.
    pub leaving: bool,
    /// The request, without what is typed into the fields.
    action: Request,
    choices: ChoicesReply,
}

impl Form {
    pub fn new_job(dir: String) -> Self {
        let fields = vec![
            Field::new("Prompt", "What should the agent do? Empty opens it idle.", Shape::Lines),
            Field::new("Name", "from the prompt", Shape::Line),
            Field::new("Agent", "the default", Shape::Line),
            Field::new("Model", "the default", Shape::Line),
            Field::new("Base", "what is checked out", Shape::Line),
            Field::choice("Permissions", "as configured", &[SANDBOX, AUTO]),
            Field::choice("Landing", "when you say so", &[LAND, LAND_AS_PR]),
            Field::choice("Your changes", "stay behind, if uncommitted", &[WITH_CHANGES]),
            Field::new("After", "jobs that must land first, with commas between", Shape::Line),
        ];
        let title = format!("New job in {}", look::folder(&dir));
        let request = LaunchRequest { dir, derive_name: true, ..Default::default() };
        Self::new(title, fields, Request::Launch(request.into()))
    }

    /// One text, which becomes the action's message.
    pub fn message(title: String, placeholder: &str, action: Request) -> Self {
        Self::new(title, vec![Field::new("Message", placeholder, Shape::Lines)], action)
    }

    fn new(title: String, fields: Vec<Field>, action: Request) -> Self {
        let choices = ChoicesReply::default();
        let mut form =
            Self { title, fields, focus: 0, error: None, submitted: None, leaving: false, action, choices };
        form.move_focus(0);
        form
    }

    pub fn is_message(&self) -> bool {
        self.fields.len() == 1
    }

    /// What Enter does with a message. A comment only joins the review's drafts.
    pub fn verb(&self) -> &'static str {
        if matches!(self.action, Request::AddComment { .. }) { "save" } else { "send" }
    }

    /// The form opens before the daemon has said what there is to choose from.
    pub fn offer(&mut self, choices: ChoicesReply) {
        if self.is_message() {
            return;
        }
        if let Some(default) = choices.agents.first() {
            self.fields[AGENT].editor.set_placeholder_text(look::inert(&default.name));
        }
        self.fields[AGENT].values = choices.agents.iter().skip(1).map(|agent| agent.name.clone()).collect();
        self.fields[BASE].values = choices.branches.clone();
        self.choices = choices;
        self.offer_models();
    }

    fn offer_models(&mut self) {
        let Some(named) = self.fields.get(AGENT).map(Field::text) else { return };
        let agent = self.choices.agents.iter().find(|agent| named.is_empty() || agent.name == named);
        self.fields[MODEL].values = agent.map(|agent| agent.models.clone()).unwrap_or_default();
    }

    pub fn refused(&mut self, why: String) {
        self.submitted = None;
        self.error = Some(why);
    }

    pub fn text(&self) -> String {
        self.fields[TEXT].text()
    }

    pub fn replace_text(&mut self, text: &str) {
        self.fields[TEXT].replace(text.trim_end());
    }

    pub fn input(&mut self, input: Event) -> Option<Effect> {
        match input {
            Event::Key(key) if keys::is_ctrl_c(key) => return Some(Effect::Close),
            _ if self.submitted.is_some() => {}
            Event::Key(key) => return self.key(key),
            Event::Paste(pasted) if self.fields[self.focus].shape != Shape::Choice => {
                self.fields[self.focus].insert(&pasted)
            }
            _ => {}
        }
        None
    }

    fn key(&mut self, key: KeyEvent) -> Option<Effect> {
        let warned = std::mem::take(&mut self.leaving);
        let last = self.fields.len() - 1;
        let is_empty = self.fields.iter().all(|field| field.editor.is_empty());
        let field = &mut self.fields[self.focus];
        let has_lines = field.shape == Shape::Lines;
        match (key.modifiers, key.code) {
            (_, KeyCode::Esc) if warned || is_empty => return Some(Effect::Close),
            (_, KeyCode::Esc) => self.leaving = true,
            (KeyModifiers::CONTROL, KeyCode::Char('s')) => return self.submit(),
            (KeyModifiers::CONTROL, KeyCode::Char('g')) => return Some(Effect::Edit),
            (KeyModifiers::NONE, KeyCode::Enter) if !has_lines || last == 0 => return self.submit(),
            (_, KeyCode::Enter) | (KeyModifiers::CONTROL, KeyCode::Char('j' | 'm')) => {
                if has_lines {
                    field.editor.insert_newline();
                }
            }
            (_, KeyCode::Tab) => self.move_focus(1),
            (_, KeyCode::BackTab) => self.move_focus(last),
            (_, KeyCode::Down) if !has_lines => self.move_focus(1),
            (_, KeyCode::Up) if !has_lines => self.move_focus(last),
            (_, KeyCode::Right | KeyCode::Char(' ')) if field.steps() => field.step(1),
            (_, KeyCode::Left) if field.steps() => field.step(-1),
            _ if field.shape == Shape::Choice => {}
            // The editor has undo here; a shell's user expects the line to go.
            (KeyModifiers::CONTROL, KeyCode::Char('u')) => _ = field.editor.delete_line_by_head(),
            _ => _ = field.editor.input(key),
        }
        self.offer_models();
        None
    }

    fn move_focus(&mut self, by: usize) {
        self.focus = (self.focus + by) % self.fields.len();
        for (place, field) in self.fields.iter_mut().enumerate() {
            let has_cursor = place == self.focus && field.shape != Shape::Choice;
            field.editor.set_cursor_style(if has_cursor { Style::new().reversed() } else { Style::new() });
        }
    }

    fn submit(&mut self) -> Option<Effect> {
        let mut action = self.action.clone();
        match &mut action {
            Request::Launch(request) => self.fill_in(request),
            Request::Act(request) => request.text = self.text(),
            Request::SubmitReview(request) => request.message = self.text(),
            Request::AddComment { comment, .. } => comment.text = self.text(),
            _ => {}
        }
        self.submitted = Some(action.clone());
        self.error = None;
        Some(Effect::Perform(action))
    }

    fn fill_in(&self, request: &mut LaunchRequest) {
        let value = |place: usize| self.fields[place].text().trim().to_owned();
        request.prompt = self.text();
        request.name = value(NAME);
        request.agent = value(AGENT);
        request.model = value(MODEL);
        request.base = value(BASE);
        request.sandbox = value(PERMISSIONS) == SANDBOX;
        request.auto = value(PERMISSIONS) == AUTO;
        request.land = !value(LANDING).is_empty();
        request.set_land_as(land_as::Enum::chosen(value(LANDING) == LAND_AS_PR, false));
        request.with_changes = value(CHANGES) == WITH_CHANGES;
        request.after = value(AFTER)
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect();
    }
}
