//! What each view lists, and in what order.

use std::{cmp::Reverse, collections::HashMap, rc::Rc};

use super::{
    graph::{self, GraphLines},
    look,
    snapshot::{Snapshot, time},
};
use crate::proto::{Job, Plan, attention::Enum as Attention, stage::Enum as Stage};

#[derive(Clone, Copy, PartialEq)]
pub enum View {
    Jobs,
    Plan,
    Board,
}

pub const VIEWS: [View; 3] = [View::Jobs, View::Plan, View::Board];
pub const STAGES: [Stage; 6] =
    [Stage::Queued, Stage::Working, Stage::NeedsYou, Stage::InReview, Stage::ReadyToMerge, Stage::Done];

pub enum Subject {
    Job(Rc<Job>),
    Plan(Rc<Plan>),
}

pub struct Row {
    pub subject: Subject,
    /// The family tree or the dependency graph, around its symbol.
    pub lines: GraphLines,
    /// On the board. 0 elsewhere.
    pub column: usize,
}

impl Row {
    fn of_job(job: &Rc<Job>, lines: GraphLines) -> Self {
        Self { subject: Subject::Job(job.clone()), lines, column: 0 }
    }

    fn of_plan(plan: &Rc<Plan>) -> Self {
        Self { subject: Subject::Plan(plan.clone()), lines: GraphLines::default(), column: 0 }
    }

    pub fn job(&self) -> Option<&Job> {
        match &self.subject {
            Subject::Job(job) => Some(job),
            Subject::Plan(_) => None,
        }
    }

    pub fn id(&self) -> &str {
        match &self.subject {
            Subject::Job(job) => &job.id,
            Subject::Plan(plan) => &plan.id,
        }
    }

    pub fn repository(&self) -> &str {
        match &self.subject {
            Subject::Job(job) => &job.repository,
            Subject::Plan(plan) => &plan.repository,
        }
    }
}

pub fn arrange(snapshot: &Snapshot, view: View, filter: &str) -> Vec<Row> {
    let filter = filter.to_lowercase();
    let passes = |text: &str| {
        let text = text.to_lowercase();
        filter.split_whitespace().all(|word| text.contains(word))
    };
    let jobs: Vec<_> = snapshot.jobs.iter().filter(|job| passes(&searchable(job))).cloned().collect();
    let mut plans: Vec<_> = snapshot.plans.iter().collect();
    match view {
        View::Jobs => {
            plans.retain(|plan| snapshot.call_of(plan).is_some() && passes(&plan.name));
            plans.into_iter().map(Row::of_plan).chain(families(&by_urgency(snapshot, jobs))).collect()
        }
        View::Plan => {
            plans.sort_by_key(|plan| Reverse(time(plan.created_at)));
            let mut rows = Vec::new();
            for plan in plans {
                let own: Vec<_> = jobs.iter().filter(|job| job.plan_id == plan.id).cloned().collect();
                if !own.is_empty() || passes(&plan.name) {
                    rows.push(Row::of_plan(plan));
                }
                rows.extend(
                    graph::lay_out(&own).into_iter().map(|(job, lines)| Row::of_job(&own[job], lines)),
                );
            }
            rows
        }
        View::Board => {
            let card = |job: &Rc<Job>| {
                let column = STAGES.iter().position(|&stage| stage == job.stage()).unwrap_or(0);
                Row { column, ..Row::of_job(job, GraphLines::default()) }
            };
            let mut cards: Vec<_> = by_urgency(snapshot, jobs).iter().map(card).collect();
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
fn by_urgency(snapshot: &Snapshot, mut jobs: Vec<Rc<Job>>) -> Vec<Rc<Job>> {
    let urgent = snapshot.attention.iter().filter(|item| item.attention() >= Attention::Warning);
    let ranks: HashMap<&str, usize> = urgent.enumerate().map(|(rank, item)| (&*item.job_id, rank)).collect();
    jobs.sort_by_cached_key(|job| {
        (ranks.get(&*job.id).copied().unwrap_or(usize::MAX), job.status, time(job.created_at))
    });
    jobs
}

/// Puts children under their parent. A family stands where its most urgent member would.
fn families(ranked: &[Rc<Job>]) -> Vec<Row> {
    let places: HashMap<&str, usize> = ranked.iter().map(|job| &*job.id).zip(0..).collect();
    let mut children: HashMap<Option<usize>, Vec<usize>> = HashMap::new();
    let mut placed = vec![false; ranked.len()];
    for member in 0..ranked.len() {
        let mut next = Some(member);
        while let Some(job) = next.filter(|&job| !placed[job]) {
            placed[job] = true;
            next = places.get(&*ranked[job].parent).copied();
            children.entry(next).or_default().push(job);
        }
    }

    let mut rows = Vec::new();
    let roots = children.remove(&None).unwrap_or_default();
    let mut stack: Vec<_> = roots.into_iter().rev().map(|job| (job, String::new(), String::new())).collect();
    while let Some((job, left, indent)) = stack.pop() {
        rows.push(Row::of_job(&ranked[job], GraphLines { left, right: String::new() }));
        for (from_last, child) in children.remove(&Some(job)).into_iter().flatten().rev().enumerate() {
            let (branch, below) = if from_last == 0 { ("╰─", "  ") } else { ("├─", "│ ") };
            stack.push((child, format!("{indent}{branch}"), format!("{indent}{below}")));
        }
    }
    rows
}
