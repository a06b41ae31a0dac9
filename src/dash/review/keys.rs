//! What the keys do in a review.

use crossterm::event::{Event, KeyCode, KeyEvent};
use ratatui::style::Color;

use super::{
    ReviewPage,
    rows::{Row, path_on_side},
};
use crate::{
    dash::{
        action::{JobRef, Request},
        dialog::Dialog,
        keys::{is_ctrl_c, is_plain},
        offer::{Offer, describe_work},
        query::Query,
    },
    model::text,
    proto::{Comment, SubmitReviewRequest, verdict::Enum as Verdict},
};

const SHIFT_STEP: usize = 20;

pub const HELP: &[(&str, &str)] = &[
    ("j k", "move by a line"),
    ("space b", "move by a page"),
    ("g G", "top, end"),
    ("h l", "scroll long lines"),
    ("] [", "next file, previous file"),
    ("} {", "next hunk, previous hunk"),
    ("f", "the list of files"),
    ("enter", "go to the file of a list entry, a concern or a draft"),
    ("/ n N", "search, next match, previous match"),
    ("i", "only what is new since you last looked, or all"),
    ("c", "comment on this line"),
    ("x", "delete the comments on this line"),
    ("R", "request changes: send the comments to its agent"),
    ("a", "approve: land this commit"),
    ("r", "read the work again"),
    ("esc q", "back"),
];

pub enum Reaction {
    Stay,
    Close,
    Offer(Offer),
}

impl ReviewPage {
    pub fn input(&mut self, input: Event) -> Reaction {
        match input {
            Event::Key(key) if self.query.is_typing => self.edit_query(key),
            Event::Paste(pasted) if self.query.is_typing => {
                self.query.paste(&pasted);
                Reaction::Stay
            }
            Event::Key(key) if is_ctrl_c(key) => Reaction::Close,
            Event::Key(key) if is_plain(key) => self.press(key.code),
            _ => Reaction::Stay,
        }
    }

    fn press(&mut self, key: KeyCode) -> Reaction {
        use KeyCode::{Char, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Up};
        match key {
            Esc if !self.query.text.is_empty() => self.query.text.clear(),
            Esc | Char('q') => return Reaction::Close,
            Char('j') | Down => self.move_by(1),
            Char('k') | Up => self.move_by(-1),
            Char(' ' | 'J') | PageDown => self.turn_page(1),
            Char('b' | 'K') | PageUp => self.turn_page(-1),
            Char('g') | Home => self.move_by(isize::MIN),
            Char('G') | End => self.move_by(isize::MAX),
            Char('l') | Right => self.shift += SHIFT_STEP,
            Char('h') | Left => self.shift = self.shift.saturating_sub(SHIFT_STEP),
            Char(key @ (']' | '[')) => {
                _ = self.jump(key == ']', false, |_, row| matches!(row, Row::FileHeader(_)))
            }
            Char(key @ ('}' | '{')) => {
                _ = self.jump(key == '}', false, |_, row| matches!(row, Row::HunkHeader(_)))
            }
            Char('f') => {
                let current = self.current_file().unwrap_or(0);
                self.jump(true, true, |_, row| matches!(row, Row::FileEntry(file) if *file == current));
            }
            Enter => self.follow_link(),
            Char('/') => self.query = Query { text: String::new(), is_typing: true },
            Char(key @ ('n' | 'N')) => return self.search(key == 'n'),
            Char('i') if self.review.news.is_none() => return remark("This is your first look at this work"),
            Char('i') => {
                self.shows_news = !self.shows_news;
                self.cursor = 0;
                self.lay_out();
            }
            Char('c') => return self.comment(),
            Char('x') => return self.delete_comments(),
            Char('R') => return self.request_changes(),
            Char('a') => return self.approve(),
            Char('r') => return Reaction::Offer(Offer::Now(Request::OpenReview(self.job.clone()))),
            Char('?') => return ask(Dialog::ReviewHelp),
            _ => {}
        }
        Reaction::Stay
    }

    fn turn_page(&mut self, pages: isize) {
        let rows = pages * self.height.get().cast_signed();
        self.top.set(self.top.get().saturating_add_signed(rows));
        self.move_by(rows);
    }

    fn edit_query(&mut self, key: KeyEvent) -> Reaction {
        self.query.press(key);
        if key.code == KeyCode::Enter { self.search(true) } else { Reaction::Stay }
    }

    /// Letter case counts only if the query has a capital.
    pub fn matches(&self, row: &Row) -> bool {
        let text = row.text(self.files());
        let query = &self.query.text;
        if query.contains(char::is_uppercase) {
            return text.contains(query);
        }
        !query.is_empty() && text.to_lowercase().contains(query)
    }

    fn search(&mut self, forwards: bool) -> Reaction {
        if self.query.text.is_empty() || self.jump(forwards, true, Self::matches) {
            return Reaction::Stay;
        }
        remark(&format!("Nothing matches {}", self.query.text))
    }

    fn follow_link(&mut self) {
        let (path, line) = match &self.rows[self.cursor] {
            Row::FileEntry(file) => (self.files()[*file].path.clone(), None),
            Row::Concern { path, .. } => (path.clone(), None),
            Row::Comment { path, line, .. } => (path.clone(), Some(*line)),
            _ => return,
        };
        let is_meant = |page: &Self, file: usize| {
            let file = &page.files()[file];
            file.path == path || file.old_path == path || file.path.starts_with(&format!("{path}/"))
        };
        let is_line = |page: &Self, row: &Row| match row {
            Row::Code { file, number: Some(number), .. } => Some(*number) == line && is_meant(page, *file),
            _ => false,
        };
        if !self.jump(true, true, is_line) {
            self.jump(true, true, |page, row| matches!(row, Row::FileHeader(file) if is_meant(page, *file)));
        }
    }

    /// A comment with no text, on the line that the cursor is on.
    fn place(&self) -> Option<Comment> {
        let Row::Code { file, number: Some(line), sign, .. } = self.rows[self.cursor] else { return None };
        let path = path_on_side(&self.files()[file], sign).to_owned();
        Some(Comment { path, line, old_side: sign == '-', ..Comment::default() })
    }

    fn comment(&self) -> Reaction {
        match self.place() {
            None => remark("Move to a line of code first"),
            Some(comment) if comment.old_side && self.shows_news => {
                remark("That line is gone; comment on one beside it")
            }
            Some(comment) => {
                let title = format!("Comment on {}:{}", comment.path, comment.line);
                let action = Request::AddComment { job: self.job.clone(), comment };
                ask(Dialog::message(title, "It is kept until you request changes", action))
            }
        }
    }

    fn delete_comments(&self) -> Reaction {
        let (path, line) = match (&self.rows[self.cursor], self.place()) {
            (Row::Comment { path, line, .. }, _) => (path.clone(), *line),
            (_, Some(place)) => (place.path, place.line),
            _ => return remark("Move to a comment first"),
        };
        Reaction::Offer(Offer::Now(Request::DeleteComments { job: self.job.clone(), path, line }))
    }

    fn verdict(&self, verdict: Verdict) -> SubmitReviewRequest {
        let JobRef { dir, id, .. } = self.job.clone();
        SubmitReviewRequest { dir, name: id, verdict: verdict.into(), ..Default::default() }
    }

    fn request_changes(&self) -> Reaction {
        let title =
            format!("Send {} to {}", text::count(self.review.comments.len(), "comment"), self.job.name);
        let action = Request::SubmitReview(self.verdict(Verdict::RequestChanges).into());
        ask(Dialog::message(title, "A message to go with them, if any", action))
    }

    fn approve(&self) -> Reaction {
        let review = &self.review;
        let mut text =
            describe_work(&review.commit, &text::list(&review.uncommitted_files), &review.concerns);
        if !review.comments.is_empty() {
            text += "\n\nYour drafted comments are not sent.";
        }
        let request = SubmitReviewRequest {
            commit: review.commit.clone(),
            accept: true,
            ..self.verdict(Verdict::Approve)
        };
        let action = Request::SubmitReview(request.into());
        let title = format!("Approve {}?", self.job.name);
        ask(Dialog::confirm(title, Color::Blue, text, "approve and land", action))
    }
}

fn ask(dialog: Dialog) -> Reaction {
    Reaction::Offer(Offer::Ask(dialog))
}

fn remark(text: &str) -> Reaction {
    Reaction::Offer(Offer::Nothing(text.to_owned()))
}
