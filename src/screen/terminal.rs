//! What vt100 tells us beside the screen: rows that scroll off, the title, and status sequences.

use std::fmt;

use vt100::capture::{BasicFormattedCaptureState, RowContents, basic_formatted_to_plain};

use super::Bell;
use crate::model::agent::screen_rules::Evidence;

/// The runner prints this after the agent has ended. Once it comes back through tmux, all that
/// the agent printed has too. CAN first ends any sequence that the agent left open.
pub const FLUSH: &[u8] = b"\x18\x1b]7799;mission-flush\x07";

/// Empties the screen, and forgets what the agent has said of itself in status sequences.
pub const CLEAR: &[u8] = b"\x18\x1b[r\x1b[m\x1b[H\x1b[2J\x1b]7799;mission-forget\x07";

#[derive(Default)]
pub struct Listener {
    /// Each row's text, and whether it wraps.
    pub scrolled: Vec<(String, bool)>,
    /// All but its `screen`, which vt100 keeps.
    pub evidence: Evidence,
    pub flushed: bool,
    pub bell: Bell,
}

impl Listener {
    fn ring(&mut self, said: String) {
        self.bell = Bell { count: self.bell.count.saturating_add(1), said };
    }
}

impl vt100::Callbacks for Listener {
    fn set_window_title(&mut self, _: &mut vt100::Screen, title: &[u8]) {
        self.evidence.title = join(&[title]);
    }

    fn audible_bell(&mut self, _: &mut vt100::Screen) {
        // A bell often follows a notification, and must not take its words away.
        self.ring(self.bell.said.clone());
    }

    fn unhandled_osc(&mut self, _: &mut vt100::Screen, params: &[&[u8]]) {
        match params {
            [b"0" | b"2", title @ ..] => self.evidence.title = join(title),
            [b"9", b"4", [b'0'..=b'4']] | [b"9", b"4", [b'0'..=b'4'], b""] => {
                self.evidence.progress = join(&params[1..3])
            }
            [b"9", b"4", [b'0'..=b'4'], value]
                if join(&[value]).parse::<i8>().is_ok_and(|value| (-1..=100).contains(&value)) =>
            {
                self.evidence.progress = join(&params[1..]);
            }
            // With a number first, OSC 9 is one of ConEmu's commands.
            [b"9", first, ..] if !first.iter().all(u8::is_ascii_digit) => self.ring(join(&params[1..])),
            [b"777", b"notify", title] => self.ring(join(&[title])),
            [b"777", b"notify", title, body @ ..] => self.ring(format!("{}: {}", join(&[title]), join(body))),
            [b"7501", status] if status.starts_with(b"state=") => self.evidence.status = join(&[status]),
            [b"7799", b"mission-flush"] => self.flushed = true,
            [b"7799", b"mission-forget"] => {
                self.evidence.progress.clear();
                self.evidence.status.clear();
            }
            _ => {}
        }
    }

    fn on_scroll(&mut self, row: RowContents<'_>, alternate_screen: bool) {
        if alternate_screen {
            return;
        }
        let mut styled = String::new();
        let mut state = BasicFormattedCaptureState::new();
        // vt100 only tells whether a row wraps by starting the next one with a newline, or not.
        let mut next = FirstChar(None);
        #[expect(
            clippy::let_underscore_must_use,
            reason = "a String takes every write, and FirstChar stops the second on purpose"
        )]
        let _ = row
            .write_formatted_basic(&mut styled, &mut state)
            .and_then(|()| row.write_formatted_basic(&mut next, &mut state));
        self.scrolled.push((basic_formatted_to_plain(&styled).collect(), next.0 != Some('\n')));
    }
}

struct FirstChar(Option<char>);

impl fmt::Write for FirstChar {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 = text.chars().next();
        Err(fmt::Error)
    }
}

fn join(params: &[&[u8]]) -> String {
    String::from_utf8_lossy(&params.join(&b';')).into_owned()
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU16;

    use proptest::prelude::*;

    use super::*;

    fn progress_after<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> String {
        let size = NonZeroU16::new(20).unwrap();
        let mut parser = vt100::Parser::new_with_callbacks(size, size, 0, Listener::default());
        chunks.into_iter().for_each(|chunk| parser.process(chunk));
        parser.callbacks().evidence.progress.clone()
    }

    #[test]
    fn malformed_progress_and_notifications_are_ignored() {
        for bad in ["9;4", "9;4;7", "9;4;1;x", "9;4;1;101", "9;4;1;2;3", "9;hello", "9;44;1"] {
            assert_eq!(
                progress_after([format!("\x1b]9;4;1;-1\x07\x1b]{bad}\x07").as_bytes()]),
                "4;1;-1",
                "{bad}"
            );
        }
    }

    proptest! {
        #[test]
        fn progress_survives_any_noise_before_it_and_any_split(
            noise in prop::collection::vec(any::<u8>(), 0..200),
            (state, value) in (0..=4u8, -1..=100i8),
            end in prop::sample::select(vec!["\x07", "\x1b\\"]),
            size in 1..20usize,
        ) {
            let sequence = format!("\x18\x1b]9;4;{state};{value}{end}");
            let chunks = [&noise[..], b"\x18"].into_iter().chain(sequence.as_bytes().chunks(size));
            prop_assert_eq!(progress_after(chunks), format!("4;{state};{value}"));
        }
    }
}
