//! The checks that a project's own files suggest, where CI has none or says too little.

use std::collections::BTreeSet;

use super::{
    collect::{Collector, FoundCheck},
    inspect::inspect_script,
    names::USUAL,
};
use crate::{
    model::{
        CheckKind, Script,
        gate::{check::ProjectId, paths::PathFilter},
        paths, text,
    },
    toolchain::Project,
};

pub fn add_checks(collector: &mut Collector) {
    let projects = collector.projects;
    let has_ci = !collector.gate.checks.is_empty();
    // Nobody keeps a check green that CI does not run. So CI has the last word on a project that it tests, and
    // on one that has no tests, but for the kinds of check that we could not read in it.
    let mut settled: BTreeSet<_> = projects.roots().filter(|_| has_ci).map(Project::id).collect();
    for project in projects.all.iter().filter(|project| has_ci && project.has_tests()) {
        let root = project.installer();
        if !projects.with_members(&root).iter().any(|one| collector.covers(one, CheckKind::Test)) {
            settled.remove(&root);
        }
    }
    for (kind, names) in USUAL {
        for project in &projects.all {
            let is_open = |project: &Project| match kind {
                CheckKind::Test => project.has_tests() || !collector.has_check_in("", kind),
                _ => !settled.contains(&project.installer()) || collector.unread.contains(&kind),
            };
            let is_runner = project.ecosystem().sources.is_empty();
            let mut served = projects
                .all
                .iter()
                .filter(|other| is_runner && paths::within(&project.dir, &other.dir).is_some());
            let is_wanted =
                if is_runner { kind == CheckKind::Test || served.any(is_open) } else { is_open(project) };
            if is_wanted && !collector.covers(&project.id(), kind) {
                add_first_that_fits(collector, project, kind, names);
            }
        }
    }
}

fn add_first_that_fits(collector: &mut Collector, project: &Project, kind: CheckKind, names: &[&str]) {
    let tests = project.first(project.toolchain.tests).filter(|_| kind == CheckKind::Test);
    let runners = project.all(project.toolchain.scripts);
    let scripts = runners.iter().flat_map(|runner| names.iter().map(|name| runner.replace("{name}", name)));
    let tools = project.ecosystem().checks.iter().filter(|(own, ..)| *own == kind);
    let tools = tools.filter(|(_, condition, _)| project.meets(condition)).map(|(.., tool)| *tool);
    let marker = project.marker().unwrap_or_default();
    let filled = |command: &str| command.replace("{file}", &text::shell_word(marker));
    let source = paths::join(&project.dir, marker);
    let mut refused = BTreeSet::new();
    for command in tests.map(filled).into_iter().chain(scripts).chain(tools.map(filled)) {
        let script = Script::new(&project.dir, &command);
        let findings = inspect_script(collector.projects, &script);
        let runs: Vec<_> = findings.runs.iter().filter(|run| run.kind == kind).collect();
        let covered: Vec<&ProjectId> =
            runs.iter().filter(|run| run.is_recognised).flat_map(|run| &run.projects).collect();
        let is_needless = if covered.is_empty() {
            // `make check` may well look for prerequisites, and check no code.
            collector.has_check_in(&project.dir, kind) || command.ends_with(" check")
        } else {
            covered.iter().any(|project| collector.covers(project, kind))
        };
        if findings.is_undefined || is_needless || runs.is_empty() && findings.objection.is_none() {
            continue;
        }
        let has_secret = collector.gets_secret(&script);
        let refusal = findings.refusal().or(findings.fixes.then(|| "it mends what it finds".to_owned()));
        match refusal.or(has_secret.then(|| "CI gives it a secret".to_owned())) {
            Some(reason) if refused.insert(reason.clone()) => {
                collector.leave_out(&script.line_from_root(), &source, &reason, true)
            }
            Some(_) => {}
            None => {
                let proposal = FoundCheck {
                    kind: findings.kind().unwrap_or(kind),
                    script,
                    source: source.clone(),
                    findings,
                };
                let paths = paths_in_ci(collector, project);
                collector.add(&proposal, &[], &paths);
                collector.find_tools();
                // A rule whose tool is missing leaves room for the next choice.
                if collector.has_check_in(&project.dir, kind) || kind == CheckKind::Test {
                    return;
                }
            }
        }
    }
}

/// The paths for which CI looks at the project. None if it always does, or never.
fn paths_in_ci(collector: &Collector, project: &Project) -> Vec<PathFilter> {
    let own = project.installer();
    let checks: Vec<_> = collector.gate.checks.iter().filter(|check| check.projects.contains(&own)).collect();
    if project.dir.is_empty() || checks.is_empty() || checks.iter().any(|check| check.paths.is_empty()) {
        return Vec::new();
    }
    // CI may watch only a linter's own files, and the tests must run for any change to the code.
    let own_folder = PathFilter::Globs(vec![format!("{}/**", globset::escape(&project.dir))]);
    checks.iter().flat_map(|check| &check.paths).cloned().chain([own_folder]).collect()
}
