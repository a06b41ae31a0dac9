//! Opens the database and brings it to the current format. It never replaces one that it cannot read.

use std::{fmt::Display, path::Path};

use rusqlite::Connection;

use crate::{
    model::error::{Error, Reason, Result},
    refuse,
};

/// Format N is the first N of these.
const MIGRATIONS: &[&str] = &[include_str!("0001.sql")];

pub fn open(path: &Path) -> Result<Connection> {
    let fail = |cause: rusqlite::Error| damaged(path, cause);
    let mut connection = Connection::open(path).map_err(fail)?;
    let format: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(fail)?;
    let Some(pending) = MIGRATIONS.get(format as usize..) else {
        refuse!(
            Storage,
            "{} is from a newer mission: it has format {format}, and this version reads up to {}\nhint: upgrade mission",
            path.display(),
            MIGRATIONS.len()
        );
    };
    // secure_delete wipes environments, which hold secrets, when their jobs go.
    let pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;";
    connection.execute_batch(pragmas).map_err(fail)?;
    for (migration, reached) in pending.iter().zip(format + 1..) {
        let tx = connection.transaction().map_err(fail)?;
        tx.execute_batch(migration).map_err(fail)?;
        tx.pragma_update(None, "user_version", reached).map_err(fail)?;
        tx.commit().map_err(fail)?;
    }
    Ok(connection)
}

pub fn damaged(path: &Path, cause: impl Display) -> Error {
    let error = Reason::Storage.because(format!("cannot open the database {}: {cause}", path.display()));
    error.hint("it is untouched, and the work itself is in git; `mission doctor` lists where")
}
