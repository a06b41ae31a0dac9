use std::fs;

use super::*;
use crate::model::env::Env;

/// What is detected among these files: each toolchain with its install, and then the test command.
fn detected(files: &[(&str, &str)]) -> String {
    detected_with(Env::default(), files)
}

fn detected_with(mut env: Env, files: &[(&str, &str)]) -> String {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    env.set("PATH", "/nowhere");
    let found = detect(Project { root: root.path(), env: &env });
    let describe = |one: &Detected| format!("{}({}) ", one.name, one.install.as_deref().unwrap_or_default());
    found.toolchains.iter().map(describe).chain(found.test_command).collect()
}

const PACKAGE: (&str, &str) = ("package.json", "\u{feff}{\r\n\"scripts\": {\"test\": \"jest\"}}");
const MODULES: (&str, &str) = ("node_modules/a/package.json", r#"{"scripts": {"test": "x"}}"#);

#[test]
fn a_project_installs_only_if_its_checkout_has() {
    assert_eq!(detected(&[PACKAGE]), "npm() npm test");
    assert_eq!(detected(&[PACKAGE, MODULES]), "npm(npm install --no-package-lock) npm test");
    assert_eq!(detected(&[PACKAGE, MODULES, ("package-lock.json", "")]), "npm(npm ci) npm test");
}

#[test]
fn a_placeholder_script_or_a_dependencys_is_no_test_command() {
    let placeholder = r#"{"workspaces": [], "scripts": {"test": "echo no test specified"}}"#;
    assert_eq!(detected(&[("package.json", placeholder), MODULES]), "npm(npm install --no-package-lock) ");
}

#[test]
fn each_ecosystem_gives_one_toolchain_and_the_first_gives_the_tests() {
    let files = [("Cargo.toml", ""), PACKAGE, ("yarn.lock", ""), ("Makefile", "a:\r\ntest: a\r\n")];
    assert_eq!(detected(&files), "cargo() yarn() make() cargo test --workspace");
    assert_eq!(detected(&[("gradlew", ""), ("pom.xml", "")]), "gradle() ./gradlew test");
    assert_eq!(detected(&[("mix.exs", ""), ("deps/a", "")]), "mix(mix deps.get) mix test");
    assert_eq!(detected(&[("justfile", "test:")]), "just() just test");
    assert_eq!(detected(&[("README.md", "")]), "");
}

#[test]
fn pip_installs_what_the_project_declares_for_its_tests() {
    let pyproject = ("pyproject.toml", "[project.optional-dependencies]\ntests = ['pytest']\ndocs = []");
    assert_eq!(
        detected(&[pyproject, ("venv/pyvenv.cfg", ""), ("requirements.txt", ""), ("uv.lock", "")]),
        "pip(python -m pip install -e . -e '.[tests]' -r requirements.txt) pytest"
    );
    assert_eq!(detected(&[pyproject, ("uv.lock", "")]), "uv() uv run pytest");
    assert_eq!(detected(&[("conftest.py", ""), (".venv/pyvenv.cfg", "")]), "pip() pytest");
}

#[test]
fn without_uv_an_active_virtualenv_outside_the_project_means_pip() {
    let mut env = Env::default();
    env.set("VIRTUAL_ENV", "/elsewhere");
    let files = [("pyproject.toml", "[project]\n[tool.pytest]"), ("uv.lock", "")];
    assert_eq!(detected_with(env, &files), "pip(python -m pip install -e .) pytest");
}

#[test]
fn every_pattern_in_the_table_is_valid_and_every_row_is_in_the_manual() {
    let manual = include_str!("../../docs/setup.md");
    for row in TOOLCHAINS {
        for pattern in row.ecosystem.manifests.iter().chain(row.ecosystem.lock_files) {
            globset::Glob::new(pattern).unwrap();
        }
        assert!(manual.contains(&format!("| {} |", row.name)), "docs/setup.md lacks {}", row.name);
    }
    let mut names: Vec<_> = ecosystems().map(|ecosystem| ecosystem.name).collect();
    names.sort_unstable();
    assert!(names.windows(2).all(|pair| pair[0] != pair[1]), "rows of one ecosystem must stand together");
}
