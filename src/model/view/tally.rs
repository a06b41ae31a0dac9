//! The status line: one mark for each job, counted.

use std::collections::{BTreeMap, HashMap};

use crate::model::{
    agent::signals::Activity,
    job::{Job, state::JobState},
    notice::Attention,
    words,
    world::World,
};

words! {
    /// In the order of the status line.
    pub enum Mark { Error, Waiting, Working, Idle, Merging, Queued, Done, Plan }
}

impl Mark {
    fn default_look(self) -> (&'static str, &'static str) {
        match self {
            Self::Error => ("✗", "red"),
            Self::Waiting => ("◆", "yellow"),
            Self::Working => ("●", "cyan"),
            Self::Idle => ("○", "default"),
            Self::Merging => ("⇢", "magenta"),
            Self::Queued => ("…", "default"),
            Self::Done => ("✓", "green"),
            Self::Plan => ("plan ", "default"),
        }
    }

    /// `options` are the server's `@mission-*`.
    fn paint(self, figure: &str, options: &HashMap<String, String>) -> String {
        let option =
            |kind: &str, default| options.get(&format!("{kind}-{self}")).map_or(default, String::as_str);
        let (symbol, color) = self.default_look();
        format!("#[fg={}]{}{figure}#[default]", option("color", color), option("symbol", symbol))
    }
}

impl Job {
    pub fn mark(&self) -> Mark {
        match self.state() {
            _ if self.failure().is_some() || self.attention_level() == Attention::Error => Mark::Error,
            _ if self.needs_a_person() => Mark::Waiting,
            JobState::Running
                if matches!(self.activity(), Activity::Idle | Activity::Done | Activity::Parked) =>
            {
                Mark::Idle
            }
            JobState::Running => Mark::Working,
            JobState::Stopped | JobState::Canceled => Mark::Idle,
            state if state.is_unstarted() => Mark::Queued,
            state if state.is_in_train() => Mark::Merging,
            _ => Mark::Done,
        }
    }
}

impl World {
    /// In tmux's style syntax. It holds no text of any job's, and is empty when nothing is left to do.
    pub fn status_text(&self, options: &HashMap<String, String>) -> String {
        let mut counts = BTreeMap::<Mark, usize>::new();
        let over = |job: &Job| match job.state() {
            JobState::Completed => job.reviews.is_some(),
            state => matches!(state, JobState::Merged | JobState::Stopped | JobState::Canceled),
        };
        for job in self.jobs.values().filter(|job| !over(job) || job.failure().is_some()) {
            *counts.entry(job.mark()).or_default() += 1;
        }
        let plans: Vec<_> = self.plans_in(None).into_iter().filter(|plan| plan.state.is_live()).collect();
        for _ in plans.iter().filter(|plan| self.own_checkpoint(plan).is_some()) {
            *counts.entry(Mark::Waiting).or_default() += 1;
        }
        let jobs = counts.into_iter().map(|(mark, count)| mark.paint(&count.to_string(), options));
        let progress = plans.into_iter().map(|plan| {
            let done = self.jobs_of(plan).filter(|job| job.state().is_done()).count();
            Mark::Plan.paint(&format!("{done}/{}", plan.jobs.len()), options)
        });
        jobs.chain(progress).collect::<Vec<_>>().join(" ")
    }
}
