//! The logs of real test runners, which name passing files too, lead straight to the culprit.

use super::{compiled, python};
use crate::sandbox::{Fields, Sandbox, peers};

/// Each of 32 jobs changes one module, and one breaks its own. `files` are a module and its test, for the name `NAME`.
fn finds_the_culprit_in_three_runs(sb: &Sandbox, tests: &str, files: &[(&str, &str)], message: &str) {
    let names: Vec<_> = (10..42).map(|number| format!("part{number}")).collect();
    for name in &names {
        files
            .iter()
            .for_each(|(path, text)| drop(sb.write(path.replace("NAME", name), text.replace("NAME", name))));
    }
    sb.write(".mission.yaml", format!("{{testCommand: '{tests}', worktreeSetup: {{commands: []}}}}"));
    sb.sh("git add -A; git commit -qm modules");
    for name in &names {
        let value = if name == "part17" { "1 + 2" } else { "4 - 2" };
        sb.launch(name, &format!("sed -i 's/1 + 1/{value}/' {}", files[0].0.replace("NAME", name)));
    }
    sb.mission(["wait"].into_iter().chain(names.iter().map(String::as_str))).ok();

    sb.land(&names, 3);

    let evidence = sb.await_failure("part17", "test_failure").text("logTail").to_owned();
    assert!(evidence.contains("part17") && evidence.contains(message), "{evidence}");
    assert_eq!(sb.jobs().iter().filter(|job| job["state"] == "merged").count(), 31);
    assert!(sb.verdicts().len() <= 3, "{:?}\n{evidence}", sb.verdicts());
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn pytest() {
    let sb = python::project(&[]);
    sb.sh("git rm -qr tests; python3 -m venv ../venv; ../venv/bin/pip install -q pytest");
    sb.use_program("pytest", sb.root.join("venv/bin/pytest"));
    let test = "import warnings, NAME\ndef test_two():\n    warnings.warn('old')\n    assert NAME.TWO == 2\n";
    let files = [("NAME.py", "TWO = 1 + 1\n"), ("test_NAME.py", test)];
    finds_the_culprit_in_three_runs(&sb, "pytest", &files, "assert 3 == 2");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn cargo_test() {
    let sb = compiled::with_rust();
    sb.write(".gitignore", "/target\nCargo.lock\n");
    sb.write("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n");
    sb.write("src/lib.rs", (10..42).map(|number| format!("mod part{number};\n")).collect::<String>());
    let module = "fn unused() {}\n#[test]\nfn two() { assert_eq!(1 + 1, 2); }\n";
    finds_the_culprit_in_three_runs(&sb, "cargo test", &[("src/NAME.rs", module)], "left: 3");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn vitest() {
    let mut sb = Sandbox::new();
    sb.prepend_path(peers().join("node-checks/bin"));
    sb.write(".gitignore", "node_modules\n");
    let test = "import two from './NAME.js'\ntest('two', () => expect(two).toBe(2))\n";
    let files = [("src/NAME.js", "export default 1 + 1\n"), ("src/NAME.test.js", test)];
    finds_the_culprit_in_three_runs(&sb, "vitest run --globals --no-isolate", &files, "expected 3 to be 2");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn go_test() {
    let sb = compiled::with_go();
    sb.write("go.mod", "module example.com/app\n\ngo 1.24\n");
    let test = "package NAME\n\nimport \"testing\"\n\nfunc TestTwo(t *testing.T) { if Two != 2 { t.Error(\"got\", Two) } }\n";
    let files = [("NAME/lib.go", "package NAME\n\nconst Two = 1 + 1\n"), ("NAME/lib_test.go", test)];
    finds_the_culprit_in_three_runs(&sb, "go test -vet=off ./...", &files, "got 3");
}
