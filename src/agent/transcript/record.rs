//! What a line of a transcript can mean, and the means to read one.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::model::{
    Fault, Usage,
    usage::{Cost, Quota},
};

/// Longer lines are skipped. They hold images or the output of tools, and no reply is so long.
pub const MAX_LINE: u64 = 4 << 20;

pub enum Record {
    Reply {
        id: String,
        usage: Usage,
    },
    /// The session's total.
    Cost(Cost),
    Quotas(Vec<Quota>),
    Error(Fault),
    /// A turn begins or goes on, so an earlier error is over.
    Activity,
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn first_entry(file: &Path) -> Option<Value> {
    // Opening a pipe would block.
    if !file.is_file() {
        return None;
    }
    let mut line = Vec::new();
    let opened = File::open(file).ok()?;
    BufReader::new(opened.take(MAX_LINE)).read_until(b'\n', &mut line).ok()?;
    serde_json::from_slice(&line).ok()
}
