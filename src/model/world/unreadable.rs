//! Stored rows that could not be read. Each is set aside, so that all other work can go on.

use crate::model::{Failure, FailureKind, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct UnreadableRow {
    pub table: String,
    pub id: String,
    /// Says which row it is, and what is wrong with it.
    pub failure: Failure,
    pub since: Time,
}

impl UnreadableRow {
    pub fn new(table: String, id: String, cause: &str, since: Time) -> Self {
        let message =
            format!("the row {id} of the table {table} could not be read, and was set aside: {cause}");
        Self { table, id, failure: Failure::new(FailureKind::Infrastructure, message), since }
    }
}
