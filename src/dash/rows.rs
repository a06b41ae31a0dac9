//! What each view lists, and in what order.

use std::{cmp::Reverse, collections::HashMap};

use super::{
    graph::{self, GraphLines},
    look,
    snapshot::{Snapshot, time},
};
use crate::proto::{Job, attention::Enum as Attention, stage::Enum as Stage};

#[derive(Clone, Copy, PartialEq)]
pub enum View {
    Jobs,
    Plan,
    Board,
}

pub const VIEWS: [View; 3] = [View::Jobs, View::Plan, View::Board];
pub const STAGES: [Stage; 6] =
    [Stage::Queued, Stage::Working, Stage::NeedsYou, Stage::InReview, Stage::ReadyToMerge, Stage::Done];

/// A place in the snapshot's jobs or plans.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Job(usize),
    Plan(usize),
}

pub struct Row {
    pub subject: Subject,
    /// The family tree or the dependency graph, around its symbol.
    pub lines: GraphLines,
    /// On the board. 0 elsewhere.
    pub column: usize,
}

impl Row {
    fn of(subject: Subject) -> Self {
        Self { subject, lines: GraphLines::default(), column: 0 }
    }

    pub fn job(&self) -> Option<usize> {
        match self.subject {
            Subject::Job(job) => Some(job),
            Subject::Plan(_) => None,
        }
    }

    pub fn id<'a>(&self, snapshot: &'a Snapshot) -> &'a str {
        match self.subject {
            Subject::Job(job) => &snapshot.jobs[job].id,
            Subject::Plan(plan) => &snapshot.plans[plan].id,
        }
    }
}

pub fn arrange(snapshot: &Snapshot, view: View, filter: &str) -> Vec<Row> {
    let filter = filter.to_lowercase();
    let passes = |text: String| {
        let text = text.to_lowercase();
        filter.split_whitespace().all(|word| text.contains(word))
    };
    let jobs: Vec<_> =
        (0..snapshot.jobs.len()).filter(|&job| passes(searchable(&snapshot.jobs[job]))).collect();
    let plans = snapshot.plans.iter().enumerate();
    match view {
        View::Jobs => {
            let calling =
                plans.filter(|(_, plan)| snapshot.call_of(plan).is_some() && passes(plan.name.clone()));
            calling
                .map(|(plan, _)| Row::of(Subject::Plan(plan)))
                .chain(families(snapshot, by_urgency(snapshot, jobs)))
                .collect()
        }
        View::Plan => {
            let mut newest_first: Vec<_> = plans.collect();
            newest_first.sort_by_key(|(_, plan)| Reverse(time(plan.created_at)));
            let mut rows = Vec::new();
            for (place, plan) in newest_first {
                let own: Vec<_> =
                    jobs.iter().copied().filter(|&job| snapshot.jobs[job].plan_id == plan.id).collect();
                let drawn = graph::lay_out(&own.iter().map(|&job| &snapshot.jobs[job]).collect::<Vec<_>>());
                if !own.is_empty() || passes(plan.name.clone()) {
                    rows.push(Row::of(Subject::Plan(place)));
                }
                rows.extend(
                    drawn.into_iter().map(|(job, lines)| Row { lines, ..Row::of(Subject::Job(own[job])) }),
                );
            }
            rows
        }
        View::Board => {
            let card = |job: usize| {
                let column =
                    STAGES.iter().position(|&stage| stage == snapshot.jobs[job].stage()).unwrap_or(0);
                Row { column, ..Row::of(Subject::Job(job)) }
            };
            let mut cards: Vec<_> = by_urgency(snapshot, jobs).into_iter().map(card).collect();
            cards.sort_by_key(|card| card.column);
            cards
        }
    }
}

fn searchable(job: &Job) -> String {
    let state = job.state().as_str_name();
    let folder = look::folder(&job.repository);
    format!("{} {} {} {state} {} {folder}", job.name, job.label, job.agent, look::mark(job).word)
}

/// Those that need a person, in the daemon's order. Then the rest by status, and oldest first.
fn by_urgency(snapshot: &Snapshot, mut jobs: Vec<usize>) -> Vec<usize> {
    let urgent = snapshot.attention.iter().filter(|item| item.attention() >= Attention::Warning);
    let ranks: HashMap<&str, usize> = urgent.enumerate().map(|(rank, item)| (&*item.job_id, rank)).collect();
    jobs.sort_by_cached_key(|&job| {
        let job = &snapshot.jobs[job];
        (ranks.get(&*job.id).copied().unwrap_or(usize::MAX), job.status, time(job.created_at))
    });
    jobs
}

/// Puts children under their parent. A family stands where its most urgent member would.
fn families(snapshot: &Snapshot, ranked: Vec<usize>) -> Vec<Row> {
    let places: HashMap<&str, usize> = ranked.iter().map(|&job| (&*snapshot.jobs[job].id, job)).collect();
    let mut children: HashMap<Option<usize>, Vec<usize>> = HashMap::new();
    let mut placed = vec![false; snapshot.jobs.len()];
    for &member in &ranked {
        let mut next = Some(member);
        while let Some(job) = next.filter(|&job| !placed[job]) {
            placed[job] = true;
            next = places.get(&*snapshot.jobs[job].parent).copied();
            children.entry(next).or_default().push(job);
        }
    }

    let mut rows = Vec::new();
    let roots = children.remove(&None).unwrap_or_default();
    let mut stack: Vec<_> = roots.into_iter().rev().map(|job| (job, String::new(), String::new())).collect();
    while let Some((job, left, indent)) = stack.pop() {
        rows.push(Row { lines: GraphLines { left, right: String::new() }, ..Row::of(Subject::Job(job)) });
        for (from_last, child) in children.remove(&Some(job)).into_iter().flatten().rev().enumerate() {
            let (branch, below) = if from_last == 0 { ("╰─", "  ") } else { ("├─", "│ ") };
            stack.push((child, format!("{indent}{branch}"), format!("{indent}{below}")));
        }
    }
    rows
}
