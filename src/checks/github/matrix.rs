//! The rows of a job's matrix, and which of them fit this machine best.
//!
//! Most keys only vary where the same work runs: a version, a system, a database. One such row is enough. Other
//! keys divide the work, by folder, command or shard, and each of their values is needed.

use serde_json::{Map, Value};

use super::expression::{Known, Scope, Unknown, as_text};
use crate::{
    model::{
        formats::fields,
        pattern::{Pattern, pattern},
    },
    system::process,
    toolchain::Sources,
};

/// GitHub's own limit.
const MAX_ROWS: usize = 256;

static DIVIDES_WORK: Pattern = pattern(
    r"(?i)shard|group|split|partition|chunk|suite|package|dir|folder|path|module|project|crate|app|service|command|cmd|script|task|check",
);
static VARIES_PLACE: Pattern = pattern(
    r"(?i)version|^os$|name|label|runner|runs|platform|arch|target|image|container|python|^py|node|^go|rust|ruby|java|jdk|php|dotnet|otp|elixir|toolchain|channel|compiler|^cc$|cxx|build.?type|db|database|driver|backend|gemfile|tox|dep|experimental|coverage|^job$|^build$|config|include|settings",
);
static IS_VERSION: Pattern =
    pattern(r"^[\^~<>=v]*\d[\w.*-]*$|^(stable|beta|nightly|latest|lts.*|true|false)$");
static UNUSUAL: Pattern = pattern(
    r"(?i)nightly|beta|pypy|jruby|graal|-dev\b|\dt\b|musl|wasm|arm|i686|postgres|mysql|maria|mssql|oracle|lowest",
);

pub type Row = Map<String, Value>;

pub fn rows(matrix: &Value, scope: &Scope) -> Known<Vec<Row>> {
    let too_many = || Unknown::Other(format!("a matrix of over {MAX_ROWS} rows"));
    let matrix = scope.value(matrix)?;
    let list = |key: &str| -> Known<Vec<Value>> {
        let items = scope.value(&matrix[key])?;
        items.as_array().into_iter().flatten().map(|item| scope.value(item)).collect()
    };
    let keys = fields(&matrix).map(|(key, _)| key);
    let axes: Vec<_> = keys.filter(|key| !["include", "exclude"].contains(key)).collect();
    let mut rows = vec![Row::new()];
    for axis in &axes {
        let values = list(axis)?;
        if rows.len() * values.len() > 4 * MAX_ROWS {
            return Err(too_many());
        }
        let with = |row: &Row, value: &Value| {
            row.clone().into_iter().chain([((*axis).to_owned(), value.clone())]).collect()
        };
        rows = rows.iter().flat_map(|row| values.iter().map(move |value| with(row, value))).collect();
    }
    for excluded in list("exclude")?.iter().filter_map(Value::as_object) {
        rows.retain(|row| !excluded.iter().all(|(key, value)| row.get(key) == Some(value)));
    }
    // An included entry adds its keys to each row that it does not contradict, or else is a row of its own.
    let mut added = Vec::new();
    for included in list("include")?.iter().filter_map(Value::as_object).take(MAX_ROWS) {
        let agrees = |row: &&mut Row| {
            !axes.is_empty()
                && axes
                    .iter()
                    .all(|axis| included.get(*axis).is_none_or(|value| row.get(*axis) == Some(value)))
        };
        if rows.iter_mut().filter(agrees).map(|row| row.extend(included.clone())).count() == 0 {
            added.push(included.clone());
        }
    }
    if axes.is_empty() && !added.is_empty() {
        rows.clear();
    }
    rows.extend(added);
    if rows.len() > MAX_ROWS { Err(too_many()) } else { Ok(rows) }
}

/// Lower is better. It prefers a row that needs nothing unusual, and a Python that is installed.
pub fn misfit(row: &Row, sources: Sources) -> (usize, bool) {
    let values = row.values().map(|value| if value.is_object() { value.to_string() } else { as_text(value) });
    let python = row.iter().find(|(key, _)| key.to_lowercase().starts_with("py"));
    let lacks_python = python.is_some_and(|(_, version)| {
        process::find(&format!("python{}", as_text(version)), sources.env, sources.checkout).is_none()
    });
    (values.filter(|value| UNUSUAL.is_match(value)).count(), lacks_python)
}

/// Rows that do the same work give the same text. `commands` are the job's scripts, folders and inputs, as written.
pub fn work_of(row: &Row, commands: &str) -> String {
    let divides = |(key, value): &(&String, &Value)| {
        let is_named_so = DIVIDES_WORK.is_match(key) && !key.contains("version") && !value.is_boolean();
        let has_work_inside =
            value.as_object().is_some_and(|fields| fields.keys().any(|key| DIVIDES_WORK.is_match(key)));
        let is_place =
            VARIES_PLACE.is_match(key) || IS_VERSION.is_match(&as_text(value)) || value.is_object();
        let changes_commands = !is_place && commands.contains(&format!("matrix.{key}"));
        is_named_so || has_work_inside || changes_commands || is_check_name(value)
    };
    format!("{:?}", row.iter().filter(divides).collect::<Vec<_>>())
}

/// A key of any name may list checks, as in `toxenv: [py311, lint]`.
fn is_check_name(value: &Value) -> bool {
    value.as_str().is_some_and(|name| !name.contains(' ') && crate::checks::names::kind_of(name).is_some())
}
