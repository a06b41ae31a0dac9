//! Two jobs add different dependencies. Their manifests merge, and their lock files do not.

use serde_json::json;

use super::{compiled, node, python};
use crate::sandbox::Sandbox;

/// `frozen` fails unless the lock file is true to the manifests.
fn both_land(sb: &Sandbox, lock_file: &str, frozen: &str, additions: [&str; 2]) {
    sb.write(".mission.yaml", json!({"testCommand": frozen}).to_string());
    sb.sh("git add -A; git commit -qm locked");
    sb.completed("one", additions[0]);
    sb.completed("two", additions[1]);

    sb.land(&["one", "two"], 0);

    assert_eq!(sb.job("two")["resolved"], json!([lock_file]));
    sb.sh(&format!("git clone -q . ../fresh; cd ../fresh; {frozen}"));
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn cargo() {
    let sb = compiled::with_rust();
    for name in ["one", "two"] {
        sb.write(format!("../{name}/Cargo.toml"), format!("[package]\nname = '{name}'\nedition = '2021'\n"));
        sb.write(format!("../{name}/src/lib.rs"), "");
    }
    sb.write(
        "Cargo.toml",
        "[package]\nname = 'app'\nedition = '2021'\n\n[dependencies]\n\n[dev-dependencies]\n",
    );
    sb.write("src/lib.rs", "");
    sb.sh("cargo generate-lockfile");
    let add = |name: &str, table: &str| {
        format!(
            "sed -i '/^.{table}/a {name}.path = \"{}/{name}\"' Cargo.toml; cargo update",
            sb.root.display()
        )
    };
    both_land(
        &sb,
        "Cargo.lock",
        "cargo tree --locked",
        [&add("one", "dependencies"), &add("two", "dev-dependencies")],
    );
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn npm() {
    let sb = node::with_node();
    for name in ["one", "two"] {
        sb.write(format!("../{name}/package.json"), json!({"name": name, "version": "1.0.0"}).to_string());
        sb.sh(&format!("npm pack --silent ../{name}"));
    }
    sb.write(".gitignore", "node_modules\n");
    let manifest = "{\n  \"name\": \"app\",\n  \"dependencies\": {},\n  \"private\": true,\n  \"devDependencies\": {}\n}\n";
    sb.write("package.json", manifest);
    sb.sh("npm install --package-lock-only");
    let add = |name: &str, list: &str| {
        let entry = format!(r#""{list}": {{"{name}": "file:{name}-1.0.0.tgz"}}"#);
        format!("sed -i 's|\"{list}\": {{}}|{entry}|' package.json; npm install --package-lock-only")
    };
    both_land(
        &sb,
        "package-lock.json",
        "npm ci",
        [&add("one", "dependencies"), &add("two", "devDependencies")],
    );
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn uv() {
    let sb = python::project(&["uv"]);
    sb.write(
        "pyproject.toml",
        "[project]\nname = 'app'\nversion = '1'\ndependencies = []\n\n[dependency-groups]\ndev = []\n",
    );
    sb.sh("uv lock");
    both_land(&sb, "uv.lock", "uv lock --check", ["uv add --no-sync six", "uv add --no-sync --dev colorama"]);
}
