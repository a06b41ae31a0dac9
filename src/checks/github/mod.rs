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

const FOLDER: &str = ".github/workflows";
const MAX_WORKFLOWS: usize = 200;

pub fn add_checks(collector: &mut Collector, branch: &str) {
    let sources = collector.projects.sources;
    let is_workflow =
        |name: &&str| !name.contains('/') && (name.ends_with(".yml") || name.ends_with(".yaml"));
    let mut workflows = Vec::new();
    for name in sources.tree.files_in(FOLDER).filter(is_workflow).take(MAX_WORKFLOWS) {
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
