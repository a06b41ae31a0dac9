//! Who needs a person, and who first.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    path::Path,
};

use serde::{Deserialize, Serialize};

use super::{
    activity::DialogKind,
    checkpoint::Checkpoint,
    id::{JobId, Time},
    job::Job,
    plan::Plan,
    state::{JobState, PlanState},
    words,
    world::World,
};

words! {
    pub enum Attention { None, Unread, Warning, InputRequired, PermissionRequired, Error }
}

const LOOK_INTO_STALL: &str = "mission doctor";

/// A call for attention.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub level: Attention,
    pub reason: String,
    pub since: Time,
}

impl Checkpoint<'_> {
    fn notice(&self) -> Notice {
        let level = if self.failure.is_some() { Attention::Error } else { Attention::InputRequired };
        Notice { level, reason: self.message.to_owned(), since: self.since }
    }
}

impl Job {
    /// Raises a notice that `seen` can clear, unless a more urgent one stands.
    pub fn raise(&mut self, level: Attention, reason: impl ToString, since: Time) {
        if self.notice.as_ref().is_none_or(|notice| notice.level <= level) {
            self.notice = Some(Notice { level, reason: reason.to_string(), since });
        }
    }

    /// Records a part of its set-up that failed without stopping it. Each is raised once.
    pub fn warn_of_set_up(&mut self, warning: &str, now: Time) {
        let Some(workspace) = &mut self.workspace else { return };
        if !workspace.warnings.iter().any(|known| known == warning) {
            workspace.warnings.push(warning.to_owned());
            self.raise(Attention::Warning, warning, now);
        }
    }

    /// The most urgent of its open decisions and its notice.
    pub fn attention(&self) -> Option<Notice> {
        let dialog = self.dialog().map(|dialog| Notice {
            level: match dialog.kind {
                DialogKind::Permission => Attention::PermissionRequired,
                DialogKind::Question | DialogKind::Trust => Attention::InputRequired,
            },
            reason: dialog.text.clone(),
            since: dialog.since,
        });
        // A standalone job's failure holds nothing up, so it is only a notice. A plan shows a hold once.
        let own =
            self.checkpoint().filter(|checkpoint| self.member.is_some() || checkpoint.failure.is_none());
        let held = self.hold().filter(|_| self.member.is_none());
        let decisions = own.or(held).map(|checkpoint| checkpoint.notice());
        [self.notice.clone(), decisions, dialog].into_iter().flatten().max_by_key(|notice| notice.level)
    }

    pub fn attention_level(&self) -> Attention {
        self.attention().map_or(Attention::None, |notice| notice.level)
    }

    pub fn needs_a_person(&self) -> bool {
        self.attention_level() >= Attention::InputRequired
    }
}

pub struct Item<'a> {
    pub job: Option<&'a Job>,
    pub plan: Option<&'a Plan>,
    pub notice: Notice,
    pub holds_up: usize,
    pub next: Vec<String>,
}

impl World {
    /// By level, then by how many jobs wait for it, then newest.
    pub fn attention(&self, git_dir: Option<&Path>) -> Vec<Item<'_>> {
        let mut items = self.calls_for_attention(git_dir);
        for item in items.iter_mut().filter(|item| item.notice.level >= Attention::InputRequired) {
            item.holds_up = item.job.map_or(item.holds_up, |job| self.dependants(job).len());
        }
        items.sort_by_key(|item| Reverse((item.notice.level, item.holds_up, item.notice.since)));
        items
    }

    /// The same in no order, and without the cost of counting each job's dependants.
    pub fn calls_for_attention(&self, git_dir: Option<&Path>) -> Vec<Item<'_>> {
        let mut items = Vec::new();
        for job in self.jobs_in(git_dir) {
            let Some(notice) = self.attention_of(job) else { continue };
            let plan = self.plan_of(job);
            let is_stall = Some(&notice) != job.attention().as_ref();
            let next = if is_stall { vec![LOOK_INTO_STALL.to_owned()] } else { next_for(job, plan) };
            items.push(Item { job: Some(job), plan, notice, holds_up: 0, next });
        }
        for plan in self.plans_in(git_dir) {
            let (notice, next) = match self.own_checkpoint(plan) {
                Some(checkpoint) => (checkpoint.notice(), checkpoint.next(Some(plan))),
                None if plan.state == PlanState::Pending => (
                    Notice {
                        level: Attention::InputRequired,
                        reason: "waits for approval to start".into(),
                        since: plan.created,
                    },
                    vec![format!("mission plan approve {}", plan.id)],
                ),
                None => match self.stall_of_plan(plan) {
                    Some(stall) => (stall, vec![LOOK_INTO_STALL.to_owned()]),
                    None => continue,
                },
            };
            let holds_up = self.jobs_of(plan).filter(|job| !job.state.is_done()).count();
            items.push(Item { job: None, plan: Some(plan), notice, holds_up, next });
        }
        items
    }

    /// The unfinished jobs that depend on this one, at any distance.
    pub fn dependants(&self, job: &Job) -> Vec<JobId> {
        let Some(plan) = self.plan_of(job) else { return Vec::new() };
        let mut children = HashMap::<_, Vec<_>>::new();
        for child in self.jobs_of(plan).filter(|child| !child.state.is_done()) {
            child.depends_on().iter().for_each(|parent| children.entry(*parent).or_default().push(child.id));
        }
        let (mut reached, mut next) = (HashSet::new(), vec![job.id]);
        while let Some(parent) = next.pop() {
            next.extend(
                children.remove(&parent).into_iter().flatten().filter(|child| reached.insert(*child)),
            );
        }
        plan.jobs.iter().copied().filter(|id| reached.contains(id)).collect()
    }
}

fn next_for(job: &Job, plan: Option<&Plan>) -> Vec<String> {
    let name = job.quoted();
    match (job.dialog(), job.checkpoint().or(job.hold())) {
        (Some(dialog), _) if dialog.kind == DialogKind::Permission => {
            vec![format!("mission answer {name} allow"), format!("mission answer {name} deny")]
        }
        (Some(_), _) => vec![format!("mission attach {name}")],
        (None, Some(checkpoint)) => checkpoint.next(plan),
        (None, None) if job.state == JobState::Running => {
            vec![format!("mission attach {name}"), format!("mission send {name} TEXT")]
        }
        (None, None) => vec![format!("mission diff {name}"), format!("mission land {name}")],
    }
}
