//! Python environments that have the checkout installed, in each way that installers record that.

use serde_json::json;

use crate::sandbox::Sandbox;

const BREAK: &str = "echo 'raise RuntimeError' >> src/lib/__init__.py";

/// A project with a virtualenv at `place`, which has one dependency and a script that imports the project.
fn project(place: &str, config: serde_json::Value) -> (Sandbox, String) {
    let sb = Sandbox::new();
    sb.commit_files(&[
        (".gitignore", ".venv/\n.direnv/\n__pycache__/\n"),
        ("src/lib/__init__.py", "TWO = 2\n"),
        ("pytest.ini", ""),
        (".mission.yaml", &config.to_string()),
    ]);
    let packages =
        sb.sh(&format!("python3 -m venv --without-pip {place}; realpath {place}/lib/*/site-packages"));
    sb.write(format!("{packages}/dependency.py"), "");
    let python = sb.sh(&format!("echo $(realpath {place})/bin/python"));
    sb.executable(format!("{place}/bin/run-tests"), &format!("#!{python}\nimport dependency, lib\n"));
    (sb, packages)
}

fn install_editable(sb: &Sandbox, packages: &str) {
    sb.write(format!("{packages}/lib.pth"), format!("{}/src\n", sb.repo.display()));
}

/// A broken edit is ejected, and a good one lands, which its own agent can import.
#[track_caller]
fn assert_true_verdicts(sb: &Sandbox, case: &str) {
    assert!(sb.is_ejected(&format!("bad-{case}"), BREAK).contains("RuntimeError"), "{case}");
    let edit = format!("echo '{case} = 1' >> src/lib/__init__.py");
    sb.lands(
        &format!("good-{case}"),
        &format!("{edit}; python3 -c 'from lib import {case}; import dependency'"),
    );
}

#[test]
fn each_kind_of_install_means_the_worktree_wherever_the_active_virtualenv_lies() {
    let finder = r#"printf 'import sys\nsys.path.append("%s/src")\n' "$REPO" > __editable___lib_finder.py
        echo 'import __editable___lib_finder' > __editable__.lib.pth"#;
    let link = r#"ln -s "$REPO/src/lib" lib"#;
    let copy = r#"cp -r "$REPO/src/lib" lib; mkdir lib-1.dist-info; cd lib-1.dist-info
        echo 'lib/__init__.py,,' > RECORD
        printf '{"dir_info": {}, "url": "file://%s"}' "$REPO" > direct_url.json"#;
    let editable = r#"echo "$REPO/src" > lib.pth"#;
    let places = [".venv", ".direnv/python", "../elsewhere"].map(|place| (place, editable));
    for (place, install) in places.into_iter().chain([finder, link, copy].map(|install| (".venv", install))) {
        eprintln!("in {place}, after `{install}`");
        let (mut sb, packages) = project(place, json!({"testCommand": "run-tests"}));
        sb.sh_in(packages, &format!("REPO={}; {install}", sb.repo.display()));
        sb.activate(sb.repo.join(place).canonicalize().unwrap());

        assert_true_verdicts(&sb, "active");
        assert_eq!(sb.git(["diff", "--name-only", "HEAD^"]), "src/lib/__init__.py");
    }
}

#[test]
fn a_copied_or_linked_virtualenv_runs_the_worktrees_code_and_takes_its_writes() {
    for key in ["copyFiles", "symlinkDirs"] {
        let config = json!({"testCommand": ".venv/bin/run-tests", "worktreeSetup": {key: [".venv"]}});
        let (sb, packages) = project(".venv", config);
        install_editable(&sb, &packages);

        sb.is_ejected("bad", &format!("{BREAK}; ! .venv/bin/run-tests"));
        sb.lands("good", "touch good .venv/bin/installed");

        assert!(!sb.exists(".venv/bin/installed"));
    }
}

#[test]
fn an_install_that_is_not_active_means_the_worktree_too_or_else_holds_the_train() {
    let config =
        |tests: &str, setup: &str| json!({"testCommand": tests, "worktreeSetup": {"commands": setup}});
    let (sb, packages) = project("../home/env", config("run-tests", ". ~/env/bin/activate"));
    install_editable(&sb, &packages);
    assert_true_verdicts(&sb, "activated_by_set_up");

    for (name, tests, setup) in [
        ("named", "~/env/bin/run-tests", "true"),
        ("copied", ".venv/bin/python -c 'import lib'", "cp -a ~/env .venv"),
    ] {
        sb.config(&config(tests, setup).to_string());
        let why = sb.is_held(name, BREAK, "infrastructure");
        assert!(
            why.contains("imports your checkout's code") && why.contains("hint: activate"),
            "{name}: {why}"
        );
        sb.mission(["land", name, "--cancel"]).ok();
    }

    sb.config(&json!({"testCommand": "python3 -c 'import lib'"}).to_string());
    let packages = sb.sh("python3 -c 'import site; print(site.getusersitepackages())'");
    sb.write(format!("{packages}/dependency.py"), "");
    install_editable(&sb, &packages);
    assert_true_verdicts(&sb, "in_the_users_site_packages");
}

#[test]
fn kept_bytecode_does_not_hide_an_edit_of_the_same_size() {
    let tests = "PYTHONPATH=src python3 -c 'import lib; assert lib.TWO == 2'";
    let (sb, _) = project("../unused", json!({"testCommand": tests, "train": {"keep": ["**"], "batch": 1}}));
    sb.completed("good", "echo 'TWO = 2 #' > src/lib/__init__.py");
    sb.mission(["launch", "bad", "echo 'TWO = 3 #' > src/lib/__init__.py", "--base", "mc/good"]).ok();
    sb.await_state("bad", "completed");
    sb.sh_in(sb.worktree("good"), "git commit -qam good");
    sb.sh_in(sb.worktree("bad"), "git commit -qam bad; git merge -qs ours mc/good -m merge");

    sb.mission(["land", "good", "bad", "--into", "main", "--wait"]).exits(3);

    assert_eq!(sb.read("src/lib/__init__.py"), "TWO = 2 #\n");
}
