//! The few lines that tell a person, or a lead agent, where things stand and what to do next.

use std::path::Path;

use super::{
    action::{Action, ActionKind},
    attention::Item,
};
use crate::model::{
    Attention, Blocker, Job, JobState, World,
    rules::reviewers::review_requests,
    text,
    view::{
        offers::Offers,
        status::{JobStatus, asks_mid_task},
    },
};

/// What to do next, for a lead agent and for a person.
pub struct Suggestion {
    pub with_tool: String,
    pub with_command: String,
}

/// What some jobs have in common, the action to suggest for them, and which jobs they are.
type Group<'a> = (&'a str, Option<ActionKind>, &'a dyn Fn(&Job) -> bool);

fn wants_review(job: &Job) -> bool {
    job.review().is_some() || !review_requests(job).is_empty()
}

/// The kind of the job's trouble, as the overview's alerts name it to programs, and what the matter is.
fn alert(world: &World, job: &Job) -> Option<(String, String)> {
    let blocker = world.blocker_for_person(job);
    let kind = match blocker {
        Some(Blocker::Failure(_)) => job.state().to_string(),
        Some(_) if asks_mid_task(job) => "blocked".to_owned(),
        Some(Blocker::Approval(_)) => "needs_review".to_owned(),
        _ => {
            let notice = world.attention_of(job).filter(|notice| notice.level >= Attention::Warning)?;
            return Some((notice.level.to_string(), notice.reason));
        }
    };
    Some((kind, blocker?.describe(job.state_since)))
}

impl Item<'_> {
    /// One sentence, for a notification.
    pub fn headline(&self) -> String {
        let reason = text::one_line(&self.notice.reason, 200);
        let Some(job) = self.job else {
            return format!("Plan '{}' needs you: {reason}", self.plan.map_or("", |plan| &plan.name));
        };
        let what = match self.notice.level {
            Attention::Error if job.hold().is_some() => "is held",
            Attention::Error if job.failure().is_none() && !job.agent.has_question() => "is stuck",
            Attention::Error => "failed",
            Attention::PermissionRequired => "asks for permission",
            _ if job.spending.cap.is_some() => "is interrupted",
            _ if wants_review(job) => "needs review",
            Attention::None | Attention::Unread | Attention::Warning | Attention::InputRequired => {
                "is waiting"
            }
        };
        format!("Job '{}' {what}: {}", job.name, reason.trim_start_matches("needs review: "))
    }
}

impl World {
    pub fn alerts(&self, git_dir: Option<&Path>) -> Vec<String> {
        let line = |name: &str, what: &str, details: &str| {
            format!("{name} [{what}]: {}", text::one_line(details, 300))
        };
        let jobs = self.jobs_in(git_dir).into_iter();
        let jobs =
            jobs.filter_map(|job| alert(self, job).map(|(kind, details)| line(&job.name, &kind, &details)));
        let plans = self.plans_in(git_dir).into_iter();
        jobs.chain(
            plans.filter_map(|plan| Some(line(&plan.name, "paused", self.own_checkpoint(plan)?.message))),
        )
        .collect()
    }

    /// For a lead agent's context. Empty if the repository has no jobs.
    pub fn context_for_lead(&self, git_dir: &Path) -> String {
        const SHOWN: usize = 60;
        let jobs = self.jobs_in(Some(git_dir));
        if jobs.is_empty() {
            return String::new();
        }
        let plans = self
            .plans_in(Some(git_dir))
            .into_iter()
            .map(|plan| format!("- plan {} [{}]", plan.name, plan.state));
        let (done, open): (Vec<&Job>, _) = jobs.iter().partition(|job| job.state().is_done());
        let listed =
            open.into_iter().chain(done).take(SHOWN).map(|job| format!("- {} [{}]", job.name, job.state()));
        let alerts = self
            .alerts(Some(git_dir))
            .into_iter()
            .take(SHOWN)
            .map(|alert| format!("Needs attention: {alert}"));
        let heading = format!(
            "mission has {} in this repository; mc_overview gives the details.",
            text::count(jobs.len(), "job")
        );
        [heading].into_iter().chain(plans).chain(listed).chain(alerts).collect::<Vec<_>>().join("\n")
    }

    pub fn suggestions(&self, git_dir: Option<&Path>) -> Vec<Suggestion> {
        let jobs = self.jobs_in(git_dir);
        let offers = self.offers();
        let alone = |job: &Job| self.live_plan_of(job).is_none();
        let needs_input = |job: &Job| {
            job.state() == JobState::Running && self.status(job) <= JobStatus::Waiting && !asks_mid_task(job)
        };
        let is_complete = |job: &Job| job.state() == JobState::Completed && !wants_review(job);
        let is_left_over =
            |job: &Job| alone(job) && job.state() == JobState::Merged && !job.is_worktree_removed();
        let groups: [Group; 6] = [
            ("blocked", Some(ActionKind::Attach), &asks_mid_task),
            ("need input", Some(ActionKind::Capture), &needs_input),
            ("need review", Some(ActionKind::Diff), &wants_review),
            ("failed", None, &|job| job.failure().is_some()),
            ("completed", Some(ActionKind::Land), &is_complete),
            ("merged", Some(ActionKind::Cleanup), &is_left_over),
        ];
        let mut lines = Vec::new();
        for (what, kind, belongs) in groups {
            let members: Vec<_> = jobs.iter().copied().filter(|job| belongs(job)).collect();
            lines.extend(suggestion(&offers, what, kind, &members));
        }
        for item in self.attention(git_dir) {
            let is_decision = item.job.is_none_or(|job| job.checkpoint().is_some());
            let plan = item.plan.filter(|plan| plan.state.is_live());
            if is_decision
                && let Some(plan) = plan
                && let Some(best) = offers.for_item(&item).first()
            {
                let what = format!("plan '{}' waits for a decision", plan.name);
                lines.push(Suggestion {
                    with_tool: format!("{what} - run mc_plan_approve (`{}`)", best.command()),
                    with_command: format!("{what}: {}", best.command()),
                });
            }
        }
        lines
    }
}

/// One line for the jobs of a group that are offered this kind of action, or with `None` any action.
fn suggestion(offers: &Offers, what: &str, kind: Option<ActionKind>, group: &[&Job]) -> Option<Suggestion> {
    let is_wanted = |action: &Action| kind.is_none_or(|kind| kind == action.kind);
    let offered =
        group.iter().filter_map(|job| Some((job.quoted(), offers.for_job(job).into_iter().find(is_wanted)?)));
    let (names, actions): (Vec<_>, Vec<_>) = offered.unzip();
    let command = match actions.first()? {
        action if action.kind == ActionKind::Cleanup && names.len() > 1 => {
            "mission cleanup --merged".to_owned()
        }
        action if action.kind == ActionKind::Land && names.len() > 1 => "mission land --all".to_owned(),
        action => action.command(),
    };
    // A failure's status has its evidence, and the tool call for each remedy.
    let tool = kind.map_or("status", Into::into);
    let count = names.len();
    let status = offers.world.status(group.first()?);
    Some(Suggestion {
        with_tool: format!("{count} job(s) {what} - run mc_{tool} for {} (`{command}`)", text::list(&names)),
        with_command: format!("{count} {status}: {command}"),
    })
}
