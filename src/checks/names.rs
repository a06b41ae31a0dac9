//! What the name of a script or rule says that it does.

use crate::model::gate::check::CheckKind::{self, *};

/// The names under which projects usually keep each kind of check, the likeliest first.
pub const USUAL: [(CheckKind, &[&str]); 5] = [
    (Test, &["test", "tests", "test:unit", "test-unit", "test:ci"]),
    (Lint, &["lint", "lint:check", "check:lint", "test:lint", "check"]),
    (
        Format,
        &[
            "format:check",
            "format-check",
            "check-format",
            "check:format",
            "fmt:check",
            "fmt-check",
            "check-fmt",
            "prettier:check",
            "check-formatting",
            "format",
        ],
    ),
    (Types, &["typecheck", "type-check", "check-types", "check:types", "test:types", "types", "tsc", "mypy"]),
    (Build, &["build"]),
];

const SHIPS: &str = "deploy deployment publish push release ship upload";
/// A script with one of these may be a check, but only what it runs can show that.
const DOUBTFUL: &str = "bench benchmark benchmarks browser clean container cypress dev doc docker docs e2e fix image \
    install live package playwright prod production serve smoke staging start storybook update watch";
const PREPARES: &str = "codegen gen generate";
const TESTS: &str =
    "cov coverage jest pytest runtests spec specs test testall tests unit unittest unittests vitest";
const TYPES: &str = "mypy pyright tsc type typecheck typechecking types typing";
const FORMATS: &str = "fmt format formatting prettier";
const LINTS: &str = "clippy eslint flake8 lint linter linters linting lints pylint ruff style stylelint vet";
const VERIFIES: &str = "check checks validate verify";
const BUILDS: &str = "all build compile";

fn words(name: &str) -> Vec<String> {
    let name = name.to_lowercase().replace("pre-push", "check").replace("pre-commit", "lint");
    name.split(|c: char| !c.is_ascii_alphanumeric()).map(str::to_owned).collect()
}

fn has(words: &[String], list: &str) -> bool {
    list.split_whitespace().any(|listed| words.iter().any(|word| word == listed))
}

/// `None` if the name alone does not make it a check, or a step that checks need.
pub fn kind_of(name: &str) -> Option<CheckKind> {
    let words = words(name);
    let has = |list| has(&words, list);
    Some(match () {
        () if has(SHIPS) || has(DOUBTFUL) => return None,
        () if has(PREPARES) && !has(VERIFIES) => Prepare,
        () if has("build compile") && !has(TESTS) => Build,
        () if has(TYPES) => Types,
        () if has(FORMATS) => return (has(VERIFIES) || has(TESTS) || has(LINTS)).then_some(Format),
        () if has(LINTS) => Lint,
        () if has(TESTS) => Test,
        () if has(VERIFIES) => Lint,
        () if words.len() == 1 && has(BUILDS) => Build,
        () => return None,
    })
}

/// Whether the name says that it sends something away. A test of an upload, or a release build, does not.
pub fn ships(name: &str) -> bool {
    let words = words(name);
    let is_release_build = has(&words, "build") && !has(&words, &SHIPS.replace("release", ""));
    let is_check = has(&words, TESTS) || has(&words, LINTS) || has(&words, VERIFIES);
    has(&words, SHIPS) && !is_release_build && (!is_check || has(&words, "and then"))
}
