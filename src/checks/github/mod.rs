//! Reads the GitHub workflows that a pull request triggers, as jobs of plain shell steps.

mod actions;
mod expression;
mod file;
mod job;
mod matrix;
mod services;
mod steps;
mod trigger;

use self::{expression::Scope, file::read, job::Workflow};
use super::{ci_job, collect::Collector};
use crate::toolchain::{Projects, tree::Tree};

const FOLDER: &str = ".github/workflows";
const MAX_WORKFLOWS: usize = 200;

fn workflow_files(tree: &Tree) -> impl Iterator<Item = &str> {
    let is_workflow =
        |name: &&str| !name.contains('/') && (name.ends_with(".yml") || name.ends_with(".yaml"));
    tree.files_in(FOLDER).filter(is_workflow).take(MAX_WORKFLOWS)
}

/// The path of a workflow that a pull request to `base` starts, if it changes these paths.
pub fn due_workflow(projects: &Projects, base: &str, changed: &[String]) -> Option<String> {
    let tree = projects.sources.tree;
    workflow_files(tree).map(|name| format!("{FOLDER}/{name}")).find(|path| {
        let trigger = read(tree, path).ok().and_then(|file| trigger::of(&file["on"]));
        trigger.is_some_and(|trigger| {
            trigger.event == "pull_request"
                && trigger.is_for(base)
                && trigger.paths.iter().all(|filter| filter.lets_any_through(changed))
        })
    })
}

pub fn add_checks(collector: &mut Collector, branch: &str) {
    let sources = collector.projects.sources;

    let mut workflows = Vec::new();
    for name in workflow_files(sources.tree) {
        let path = format!("{FOLDER}/{name}");
        // Most files that no pull request triggers need not be parsed.
        let names_an_event = |text: &str| trigger::EVENTS.iter().any(|event| text.contains(event));
        if sources.tree.text(&path).is_some_and(|text| !names_an_event(&text)) {
            continue;
        }
        match read(sources.tree, &path) {
            Ok(file) => workflows.extend(trigger::of(&file["on"]).map(|trigger| (path, file, trigger))),
            Err(cause) => {
                collector.may_miss_anything();
                collector.leave_out(name, &path, &cause, true);
            }
        }
    }
    let base = trigger::base_branch(workflows.iter().map(|(.., trigger)| trigger), branch);
    for (path, file, trigger) in &workflows {
        if base.is_none_or(|base| trigger.is_for(base)) {
            let workflow = Workflow { sources, path, file, depth: 0 };
            for job in workflow.jobs(&Scope::new(trigger.event, base.unwrap_or(branch))) {
                ci_job::add_checks(collector, job, &trigger.paths);
            }
        }
    }
}
