use super::*;
use crate::checks::{ToolSupply, unchecked};

const SCRIPTS: &str = r#"{"scripts": {
    "test": "vitest", "lint": "eslint .", "format": "prettier --write .", "typecheck": "tsc --noEmit",
    "build": "vite build", "dev": "vite"
}}"#;
const GO: [(&str, &str); 2] = [("go.mod", ""), ("a_test.go", "")];

#[test]
fn without_ci_a_packages_usual_scripts_are_the_gate() {
    let found = commands(&[("package.json", SCRIPTS)]);
    assert_eq!(found, "npm test | npm run lint | npm run typecheck | npm run build");
}

#[test]
fn without_ci_the_configured_linters_join_the_tests() {
    let python =
        [("pyproject.toml", "[tool.ruff]\n[tool.mypy]"), ("uv.lock", ""), ("tests/unit/test_a.py", "")];
    assert_eq!(commands(&python), "uv run pytest | ruff check . | mypy .");
    let rust = [("Cargo.toml", ""), ("rustfmt.toml", "")];
    assert_eq!(commands(&rust), "cargo test --workspace | cargo fmt --all --check");
}

#[test]
fn ruby_php_dotnet_and_cmake_have_their_tests() {
    let ruby = [("Gemfile", ""), ("spec/a_spec.rb", ""), (".rubocop.yml", "")];
    assert_eq!(commands(&ruby), "bundle exec rspec | bundle exec rubocop");
    assert_eq!(commands(&[("composer.json", "{}"), ("phpunit.xml.dist", "")]), "vendor/bin/phpunit");
    let dotnet = [("A.sln", ""), ("B.sln", ""), ("tests/A.Tests.csproj", "")];
    assert_eq!(commands(&dotnet), "dotnet test A.sln");
    assert_eq!(
        commands(&[("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nenable_testing()")]),
        "cmake -S . -B build && cmake --build build && ctest --test-dir build --output-on-failure"
    );
}

#[test]
fn a_name_that_misleads_is_seen_through() {
    let package =
        r#"{"scripts": {"test": "playwright test", "test:unit": "jest", "lint": "eslint --fix ."}}"#;
    let gate = gate_of(&[("package.json", package)]);
    assert_eq!(gate.commands(), ["npm run test:unit"]);
    assert_eq!(reasons(&gate), "`playwright test` needs a browser | it mends what it finds");
}

#[test]
fn the_placeholder_that_npm_writes_is_no_test() {
    let package = r#"{"scripts": {"test": "echo no test specified && exit 1"}}"#;
    assert_eq!(commands(&[("package.json", package)]), "");
}

#[test]
fn a_projects_own_rule_comes_before_its_toolchains_command() {
    let with_rule =
        |recipe: &str| commands(&[GO[0], GO[1], ("Makefile", &format!("test:\r\n\t{recipe}\r\n"))]);
    assert_eq!(with_rule("go test -tags integration ./..."), "make test");
    assert_eq!(with_rule("docker build ."), "go test ./...");
    assert_eq!(with_rule("./mystery"), "make test | go test ./...");
}

#[test]
fn unittest_is_chosen_only_where_it_collects_every_test() {
    let case = ("tests/test_a.py", "import unittest\nclass A(unittest.TestCase): ...");
    let with = |other| commands(&[("setup.py", ""), case, other]);
    assert_eq!(with(("README", "")), "python3 -m unittest discover -s tests");
    assert_eq!(with(("tests/test_b.py", "from unittest import mock\nclass TestB: ...")), "pytest");
    assert_eq!(with(("tests/unit/test_b.py", case.1)), "pytest");
    assert_eq!(with(("requirements/dev.txt", "pytest")), "pytest");
}

#[test]
fn ci_has_the_last_word_on_a_project_that_it_tests() {
    let with_ci = |script| commands(&[(WORKFLOW, &running(script)), ("package.json", SCRIPTS)]);
    assert_eq!(with_ci("npm test"), "npm test");
    assert_eq!(with_ci("npm run lint"), "npm run lint | npm test | npm run typecheck | npm run build");
    assert_eq!(with_ci("npm test\neslint $GITHUB_SHA"), "npm test | npm run lint");
}

#[test]
fn a_project_that_ci_passes_over_is_tested_too() {
    let ci = running("go test -race ./...");
    let others = [("sdk/go.mod", ""), ("sdk/a_test.go", ""), ("tools/go.mod", ""), ("tools/a.go", "")];
    let files = [&GO[..], &others, &[(WORKFLOW, &ci)]].concat();
    assert_eq!(commands(&files), "go test -race ./... | (cd sdk && go test ./...)");
}

#[test]
fn a_workspace_is_tested_from_its_root_unless_a_member_rules_that_out() {
    let with_b = |script: &str| {
        let b = format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
        let a = ("p/a/package.json", r#"{"scripts": {"test": "jest"}}"#);
        commands(&[("package.json", r#"{"workspaces": ["p/*"]}"#), a, ("p/b/package.json", &b)])
    };
    assert_eq!(with_b("vitest"), "npm test --workspaces --if-present");
    assert_eq!(with_b("cypress run"), "(cd p/a && npm test)");
}

#[test]
fn a_tool_is_missing_unless_it_is_on_path_or_the_install_brings_it() {
    let missing = |requirements| {
        let gate = gate_of(&[(WORKFLOW, &running("flake8")), ("requirements.txt", requirements)]);
        gate.checks[0].missing_tool.clone()
    };
    assert_eq!([missing("six"), missing("flake8==7")], [Some("flake8".to_owned()), None]);
}

#[test]
fn only_code_of_a_project_whose_tests_are_not_run_is_unchecked() {
    let files = [
        GO[0],
        GO[1],
        ("web/package.json", r#"{"scripts": {"test": "docker compose run tests"}}"#),
        ("app/mix.exs", ""),
        ("app/test/a_test.exs", ""),
        ("site/package.json", "{}"),
    ];
    let changed =
        ["a.go", "web/README.md", "web/a.ts", "web/b.ts", "app/lib/a.ex", "site/a.js"].map(String::from);
    let concerns = with_projects(&files, |projects| unchecked(&gate_of(&files), projects, &changed));
    assert_eq!(Vec::from_iter(concerns.iter().map(|concern| &concern.path)), ["app/lib/a.ex", "web/a.ts"]);
}

#[test]
fn what_convention_adds_to_a_project_follows_the_paths_that_ci_has_for_it() {
    let workflow = "on: {pull_request: {paths: ['web/*.json', schema]}}
jobs: {ci: {runs-on: ubuntu-latest, steps: [{run: npm run lint, working-directory: web}]}}";
    let gate = gate_of(&[
        (".github/workflows/web.yml", workflow),
        ("web/package.json", r#"{"scripts": {"lint": "eslint .", "test": "jest"}}"#),
    ]);
    let runs_tests = |path: &str| {
        gate.required(Some(&[path.to_owned()])).iter().any(|check| check.script.command == "npm test")
    };
    assert_eq!(["web/src/a.js", "schema", "api/a.py"].map(runs_tests), [true, true, false]);
}

#[test]
fn a_tool_that_a_wrapper_may_bring_needs_no_stand_in() {
    let files = [GO[0], GO[1], (WORKFLOW, &running("gotestsum ./..."))];
    let with = |supply| gate_for(&files, "main", supply).commands();
    assert_eq!(with(ToolSupply::Visible), ["go test ./..."]);
    assert_eq!(with(ToolSupply::Hidden), ["gotestsum ./..."]);
}

#[test]
fn a_check_retires_only_once_ci_stops_using_it() {
    let (both, tests_only) = (running("make test\nmake lint"), running("make test"));
    let target =
        gate_of(&[GO[0], (WORKFLOW, &both), ("Makefile", "test:\n\tgo test ./...\nlint:\n\tgo vet ./...\n")]);
    let retired = |workflow: &str| {
        let files = [GO[0], (WORKFLOW, workflow), ("Makefile", "test:\n\tgo test ./...\n")];
        with_projects(&files, |projects| crate::checks::retired(&target, projects, "main").len())
    };
    assert_eq!([retired(&both), retired(&tests_only)], [0, 1]);
}
