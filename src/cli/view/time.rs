//! Times as people say them.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pbjson_types::Timestamp;

use crate::proto::phrases::rough_span;

/// "5m ago" or "in 29d". Empty for no time.
pub fn relative(time: Option<Timestamp>) -> String {
    match time.map(seconds_since) {
        None => String::new(),
        Some(seconds @ 0..) => format!("{} ago", rough_span(seconds.unsigned_abs())),
        Some(seconds) => format!("in {}", rough_span(seconds.unsigned_abs())),
    }
}

/// The time that is left until then. It is zero once that has passed.
pub fn until(time: Timestamp) -> Duration {
    Duration::from_secs((-seconds_since(time)).try_into().unwrap_or(0))
}

/// "5m". Empty for no time.
pub fn age(time: Option<Timestamp>) -> String {
    time.map(|time| rough_span(seconds_since(time).try_into().unwrap_or(0))).unwrap_or_default()
}

pub fn duration(duration: pbjson_types::Duration) -> String {
    match duration.seconds {
        ..60 => format!("{}.{}s", duration.seconds, duration.nanos / 100_000_000),
        seconds => format!("{}m {}s", seconds / 60, seconds % 60),
    }
}

fn seconds_since(time: Timestamp) -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().cast_signed() - time.seconds
}
