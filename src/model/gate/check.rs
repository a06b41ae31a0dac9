//! One named check, and what came of running it.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::paths::PathFilter;
use crate::model::{id::stable_hash, text, words};

/// The name of the one check that `testCommand` makes.
pub const TESTS: &str = "tests";

words! {
    /// In the order in which they run until they have been timed.
    pub enum CheckKind {
        Install,
        /// A harmless step that later checks need, such as making a folder.
        Prepare,
        Format,
        Lint,
        Types,
        Build,
        Test,
        /// The user wrote it, so nothing is known of what it does.
        Written,
    }
}

impl CheckKind {
    /// Whether it is left out while it has never passed on the target.
    pub fn is_optional(self) -> bool {
        !matches!(self, Self::Test | Self::Written)
    }

    pub fn may_run_tests(self) -> bool {
        matches!(self, Self::Test | Self::Written)
    }

    /// Whether it may leave files on which another check could pass.
    pub fn makes_files(self) -> bool {
        matches!(self, Self::Prepare | Self::Build | Self::Written)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Shell {
    #[default]
    Posix,
    /// `bash -e`, as GitHub runs a step that names no shell.
    Bash,
    /// `bash -e -o pipefail`.
    StrictBash,
}

/// A shell command, with where and how it runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Script {
    /// From the repository's root, which is the empty path.
    pub dir: String,
    pub command: String,
    /// A value may hold [`Script::ROOT`].
    pub env: BTreeMap<String, String>,
    pub shell: Shell,
}

impl Script {
    /// Stands for the path of the slot, which is known only when the script runs.
    pub const ROOT: &str = "${GITHUB_WORKSPACE}";

    pub fn new(dir: &str, command: &str) -> Self {
        Self { dir: dir.to_owned(), command: command.to_owned(), ..Self::default() }
    }

    pub fn line_from_root(&self) -> String {
        match self.dir.as_str() {
            "" => self.command.clone(),
            dir => format!("(cd {} && {})", text::shell_word(dir), self.command),
        }
    }
}

/// One language's project in a repository.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProjectId {
    pub dir: String,
    pub ecosystem: &'static str,
}

/// Identifies what a check runs, so that its results outlast a change of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CheckKey(pub u64);

#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub name: String,
    pub kind: CheckKind,
    /// The file that it comes from, and where in that.
    pub source: String,
    pub script: Script,
    pub key: CheckKey,
    /// The checks whose files it needs.
    pub needs: BTreeSet<CheckKey>,
    /// It runs if any of these lets a changed path through, or if there are none.
    pub paths: BTreeSet<PathFilter>,
    /// The projects whose dependencies it needs.
    pub projects: BTreeSet<ProjectId>,
    /// The projects whose tests it runs.
    pub tested: BTreeSet<ProjectId>,
    pub missing_tool: Option<String>,
    /// The names of the detected services that it needs.
    pub services: BTreeSet<String>,
    /// Why one of those cannot be given, and the ways on.
    pub missing_service: Option<String>,
    /// A hash of the programs that it runs, as they are installed now.
    pub tools: u64,
}

impl Check {
    pub fn new(name: &str, kind: CheckKind, source: &str, script: Script) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            source: source.to_owned(),
            key: CheckKey(stable_hash(serde_json::json!(script).to_string().as_bytes())),
            script,
            needs: BTreeSet::new(),
            paths: BTreeSet::new(),
            projects: BTreeSet::new(),
            tested: BTreeSet::new(),
            missing_tool: None,
            services: BTreeSet::new(),
            missing_service: None,
            tools: 0,
        }
    }

    /// Stands for a project's install, whichever command that takes on a given tree.
    pub fn install_of(project: &ProjectId) -> Self {
        let command = format!("install ({})", project.ecosystem);
        let name = text::joined([&project.dir, &command], ": ");
        let check = Self::new(&name, CheckKind::Install, "", Script::new(&project.dir, &command));
        Self { projects: [project.clone()].into(), ..check }
    }

    pub fn can_run(&self) -> bool {
        self.missing_tool.is_none() && self.missing_service.is_none()
    }

    pub fn applies_to(&self, changed: &[String]) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|filter| filter.lets_any_through(changed))
    }

    pub fn result(&self, outcome: CheckOutcome, took: Option<Duration>) -> CheckResult {
        CheckResult {
            key: self.key,
            name: self.name.clone(),
            source: self.source.clone(),
            outcome,
            took,
            tools: self.tools,
            tests: None,
        }
    }

    pub fn has_result_in(&self, results: &[CheckResult]) -> bool {
        results.iter().any(|one| one.key == self.key)
    }

    pub fn is_left_out_in(&self, results: &[CheckResult]) -> bool {
        results.iter().any(|one| one.key == self.key && matches!(one.outcome, CheckOutcome::LeftOut(_)))
    }
}

/// Those of `checks` that are wanted, and those that a wanted one needs.
pub fn with_needs(checks: &[Check], is_wanted: impl Fn(&Check) -> bool) -> Vec<Check> {
    let wanted = checks.iter().filter(|check| is_wanted(check));
    let keys: BTreeSet<_> = wanted.flat_map(|check| check.needs.iter().chain([&check.key])).collect();
    checks.iter().filter(|check| keys.contains(&check.key)).cloned().collect()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CheckOutcome {
    Passed,
    Failed,
    /// It does not count, for this reason.
    LeftOut(String),
}

/// What became of one check on one tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub key: CheckKey,
    pub name: String,
    pub source: String,
    pub outcome: CheckOutcome,
    /// `None` if it did not run on this tree.
    pub took: Option<Duration>,
    pub tools: u64,
    /// How many tests it ran, if it has a report.
    pub tests: Option<usize>,
}

impl CheckResult {
    pub fn left_out(&self) -> Option<LeftOut> {
        let CheckOutcome::LeftOut(reason) = &self.outcome else { return None };
        Some(LeftOut { name: self.name.clone(), source: self.source.clone(), reason: reason.clone() })
    }

    /// Whether this result lets the check count as done.
    pub fn settles(&self, check: &Check) -> bool {
        self.key == check.key
            && match self.outcome {
                CheckOutcome::Passed => true,
                CheckOutcome::Failed => false,
                CheckOutcome::LeftOut(_) => self.tools == check.tools,
            }
    }
}

/// A check, or a step of CI, that is not run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    pub name: String,
    pub source: String,
    pub reason: String,
}

impl LeftOut {
    pub fn describe(&self) -> String {
        format!("{}: {}", self.name, self.reason)
    }
}
