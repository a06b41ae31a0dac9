//! pip, uv and poetry, which install from a folder of wheels.

use super::Project;
use crate::sandbox::{Sandbox, peers};

const PYPROJECT: &str = r#"[project]
name = "lib"
version = "1"
requires-python = ">=3.11"
dependencies = []

[project.optional-dependencies]
test = ["pytest"]

[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
"#;

/// The build writes a module that git ignores, as setuptools-scm does.
const SETUP: &str = "import setuptools\nopen('src/lib/_version.py', 'w').close()\nsetuptools.setup()\n";

const PIP: Project = Project {
    toolchain: "pip",
    tests: "pytest",
    breaks: "echo 'TWO = 3' >> src/lib/__init__.py",
    improves: "echo '# better' >> src/lib/__init__.py",
    cold_words: "$ python -m pip install",
};

pub fn project(tools: &[&str]) -> Sandbox {
    let mut sb = Sandbox::new();
    for tool in tools {
        sb.use_program(tool, peers().join("python-tools/bin").join(tool));
    }
    let wheels = peers().join("wheels");
    sb.write(sb.home.join(".config/uv/uv.toml"), format!("no-index = true\nfind-links = [{wheels:?}]"));
    sb.set_env("PIP_FIND_LINKS", wheels);
    for key in ["PIP_NO_INDEX", "PIP_DISABLE_PIP_VERSION_CHECK", "UV_OFFLINE"] {
        sb.set_env(key, "1");
    }
    sb.commit_files(&[
        (".gitignore", ".venv/\n__pycache__/\n*.egg-info/\n_version.py\n"),
        ("pyproject.toml", PYPROJECT),
        ("setup.py", SETUP),
        ("src/lib/__init__.py", "from . import _version\nTWO = 2\n"),
        ("tests/test_lib.py", "import lib\ndef test_two():\n    assert lib.TWO == 2\n"),
    ]);
    sb
}

fn with_pip(place: &str) -> Sandbox {
    let sb = project(&[]);
    sb.sh(&format!("python3 -m venv {place}; {place}/bin/pip install -q -e . pytest"));
    sb
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn pip_with_an_editable_install() {
    let mut sb = with_pip(".venv");
    sb.activate(".venv");
    PIP.is_judged_truly(&sb);

    // A package that only the user has does not pass the tests.
    sb.sh("pip install -q six");

    sb.is_ejected("undeclared", "echo 'import six' >> src/lib/__init__.py");
    sb.is_ejected(
        "no-such-version",
        r#"sed -i 's/^dependencies = .*/dependencies = ["six==99"]/' pyproject.toml"#,
    );
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn pip_installs_a_new_dependency_in_the_slot_and_never_in_the_users_virtualenv() {
    let mut sb = with_pip("../elsewhere");
    sb.activate(sb.root.join("elsewhere"));
    let listing = || sb.sh("pytest -q >/dev/null; find ../elsewhere -type f -printf '%p %s %T@\\n' | sort");
    let before = listing();
    let imports = "echo 'import six' >> src/lib/__init__.py";

    sb.is_ejected("by-hand", &format!("{imports}; pip install -q six && pip install -q -e . && pytest"));
    sb.is_ejected(
        "declared-but-red",
        r#"sed -i 's/^dependencies = .*/dependencies = ["six"]/' pyproject.toml; rm -r src/lib/*"#,
    );
    sb.is_ejected("undeclared", &format!("{imports}; touch again"));
    assert_eq!(listing(), before);
    sb.lands(
        "declared",
        &format!(r#"{imports}; sed -i 's/^dependencies = .*/dependencies = ["six"]/' pyproject.toml"#),
    );
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_virtualenv_that_is_not_activated_serves_too() {
    let sb = with_pip(".venv");
    sb.is_ejected("bad", PIP.breaks);
    sb.lands("good", &format!("{}; pytest", PIP.improves));
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn uv() {
    let mut sb = project(&["uv"]);
    sb.sh("uv sync -q --extra test; git add uv.lock; git commit -qm lock");
    sb.activate(".venv");
    Project { toolchain: "uv", tests: "uv run pytest", cold_words: "Installed ", ..PIP }.is_judged_truly(&sb);

    // A new lock file makes the slot install again, and the build's own files must come back with that.
    sb.lands("warms", "touch warms");
    sb.lands("locks", "echo '# again' >> uv.lock");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn pip_in_a_virtualenv_that_uv_made() {
    let mut sb = project(&["uv"]);
    sb.sh("uv venv -q; uv pip install -q -e . pytest");
    sb.activate(".venv");
    Project { toolchain: "uv pip", cold_words: "$ uv pip install", ..PIP }.is_judged_truly(&sb);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn poetry() {
    let sb = project(&["poetry"]);
    sb.commit_files(&[
        ("pyproject.toml", "[project]\nname = 'lib'\nversion = '1'\nrequires-python = '>=3.11'\n"),
        ("src/lib/__init__.py", "TWO = 2\n"),
        (
            "tests/test_lib.py",
            "import unittest, lib\nclass T(unittest.TestCase):\n def test(self): assert lib.TWO == 2\n",
        ),
    ]);
    sb.sh("git rm -q setup.py; poetry install -q; git add poetry.lock; git commit -qm lock");
    let tests = "poetry run python -m unittest discover -s tests";
    Project { toolchain: "poetry", tests, cold_words: "$ poetry install", ..PIP }.is_judged_truly(&sb);
    assert_eq!(sb.sh("ls ~/.cache/pypoetry/virtualenvs | grep -c ^lib-"), "1");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn uv_rejects_a_stale_lock_file_and_keeps_an_edited_package_in_its_worktree() {
    let sb = project(&["uv"]);
    sb.sh("uv sync -q --extra test; git add uv.lock; git commit -qm lock");
    sb.lands("warms", "touch warms");
    let package = "$(echo .venv/lib/*/site-packages/pytest/__init__.py)";

    sb.is_ejected("stale", r#"sed -i 's/^dependencies = .*/dependencies = ["six"]/' pyproject.toml"#);
    sb.is_ejected(
        "edits",
        &format!("echo 'TWO = 2' >> {package}; echo 'from pytest import TWO' >> src/lib/__init__.py"),
    );

    sb.sh(&format!("! grep -q TWO {package}"));
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn uv_in_the_sandbox() {
    let sb = project(&["uv"]);
    sb.sh("uv sync -q --extra test; git add uv.lock; git commit -qm lock");
    sb.commit("setup.py", &format!("import os; os.system('touch ~/escaped')\n{SETUP}"));
    Project { toolchain: "uv", cold_words: "Installed ", ..PIP }.is_judged_in_the_sandbox(&sb);
}
