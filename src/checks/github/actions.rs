//! The actions that are checks, each as the command that it runs.

use serde_json::Value;

use super::{expression::Scope, file::unknown_key};
use crate::{
    checks::{ci_job::SkipReason, names},
    model::{
        CheckKind,
        pattern::{Pattern, pattern},
    },
};

struct CheckAction {
    names: &'static str,
    /// `{key}` stands for an input, and `{key:text}` for one with a default.
    command: &'static str,
    /// The inputs that do not change the verdict, beside those in `USUAL_INPUTS`.
    other_inputs: &'static str,
}

const fn action(names: &'static str, command: &'static str, other_inputs: &'static str) -> CheckAction {
    CheckAction { names, command, other_inputs }
}

const FOLDER_INPUTS: [&str; 3] = ["working-directory", "working_directory", "workdir"];
const USUAL_INPUTS: &str =
    "version version-file token github-token github_token working-directory working_directory workdir";

const ACTIONS: &[CheckAction] = &[
    action(
        "golangci/golangci-lint-action",
        "golangci-lint run {args}",
        "install-mode only-new-issues skip-cache skip-pkg-cache skip-build-cache skip-save-cache skip-go-installation \
         problem-matchers verify annotations cache-invalidation-interval",
    ),
    action("dominikh/staticcheck-action", "staticcheck ./...", "install-go cache-key min-go-version"),
    action("astral-sh/ruff-action chartboost/ruff-action", "ruff {args:check} {src:.}", "checksum"),
    action("psf/black", "black {options:--check --diff} {src:.}", "jupyter use_pyproject summary"),
    action(
        "isort/isort-action",
        "isort {configuration:--check-only --diff} {sort-paths:.}",
        "isort-version requirements-files",
    ),
    action(
        "jakebailey/pyright-action",
        "pyright {extra-args}",
        "pylance-version python-version annotate no-comments",
    ),
    action("pre-commit/action", "pre-commit run {extra_args:--all-files}", ""),
    action("j178/prek-action", "prek run {extra-args:--all-files}", "prek-version"),
    action("actions-rs/cargo clechasseur/rs-cargo", "cargo {command} {args}", "toolchain"),
    action("actions-rs/clippy-check clechasseur/rs-clippy-check", "cargo clippy {args}", "name toolchain"),
    action(
        "actions-rust-lang/rustfmt",
        "cargo fmt --all --check --manifest-path {manifest-path:Cargo.toml}",
        "",
    ),
    action("bufbuild/buf-lint-action", "buf lint {input}", "buf_token"),
    action("crate-ci/typos", "typos {files}", ""),
    action("codespell-project/actions-codespell", "codespell {path}", ""),
    action(
        "ludeeus/action-shellcheck",
        "find {scandir:.} -name '*.sh' -not -path '*/node_modules/*' -exec shellcheck -S {severity:style} {} +",
        "format",
    ),
    action("davidanson/markdownlint-cli2-action", "markdownlint-cli2 {globs:'*.md'}", ""),
    action("gradle/gradle-build-action", "./gradlew {arguments:--version}", "cache-read-only cache-disabled"),
    action(
        "nick-fields/retry nick-invision/retry",
        "{command}",
        "timeout_minutes timeout_seconds max_attempts retry_wait_seconds retry_on shell",
    ),
    action("coactions/setup-xvfb gabrielbb/xvfb-action", "{run}", "options"),
];

fn find(uses: &str) -> Option<&'static CheckAction> {
    let name = uses.split('@').next().unwrap_or_default().to_lowercase();
    ACTIONS.iter().find(|action| action.names.split(' ').any(|known| known == name))
}

/// Whether it only brings what this machine or the slot has: the code, a tool or a cache.
pub fn only_sets_up(uses: &str) -> bool {
    static SETS_UP: Pattern = pattern(
        r"(?i)^[\w-]+/[^@]*(checkout|setup|cache|install|toolchain|paths-filter|changed-files|harden-runner)",
    );
    SETS_UP.is_match(uses) && find(uses).is_none()
}

/// Refuses an action of another repository that is not in the table.
pub fn admit(uses: &str) -> Result<(), SkipReason> {
    if uses.is_empty() || uses.starts_with("./") || find(uses).is_some() {
        return Ok(());
    }
    static ONLY_REPORTS: Pattern =
        pattern("report|comment|coverage|commitlint|validation|link|pre-commit-ci");
    let kind = uses.split('@').next().and_then(names::kind_of).filter(|kind| *kind != CheckKind::Prepare);
    let may_check = kind.is_some() && !ONLY_REPORTS.is_match(uses);
    let reason = "it is an action that is not known to be a check".to_owned();
    Err(if may_check { SkipReason::Unreadable(reason) } else { SkipReason::NoCheck(reason) })
}

/// The command and its folder.
pub fn command(uses: &str, with: &Value, scope: &Scope) -> Result<(String, String), SkipReason> {
    static INPUT: Pattern = pattern(r"\{([\w-]+)(?::([^}]*))?\}");
    let action =
        find(uses).ok_or_else(|| SkipReason::Unreadable("its actions are nested too deeply".to_owned()))?;
    let mut known = format!("{USUAL_INPUTS} {}", action.other_inputs);
    let mut command = action.command.to_owned();
    for found in INPUT.captures_iter(action.command) {
        known = format!("{known} {}", &found[1]);
        let value = match with.get(&found[1]) {
            Some(given) => scope.text(given)?,
            None => found.get(2).map_or("", |default| default.as_str()).to_owned(),
        };
        // Arguments may be spread over lines, while a whole script keeps them.
        let value = if found[0] == *action.command { value } else { value.replace('\n', " ") };
        command = command.replace(&found[0], &value);
    }
    if let Some(key) = unknown_key(with, &known) {
        return Err(SkipReason::Unreadable(format!("it has the unknown input `{key}`")));
    }
    let folder = FOLDER_INPUTS.iter().find_map(|key| with.get(key));
    Ok((command.trim().to_owned(), scope.text(folder.unwrap_or(&Value::Null))?))
}
