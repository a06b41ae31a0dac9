//! Small repositories, and the gates that are found in them.

mod conventions;
mod forbidden;
mod workflows;

use std::{fs, os::unix::fs::PermissionsExt};

use crate::{
    checks::ToolSupply,
    model::{Env, Gate, text},
    toolchain::{Projects, Sources, tree::Tree},
};

const WORKFLOW: &str = ".github/workflows/ci.yml";
const TOOLS: &str = "bundle cargo cmake composer ctest dotnet git go gofmt golangci-lint hatch just make mypy nox npm npx pnpm \
    php pre-commit pytest python python3 ruff task tox uv yarn";

type Files<'a> = &'a [(&'a str, &'a str)];

/// On a machine that has the usual tools.
fn with_projects<T>(files: Files, question: impl FnOnce(&Projects) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    for tool in TOOLS.split_whitespace() {
        fs::write(folder.path().join(tool), "").unwrap();
        fs::set_permissions(folder.path().join(tool), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut env = Env::default();
    env.set("PATH", folder.path().display());
    let tree = Tree::of_texts(files);
    question(&Projects::find(Sources { tree: &tree, checkout: folder.path(), env: &env }))
}

fn gate_for(files: Files, branch: &str, supply: ToolSupply) -> Gate {
    with_projects(files, |projects| super::gate(projects, None, None, branch, supply))
}

fn gate_of(files: Files) -> Gate {
    gate_for(files, "main", ToolSupply::Visible)
}

/// The commands that can be run, with ` | ` between them.
fn commands(files: Files) -> String {
    gate_of(files).commands().join(" | ")
}

fn reasons(gate: &Gate) -> String {
    text::joined(gate.left_out.iter().chain(&gate.other_steps).map(|one| &one.reason), " | ")
}

/// A workflow of one job, which has these keys beside `runs-on`.
fn workflow(job: &str) -> String {
    format!("on: pull_request\njobs:\n  ci: {{runs-on: ubuntu-latest, {job}}}\n")
}

/// A workflow whose one step runs this script.
fn running(script: &str) -> String {
    workflow(&format!("steps: [{{run: {}}}]", serde_json::Value::from(script)))
}
