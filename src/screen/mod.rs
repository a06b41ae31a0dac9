//! A pane's rendered text. The runner keeps it on disk, so it needs no daemon and costs it no memory.
//!
//! Each line has a sequence number that rises whenever the line appears or changes.

mod read;
mod terminal;
mod write;

pub use read::{Capture, bell, capture, frame};
use serde::{Deserialize, Serialize};
pub use terminal::{CLEAR, FLUSH};
pub use write::Recorder;

use crate::model::agent::screen_rules::Evidence;

const KEPT_LINES: usize = 5000;
const FRAME_FILE: &str = "frame";
const BELL_FILE: &str = "bell";
const HISTORY_FILE: &str = "history";

/// Each run numbers its lines in a range of its own, so a cursor from an earlier run is known as such.
pub fn first_seq(run: u32) -> u64 {
    u64::from(run.saturating_sub(1)) * 1_000_000_000_000
}

/// The bells and the notifications of OSC 9 and 777 that a pane has sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bell {
    pub count: u32,
    /// The last notification's text.
    pub said: String,
}

/// One row of the terminal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Row {
    seq: u64,
    text: String,
    /// The line goes on in the next row.
    wrapped: bool,
}

/// The visible screen at one moment.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub evidence: Evidence,
    /// The screen with SGR sequences for its colours.
    pub styled: String,
    rows: Vec<Row>,
    /// How many rows had scrolled into the history by then.
    scrolled: u64,
    last_seq: u64,
    /// A flood made us skip output after this number.
    skipped_after: Option<u64>,
}
