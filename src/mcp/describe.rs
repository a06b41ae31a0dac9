//! Jobs and plans as short text for a model. Many clients show it nothing else.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::{
    model::text::{self, one_line},
    proto::{
        AttentionItem, Checkpoint, Concern, Job, Plan, PullRequest, Refusal, Report, Trial, attention,
        checkpoint_kind, failure_kind, job_state, plan_state,
    },
};

/// Text that is built a line at a time, and leaves out what is empty.
#[derive(Default)]
pub struct Lines(Vec<String>);

impl Lines {
    pub fn new(first: impl Into<String>) -> Self {
        Self(vec![first.into()])
    }

    pub fn line(mut self, line: impl Into<String>) -> Self {
        self.0.push(line.into());
        self
    }

    pub fn field(self, name: &str, value: impl ToString) -> Self {
        match value.to_string() {
            value if value.is_empty() => self,
            value => self.line(format!("{name}: {}", value.trim_end().replace('\n', "\n    "))),
        }
    }

    pub fn optional(self, name: &str, value: Option<impl ToString>) -> Self {
        self.field(name, value.map(|value| value.to_string()).unwrap_or_default())
    }

    pub fn section(self, title: &str, items: impl IntoIterator<Item = String>) -> Self {
        match bullets(items) {
            items if items.is_empty() => self,
            items => self.line(format!("{title}:\n{items}")),
        }
    }
}

impl From<Lines> for String {
    fn from(lines: Lines) -> Self {
        text::joined(lines.0, "\n")
    }
}

fn bullets(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!("- {}", item.replace('\n', "\n  "))).collect::<Vec<_>>().join("\n")
}

/// A list, or `none` in place of an empty one.
pub fn list_or(items: impl IntoIterator<Item = String>, none: &str) -> String {
    let list = bullets(items);
    if list.is_empty() { none.to_owned() } else { list }
}

pub fn job_line(job: &Job) -> String {
    let concerns: Vec<_> = job.concerns.iter().map(|one| one_line(&one.describe(), 120)).collect();
    let running = job.state() == job_state::Enum::Running;
    let facts = Lines::new(format!("{} [{}]", job.name, job.state().as_str_name()))
        .optional("activity", running.then(|| job.activity().as_str_name()))
        .optional("tests", job.trial_word())
        .field("branch", &job.branch)
        .field("depends on", text::list(&job.depends_on))
        .optional("reason", reason(job).map(|why| one_line(why, 200)))
        .optional("attention", need(job).map(|need| one_line(&need, 200)))
        .optional("report", job.report.as_ref().map(|said| one_line(&report(said), 200)))
        .field("concerns", text::list(&concerns))
        .optional("pull request", job.pull_request.as_ref().map(|_| job.stage().as_str_name()));
    text::joined(facts.0, " | ")
}

pub fn job(job: &Job) -> Lines {
    let running_since = if job.state() == job_state::Enum::Running { job.started_at } else { None };
    Lines::new(format!("Job: {}", job.name))
        .field("ID", &job.id)
        .field("Status", job.state().as_str_name())
        .optional("Reason", reason(job))
        .field("Activity", job.activity().as_str_name())
        .optional("Attention", need(job))
        .field("Agent", format!("{} {}", job.agent, job.model))
        .optional("Usage", job.usage.as_ref().map(|usage| &usage.text))
        .field("Mode", job.mode().as_str_name())
        .field("Placement", job.placement().as_str_name())
        .field("Branch", &job.branch)
        .field("Merges into", &job.target_branch)
        .field("Worktree", &job.worktree)
        .field("tmux target", &job.tmux_target)
        .optional("Uptime", running_since.map(|start| since(start.seconds)))
        .optional("Attempt", Some(job.attempt).filter(|attempt| *attempt > 1))
        .optional("Exit code", job.exit_code)
        .field("Warnings", job.warnings.join("\n"))
        .field("Label", &job.label)
        .field("Plan", &job.plan_id)
        .field("Parent", &job.parent)
        .field("Depends on", job.depends_on.join(", "))
        .field("Touch set", job.touch_set.join(", "))
        .optional("Report", job.report.as_ref().map(report))
        .optional("Artifacts", job.report.as_ref().map(|report| report.artifacts.join(", ")))
        .field("Last message", &job.last_message)
        .field("Asks permission for", &job.permission_request)
        .optional("Queued messages", Some(job.queue.len()).filter(|queued| *queued > 0))
        .optional("Pull request", job.pull_request.as_ref().map(|facts| pull_request(job, facts)))
        .field("Commit", &job.commit)
        .field("Uncommitted", job.uncommitted())
        .line(if job.is_armed() { "It lands when it completes." } else { "" })
        .optional("Tests", job.trial.as_ref().map(Trial::describe))
        .field("Review", &job.review)
        .section("Concerns", job.concerns.iter().map(Concern::describe))
        .field("Resolved by rule", job.resolved.join(", "))
        .section("Checks left out", job.left_out.iter().map(crate::proto::LeftOut::describe))
        .field("Reverted by", &job.reverted_by)
        .section("Radar", job.radar.iter().cloned())
        .section("Checkpoint", job.checkpoint.iter().map(checkpoint))
        .optional("Next", job.checkpoint.is_none().then(|| best_calls(job)))
        .field("Wait baseline", &job.wait_baseline)
}

fn best_calls(job: &Job) -> String {
    const SHOWN: usize = 3;
    super::calls::describe(&job.actions[..job.actions.len().min(SHOWN)], &job.name)
}

fn since(seconds: i64) -> humantime::FormattedDuration {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    humantime::format_duration(Duration::from_secs(now.saturating_sub(seconds.unsigned_abs())))
}

/// Why it does not move, unless `need` says the same.
fn reason(job: &Job) -> Option<&String> {
    (job.status_reason != job.attention_reason).then_some(&job.status_reason)
}

fn need(job: &Job) -> Option<String> {
    let needs = job.attention() > attention::Enum::Unread;
    needs.then(|| format!("{} ({})", job.attention().as_str_name(), job.attention_reason))
}

fn report(report: &Report) -> String {
    let progress = report.progress.map(|percent| format!(" {percent}%")).unwrap_or_default();
    format!("{}{progress}: {}", report.status().as_str_name(), report.message)
}

pub fn pull_request(job: &Job, facts: &PullRequest) -> String {
    let facts = Lines::new(format!("[{}] {}", job.stage().as_str_name(), facts.url))
        .field("state", &facts.status)
        .line(if facts.draft { "draft" } else { "" })
        .field("waits for a person, as it", &facts.waits)
        .field("it", &facts.remark)
        .field("checks", &facts.checks)
        .field("review", facts.review_in_words())
        .field("mergeability", &facts.mergeability)
        .field("refresh failed", one_line(&facts.error, 200));
    text::joined(facts.0, " | ")
}

pub fn checkpoint(checkpoint: &Checkpoint) -> String {
    let failure = Some(checkpoint.failure_kind()).filter(|kind| *kind != failure_kind::Enum::Unspecified);
    let kind = Some(checkpoint.kind()).filter(|kind| *kind != checkpoint_kind::Enum::Unspecified);
    Lines::new(kind.map_or("held", |kind| kind.as_str_name()))
        .field("Job", &checkpoint.job_name)
        .optional("Failure", failure.map(|kind| kind.as_str_name()))
        .field("Why", &checkpoint.message)
        .field("Commit", &checkpoint.commit)
        .field("Uncommitted", text::list(&checkpoint.uncommitted_files))
        .section("Concerns", checkpoint.concerns.iter().map(Concern::describe))
        .field("Changed since", &checkpoint.difference)
        .field("Outside the touch set", text::list(&checkpoint.touch_set_violations))
        .field("Touch set", checkpoint.touch_set_patterns.join(", "))
        .field("Conflicting files", text::list(&checkpoint.conflict_files))
        .field("Conflicts with", text::list(&checkpoint.conflicts_with))
        .field("Last output", &checkpoint.log_tail)
        .field("Next", super::calls::describe(&checkpoint.actions, &checkpoint.job_name))
        .into()
}

pub fn plan_line(plan: &Plan) -> String {
    let merged = plan.jobs.iter().filter(|job| job.state() == job_state::Enum::Merged).count();
    let jobs = text::count(plan.jobs.len(), "job");
    format!("{} [{}] {merged} of {jobs} merged", plan.name, plan.state().as_str_name())
}

pub fn plan(plan: &Plan) -> Lines {
    let tests = if plan.test_command.is_empty() { "none, so jobs merge untested" } else { &plan.tests() };
    let state = match plan.state() {
        plan_state::Enum::Unspecified => "",
        plan_state::Enum::Pending => "pending, awaiting approval (mc_plan_approve)",
        state => state.as_str_name(),
    };
    Lines::new(format!("Plan: {}", plan.name))
        .field("ID", &plan.id)
        .field("Status", state)
        .field("Error", &plan.error)
        .field("Paused", &plan.standstill)
        .optional("Usage", plan.usage.as_ref().map(|usage| &usage.text))
        .field("Mode", plan.mode().as_str_name())
        .field("Base branch", &plan.base_branch)
        .field("Integration branch", &plan.integration_branch)
        .field("Finish", plan.finish().as_str_name())
        .field("Pull request", &plan.pr_url)
        .field("Tests", tests)
        .field("Jobs at once", plan.max_parallel)
        .line(if plan.asks_permissions {
            "Its agents will stop to ask the user for permissions."
        } else {
            ""
        })
        .section("Jobs", plan.jobs.iter().map(job_line))
        .section("Checkpoints, for mc_plan_approve", plan.checkpoints.iter().map(checkpoint))
}

pub fn attention_item(item: &AttentionItem) -> String {
    Lines::new(format!("{} [{}]: {}", item.subject(), item.attention().as_str_name(), item.reason))
        .optional("Holds up", (item.holds_up > 0).then(|| text::count(item.holds_up as usize, "job")))
        .field("Next", super::calls::describe(&item.actions, &item.job_name))
        .into()
}

pub fn refusal(refusal: &Refusal) -> String {
    format!("{}: {}", refusal.name, refusal.message)
}
