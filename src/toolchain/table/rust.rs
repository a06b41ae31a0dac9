//! Cargo.

use super::{BLANK, NOTHING};
use crate::{
    model::gate::check::CheckKind::{Format, Lint},
    toolchain::{BuildFolder, Condition::*, Ecosystem, Nesting, OwnOutput, Setting, Toolchain},
};

const MANIFEST: &str = "Cargo.toml";

pub const CARGO: Toolchain = Toolchain {
    name: "cargo",
    ecosystem: &RUST,
    // Without the flag, a workspace with a root package tests that package alone.
    tests: &[(Always, "cargo test --workspace")],
    relock: &[(Always, "cargo update --workspace")],
    ..BLANK
};

const RUST: Ecosystem = Ecosystem {
    name: "rust",
    markers: &[MANIFEST],
    nesting: Nesting::PartUnder(MANIFEST, "workspace"),
    has_tests: Any(&[Exists("**/tests/*.rs"), Mentions("**/*.rs", "test]")]),
    checks: &[
        (
            Format,
            Any(&[
                Exists("rustfmt.toml"),
                Exists(".rustfmt.toml"),
                CiMentions(" fmt"),
                CiMentions("rustfmt"),
            ]),
            "cargo fmt --all --check",
        ),
        (
            Lint,
            Any(&[
                Exists("clippy.toml"),
                Exists(".clippy.toml"),
                Mentions(MANIFEST, "lints.clippy"),
                CiMentions("clippy"),
            ]),
            "cargo clippy --workspace --all-targets -- -D warnings",
        ),
    ],
    // `cargo +nightly` would otherwise install that toolchain for the user.
    check_env: &[("RUSTUP_AUTO_INSTALL", "0")],
    lock_files: &["Cargo.lock"],
    // Not the whole of `target`, where the program of a target that was removed would stay.
    caches: &["/target/**/.fingerprint/", "/target/**/build/", "/target/**/deps/", "/target/**/incremental/"],
    // Cargo never empties a build script's folder, and does not see which files a macro reads.
    own_output: Some(OwnOutput {
        name_key: "package.name",
        paths: &[
            "target/*/.fingerprint/{name}-????????????????",
            "target/*/*/.fingerprint/{name}-????????????????",
            "target/*/build/{name}-????????????????",
            "target/*/*/build/{name}-????????????????",
        ],
    }),
    generated: &["/target/"],
    build_folders: &[
        BuildFolder {
            variables: &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"],
            flag: Some("--target-dir"),
            setting: Some(Setting { key: "build.target-dir", ..CONFIG }),
            usual: "target",
        },
        BuildFolder {
            variables: &["CARGO_BUILD_BUILD_DIR"],
            flag: None,
            setting: Some(Setting { key: "build.build-dir", ..CONFIG }),
            usual: "target",
        },
    ],
    fetch: Some("cargo fetch"),
    tool_paths: &[".rustup", ".cargo/config.toml", "$RUSTUP_HOME", "$CARGO_HTTP_CAINFO"],
    cache_variables: &["CARGO_HOME"],
    sources: &["rs"],
    ..NOTHING
};

const CONFIG: Setting =
    Setting { folder: ".cargo", home: "CARGO_HOME", files: &["config", "config.toml"], key: "" };
