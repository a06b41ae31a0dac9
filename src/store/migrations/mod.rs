//! The steps from one stored format to the next.
//!
//! A step works on plain JSON and never on the model's types, which move on while the step must not.

mod format_2;
mod format_3;

use rusqlite::{Transaction, params};
use serde_json::Value;

use super::Fallible;

type Migration = fn(&Transaction) -> Fallible<()>;

/// Format N is what the first N of these make.
pub const MIGRATIONS: &[Migration] = &[format_1, format_2::migrate, format_3::migrate];

fn format_1(tx: &Transaction) -> Fallible<()> {
    Ok(tx.execute_batch(include_str!("format_1.sql"))?)
}

/// Changes each document of a table. One that is no JSON, or for which `change` gives `None` because it
/// has another shape, stays as it is. It is set aside when the store opens.
fn rewrite_documents(
    tx: &Transaction,
    table: &str,
    mut change: impl FnMut(&mut Value) -> Fallible<Option<()>>,
) -> Fallible<()> {
    let mut select = tx.prepare(&format!("SELECT rowid, CAST(doc AS BLOB) FROM {table}"))?;
    let rows = select.query_map([], |row| Ok((row.get::<_, i64>(0)?, row.get::<_, Vec<u8>>(1)?)))?;
    for (row, text) in rows.collect::<Result<Vec<_>, _>>()? {
        let Ok(mut document) = serde_json::from_slice(&text) else { continue };
        if change(&mut document)?.is_some() {
            tx.execute(
                &format!("UPDATE {table} SET doc = ? WHERE rowid = ?"),
                params![document.to_string(), row],
            )?;
        }
    }
    Ok(())
}
