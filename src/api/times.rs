//! Times as messages, and durations back.

use std::time::Duration;

use pbjson_types::Timestamp;

use crate::model::{Context, Reason, Result, Time};

pub fn time(time: Time) -> Timestamp {
    Timestamp { seconds: time.0.div_euclid(1000), nanos: (time.0.rem_euclid(1000) * 1_000_000) as i32 }
}

pub fn parse_duration(given: Option<pbjson_types::Duration>, what: &str) -> Result<Option<Duration>> {
    given
        .map(Duration::try_from)
        .transpose()
        .or_fail(Reason::BadRequest, format!("{what} cannot be negative"))
}
