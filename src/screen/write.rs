//! Renders a pane's output, and writes the frame and the history. Both are bounded in size.

use std::{
    collections::VecDeque,
    fs,
    io::{self, Write},
    num::NonZeroU16,
    path::{Path, PathBuf},
};

use super::{BELL_FILE, FRAME_FILE, Frame, HISTORY_FILE, KEPT_LINES, Row, terminal::Listener};
use crate::model::agent::screen_rules::Evidence;

pub struct Recorder {
    dir: PathBuf,
    parser: vt100::Parser<Listener>,
    /// The rows of the last frame that are still on screen.
    shown: VecDeque<Row>,
    /// Rows that have scrolled off since the last frame, each with its place in the history.
    unwritten: VecDeque<(u64, Row)>,
    lines_in_file: usize,
    scrolled: u64,
    seq: u64,
    skipped_after: Option<u64>,
    published_bells: u32,
}

impl Recorder {
    pub fn new(dir: &Path, first_seq: u64) -> Self {
        Self {
            dir: dir.to_owned(),
            parser: vt100::Parser::new_with_callbacks(
                NonZeroU16::MIN,
                NonZeroU16::MIN,
                0,
                Listener::default(),
            ),
            shown: VecDeque::new(),
            unwritten: VecDeque::new(),
            lines_in_file: 0,
            scrolled: 0,
            seq: first_seq,
            skipped_after: None,
            published_bells: 0,
        }
    }

    pub fn feed(&mut self, bytes: &[u8], (rows, columns): (NonZeroU16, NonZeroU16)) {
        if self.parser.screen().size() != (rows, columns) {
            self.parser.set_size(rows, columns);
        }
        for chunk in bytes.chunks(8 << 10) {
            self.parser.process(chunk);
            for (text, wrapped) in std::mem::take(&mut self.parser.callbacks_mut().scrolled) {
                let was = self.shown.pop_front();
                let row = self.number(was, text, wrapped);
                if self.unwritten.len() == KEPT_LINES {
                    self.unwritten.pop_front();
                }
                self.unwritten.push_back((self.scrolled, row));
                self.scrolled += 1;
            }
        }
    }

    /// Some output was dropped before what comes next.
    pub fn skip(&mut self) {
        self.skipped_after = Some(self.seq);
    }

    pub fn is_flushed(&self) -> bool {
        self.parser.callbacks().flushed
    }

    /// A row keeps its number while its text stays the same.
    fn number(&mut self, was: Option<Row>, mut text: String, wrapped: bool) -> Row {
        if !wrapped {
            text.truncate(text.trim_end().len());
        }
        let seq = match was {
            Some(was) if was.text == text => was.seq,
            _ => {
                self.seq += 1;
                self.seq
            }
        };
        Row { seq, text, wrapped }
    }

    /// The history first, so that a reader of the frame finds all that it refers to.
    pub fn publish(&mut self) -> io::Result<()> {
        self.append_history()?;
        self.publish_bell()?;
        let screen = self.parser.screen();
        let texts = screen.rows(0, screen.size().1.get());
        let mut rows: Vec<_> = texts.zip(0..).map(|(text, row)| (text, screen.row_wrapped(row))).collect();
        while rows.pop_if(|(text, _)| text.trim().is_empty()).is_some() {}
        let text = screen.contents();
        let styled = screen.contents_formatted_basic();

        let mut before = std::mem::take(&mut self.shown);
        self.shown =
            rows.into_iter().map(|(text, wrapped)| self.number(before.pop_front(), text, wrapped)).collect();
        let frame = Frame {
            evidence: Evidence { screen: text, ..self.parser.callbacks().evidence.clone() },
            styled,
            rows: self.shown.iter().cloned().collect(),
            scrolled: self.scrolled,
            last_seq: self.seq,
            skipped_after: self.skipped_after,
        };
        replace(&self.dir.join(FRAME_FILE), &serde_json::to_vec(&frame)?)
    }

    fn publish_bell(&mut self) -> io::Result<()> {
        let bell = &mut self.parser.callbacks_mut().bell;
        if bell.count > self.published_bells {
            replace(&self.dir.join(BELL_FILE), &serde_json::to_vec(bell)?)?;
            self.published_bells = bell.count;
            bell.said.clear();
        }
        Ok(())
    }

    fn append_history(&mut self) -> io::Result<()> {
        if self.unwritten.is_empty() {
            return Ok(());
        }
        let path = self.dir.join(HISTORY_FILE);
        let mut file = io::BufWriter::new(fs::OpenOptions::new().create(true).append(true).open(&path)?);
        for (place, row) in std::mem::take(&mut self.unwritten) {
            writeln!(file, "{place} {} {} {}", row.seq, u8::from(row.wrapped), row.text)?;
            self.lines_in_file += 1;
        }
        file.flush()?;
        if self.lines_in_file >= 3 * KEPT_LINES / 2 {
            let all = fs::read_to_string(&path)?;
            let start = all.rmatch_indices('\n').nth(KEPT_LINES).map_or(0, |(at, _)| at + 1);
            replace(&path, &all.as_bytes()[start..])?;
            self.lines_in_file = KEPT_LINES;
        }
        Ok(())
    }
}

/// Readers see the old file or the new, never a part.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let next = path.with_extension("next");
    fs::write(&next, bytes)?;
    fs::rename(next, path)
}
