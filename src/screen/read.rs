//! Reads what the recorder wrote. A pane that has printed nothing has no files, and reads as empty.

use std::{fs, path::Path};

use super::{BELL_FILE, Bell, FRAME_FILE, Frame, HISTORY_FILE, KEPT_LINES, Row};

#[derive(Debug, Default, PartialEq)]
pub struct Capture {
    pub text: String,
    pub styled: String,
    pub next_seq: u64,
    pub dropped: bool,
    pub truncated: bool,
}

pub fn frame(dir: &Path) -> Frame {
    fs::read(dir.join(FRAME_FILE))
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .unwrap_or_default()
}

/// It has a small file of its own, as it is asked for after every redraw.
pub fn bell(dir: &Path) -> Option<Bell> {
    serde_json::from_slice(&fs::read(dir.join(BELL_FILE)).ok()?).ok()
}

/// The newest `lines` lines, or only those among them that changed after the cursor.
pub fn capture(dir: &Path, first_seq: u64, lines: usize, after: Option<u64>) -> Capture {
    let frame = frame(dir);
    let history = String::from_utf8_lossy(&fs::read(dir.join(HISTORY_FILE)).unwrap_or_default()).into_owned();
    let older = history.lines().filter_map(parse).filter(|(place, _)| *place < frame.scrolled);
    let mut rows: Vec<_> = older.map(|(_, row)| row).collect();
    rows.drain(..rows.len().saturating_sub(KEPT_LINES));
    let evicted = (rows.len() as u64) < frame.scrolled;
    rows.extend(frame.rows);

    let next_seq = frame.last_seq.max(first_seq);
    let foreign = after.is_some_and(|cursor| !(first_seq..=next_seq).contains(&cursor));
    let after = if foreign { None } else { after };
    let lost = |cursor: u64| {
        evicted && rows.first().is_none_or(|oldest| oldest.seq > cursor + 1)
            || frame.skipped_after.is_some_and(|seq| cursor <= seq)
    };
    let dropped = foreign || after.is_some_and(lost);

    let changed = |line: &&[Row]| after.is_none_or(|cursor| line.iter().any(|row| row.seq > cursor));
    let found: Vec<_> = rows.split_inclusive(|row| !row.wrapped).filter(changed).collect();
    let newest = found[found.len().saturating_sub(lines)..].iter();
    let text =
        newest.map(|line| line.iter().map(|row| &*row.text).chain(["\n"]).collect::<String>()).collect();
    Capture { text, styled: frame.styled, next_seq, dropped, truncated: found.len() > lines }
}

fn parse(line: &str) -> Option<(u64, Row)> {
    let mut fields = line.splitn(4, ' ');
    let place = fields.next()?.parse().ok()?;
    let seq = fields.next()?.parse().ok()?;
    Some((place, Row { seq, wrapped: fields.next()? == "1", text: fields.next()?.to_owned() }))
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU16;

    use super::*;
    use crate::screen::Recorder;

    struct Pane(tempfile::TempDir, Recorder);

    impl Pane {
        fn new() -> Self {
            let dir = tempfile::tempdir().unwrap();
            let recorder = Recorder::new(dir.path(), 0);
            Self(dir, recorder)
        }

        fn print(&mut self, text: &str, after: Option<u64>) -> Capture {
            let size = (NonZeroU16::new(4).unwrap(), NonZeroU16::new(10).unwrap());
            self.1.feed(text.replace('\n', "\r\n").as_bytes(), size);
            self.1.publish().unwrap();
            capture(self.0.path(), 0, usize::MAX, after)
        }
    }

    #[test]
    fn a_repainted_line_reads_as_it_looks_and_is_all_that_is_new() {
        let mut pane = Pane::new();
        let first = pane.print("head\n10%", None);
        assert_eq!(pane.print("\r\x1b[K\x1b[31m99%", Some(first.next_seq)).text, "99%\n");
        assert_eq!(pane.print("", None).text, "head\n99%\n");
    }

    #[test]
    fn scrolling_repeats_no_line_and_joins_wrapped_ones() {
        let mut pane = Pane::new();
        let first = pane.print("a\nb\n", None);
        let second = pane.print("a line of three rows or so\n\nc\nd\ne\nf\n", Some(first.next_seq));
        assert_eq!((&*second.text, second.dropped), ("a line of three rows or so\n\nc\nd\ne\nf\n", false));
    }

    #[test]
    fn an_evicted_cursor_is_told_so() {
        let mut pane = Pane::new();
        let cursor = pane.print("first\n", None).next_seq;
        let many: String = (0..4000).map(|number| format!("{number}\n")).collect();
        assert!(!pane.print(&many, Some(cursor)).dropped);
        let late = pane.print(&many, Some(cursor));
        assert!(late.dropped && late.text.ends_with("3999\n"));
        assert_eq!(late.text.lines().count(), KEPT_LINES + 3);
    }
}
