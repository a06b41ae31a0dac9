//! The status line: the jobs counted by status, and each live plan's progress.

use std::collections::{BTreeMap, HashMap};

use crate::model::{World, view::status::JobStatus};

/// One figure of the status line. `name` is the end of its options' names.
struct Figure {
    name: &'static str,
    symbol: &'static str,
    color: &'static str,
}

const PLAN: Figure = Figure { name: "plan", symbol: "plan ", color: "default" };

impl Figure {
    fn of(status: JobStatus) -> Self {
        let (symbol, color) = match status {
            JobStatus::Error => ("✗", "red"),
            JobStatus::Waiting => ("◆", "yellow"),
            JobStatus::Done => ("⚑", "blue"),
            JobStatus::Merged => ("✓", "green"),
            JobStatus::Working => ("●", "cyan"),
            JobStatus::Idle | JobStatus::Stopped => ("○", "default"),
            JobStatus::Parked => ("◌", "default"),
            JobStatus::Merging => ("⇢", "magenta"),
            JobStatus::Queued => ("…", "default"),
        };
        Self { name: status.into(), symbol, color }
    }

    /// `options` are the server's `@mission-*`.
    fn paint(&self, number: &str, options: &HashMap<String, String>) -> String {
        let option = |kind: &str| options.get(&format!("{kind}-{}", self.name)).map(String::as_str);
        let color = option("color").unwrap_or(self.color);
        let symbol = option("symbol").unwrap_or(self.symbol);
        format!("#[fg={color}]{symbol}{number}#[default]")
    }
}

impl JobStatus {
    /// The value of a window's `@mission-state`. People's formats test it, so a job that is over has no
    /// word of its own there.
    pub fn window_mark(self) -> &'static str {
        if self == Self::Merged {
            Self::Done.into()
        } else if self == Self::Stopped {
            Self::Idle.into()
        } else {
            self.into()
        }
    }
}

impl World {
    /// In tmux's style syntax. It holds no text of any job's, and is empty when nothing is left to do.
    pub fn status_text(&self, options: &HashMap<String, String>) -> String {
        let mut counts = BTreeMap::<JobStatus, usize>::new();
        for job in self.jobs.values().filter(|job| !self.is_over(job)) {
            *counts.entry(self.status(job)).or_default() += 1;
        }
        let plans: Vec<_> = self.plans_in(None).into_iter().filter(|plan| plan.state.is_live()).collect();
        for _ in plans.iter().filter(|plan| self.own_checkpoint(plan).is_some()) {
            *counts.entry(JobStatus::Waiting).or_default() += 1;
        }
        let jobs =
            counts.into_iter().map(|(status, count)| Figure::of(status).paint(&count.to_string(), options));
        let progress = plans.into_iter().map(|plan| {
            let done = self.jobs_of(plan).filter(|job| job.state().is_done()).count();
            PLAN.paint(&format!("{done}/{}", plan.jobs.len()), options)
        });
        jobs.chain(progress).collect::<Vec<_>>().join(" ")
    }
}
