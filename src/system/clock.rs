//! The wall clock, which the model is not allowed to read.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::model::id::Time;

pub fn now() -> Time {
    Time(0).plus(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}
