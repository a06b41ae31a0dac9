//! Cargo and Go.

use std::{path::Path, process::Command};

use super::Project;
use crate::sandbox::{Sandbox, peers};

const PACKAGE: &str = "[package]\nversion = '1.0.0'\nedition = '2021'\n";

const CARGO: Project = Project {
    toolchain: "cargo",
    tests: "cargo test --workspace",
    breaks: "sed -i 's/+ 1/+ 2/' member/src/lib.rs",
    improves: "echo '// better' >> member/src/lib.rs",
    cold_words: "Compiling dependency",
};

/// With the Rust that builds these tests. rustup's own programs would need the real home.
pub fn with_rust() -> Sandbox {
    let mut sb = Sandbox::new();
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
    sb.prepend_path(Path::new(String::from_utf8(sysroot).unwrap().trim()).join("bin"));
    sb.set_env("CARGO_NET_OFFLINE", "true");
    sb
}

/// A workspace with a root package, whose only test is in a member.
fn workspace() -> Sandbox {
    let sb = with_rust();
    let dependency = sb.root.join("dependency");
    sb.write(dependency.join("Cargo.toml"), format!("{PACKAGE}name = 'dependency'"));
    sb.write(dependency.join("src/lib.rs"), "pub const ONE: u8 = 1;");
    let member = format!(
        "{PACKAGE}name = 'member'\n[lib]\ndoctest = false\n[dependencies]\ndependency.path = {dependency:?}"
    );
    sb.commit_files(&[
        (".gitignore", "/target\nCargo.lock\n"),
        ("Cargo.toml", &format!("{PACKAGE}name = 'app'\n[workspace]\nmembers = ['member']")),
        ("src/main.rs", "fn main() {}"),
        ("member/Cargo.toml", &member),
        ("member/src/lib.rs", "#[test]\nfn two() { assert_eq!(dependency::ONE + 1, 2); }\n"),
    ]);
    sb
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_cargo_workspace_with_a_shared_target_folder() {
    let mut sb = workspace();
    sb.set_env("CARGO_TARGET_DIR", sb.repo.join("target"));
    sb.write(
        sb.home.join(".cargo/config.toml"),
        format!("build.build-dir = {:?}", sb.repo.join("target/shared")),
    );
    CARGO.is_judged_truly(&sb);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_copied_target_folder_never_passes_for_a_build_of_the_candidate() {
    let mut sb = workspace();
    sb.set_env("CARGO_TARGET_DIR", sb.root.join("shared"));
    sb.config("worktreeSetup: {copyFiles: target}");
    sb.is_ejected("bad", CARGO.breaks);
    sb.completed("also-bad", &format!("{}; touch other", CARGO.breaks));

    sb.sh("CARGO_TARGET_DIR=target cargo test --workspace");

    sb.land(&["also-bad"], 3);
    assert!(!sb.exists("../shared"));
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_crate_is_not_tested_on_what_its_build_script_once_wrote() {
    let sb = with_rust();
    sb.commit_files(&[
        (".gitignore", "/target\nCargo.lock\n"),
        ("Cargo.toml", &format!("{PACKAGE}name = 'app'\n[lib]\ndoctest = false")),
        (
            "build.rs",
            r#"fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/table.rs", "").unwrap() }"#,
        ),
        ("src/lib.rs", r#"include!(concat!(env!("OUT_DIR"), "/table.rs"));"#),
    ]);
    sb.lands("warms", "touch warms");

    sb.is_ejected("renames", "sed -i s/table.rs/other.rs/ build.rs");
}

pub fn with_go() -> Sandbox {
    let mut sb = Sandbox::new();
    sb.use_program("go", peers().join("go/bin/go"));
    sb.use_program("gofmt", peers().join("go/bin/gofmt"));
    sb.set_env("GOPROXY", "off");
    // The cache goes by content, and saves compiling the standard library in each test.
    sb.set_env("GOCACHE", peers().join("go/cache"));
    sb.sh("go telemetry off");
    sb
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_go_module() {
    let mut sb = with_go();
    sb.commit_files(&[
        ("go.mod", "module example.com/app\n\ngo 1.24\n"),
        ("go.work", "go 1.24\n\nuse .\n"),
        ("lib/lib.go", "package lib\n\nconst Two = 2\n"),
        ("app_test.go", "package app\n\nimport (\"testing\"; \"example.com/app/lib\")\n\nfunc TestTwo(t *testing.T) { if lib.Two != 2 { t.Fail() } }\n"),
    ]);
    sb.set_env("GOWORK", sb.repo.join("go.work"));
    let project = Project {
        toolchain: "go",
        tests: "go test ./...",
        breaks: "sed -i 's/= 2/= 3/' lib/lib.go",
        improves: "echo '// better' >> lib/lib.go",
        cold_words: "",
    };
    project.is_judged_truly(&sb);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_nested_go_module_is_tested_and_no_pass_is_replayed_from_the_cache() {
    let sb = with_go();
    // Go's cache does not see which files a test's child process reads.
    let test = r#"package sdk

import ("os/exec"; "testing")

func TestPage(t *testing.T) { if exec.Command("grep", "good", "page").Run() != nil { t.Fail() } }
"#;
    sb.commit_files(&[
        ("go.mod", "module example.com/app\n\ngo 1.24\n"),
        ("app.go", "package app\n"),
        ("sdk/go.mod", "module example.com/sdk\n\ngo 1.24\n"),
        ("sdk/page", "good\n"),
        ("sdk/page_test.go", test),
    ]);
    sb.lands("warms", "touch warms");

    sb.is_ejected("breaks", "echo bad > sdk/page");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn cargo_in_the_sandbox() {
    let sb = workspace();
    // The sandbox shows nothing of /tmp that is not the project's.
    sb.sh(r#"mv ../dependency .; sed -i 's|"/.*/dependency"|"../dependency"|' member/Cargo.toml"#);
    let escape = r#"fn main() { let _ = std::fs::write(concat!(env!("HOME"), "/escaped"), ""); }"#;
    sb.commit_files(&[("build.rs", escape)]);
    CARGO.is_judged_in_the_sandbox(&sb);
}
