//! Finds the changed projects whose tests a detected gate does not run.

use std::collections::BTreeMap;

use crate::{
    model::{
        Gate,
        concerns::concern::{Concern, ConcernKind},
        paths,
    },
    toolchain::{Project, Projects},
};

/// `projects` are those of the job's own tree, and `gate` is that of its base.
pub fn unchecked(gate: &Gate, projects: &Projects, changed: &[String]) -> Vec<Concern> {
    let is_tested = |project: &Project| {
        // A workspace's tests are often its members', and a new member is run with the rest.
        let family = projects.with_members(&project.id());
        family.iter().chain([&project.installer()]).any(|one| gate.runs_tests_of(one))
    };
    let mut first_changes = BTreeMap::new();
    for path in changed {
        let extension = path.rsplit('.').next().unwrap_or_default();
        let holds_it = |project: &&Project| {
            project.ecosystem().sources.contains(&extension) && paths::within(&project.dir, path).is_some()
        };
        if let Some(project) = projects.all.iter().filter(holds_it).max_by_key(|project| project.dir.len()) {
            first_changes.entry(project.id()).or_insert((project, path));
        }
    }
    let untested =
        first_changes.into_values().filter(|(project, _)| !is_tested(project) && project.has_tests());
    let concern = |(project, path): (&Project, &String)| {
        let place =
            if project.dir.is_empty() { "at the root".to_owned() } else { format!("in {}", project.dir) };
        let message = format!(
            "the gate does not run the tests of the {} project {place}; `mission test --list` shows what it runs",
            project.toolchain.name
        );
        Concern::new(ConcernKind::Unchecked, path, message)
    };
    untested.map(concern).collect()
}
