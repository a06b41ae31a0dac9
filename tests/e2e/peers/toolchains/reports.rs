//! Each real runner names its failing tests, and runs only those in the search for a culprit.

use serde_json::{Value, json};

use super::{compiled, node, python};
use crate::sandbox::{Fields, Sandbox, peers};

/// Test `n` of 20 notes that it has run, and fails while the file `breaks-n` exists.
fn suite(template: &str) -> String {
    (0..20).map(|number| template.replace("NUMBER", &number.to_string())).collect()
}

/// `failing` is the name of test 1, which the names of ten others start with.
fn finds_the_culprit_in_two_suites(mut sb: Sandbox, command: &str, files: &[(&str, &str)], failing: &str) {
    let executed = sb.write(sb.root.join("executed"), "");
    sb.set_env("EXECUTED", &executed);
    sb.write(".mission.yaml", json!({"testCommand": command, "worktreeSetup": {"commands": []}}).to_string());
    sb.commit_files(files);
    let names = ["a", "b", "breaks-1", "c"];
    names.iter().for_each(|name| drop(sb.adds_file(name)));

    sb.land(&names, 3);

    let checkpoint = sb.await_failure("breaks-1", "test_failure");
    assert_eq!(checkpoint["failedTests"], json!([failing]), "{checkpoint:#}");
    assert!(checkpoint.text("logTail").contains("the rule is broken"), "{checkpoint:#}");
    assert_eq!(sb.jobs().iter().filter(|job| job["state"] == "merged").count(), 3);
    let train = sb.json(["train"]);
    let narrow = train.list("verdicts").iter().filter(|run| run["narrow"] == true).count();
    assert_eq!(train.list("verdicts").len() - narrow, 2, "{train:#}");
    assert_eq!(sb.read(executed).len(), 40 + narrow, "{train:#}");
}

const PYTHON_RULE: &str = "import os
def rule(number):
    with open(os.environ['EXECUTED'], 'a') as file:
        file.write('.')
    assert not os.path.exists(f'breaks-{number}'), 'the rule is broken'
";

fn with_pytest() -> Sandbox {
    let sb = python::project(&[]);
    sb.sh("git rm -qr tests; python3 -m venv ../venv; ../venv/bin/pip install -q pytest");
    sb.use_program("pytest", sb.root.join("venv/bin/pytest"));
    sb
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn pytest() {
    let tests =
        format!("{PYTHON_RULE}class TestRules:\n{}", suite("    def test_NUMBER(self): rule(NUMBER)\n"));
    let command = "PYTHONPATH=src pytest -p no:cacheprovider tests > /dev/null";
    let files = [("tests/test_rules.py", &*tests)];
    finds_the_culprit_in_two_suites(with_pytest(), command, &files, "tests/test_rules.py::TestRules::test_1");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_report_that_pytest_cannot_give_changes_no_verdict() {
    let sb = with_pytest();
    let checks = [
        json!({"name": "no plugin", "run": "pytest -p no:junitxml"}),
        json!({"name": "own report", "run": "pytest -o addopts=--junitxml=own.xml && test -e own.xml"}),
    ];
    sb.write(".mission.yaml", json!({"checks": checks, "worktreeSetup": {"commands": []}}).to_string());
    sb.commit_files(&[("test_a.py", "def test_a(): pass\n")]);

    sb.lands("a", "touch a");

    assert_eq!(sb.verdicts(), ["passed"]);
}

#[test]
fn unittest() {
    let tests = suite("    def test_NUMBER(self): rule(NUMBER)\n");
    let tests = format!("import unittest\n{PYTHON_RULE}class Rules(unittest.TestCase):\n{tests}");
    finds_the_culprit_in_two_suites(
        Sandbox::new(),
        "python3 -m unittest",
        &[("test_rules.py", &tests)],
        "test_rules.Rules.test_1",
    );
}

fn rust(command: &str) {
    let sb = compiled::with_rust();
    sb.use_program("cargo-nextest", peers().join("bin/cargo-nextest"));
    let rule = r#"pub fn rule(number: u8) {
        let file = std::fs::File::options().append(true).open(std::env::var("EXECUTED").unwrap());
        std::io::Write::write_all(&mut file.unwrap(), b".").unwrap();
        assert!(!std::path::Path::new(&format!("breaks-{number}")).exists(), "the rule is broken");
    }"#;
    let tests = suite("#[test] fn rule_NUMBER() { app::rule(NUMBER) }\n");
    // The failure is in the first of two programs.
    let (first, second) = tests.split_at(tests.find("#[test] fn rule_5").unwrap());
    let files = [
        (".gitignore", "/target\nCargo.lock\n"),
        (
            "Cargo.toml",
            "[package]\nname = 'app'\nedition = '2021'\nversion = '1.0.0'\n[lib]\ndoctest = false\ntest = false\n",
        ),
        ("src/lib.rs", rule),
        ("tests/a.rs", first),
        ("tests/b.rs", second),
    ];
    finds_the_culprit_in_two_suites(sb, command, &files, "rule_1");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn cargo_test() {
    rust("cargo test -q");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn nextest() {
    rust("cargo nextest run");
}

/// Through a package script.
fn javascript(script: &str, imports: &str, failing: &str) {
    let mut sb = node::with_node();
    sb.prepend_path(peers().join("node-checks/bin"));
    let rule = "const fs = require('fs');
        function rule(number) {
          fs.appendFileSync(process.env.EXECUTED, '.');
          if (fs.existsSync(`breaks-${number}`)) throw new Error('the rule is broken');
        }";
    let tests = format!(
        "{imports}{rule}\ndescribe('rules', () => {{\n{}}});",
        suite("it('rule (NUMBER)', () => rule(NUMBER));\n")
    );
    let package: Value = json!({"scripts": {"test": script}});
    let files = [
        (".gitignore", "node_modules\n"),
        ("package.json", &package.to_string()),
        ("test/rules.test.js", &tests),
    ];
    finds_the_culprit_in_two_suites(sb, "npm test", &files, failing);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn vitest() {
    javascript("vitest run --globals", "", "test/rules.test.js > rules > rule (1)");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn jest() {
    javascript("jest", "", "test/rules.test.js > rules > rule (1)");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn nodes_own_runner() {
    javascript("node --test", "const { describe, it } = require('node:test');\n", "rule (1)");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn go_test() {
    let tests = r#"package app
import ("fmt"; "os"; "testing")
func TestRules(t *testing.T) {
    for number := range 20 {
        t.Run(fmt.Sprint("rule ", number), func(t *testing.T) {
            file, _ := os.OpenFile(os.Getenv("EXECUTED"), os.O_APPEND|os.O_WRONLY, 0)
            file.WriteString(".")
            if _, missing := os.Stat(fmt.Sprint("breaks-", number)); missing == nil { t.Error("the rule is broken") }
        })
    }
}"#;
    let files = [("go.mod", "module example.com/app\n\ngo 1.24\n"), ("app_test.go", tests)];
    finds_the_culprit_in_two_suites(
        compiled::with_go(),
        "go test -vet=off ./...",
        &files,
        "example.com/app.TestRules/rule_1",
    );
}
