//! Events. Most are read off the difference between two worlds, so no change goes unannounced.

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::model::{
    Attention, Job, JobId, Owner, Plan, PlanId, Repo, Time, World,
    rules::{checkpoint::Checkpoint, radar::FindingChange, reviewers::assignment_of},
    view::status::JobStatus,
    world::jobs::differs,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum Kind {
    #[strum(to_string = "job.created")]
    JobCreated,
    #[strum(to_string = "job.state")]
    JobState,
    #[strum(to_string = "job.activity")]
    JobActivity,
    #[strum(to_string = "job.attention")]
    JobAttention,
    #[strum(to_string = "job.report")]
    JobReport,
    #[strum(to_string = "job.exited")]
    JobExited,
    #[strum(to_string = "job.repair")]
    JobRepair,
    /// Its process, or its agent's known session, gave way to another.
    #[strum(to_string = "job.replaced")]
    JobReplaced,
    #[strum(to_string = "job.updated")]
    JobUpdated,
    #[strum(to_string = "job.removed")]
    JobRemoved,
    #[strum(to_string = "plan.created")]
    PlanCreated,
    #[strum(to_string = "plan.state")]
    PlanState,
    #[strum(to_string = "plan.updated")]
    PlanUpdated,
    #[strum(to_string = "plan.removed")]
    PlanRemoved,
    #[strum(to_string = "checkpoint.opened")]
    CheckpointOpened,
    #[strum(to_string = "checkpoint.closed")]
    CheckpointClosed,
    #[strum(to_string = "train.started")]
    TrainStarted,
    #[strum(to_string = "train.finished")]
    TrainFinished,
    #[strum(to_string = "train.advanced")]
    TrainAdvanced,
    #[strum(to_string = "radar.found")]
    RadarFound,
    #[strum(to_string = "radar.cleared")]
    RadarCleared,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Both are set when it is written.
    pub seq: u64,
    pub time: Time,
    pub kind: Kind,
    pub git_dir: PathBuf,
    pub checkout: PathBuf,
    pub plan: Option<PlanId>,
    pub job: Option<(JobId, String)>,
    /// For an event of the train: what is tested or lands, each with its name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<(Owner, String)>,
    pub value: String,
    pub message: String,
    /// With it the job came to rest, or to need a person.
    pub settles: bool,
    /// The status that the job came to have with it.
    pub status: Option<JobStatus>,
}

impl Event {
    pub fn new(kind: Kind, repo: &Repo, value: impl ToString, message: impl ToString) -> Self {
        Self {
            seq: 0,
            time: Time::default(),
            kind,
            git_dir: repo.git_dir.clone(),
            checkout: repo.checkout.clone(),
            plan: None,
            job: None,
            entries: Vec::new(),
            value: value.to_string(),
            message: message.to_string(),
            settles: false,
            status: None,
        }
    }

    pub fn of_job(kind: Kind, job: &Job, value: impl ToString, message: impl ToString) -> Self {
        Self {
            plan: job.plan(),
            job: Some((job.id, job.name.to_string())),
            ..Self::new(kind, &job.repo, value, message)
        }
    }

    pub fn is_transition(&self) -> bool {
        matches!(self.kind, Kind::JobState | Kind::JobActivity | Kind::JobAttention)
    }

    /// The jobs that it is about, each with its name.
    pub fn jobs(&self) -> impl Iterator<Item = (JobId, &str)> {
        let in_train = self.entries.iter().filter_map(|(owner, name)| match owner {
            Owner::Job(id) => Some((*id, name.as_str())),
            Owner::Plan(_) => None,
        });
        self.job.iter().map(|(id, name)| (*id, name.as_str())).chain(in_train)
    }

    /// `None` if the job is gone.
    pub fn of_finding(change: &FindingChange, world: &World) -> Option<Self> {
        let kind = if change.is_new { Kind::RadarFound } else { Kind::RadarCleared };
        Some(Self::of_job(kind, world.jobs.get(&change.job)?, "", &change.description))
    }

    pub fn of_plan(kind: Kind, plan: &Plan, value: impl ToString, message: impl ToString) -> Self {
        Self { plan: Some(plan.id), ..Self::new(kind, &plan.repo, value, message) }
    }
}

/// The events that tell how `before` became `after`.
pub fn between(before: &World, after: &World) -> Vec<Event> {
    let mut events = Vec::new();
    for plan in after.plans.values().filter(|plan| !before.plans.contains_key(&plan.id)) {
        events.push(Event::of_plan(Kind::PlanCreated, plan, plan.state, &plan.name));
    }
    let mut changed: Vec<_> = after.jobs.changed_since(&before.jobs).collect();
    // A merge comes before the start that it allows.
    changed.sort_by_key(|job| (!job.after.state().has_merged(), job.after.serial));
    let told: HashSet<_> = changed.iter().map(|job| job.after.id).collect();
    for job in changed {
        events.extend(job_events(job.before.map(Arc::as_ref), job.after, before, after));
    }
    // A job also shows its reviewer and its pull request.
    let has_news = |url: &String| {
        after.pull_requests.get(url).is_some_and(|known| differs(before.pull_requests.get(url), known))
    };
    let shows_more =
        |job: &&Job| job.work.pull_request.as_ref().is_some_and(has_news) || after.reviewer_of(job).is_some();
    for job in after.jobs.awake().filter(|job| !told.contains(&job.id)).filter(shows_more) {
        events.extend(job_events(Some(job), job, before, after));
    }
    for job in after.jobs.removed_since(&before.jobs) {
        events.push(Event::of_job(Kind::JobRemoved, job, "", ""));
    }
    for old in before.plans.values() {
        let Some(plan) = after.plans.get(&old.id) else {
            events.push(Event::of_plan(Kind::PlanRemoved, old, "", &old.name));
            continue;
        };
        let event = |kind, value: String, message: &str| Event::of_plan(kind, plan, value, message);
        checkpoint_events(before.own_checkpoint(old), after.own_checkpoint(plan), event, &mut events);
        if old.state != plan.state {
            events.push(Event::of_plan(Kind::PlanState, plan, plan.state, &plan.name));
        } else if old.pull_request != plan.pull_request
            || plan.pull_request.as_ref().is_some_and(has_news)
            || old.jobs != plan.jobs
            || old.budget_use.overrun != plan.budget_use.overrun
            || old.budget_use.budget != plan.budget_use.budget
        {
            events.push(Event::of_plan(Kind::PlanUpdated, plan, "", &plan.name));
        }
    }
    events
}

/// `old` is the job in the world `before`, and `job` the one in `after`.
pub fn job_events(old: Option<&Job>, job: &Job, before: &World, after: &World) -> Vec<Event> {
    let event = |kind, value: String, message: &str| Event::of_job(kind, job, value, message);
    let Some(old) = old else { return vec![event(Kind::JobCreated, job.state().to_string(), "")] };
    let mut events = agent_events(old, job);
    if old.state() != job.state() {
        let why = job.failure().map_or("", |failure| &failure.message);
        events.push(Event {
            settles: after.ends_a_wait(job),
            ..event(Kind::JobState, job.state().to_string(), why)
        });
    }
    if job.member.is_some() {
        checkpoint_events(old.checkpoint(), job.checkpoint(), event, &mut events);
    }
    let level = after.attention_level(job);
    if before.attention_level(old) != level {
        let reason = after.attention_of(job).map(|notice| notice.reason).unwrap_or_default();
        let settles = level >= Attention::InputRequired && after.blocker_for_person(job).is_some();
        events.push(Event { settles, ..event(Kind::JobAttention, level.to_string(), &reason) });
    }
    if before.is_bound_for_trial(old) && !after.is_bound_for_trial(job) && old.state() == job.state() {
        let result = after.trial_result(job).map(|result| result.to_string()).unwrap_or_default();
        events.push(Event {
            settles: after.ends_a_wait(job),
            ..event(Kind::JobUpdated, job.state().to_string(), &result)
        });
    }
    let status = after.status_for_waits(job);
    let has_new_status = before.status_for_waits(old) != status;
    let is_visible = has_new_status
        || old.agent.pane() != job.agent.pane()
        || before.own_pull_request(old) != after.own_pull_request(job)
        || before.attention_of(old) != after.attention_of(job)
        || old.agent.is_asleep() != job.agent.is_asleep()
        || old.agent.install_turn() != job.agent.install_turn()
        || old.backlog != job.backlog
        || old.work.request() != job.work.request()
        || old.agent.parking != job.agent.parking
        || old.spending.meter != job.spending.meter
        || old.spec.agent.name != job.spec.agent.name
        || old.submission() != job.submission()
        || before.trial_result(old) != after.trial_result(job)
        || assignment_of(old) != assignment_of(job)
        || old.work.review.drafts != job.work.review.drafts;
    if events.is_empty() && is_visible {
        events.push(event(Kind::JobUpdated, String::new(), ""));
    }
    if let Some(last) = events.last_mut().filter(|_| has_new_status) {
        last.status = status;
    }
    events
}

fn agent_events(old: &Job, job: &Job) -> Vec<Event> {
    let event = |kind, value: String, message: &str| Event::of_job(kind, job, value, message);
    let mut events = Vec::new();
    if old.agent.identity().is_some() && old.agent.identity() != job.agent.identity() {
        events.push(event(Kind::JobReplaced, String::new(), ""));
    }
    // A report of failure may have begun the next attempt already.
    let number = old.attempts.number();
    let reports = job
        .attempts
        .iter()
        .filter(|attempt| attempt.number >= number)
        .filter_map(|attempt| attempt.report.as_ref());
    for report in reports.filter(|report| Some(*report) != old.attempts.report()) {
        events.push(event(Kind::JobReport, report.status.to_string(), &report.message));
    }
    if let Some(exit) = job.agent.run().and_then(|run| run.exit.as_ref())
        && !old.agent.has_exited()
        && !job.agent.is_asleep()
    {
        let code = exit.code().map(|code| code.to_string()).unwrap_or_default();
        events.push(event(Kind::JobExited, code, &exit.to_string()));
    }
    if old.agent.activity() != job.agent.activity() {
        let why = job.agent.parking().map(|parking| parking.fault.describe()).unwrap_or_default();
        events.push(event(Kind::JobActivity, job.agent.activity().to_string(), &why));
    }
    if let Some(repair) =
        job.phase.coming_repair().filter(|repair| Some(*repair) != old.phase.coming_repair())
    {
        events.push(event(Kind::JobRepair, repair.failure.kind.to_string(), &repair.failure.message));
    }
    events
}

fn checkpoint_events(
    old: Option<Checkpoint>,
    new: Option<Checkpoint>,
    event: impl Fn(Kind, String, &str) -> Event,
    events: &mut Vec<Event>,
) {
    let is_same = match (&old, &new) {
        (Some(old), Some(new)) => (old.kind, old.message, old.commit) == (new.kind, new.message, new.commit),
        _ => false,
    };
    if !is_same {
        events.extend(old.map(|old| event(Kind::CheckpointClosed, old.kind.to_string(), "")));
        events.extend(new.map(|new| event(Kind::CheckpointOpened, new.kind.to_string(), new.message)));
    }
}
