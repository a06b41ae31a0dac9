//! The review view's state: one job's work as a page that scrolls, with a cursor on one row.
//!
//! The page is fixed when it opens, so an approval is of what the person has read.

pub mod keys;
pub mod rows;
pub mod syntax;

use std::cell::{Cell, RefCell};

use self::{rows::Row, syntax::Syntax};
use super::{action::JobRef, query::Query};
use crate::proto::{Comment, FilePatch, Review};

#[derive(Default)]
pub struct ReviewPage {
    pub job: JobRef,
    pub review: Review,
    /// It shows only what has changed since the person last looked.
    pub shows_news: bool,
    pub rows: Vec<Row>,
    pub cursor: usize,
    /// Only drawing knows the size of the screen, so drawing sets these two.
    pub top: Cell<usize>,
    pub height: Cell<usize>,
    /// Columns of code that are scrolled off to the left.
    pub shift: usize,
    pub query: Query,
    pub syntax: RefCell<Syntax>,
}

impl ReviewPage {
    pub fn new(review: Review) -> Self {
        let job = (&review.job.clone().unwrap_or_default()).into();
        let mut page = Self { job, review, height: Cell::new(1), ..Self::default() };
        page.lay_out();
        page
    }

    pub fn files(&self) -> &[FilePatch] {
        let patch = if self.shows_news { &self.review.news } else { &self.review.patch };
        patch.as_ref().map_or(&[], |patch| &patch.files)
    }

    /// The place in `files` of the file that the cursor is in.
    pub fn current_file(&self) -> Option<usize> {
        self.rows[..=self.cursor].iter().rev().find_map(|row| match row {
            Row::FileHeader(file) => Some(*file),
            _ => None,
        })
    }

    pub fn set_comments(&mut self, comments: Vec<Comment>) {
        // The list of drafts on top changes its length, so the cursor is kept by its place among the files.
        let is_diff = |row: &&Row| row.is_part_of_diff();
        let passed = self.rows[..=self.cursor].iter().filter(is_diff).count();
        let row_on_screen = self.cursor.saturating_sub(self.top.get());
        self.review.comments = comments;
        self.lay_out();
        let mut places = self.rows.iter().enumerate().filter(|(_, row)| is_diff(row)).map(|(place, _)| place);
        self.cursor = passed.checked_sub(1).and_then(|skipped| places.nth(skipped)).unwrap_or(self.cursor);
        self.top.set(self.cursor.saturating_sub(row_on_screen));
    }

    fn lay_out(&mut self) {
        self.rows = rows::lay_out(&self.review, self.files(), self.shows_news);
        self.cursor = self.cursor.min(self.rows.len() - 1);
    }

    fn move_by(&mut self, rows: isize) {
        self.cursor = self.cursor.saturating_add_signed(rows).min(self.rows.len() - 1);
    }

    /// Goes to the nearest row that fits, in that direction, and puts it on top. Says whether there is one.
    fn jump(&mut self, forwards: bool, wraps: bool, fits: impl Fn(&Self, &Row) -> bool) -> bool {
        let (before, after) = (0..self.cursor, self.cursor + 1..self.rows.len());
        let is_fit = |place: &usize| fits(self, &self.rows[*place]);
        let found = match (forwards, wraps) {
            (true, false) => after.into_iter().find(is_fit),
            (false, false) => before.rev().find(is_fit),
            (true, true) => after.chain(0..=self.cursor).find(is_fit),
            (false, true) => before.rev().chain((self.cursor..self.rows.len()).rev()).find(is_fit),
        };
        if let Some(place) = found {
            self.cursor = place;
            self.top.set(place.saturating_sub(2));
        }
        found.is_some()
    }
}
