//! The gate: the checks that a tree must pass before a branch moves to it.

pub mod check;
pub mod order;
pub mod paths;
pub mod standing;
pub mod test_report;
#[cfg(test)]
pub mod tests;

use self::check::{Check, CheckKind, LeftOut, ProjectId};
use super::text;
use crate::model::{Reason, Result, services::Service};

const SET_CHECKS: &str =
    "set `checks` or `testCommand` in .mission.yaml; `testCommand: \"\"` merges untested";

/// The gate of one commit of a target.
#[derive(Clone, Debug, Default)]
pub struct Gate {
    /// A check comes after those that it needs.
    pub checks: Vec<Check>,
    /// The checks that cannot be run here.
    pub left_out: Vec<LeftOut>,
    /// The steps of CI that were not taken for checks.
    pub other_steps: Vec<LeftOut>,
    /// How CI installs the projects' dependencies.
    pub installs: Vec<CiInstall>,
    /// The containers of CI's jobs.
    pub ci_services: Vec<Service>,
    /// The services that a run is given.
    pub services: Vec<Service>,
    pub is_written: bool,
}

/// One install command of CI's.
#[derive(Clone, Debug, PartialEq)]
pub struct CiInstall {
    /// The folder that it runs in.
    pub dir: String,
    /// The name of its tool in the table of toolchains.
    pub toolchain: &'static str,
    pub arguments: Vec<String>,
}

impl Gate {
    /// The user has asked for work to merge untested.
    pub fn is_untested(&self) -> bool {
        self.is_written && self.checks.is_empty()
    }

    pub fn runnable(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| check.can_run())
    }

    /// Refuses a detected gate whose green would say nothing.
    pub fn require_checks(&self) -> Result<()> {
        if self.is_written || self.runnable().any(|check| check.kind == CheckKind::Test) {
            return Ok(());
        }
        if let Some(unserved) = self.unserved().next() {
            return Err(
                Reason::NoTestCommand.because(format!("`{}` is not run: {}", unserved.name, unserved.reason))
            );
        }
        let test = self.checks.iter().find(|check| check.kind == CheckKind::Test);
        let message = match (test, self.left_out.first()) {
            (Some(Check { name, missing_tool: Some(tool), .. }), _) => {
                format!("the tests (`{name}`) need `{tool}`, which is not installed")
            }
            _ if self.runnable().next().is_some() => return Ok(()),
            (_, Some(one)) => {
                format!("no test command is set, and none was detected that can be run ({})", one.describe())
            }
            (_, None) => "no test command is set, and none was detected".to_owned(),
        };
        Err(Reason::NoTestCommand.because(message).hint(SET_CHECKS))
    }

    /// The checks that lack a service. Unlike those that are left out, they are still a part of the gate.
    pub fn unserved(&self) -> impl Iterator<Item = LeftOut> {
        self.checks.iter().filter_map(|check| {
            Some(LeftOut {
                name: check.name.clone(),
                source: check.source.clone(),
                reason: check.missing_service.clone()?,
            })
        })
    }

    /// Whether the checks depend on which paths a candidate changes.
    pub fn has_paths(&self) -> bool {
        self.checks.iter().any(|check| !check.paths.is_empty())
    }

    /// The checks that these changes call for, with all that those need. `None` calls for every check.
    pub fn required(&self, changed: Option<&[String]>) -> Vec<Check> {
        let is_called_for = |check: &Check| changed.is_none_or(|changed| check.applies_to(changed));
        check::with_needs(&self.checks, is_called_for)
    }

    pub fn runs_tests_of(&self, project: &ProjectId) -> bool {
        self.runnable().any(|check| check.tested.contains(project))
    }

    /// A shell command for each check, to run from the repository's root.
    pub fn commands(&self) -> Vec<String> {
        self.runnable().map(|check| check.script.line_from_root()).collect()
    }

    /// Tells people what runs, and on a line each what does not.
    pub fn describe(&self) -> String {
        let origin = if self.is_written { "" } else { " (detected)" };
        let names: Vec<_> = self.checks.iter().map(|check| &check.name).collect();
        let running = match &self.checks[..] {
            [] if self.is_written => "Tests: none; work merges untested".to_owned(),
            [] => "Checks: none that has passed on the target".to_owned(),
            [only] => format!("Tests: {}{origin}", only.script.line_from_root()),
            _ => format!("Checks: {}{origin}", text::list(&names)),
        };
        let left_out =
            self.unserved().chain(self.left_out.clone()).map(|one| format!("Left out: {}", one.describe()));
        let others = (!self.other_steps.is_empty()).then(|| {
            let steps = text::count(self.other_steps.len(), "other step");
            format!("Left out: {steps} of CI; `mission test --list` says why")
        });
        text::joined([running].into_iter().chain(left_out).chain(others), "\n")
    }
}
