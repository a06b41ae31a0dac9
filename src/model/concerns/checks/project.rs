//! All that one version of a project runs, in CI and in its tasks.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    github, jenkins, pipelines,
    run::{self, Callee, Purpose, Run},
    tasks::{self, Task},
};
use crate::model::paths::folder_of;

const MAX_CALL_DEPTH: usize = 4;
const MAX_CALLED: usize = 200;

pub struct ProjectCommands {
    pub ci: Vec<Run>,
    /// By how a command names them. Several packages may have a script of one name.
    pub tasks: BTreeMap<Callee, Vec<Task>>,
}

pub fn is_ci_file(path: &str) -> bool {
    [&github::PATHS, &pipelines::PATHS, &jenkins::PATHS].iter().any(|paths| paths.is_match(path))
}

impl ProjectCommands {
    pub fn read(files: &BTreeMap<&str, &str>) -> Self {
        let mut project = Self { ci: github::runs(files), tasks: BTreeMap::new() };
        for (path, text) in files {
            if pipelines::PATHS.is_match(path) {
                project.ci.extend(pipelines::runs(path, text));
            } else if jenkins::PATHS.is_match(path) {
                project.ci.extend(jenkins::runs(path, text));
            }
            for task in tasks::of_file(path, text) {
                project.tasks.entry(task.program.clone()).or_default().push(task);
            }
        }
        project
    }

    /// The tasks that may hold checks.
    pub fn guarded_tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().flatten().filter(|task| task.purpose != Purpose::Other)
    }

    /// The task of this project that has the same file and name.
    pub fn counterpart(&self, task: &Task) -> impl Iterator<Item = &Task> {
        self.tasks.get(&task.program).into_iter().flatten().filter(|other| other.path == task.path)
    }

    /// A task that CI calls is guarded whatever its name, and is a check if the step that calls it is one.
    pub fn adopt_called_tasks(&mut self) {
        let mut called = BTreeSet::new();
        for run in &self.ci {
            called
                .extend(self.callees(run).map(|task| (task.path.clone(), task.program.clone(), run.purpose)));
        }
        for (path, program, purpose) in called {
            for task in self.tasks.get_mut(&program).into_iter().flatten().filter(|task| task.path == path) {
                task.purpose = task.purpose.min(purpose).min(Purpose::Unclear);
                if purpose.is_check() {
                    run::presume(&mut task.runs, purpose);
                }
            }
        }
    }

    /// Whether the run is a check, or calls a task that has one.
    pub fn is_check(&self, run: &Run) -> bool {
        let calls_check = || self.inlined(run).iter().any(|inner| inner.purpose == Purpose::Check);
        run.purpose.is_check() || calls_check()
    }

    /// What the run comes to, with each call replaced by the commands of its task.
    pub fn inlined(&self, run: &Run) -> Vec<Run> {
        let mut runs = vec![run.clone()];
        for _ in 0..MAX_CALL_DEPTH {
            let mut next = Vec::new();
            for call in runs {
                let inner = self.callees(&call).flat_map(|task| &task.runs).take(MAX_CALLED);
                let inner: Vec<_> = inner.map(|inner| called_by(inner, &call)).collect();
                if inner.is_empty() || next.len() > MAX_CALLED { next.push(call) } else { next.extend(inner) }
            }
            runs = next;
        }
        runs
    }

    fn callees(&self, run: &Run) -> impl Iterator<Item = &Task> {
        let is_near = |task: &&Task| {
            matches!(task.program, Callee::File(_)) || folder_of(&task.path) == run.context.folder
        };
        // `make test` may run `npm test`, which is another task of the same name.
        let is_own = |task: &&Task| tasks::is_run_by(&run.tool, &task.path);
        self.tasks.get(&run.program).into_iter().flatten().filter(is_near).filter(is_own)
    }
}

fn called_by(inner: &Run, call: &Run) -> Run {
    let mut run = Run { context: call.context.calling(&inner.context), ..inner.clone() };
    run.arguments.options.extend(call.arguments.options.iter().cloned());
    run.arguments.operands.extend(call.arguments.operands.iter().cloned());
    run
}
