//! pytest takes further flags from a variable. The project's own come later, and win.

use std::path::Path;

use crate::model::{
    TestId,
    gate::test_report::Runner,
    pattern::{Pattern, pattern},
    text,
};

pub const ANNOUNCEMENT: &str = "generated xml file: ";

pub fn flags(folder: &Path, only: &[&TestId]) -> String {
    // This family names each test's file, and warns of nothing that a test records.
    let mut flags = vec![
        format!("--junitxml={}/pytest.xml", folder.display()),
        "-o".into(),
        "junit_family=xunit1".into(),
    ];
    if !only.is_empty() {
        flags.extend(["-k".into(), text::joined(only.iter().map(|test| keywords(test)), " or ")]);
    }
    text::shell_line(flags)
}

/// The file to which the command has pytest write its report, in place of ours.
pub fn own_report(command: &str) -> Option<&str> {
    static FLAG: Pattern = pattern(r#"--junit-?xml[= ]["']?([\w./-]+)"#);
    Some(FLAG.captures(command)?.get(1)?.as_str())
}

/// An expression for `-k`. Unlike a test's id, it is no error where the test does not exist.
fn keywords(test: &TestId) -> String {
    let file = test.group.rsplit('/').next().filter(|file| file.ends_with(".py")).unwrap_or_default();
    let is_allowed = |letter: char| letter.is_alphanumeric() || "_+-.[]".contains(letter);
    let parts = [file, &test.name].into_iter().flat_map(|part| part.split(|letter| !is_allowed(letter)));
    let mut terms: Vec<_> =
        parts.filter(|part| !["", "and", "or", "not"].contains(part)).map(str::to_owned).collect();
    // A keyword matches every name that holds it, so `test_1` would run `test_10` too.
    if let Some(last) = terms.last().filter(|_| !test.name.is_empty() && !test.name.ends_with(']')).cloned() {
        let id = test.to_string().to_lowercase();
        let longer = ('a'..='z').chain('0'..='9').chain(['_']).map(|next| format!("{last}{next}"));
        terms.extend(
            longer.filter(|name| !id.contains(&name.to_lowercase())).map(|name| format!("not {name}")),
        );
    }
    if terms.is_empty() {
        terms.push(test.group.rsplit('.').next().unwrap_or_default().to_owned());
    }
    format!("({})", terms.join(" and "))
}

/// JUnit has the module and the classes as one dotted name.
pub fn id(file: Option<&str>, class: &str, name: &str) -> TestId {
    // A module that cannot be imported has no class, and is named in place of a test.
    if class.is_empty() {
        return TestId::new(Runner::Pytest, file.unwrap_or(name), "");
    }
    let module = file.map(|file| file.trim_end_matches(".py").replace('/', "."));
    match (file, module.and_then(|module| class.strip_prefix(&module))) {
        (Some(file), Some(classes)) => {
            TestId::new(Runner::Pytest, file, &text::joined(classes.split('.').chain([name]), "::"))
        }
        _ => TestId::new(Runner::Pytest, class, name),
    }
}
