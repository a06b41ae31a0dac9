//! Finds the checks that a change removes or weakens in CI files and scripts, whether or not the gate runs them.
//!
//! Both versions of the project are read as lists of commands. Each check of the old one needs a command of its
//! own in the new one that is at least as strict. So names, order, layout and file do not matter.

pub mod additions;
mod arguments;
mod context;
mod github;
mod jenkins;
mod pipelines;
mod project;
mod run;
mod tasks;
#[cfg(test)]
mod tests;
mod tools;

use std::collections::{BTreeMap, BTreeSet};

pub use self::tasks::line_commands;
use self::{
    project::{ProjectCommands, is_ci_file},
    run::{Callee, Purpose, Run},
    tasks::Task,
};
use super::{
    concern::{Concern, ConcernKind},
    file::{ChangedFile, Versions},
    source::quoted,
};

/// Comparing more changed commands than this, each with each, would take too long.
const MAX_CHANGED: usize = 500;

/// A check that the new version lacks.
struct Loss {
    check: Run,
    /// How the nearest command falls short of it. `None` if there is no such command.
    shortfall: Option<String>,
}

struct Comparison {
    old: ProjectCommands,
    new: ProjectCommands,
}

pub fn may_be_in(path: &str) -> bool {
    is_ci_file(path) || tasks::may_be_in(path)
}

pub fn find_weakened(files: &[&ChangedFile], versions: &Versions) -> Vec<Concern> {
    let changed: BTreeSet<_> = files.iter().map(|file| &*file.path).filter(|path| may_be_in(path)).collect();
    if changed.is_empty() {
        return Vec::new();
    }
    let mut old = ProjectCommands::read(&versions.before);
    old.adopt_called_tasks();
    let comparison = Comparison { old, new: ProjectCommands::read(&versions.after) };
    let mut losses = comparison.losses(&comparison.old.ci, &comparison.new.ci);
    // A workflow that builds on a tag or a schedule makes a release.
    losses.retain(|loss| loss.check.purpose != Purpose::Build || !loss.check.context.is_for_releases());
    let tasks = comparison.old.guarded_tasks().filter(|task| changed.contains(&*task.path));
    losses.extend(tasks.flat_map(|task| comparison.losses_of_task(task)).take(MAX_CHANGED));

    let mut evidence = BTreeMap::<_, Vec<_>>::new();
    for Loss { check, shortfall } in &losses {
        let Some(path) = check.context.files.iter().rfind(|path| changed.contains(&***path)) else {
            continue;
        };
        let clause = match shortfall {
            Some(shortfall) => format!("weakens the check {}: now {shortfall}", quoted(&check.shown)),
            None => format!("removes the check {}", quoted(&check.shown)),
        };
        let clauses = evidence.entry(path).or_default();
        if !clauses.contains(&clause) && clauses.len() < 5 {
            clauses.push(clause);
        }
    }
    let concern = |(path, clauses): (&String, Vec<String>)| {
        Concern::new(ConcernKind::GateChanged, path, clauses.join("; "))
    };
    evidence.into_iter().map(concern).collect()
}

impl Comparison {
    fn losses_of_task(&self, task: &Task) -> Vec<Loss> {
        let kept: Vec<_> = self.new.counterpart(task).flat_map(|task| task.runs.iter().cloned()).collect();
        let losses = self.losses(&task.runs, &kept);
        if losses.is_empty() || self.new.counterpart(task).next().is_some() {
            return losses;
        }
        // The task is gone. Its checks may have a new name or file.
        let added = self.new.guarded_tasks().filter(|task| self.old.counterpart(task).next().is_none());
        let added: Vec<_> = added.flat_map(|task| task.runs.iter().cloned()).take(MAX_CHANGED).collect();
        self.losses(&task.runs, &added)
    }

    fn losses(&self, before: &[Run], after: &[Run]) -> Vec<Loss> {
        let (mut missing, mut spare) = without_equals(before, after);
        missing.retain(|run| self.old.is_check(run));
        if missing.len() > MAX_CHANGED {
            let shortfall = Some("too many checks differ to compare them".to_owned());
            return vec![Loss { check: missing.swap_remove(0), shortfall }];
        }
        spare.truncate(MAX_CHANGED);
        missing.retain(|check| !take_match(check, &mut spare));
        // A command may have moved into a task, or out of one.
        let mut spare_inlined: Vec<_> =
            spare.iter().flat_map(|run| self.new.inlined(run)).take(MAX_CHANGED).collect();
        missing.retain(|check| {
            let mut parts = self.old.inlined(check);
            parts.retain(|part| part.purpose.is_check());
            parts.is_empty() || !parts.iter().all(|part| take_match(part, &mut spare_inlined))
        });
        let loss = |check: Run| {
            let nearest = spare.iter().find(|run| run.program == check.program);
            Loss { shortfall: nearest.and_then(|run| run.shortfall(&check)), check }
        };
        missing.into_iter().map(loss).collect()
    }
}

/// What is left of each side when the runs that both have are taken away.
fn without_equals(before: &[Run], after: &[Run]) -> (Vec<Run>, Vec<Run>) {
    let mut surplus = BTreeMap::<_, isize>::new();
    before.iter().for_each(|run| *surplus.entry(run).or_default() += 1);
    after.iter().for_each(|run| *surplus.entry(run).or_default() -= 1);
    let side = |sign: isize| {
        let copies =
            |(run, count): (&&Run, &isize)| vec![(*run).clone(); (count * sign).max(0).unsigned_abs()];
        surplus.iter().flat_map(copies).collect()
    };
    (side(1), side(-1))
}

/// Takes a run that stands in for the check out of `spare`, and tells whether there was one.
fn take_match(check: &Run, spare: &mut Vec<Run>) -> bool {
    let stands_in = |run: &Run| {
        let stops_checking = run.purpose == Purpose::Other && check.purpose != Purpose::Other;
        // One bundler or compiler may take the place of another.
        let is_known_build =
            |run: &Run| run.purpose == Purpose::Build && matches!(run.program, Callee::Known(_));
        let does_the_same = run.program == check.program || is_known_build(run) && is_known_build(check);
        does_the_same && !stops_checking && run.shortfall(check).is_none()
    };
    // Taking the run with the same arguments leaves the wider ones for the checks that need them.
    let same = spare.iter().position(|run| run.arguments == check.arguments && stands_in(run));
    same.or_else(|| spare.iter().position(stands_in)).map(|place| spare.remove(place)).is_some()
}
