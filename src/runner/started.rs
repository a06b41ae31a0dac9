//! Remembers which set-up commands have left something running, so that a later run can bring that back.

use std::{collections::HashSet, fs, io, path::PathBuf};

use crate::{
    isolation::Site,
    model::pattern::{Pattern, pattern},
    system::{home::own_dir, leftovers},
};

/// Its containers are no processes of the job's, and it does nothing while they run.
static STARTS_CONTAINERS: Pattern = pattern(r"compose\b.* (up|start)\b");

pub struct Started<'a> {
    site: &'a Site,
    /// For each command, the processes that it has left.
    processes: Vec<HashSet<i32>>,
}

impl<'a> Started<'a> {
    /// A job that has never been set up has no record.
    pub fn read(site: &'a Site) -> Self {
        let processes = fs::read(file(site)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { site, processes: processes.unwrap_or_default() }
    }

    /// The first of the commands whose processes may be gone. Those after it may wait for them, or fill them.
    pub fn first_to_repeat(&self, commands: &[String]) -> Option<usize> {
        let has_left_any = self.processes.iter().any(|left| !left.is_empty());
        let running = if has_left_any { leftovers::ids(&self.site.worktree) } else { HashSet::new() };
        let is_gone = |at: usize| {
            self.processes.get(at).is_some_and(|left| !left.is_empty() && left.is_disjoint(&running))
        };
        (0..commands.len()).find(|at| is_gone(*at) || STARTS_CONTAINERS.is_match(&commands[*at]))
    }

    /// Runs the command of this number.
    pub fn watch<T>(&mut self, at: usize, run: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let before = leftovers::ids(&self.site.worktree);
        let outcome = run()?;
        self.processes.resize(self.processes.len().max(at + 1), HashSet::new());
        self.processes[at].retain(|id| before.contains(id));
        self.processes[at].extend(&leftovers::ids(&self.site.worktree) - &before);
        own_dir(&self.site.private)?;
        fs::write(file(self.site), serde_json::to_vec(&self.processes)?)?;
        Ok(outcome)
    }
}

fn file(site: &Site) -> PathBuf {
    site.private.join("started")
}
