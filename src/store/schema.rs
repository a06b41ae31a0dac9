//! Opens the database and brings it to the current format. It never replaces one that it cannot read.

use std::{
    fmt::Display,
    fs,
    path::{Path, PathBuf},
};

use rusqlite::Connection;

use super::{Fallible, migrations::MIGRATIONS};
use crate::model::{Error, Reason, Result};

/// secure_delete wipes environments, which hold secrets, when their jobs go.
const PRAGMAS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;";

pub fn open(path: &Path) -> Result<Connection> {
    let fail = |cause: rusqlite::Error| damaged(path, cause);
    let mut connection = Connection::open(path).map_err(fail)?;
    let format = known_format(&connection, path)?;
    connection.execute_batch(PRAGMAS).map_err(fail)?;
    if (format as usize) < MIGRATIONS.len() {
        migrate(&mut connection, path, format).map_err(|cause| damaged(path, cause))?;
    }
    Ok(connection)
}

/// Says what is wrong with a database, without changing it.
pub fn check(path: &Path) -> Result<()> {
    let fail = |cause: rusqlite::Error| damaged(path, cause);
    let connection =
        Connection::open_with_flags(path, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(fail)?;
    known_format(&connection, path)?;
    let verdict: String =
        connection.pragma_query_value(None, "quick_check", |row| row.get(0)).map_err(fail)?;
    if verdict == "ok" { Ok(()) } else { Err(damaged(path, verdict)) }
}

fn known_format(connection: &Connection, path: &Path) -> Result<u32> {
    let format = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
    let format = format.map_err(|cause| damaged(path, cause))?;
    if format as usize > MIGRATIONS.len() {
        let error = Reason::Storage.because(format!(
            "{} is from a newer mission: it has format {format}, and this version reads up to {}",
            path.display(),
            MIGRATIONS.len()
        ));
        return Err(error.hint("upgrade mission"));
    }
    Ok(format)
}

/// All steps share one transaction, so a failure leaves the old format whole.
fn migrate(connection: &mut Connection, path: &Path, format: u32) -> Fallible<()> {
    if format > 0 {
        copy_without_secrets(connection, &backup_path(path, format))?;
    }
    let tx = connection.transaction()?;
    for migration in &MIGRATIONS[format as usize..] {
        migration(&tx)?;
    }
    tx.pragma_update(None, "user_version", u32::try_from(MIGRATIONS.len())?)?;
    Ok(tx.commit()?)
}

pub fn backup_path(database: &Path, format: u32) -> PathBuf {
    database.with_extension(format!("format-{format}.db"))
}

/// The copy stays for good, while an environment must go with its job.
fn copy_without_secrets(connection: &Connection, backup: &Path) -> Fallible<()> {
    let unfinished = backup.with_extension("new");
    #[expect(clippy::let_underscore_must_use, reason = "an earlier try may have left one")]
    let _ = fs::remove_file(&unfinished);
    connection.execute("VACUUM INTO ?", [unfinished.to_string_lossy()])?;
    Connection::open(&unfinished)?.execute_batch("PRAGMA secure_delete = ON; DELETE FROM environments;")?;
    Ok(fs::rename(unfinished, backup)?)
}

pub fn damaged(path: &Path, cause: impl Display) -> Error {
    let error = Reason::Storage.because(format!("cannot open the database {}: {cause}", path.display()));
    error.hint("it is untouched, and the work itself is in git; `mission doctor` lists where")
}
