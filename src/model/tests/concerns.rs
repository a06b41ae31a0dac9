//! Which files the test command leads to, so that changing them is a concern.

use crate::model::concerns::{
    about_tests,
    file::{ChangedFile, Content, Texts},
    trace::Trace,
};

const FILES: [(&str, &str); 5] = [
    ("web/package.json", r#"{"scripts": {"test": "npm run unit", "unit": "jest"}}"#),
    ("Makefile", "include tests.mk\nci: py\npy:\n\tpytest\n"),
    ("tests.mk", "test:\n\tpytest\n"),
    ("bin/all.sh", "\"$(dirname \"$0\")/unit.sh\"\n"),
    ("bin/unit.sh", "pytest\n"),
];

#[track_caller]
fn assert_leads_to(command: &str, path: &str) {
    let files: Texts = FILES.into_iter().map(|(path, text)| (path.to_owned(), text.to_owned())).collect();
    let content =
        |text: String| Some(Content { id: text.clone(), size: text.len() as u64, text: Some(text) });
    let after = content(files[path].replace("jest", "true").replace("pytest", "true"));
    let change = ChangedFile { path: path.into(), before: content(files[path].clone()), after };
    let found = about_tests(&[change], &Trace::of(command, &files));
    assert_eq!(Vec::from_iter(found.iter().map(|concern| &concern.path)), [path]);
}

#[test]
fn the_test_command_is_followed_into_a_folder() {
    assert_leads_to("cd web && npm test", "web/package.json");
}

#[test]
fn the_test_command_is_followed_into_prerequisites_and_included_rules() {
    assert_leads_to("make ci", "Makefile");
    assert_leads_to("make test", "tests.mk");
}

#[test]
fn the_test_command_is_followed_into_a_neighbouring_script() {
    assert_leads_to("sh bin/all.sh", "bin/unit.sh");
}
