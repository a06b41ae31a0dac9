//! The size of each job's diff, measured only while its row is on screen.

use std::{
    collections::HashMap,
    time::{Duration, SystemTime},
};

use crate::proto::{Job, job_state::Enum as State};

/// No event marks an edit, so a size is trusted for this long: while an agent runs, and otherwise.
const WHILE_RUNNING: Duration = Duration::from_secs(10);
const AT_REST: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
pub struct Size {
    pub files: u32,
    pub added: u32,
    pub removed: u32,
}

struct Measured {
    size: Option<Size>,
    phase: Phase,
    at: SystemTime,
}

/// A job's state, activity, attention and attempt. When one changes, its size is measured again.
type Phase = (i32, i32, i32, u32);

fn phase(job: &Job) -> Phase {
    (job.state, job.activity, job.attention, job.attempt)
}

#[derive(Default)]
pub struct Sizes(HashMap<String, Measured>);

impl Sizes {
    pub fn of(&self, job: &Job) -> Option<Size> {
        self.0.get(&job.id)?.size.filter(|size| size.files > 0 && job.state() != State::Merged)
    }

    pub fn record(&mut self, job: &Job, size: Option<Size>, at: SystemTime) {
        self.0.insert(job.id.clone(), Measured { size, phase: phase(job), at });
    }

    /// The job that has waited longest to be measured.
    pub fn stale<'a>(&self, visible: impl Iterator<Item = &'a Job>, now: SystemTime) -> Option<&'a Job> {
        let is_stale = |job: &&Job| {
            let life = if job.state() == State::Running { WHILE_RUNNING } else { AT_REST };
            self.0.get(&job.id).is_none_or(|known| known.phase != phase(job) || known.at + life <= now)
        };
        let has_changes = |job: &&Job| !job.worktree.is_empty() && job.state() != State::Merged;
        visible
            .filter(has_changes)
            .filter(is_stale)
            .min_by_key(|job| self.0.get(&job.id).map(|known| known.at))
    }
}
