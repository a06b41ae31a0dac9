//! The gate as a user writes it: `checks`, or `testCommand` for a gate of one.

use super::{
    file::CheckFile,
    yaml::{List, items},
};
use crate::model::{
    Reason, Result, TouchSet,
    gate::check::TESTS,
    refuse,
    settings::{WrittenCheck, inner_path},
    text,
};

const MAX_CHECKS: usize = 200;
const MAX_NAME: usize = 100;

/// `None` if the layer has neither key.
pub fn written(
    checks: Option<List<CheckFile>>,
    test_command: Option<String>,
) -> Result<Option<Vec<WrittenCheck>>> {
    let files = match (checks, test_command) {
        (None, None) => return Ok(None),
        (Some(_), Some(_)) => refuse!(BadConfig, "give `checks` or `testCommand`, not both"),
        (None, Some(run)) if run.trim().is_empty() => return Ok(Some(Vec::new())),
        (None, Some(run)) => {
            let check = WrittenCheck { name: TESTS.to_owned(), run, dir: String::new(), paths: Vec::new() };
            return Ok(Some(vec![check]));
        }
        (Some(list), None) => list.0,
    };
    if files.is_empty() {
        return Err(Reason::BadConfig
            .because("`checks` is empty")
            .hint("`testCommand: \"\"` merges untested"));
    }
    if files.len() > MAX_CHECKS {
        refuse!(BadConfig, "`checks` has {} entries, and the limit is {MAX_CHECKS}", files.len());
    }
    let mut checks: Vec<WrittenCheck> = Vec::new();
    for file in files {
        let check = entry(file.merged())?;
        if checks.iter().any(|other| other.name == check.name) {
            refuse!(BadConfig, "two of `checks` are named {:?}", check.name);
        }
        checks.push(check);
    }
    Ok(Some(checks))
}

fn entry(file: CheckFile) -> Result<WrittenCheck> {
    let filled = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
    let (Some(name), Some(run)) = (filled(file.name), filled(file.run)) else {
        refuse!(BadConfig, "each of `checks` has a `name`, and a command to `run`");
    };
    if text::one_line(&name, MAX_NAME) != name {
        refuse!(
            BadConfig,
            "the name of a check is one line of at most {MAX_NAME} characters, and {name:?} is not"
        );
    }
    let Some(dir) = inner_path(file.dir.as_deref().unwrap_or_default()) else {
        refuse!(BadConfig, "the `dir` of the check {name:?} is no relative path inside the repository");
    };
    let paths = items(file.paths);
    TouchSet::parse(&paths).map_err(|error| {
        Reason::BadConfig.because(error).about(format!("the `paths` of the check {name:?}"))
    })?;
    Ok(WrittenCheck { name, run, dir, paths })
}
