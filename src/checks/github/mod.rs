//! Reads the GitHub workflows that a pull request triggers, as jobs of plain shell steps.

mod actions;
mod expression;
mod job;
mod matrix;
mod steps;
mod trigger;

use serde_json::Value;

use self::{expression::Scope, job::Workflow};
use super::{ci_job, collect::Collector};
use crate::{config, toolchain::tree::Tree};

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
        if sources
            .tree
            .text(&path)
            .is_some_and(|text| !trigger::EVENTS.iter().any(|event| text.contains(event)))
        {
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
            let workflow = Workflow { sources, path, file, paths: &trigger.paths, depth: 0 };
            for job in workflow.jobs(&Scope::new(trigger.event, base.unwrap_or(branch))) {
                ci_job::add_checks(collector, &job);
            }
        }
    }
}

/// The error says why the file cannot be used.
fn read(tree: &Tree, path: &str) -> Result<Value, String> {
    let text = tree.text(path).ok_or(if tree.has_file(path) {
        "it is over the limit of 1 MiB"
    } else {
        "there is no such file"
    })?;
    let file = config::read_yaml(&text).map_err(|error| format!("it cannot be read: {}", error.message))?;
    if file["jobs"].is_object() || file["runs"].is_object() {
        Ok(file)
    } else {
        Err("it has no `jobs`".to_owned())
    }
}

/// The first key of the mapping that is not among those, which have spaces between them.
fn unknown_key<'a>(mapping: &'a Value, known: &str) -> Option<&'a str> {
    let mut keys = mapping.as_object().into_iter().flatten().map(|(key, _)| key.as_str());
    keys.find(|key| !known.split_whitespace().any(|name| name == *key))
}
