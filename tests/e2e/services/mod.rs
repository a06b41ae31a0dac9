//! Each job's and each test run's own servers, their teardown, and the sandbox around a job's code.

mod confined;
mod detected;
mod teardown;
mod written;

use crate::sandbox::Sandbox;

/// Runs the statement that follows, and prints its rows.
const SQL: &str = r#"psql "$DATABASE_URL" -qAt -v ON_ERROR_STOP=1 -c"#;

/// The folders in which servers keep data for jobs and test runs.
fn data_folders(sb: &Sandbox) -> String {
    sb.sh("find $MISSION_HOME -path '*/services/*/data' -prune")
}
