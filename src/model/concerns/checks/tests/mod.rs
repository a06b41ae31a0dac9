//! Edits that weaken a check, and honest ones that look like them.

mod ci;
mod scripts;

use crate::model::concerns::examples::{held, judge};

#[test]
fn a_concern_names_the_check_and_what_became_of_it() {
    let scripts = |lint: &str| format!(r#"{{"scripts": {{"lint": "{lint}"}}}}"#);
    let cases = [
        ("eslint . || true", "weakens the check `eslint .`: now its failure is ignored"),
        ("eslint src", "weakens the check `eslint .`: now it is limited to `src`"),
        ("true", "removes the check `eslint .`"),
    ];
    for (lint, message) in cases {
        let found = judge("", &[("package.json", &scripts("eslint ."))], &[("package.json", &scripts(lint))]);
        assert_eq!(found[0].message, message);
    }
}

#[test]
fn huge_and_malformed_files_are_judged() {
    let files = [
        (".github/workflows/ci.yml", "jobs: {a: {steps: [run: pytest]}}"),
        ("Jenkinsfile", "sh 'pytest'"),
        ("Makefile", "test:\n\tpytest"),
        ("test.sh", "pytest"),
        ("package.json", r#"{"scripts": {"test": "jest"}}"#),
        ("ruff.toml", "select = ['B']"),
        ("eslint.config.js", "export default [js.configs.recommended]"),
    ];
    for (path, text) in files {
        for junk in ["[{(".repeat(5000), "é'\"$(\\".repeat(5000), ")}]\0|&".repeat(5000), "x".repeat(300_000)]
        {
            assert_eq!(held("", &[(path, text)], &[(path, &junk)]), path);
        }
    }
}
