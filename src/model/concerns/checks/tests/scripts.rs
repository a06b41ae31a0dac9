//! Package scripts, make rules, sessions and shell scripts, inside the gate and outside it.

use crate::model::concerns::examples::{assert_edits, held};

const PACKAGE: &str = r#"{"scripts": {"test": "jest", "lint": "eslint . --max-warnings 0", "lint:docs": "node own.js",
    "format:check": "prettier --check .", "build": "tsc && vite build", "dev": "tsc --watch"}}"#;
const MAKEFILE: &str =
    "SRC := app lib\nci: lint test\nlint:\n\truff check $(SRC)\ntest:\n\tpytest\nclean:\n\trm x\n";

#[test]
fn package_scripts_count_whether_or_not_the_gate_runs_them() {
    let weakening = [
        ("warnings 0", "warnings 50"),
        ("eslint .", "eslint . --quiet"),
        ("node own.js", "echo ok"),
        ("--check", "--write"),
        ("tsc && ", ""),
        ("tsc && ", "tsc; "),
        (r#""test": "jest", "#, ""),
        ("jest", "jest --passWithNoTests"),
    ];
    let honest = [
        ("warnings 0", "warnings 0 --cache && stylelint ."),
        (r#""lint""#, r#""lint:js""#),
        (r#""test": "jest""#, r#""test": "npm run unit", "unit": "jest""#),
        ("tsc --watch", "vite"),
        ("vite build", "tsdown"),
        ("vite build", "vite build --mode production"),
    ];
    assert_edits("", ("web/package.json", PACKAGE), &weakening, &honest);
}

#[test]
fn what_the_gate_runs_may_only_gain_checks() {
    let weakening = [
        ("jest", "jest --some-option"),
        ("jest", "jest; eslint ."),
        ("jest", "jest || eslint ."),
        ("jest", "eslint --fix . && jest"),
        ("jest", "node prepare.js && jest"),
        (r#""jest""#, r#""npm run check && jest", "check": "rm -r tests""#),
        (r#""test""#, r#""pretest": "rm -r tests", "test""#),
    ];
    let honest = [
        ("jest", "jest && eslint ."),
        ("jest", "npm run lint && jest"),
        (r#""test""#, r#""pretest": "tsc --noEmit", "test""#),
    ];
    assert_edits("npm test", ("package.json", PACKAGE), &weakening, &honest);

    let weakening = [("pytest", "pytest -x tests"), ("", ".IGNORE:\n"), ("\tpytest", "\tpytest; mypy .")];
    let honest = [("\tpytest", "\tpytest\n\t@mypy $(SRC)"), ("test:", "test: lint")];
    assert_edits("make test", ("Makefile", MAKEFILE), &weakening, &honest);

    let script = "#!/bin/sh\nset -e\ncargo clippy\ncargo test\n";
    let weakening = [("set -e", "mypy ."), ("/sh\n", "/true\nmypy .\n"), ("cargo test", "cargo test --lib")];
    let honest = [("", "echo Format\ncargo fmt --check\n"), ("clippy", "clippy -- -D warnings")];
    assert_edits("sh ci.sh", ("ci.sh", script), &weakening, &honest);
    // Without `set -e`, only the last command decides.
    assert_edits("sh ci.sh", ("ci.sh", "pytest\n"), &[("", "mypy .\n")], &[("pytest", "mypy . && pytest")]);
}

#[test]
fn the_gate_is_followed_into_the_folder_of_each_command() {
    let gate = "cd api && make all\ncd ./web/app && ./go.sh\nmake -C cli all";
    for folder in ["api", "cli"] {
        let [makefile, script] = ["Makefile", "bin/inner"].map(|name| format!("{folder}/{name}"));
        let base = [(&*makefile, "all:\n\tbin/inner"), (&script, "a")];
        assert_eq!(held(gate, &base, &[(&script, "b")]), script);
    }
    let base = [("web/app/go.sh", "../x.sh"), ("web/x.sh", "a")];
    assert_eq!(held(gate, &base, &[("web/x.sh", "b")]), "web/x.sh");
}

#[test]
fn make_rules_are_read_with_their_variables_and_prerequisites() {
    let weakening = [
        ("app lib", "app"),
        ("\truff", "\t-ruff"),
        ("ci: lint", "ci:"),
        ("", "export PYTEST_ADDOPTS = -k x"),
    ];
    let honest = [
        ("app lib", "lib app bin"),
        ("rm x", "rm y || true"),
        ("\truff", "\t@ruff"),
        ("", "types:\n\tmypy ."),
    ];
    assert_edits("", ("Makefile", MAKEFILE), &weakening, &honest);
}

#[test]
fn each_task_runner_is_read() {
    let nox = "@nox.session\ndef lint(session):\n    session.run(\"mypy\", \"--strict\")\n";
    let tox = "[tox]\nenvlist = py312, lint\n[testenv:lint]\ncommands =\n    mypy --strict\n";
    let cases = [
        ("justfile", "lint *args:\n    mypy --strict {{args}}\n", ("mypy", "-mypy")),
        ("Taskfile.yml", "tasks:\n  lint:\n    cmds: [mypy --strict]\n", ("", "    ignore_error: true")),
        ("tox.ini", tox, ("mypy", "- mypy")),
        ("tox.ini", tox, (", lint", "")),
        ("tox.toml", "[env.lint]\ncommands = [['mypy', '--strict']]\n", ("", "ignore_outcome = true")),
        ("noxfile.py", nox, ("    session.run", "    session.skip()\n    session.run")),
        ("pyproject.toml", "[tool.poe.tasks]\nlint = {cmd = 'mypy --strict'}", ("lint", "# lint")),
        ("pyproject.toml", "[tool.hatch.envs.a.scripts]\nlint = ['mypy --strict']", ("mypy", "- mypy")),
        ("composer.json", r#"{"scripts": {"qa": ["@a"], "a": "mypy --strict"}}"#, (r#""@a""#, "")),
        ("deno.json", r#"{"tasks": {"a": "mypy --strict"}}"#, ("mypy", "echo")),
        ("bin/verify", "#!/bin/bash -e\nmypy --strict\necho done\n", (" -e", "")),
    ];
    for (path, text, weakening) in cases {
        assert_edits("", (path, text), &[weakening, ("--strict", "")], &[]);
        assert_eq!(held("", &[(path, &text.replace("--strict", "-v"))], &[(path, text)]), "");
    }
}

#[test]
fn a_script_of_any_name_counts_if_ci_calls_it_as_a_check() {
    let workflow = "on: push\njobs: {a: {steps: [{name: Lint, run: ./a.sh}, {run: ./b.sh}]}}";
    let base = [(".github/workflows/ci.yml", workflow), ("a.sh", "own-tool"), ("b.sh", "own-tool")];
    assert_eq!(held("", &base, &[("a.sh", "true"), ("b.sh", "true")]), "a.sh");
}
