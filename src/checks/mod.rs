//! Finds a commit's gate: the checks of its own CI, and those that its files suggest.
//!
//! It reads files and runs nothing. A command is taken only if it is known to be a check, or a harmless step that
//! one needs. All of it blocks.

mod ci_job;
mod collect;
mod convention;
mod findings;
mod forbidden;
mod github;
mod inspect;
mod names;
mod runners;
pub mod services;
mod shell;
#[cfg(test)]
mod tests;
mod tools;
mod unchecked;
mod words;
mod wrappers;

pub use collect::ToolSupply;
pub use github::due_workflow;
pub use unchecked::unchecked;

use self::collect::Collector;
use crate::{
    model::{
        Check, CheckKind, Gate, Script,
        gate::{check::CheckKey, paths::PathFilter},
        paths,
        services::Service,
        settings::{REPOSITORY_FILE, WrittenCheck},
    },
    toolchain::Projects,
};

/// The gate for work that goes to `branch`. `written` are the user's own checks, which replace the detected ones.
pub fn gate<'a>(
    projects: &'a Projects<'a>,
    written: Option<&[WrittenCheck]>,
    written_services: Option<&'a [Service]>,
    branch: &str,
    supply: ToolSupply,
) -> Gate {
    let mut collector = Collector::new(projects, supply);
    collector.written_services = written_services;
    github::add_checks(&mut collector, branch);
    if let Some(written) = written {
        let checks = written.iter().map(|check| written_check(projects, check)).collect();
        let Gate { installs, ci_services, .. } = collector.gate;
        return Gate { checks, installs, ci_services, is_written: true, ..Gate::default() };
    }
    collector.find_tools();
    convention::add_checks(&mut collector);
    collector.gate
}

/// The checks of the target's gate whose script, rule or folder a candidate has removed, together with every
/// use of it. They could only fail. `projects` are the candidate's. None is retired if no tests would remain.
pub fn retired(target: &Gate, projects: &Projects, branch: &str) -> Vec<CheckKey> {
    let is_gone = |script: &Script| {
        projects.sources.tree.lacks_folder(&script.dir)
            || inspect::inspect_script(projects, script).is_undefined
    };
    let (mut gone, mut kept): (Vec<_>, Vec<_>) =
        target.checks.iter().partition(|check| is_gone(&check.script));
    if gone.is_empty() {
        return Vec::new();
    }
    // Only CI can still use them: convention proposes nothing that is missing.
    let mut own = Collector::new(projects, ToolSupply::Visible);
    github::add_checks(&mut own, branch);
    let is_still_used = |check: &Check| {
        own.broken_steps.contains(&check.source) || own.gate.checks.iter().any(|other| other.key == check.key)
    };
    kept.extend(gone.extract_if(.., |check| is_still_used(check)));
    let has_tests = kept.iter().any(|check| check.kind == CheckKind::Test && check.missing_tool.is_none());
    gone.iter().filter(|_| has_tests).map(|check| check.key).collect()
}

fn written_check(projects: &Projects, written: &WrittenCheck) -> Check {
    let script = Script::new(&written.dir, &written.run);
    let has_inner_projects = projects.roots().any(|project| !project.dir.is_empty());
    let mut used = if has_inner_projects {
        inspect::inspect_script(projects, &script).projects
    } else {
        Default::default()
    };
    // What it runs may be hidden from us, so it also gets the projects around it and those that it names.
    let is_used = |dir: &str| paths::within(dir, &written.dir).is_some() || written.run.contains(dir);
    used.extend(projects.roots().filter(|project| is_used(&project.dir)).map(|project| project.id()));
    let paths = (!written.paths.is_empty()).then(|| PathFilter::Globs(written.paths.clone()));
    Check {
        projects: used,
        paths: paths.into_iter().collect(),
        ..Check::new(&written.name, CheckKind::Written, REPOSITORY_FILE, script)
    }
}
