//! What the daemon last said. Only a pull request's readiness changes without news: it runs out.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use pbjson_types::Timestamp;

use crate::proto::{AttentionItem, Checkpoint, Job, Plan, TestRun, Train, WatchReply, stage::Enum as Stage};

const KEPT_VERDICTS: usize = 20;

#[derive(Default)]
pub struct Snapshot {
    pub jobs: Vec<Rc<Job>>,
    pub plans: Vec<Rc<Plan>>,
    /// Most urgent first.
    pub attention: Vec<AttentionItem>,
    pub trains: Vec<Train>,
    pub verdicts: Vec<TestRun>,
}

impl Snapshot {
    /// Takes in one message of the `Watch` stream.
    pub fn apply(&mut self, change: WatchReply) {
        if change.snapshot {
            *self = Self::default();
        }
        replace(&mut self.jobs, change.jobs, &change.removed_jobs, |job| &job.id);
        replace(&mut self.plans, change.plans, &change.removed_plans, |plan| &plan.id);
        replace(&mut self.attention, change.attention, &change.removed_attention, AttentionItem::id);
        self.attention.sort_by(|a, b| a.rank.cmp(&b.rank));
        if change.trains_changed {
            self.trains = change.trains;
        }
        self.verdicts.splice(..0, change.verdicts);
        self.verdicts.truncate(KEPT_VERDICTS);
    }

    /// What the plan itself, rather than one of its jobs, needs a person for.
    pub fn call_of(&self, plan: &Plan) -> Option<&AttentionItem> {
        self.attention.iter().find(|item| item.job_id.is_empty() && item.plan_id == plan.id)
    }

    /// Moves the jobs whose readiness has run out back to review, and says whether there were any.
    pub fn lapse(&mut self, now: SystemTime) -> bool {
        let mut has_lapsed = false;
        for job in &mut self.jobs {
            if ready_until(job).is_some_and(|until| until <= now) {
                Rc::make_mut(job).set_stage(Stage::InReview);
                has_lapsed = true;
            }
        }
        has_lapsed
    }

    pub fn next_lapse(&self) -> Option<SystemTime> {
        self.jobs.iter().filter_map(|job| ready_until(job)).min()
    }
}

/// A changed item keeps its place, and a new one goes last.
fn replace<T>(items: &mut Vec<T>, changed: Vec<impl Into<T>>, removed: &[String], id: impl Fn(&T) -> &str) {
    let removed: HashSet<_> = removed.iter().map(String::as_str).collect();
    items.retain(|item| !removed.contains(id(item)));
    let places: HashMap<_, _> = items.iter().map(|item| id(item).to_owned()).zip(0..).collect();
    for item in changed.into_iter().map(Into::<T>::into) {
        match places.get(id(&item)) {
            Some(&place) => items[place] = item,
            None => items.push(item),
        }
    }
}

/// The plan's checkpoint that belongs to no job.
pub fn own_checkpoint(plan: &Plan) -> Option<&Checkpoint> {
    plan.checkpoints.iter().find(|checkpoint| checkpoint.job_name.is_empty())
}

fn ready_until(job: &Job) -> Option<SystemTime> {
    if job.stage() != Stage::ReadyToMerge {
        return None;
    }
    time(job.pull_request.as_ref()?.ready_until)
}

pub fn time(stamp: Option<Timestamp>) -> Option<SystemTime> {
    let Timestamp { seconds, nanos } = stamp?;
    UNIX_EPOCH.checked_add(Duration::new(seconds.try_into().ok()?, nanos.try_into().ok()?))
}
