//! Random changes in each language, with the project's whole CI as the judge.

use super::{
    compiled::{with_go, with_rust},
    node::with_node,
    python,
};
use crate::{
    sandbox::peers,
    verdicts::random::{Language, verdicts_equal_a_fresh_clones},
};

const STEPS: usize = 12;

#[test]
#[ignore = "needs scripts/test --peers"]
fn python() {
    let sb = python::project(&["uv", "ruff", "mypy"]);
    let manifest = "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.11'\n\
        [dependency-groups]\ndev = ['pytest']\n[tool.ruff.lint]\nselect = ['F']\n";
    sb.write("pyproject.toml", manifest);
    sb.sh("git rm -rq setup.py tests; uv lock -q");
    let language = Language {
        install: "uv sync --locked",
        checks: &["ruff check .", "ruff format --check .", "mypy src", "uv run pytest"],
        index: "src/test_index.py",
        extension: "py",
        index_head: "",
        mention: "from NAME import test_NAME  # noqa: F401",
        module: "def test_NAME() -> None:\n    assert VALUE % 2 == 0",
        flaws: &["\n    unused = 1", "\n    assert  True", "\n\n\nlabel: str = 1"],
    };
    verdicts_equal_a_fresh_clones(&sb, &language, 1, STEPS);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn node() {
    let mut sb = with_node();
    sb.prepend_path(peers().join("node-checks/bin"));
    let manifest =
        r#"{"scripts": {"lint": "prettier --check src", "build": "tsc", "test": "node dist/index.js"}}"#;
    let options =
        r#"{"compilerOptions": {"outDir": "dist", "lib": ["es5"], "types": []}, "include": ["src"]}"#;
    sb.commit_files(&[
        (".gitignore", "node_modules\ndist\n"),
        ("package.json", manifest),
        ("tsconfig.json", options),
    ]);
    sb.sh("npm install");
    // The tests read what the build has made, so the output of a deleted module must not stay.
    let language = Language {
        install: "npm ci",
        checks: &["npm run lint", "npm run build", "npm test"],
        index: "src/index.ts",
        extension: "ts",
        index_head: "",
        mention: r#"import "./NAME";"#,
        module: "export {};\nif (VALUE % 2) throw new Error();",
        flaws: &["\nlet  spaced = 1;", "\nconst label: string = 1;"],
    };
    verdicts_equal_a_fresh_clones(&sb, &language, 2, STEPS);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn rust() {
    let sb = with_rust();
    let manifest = "[package]\nname = 'app'\nversion = '1.0.0'\nedition = '2021'\n[lib]\ndoctest = false";
    sb.commit_files(&[(".gitignore", "/target\nCargo.lock\n"), ("Cargo.toml", manifest)]);
    let language = Language {
        install: "cargo fetch",
        checks: &["cargo fmt --check", "cargo clippy -- -D warnings", "cargo test"],
        index: "src/lib.rs",
        extension: "rs",
        index_head: "",
        mention: "pub mod NAME;",
        module: "#[test]\nfn even() {\n    assert_eq!(VALUE % 2, 0);\n}",
        flaws: &["\npub fn  spaced() {}", "\npub fn none(v: &[u8]) -> bool {\n    v.len() == 0\n}"],
    };
    verdicts_equal_a_fresh_clones(&sb, &language, 3, STEPS);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn go() {
    let sb = with_go();
    sb.commit_files(&[("go.mod", "module example.com/app\n\ngo 1.24\n")]);
    let language = Language {
        install: "go mod download",
        checks: &[r#"test -z "$(gofmt -l .)""#, "go vet ./...", "go test ./..."],
        index: "src/index_test.go",
        extension: "go",
        index_head: "package app\n\nimport \"testing\"\n",
        mention: "\nfunc Test_NAME(t *testing.T) {\n\tif NAME()%2 != 0 {\n\t\tt.Fail()\n\t}\n}",
        module: "package app\n\nfunc NAME() int { return VALUE }",
        // `go test` runs only a few of vet's checks, and not this one.
        flaws: &["\n\nvar  _ = 1", "\n\nfunc _(x int) { x = x }"],
    };
    verdicts_equal_a_fresh_clones(&sb, &language, 4, STEPS);
}
