//! A regular expression that is written in our code. It is compiled when it is first used.

use std::{ops::Deref, sync::OnceLock};

use regex::Regex;

pub struct Pattern {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

pub const fn pattern(source: &'static str) -> Pattern {
    Pattern { source, compiled: OnceLock::new() }
}

/// Matches no text.
pub const fn nothing() -> Pattern {
    pattern(r"[^\s\S]")
}

impl Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        #[expect(clippy::expect_used, reason = "each pattern is a constant of ours")]
        self.compiled.get_or_init(|| Regex::new(self.source).expect("our own patterns are valid"))
    }
}
