//! Waiting for a condition. The deadline only bounds a failure, so it is generous.

use std::{
    thread,
    time::{Duration, Instant},
};

pub const DEADLINE: Duration = Duration::from_mins(2);

pub(super) fn poll<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let found = probe();
        if found.is_some() || start.elapsed() > DEADLINE {
            return found;
        }
        thread::sleep((start.elapsed() / 5).clamp(Duration::from_millis(1), Duration::from_millis(250)));
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    eventually_some(what, || holds().then_some(()));
}

#[track_caller]
pub fn eventually_some<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    let Some(found) = poll(probe) else { panic!("gave up waiting: {what}") };
    found
}

/// Waits until the text that `look` gives contains `words`, and gives that text.
#[track_caller]
pub fn eventually_shows(words: &str, look: impl FnMut() -> String) -> String {
    watch(&format!("{words:?}"), look, |text| text.contains(words))
}

/// Waits until what `look` gives is `right`. A failure shows the last thing seen.
#[track_caller]
pub(super) fn watch<T: std::fmt::Display>(
    what: &str,
    mut look: impl FnMut() -> T,
    right: impl Fn(&T) -> bool,
) -> T {
    let Some(found) = poll(|| Some(look()).filter(&right)) else {
        panic!("gave up waiting for {what}; last seen:\n{:#}", look());
    };
    found
}
