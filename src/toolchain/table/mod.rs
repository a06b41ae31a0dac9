//! Every toolchain that mission knows. docs/setup.md has the same table for people.

mod node;
mod others;
mod python;
mod rust;

pub use python::PYTHON;

use super::{
    Condition::{Marked, Never},
    Ecosystem, Nesting, Toolchain,
};

/// Within one ecosystem, the first row that is detected hides the rest. Rows of one ecosystem stand together.
///
/// Task runners come first: a project's own `make test` may add flags that its tests need.
pub static TOOLCHAINS: &[Toolchain] = &[
    others::MAKE,
    others::JUST,
    others::TASK,
    rust::CARGO,
    node::BUN,
    node::PNPM,
    node::YARN,
    node::NPM,
    others::GO,
    python::UV,
    python::POETRY,
    python::UV_PIP,
    python::PIP,
    others::MIX,
    others::GRADLE,
    others::MAVEN,
    others::BUNDLER,
    others::COMPOSER,
    others::DOTNET,
    others::CMAKE,
];

/// The extensions of source files in languages that have no toolchain here.
pub const OTHER_SOURCES: &[&str] = &["hs", "lua", "pl", "sh", "swift", "zig"];

// What a row has unless it says otherwise.

const BLANK: Toolchain = Toolchain {
    name: "",
    ecosystem: &NOTHING,
    detect: Marked,
    tests: &[],
    scripts: &[],
    installed: Never,
    install: &[],
    install_arguments: &[],
    ci_flags: &[],
    env: &[],
    rerun: None,
    install_scripts: &[],
    copies_local_folders: false,
    python: None,
    split: None,
    relock: &[],
};

const NOTHING: Ecosystem = Ecosystem {
    name: "",
    markers: &[],
    nesting: Nesting::Part,
    boundaries: &[],
    has_tests: Never,
    checks: &[],
    installers: &[],
    install_env: &[],
    check_env: &[],
    search_path: None,
    found_above: &[],
    manifests: &[],
    lock_files: &[],
    dependency_folders: &[],
    installed_files: &[],
    caches: &[],
    own_output: None,
    generated: &[],
    generated_by_install: &[],
    build_folders: &[],
    fetch: None,
    tool_paths: &[],
    cache_variables: &[],
    sources: &[],
};
