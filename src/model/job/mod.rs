//! A job: what it was asked to do, where it works, and how far it has come.
//!
//! This is also its stored form, which `store::tests` pins.

mod activity;
mod attempt;
mod auto_cleanup;
mod commit_messages;
mod handover;
mod life;
mod message;
mod outbox;
mod parking;
mod phase;
mod proposal;
pub mod report;
pub mod review;
mod run;
mod spec;
mod spending;
pub mod state;
pub mod trash;
mod workspace;

use std::sync::Arc;

pub use attempt::{Attempt, AttemptCause};
pub use commit_messages::OwnMessage;
pub use handover::Handover;
pub use message::{MAX_QUEUED, QueuedMessage};
pub use parking::{Parking, Retries, WakeStage};
use phase::Phase;
pub use phase::Repair;
pub use proposal::{Delivery, Proposal, Round};
pub use run::{Exit, Opening, Pane, Run, Typing};
use serde::{Deserialize, Serialize};
pub use spec::{JobOptions, Lineage, Membership, Relationship, Spec};
pub use spending::{Cap, Meter};
pub use workspace::{Landing, MergeStatus, Pending, Removal, Snapshot, Workspace, WorktreeRemoval};

use self::{report::Report, state::JobState};
use super::{
    budget::BudgetUse,
    error::{Reason, Result},
    failure::Failure,
    id::{Branch, CommitId, JobId, PlanId, RunId, TestRunId, Time},
    job::review::ReviewRecord,
    name::Name,
    notice::{Attention, Notice},
    pull_request::PullRequest,
    repo::{Repo, Terminal},
    settings::Settings,
    text,
    train::ticket::Ticket,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    /// Orders jobs by creation.
    pub serial: u64,
    pub name: Name,
    pub repo: Repo,
    pub terminal: Terminal,
    pub spec: Arc<Spec>,
    pub member: Option<Membership>,
    pub created: Time,
    /// Only the methods in `life.rs` change it.
    #[serde(flatten)]
    phase: Phase,
    pub state_since: Time,
    pub workspace: Option<Workspace>,
    pub port: Option<u16>,
    pub run: Option<Run>,
    /// The number of its latest attempt.
    pub attempt: u32,
    /// Oldest first. The store keeps them in a table of their own.
    #[serde(default)]
    pub attempts: Vec<Arc<Attempt>>,
    pub report: Option<Report>,
    /// Why its work must be read before it lands.
    pub needs_review: Option<String>,
    /// Automatic repair rounds used.
    pub repairs: u32,
    /// Files that have been in conflict, and must not land with markers in them.
    pub conflicted: Vec<String>,
    /// All the paths that its work changed when the train last turned it away.
    #[serde(default)]
    pub ejected_paths: Vec<String>,
    /// The commit message that a person has given for its next landing.
    #[serde(default)]
    pub message: Option<String>,
    /// The job whose work it takes out again.
    #[serde(default)]
    pub reverts: Option<JobId>,
    /// It was started to write a plan.
    #[serde(default)]
    pub drafts_plan: bool,
    /// The job whose work it was started to review.
    #[serde(default)]
    pub reviews: Option<JobId>,
    #[serde(default)]
    pub review_record: ReviewRecord,
    /// Paths outside the touch set that a person has accepted.
    pub accepted: Vec<String>,
    /// It goes to the train when it completes, though it is in no plan.
    pub lands: bool,
    /// The test run that last decided its fate.
    pub decided_by: Option<TestRunId>,
    pub landing: Option<Landing>,
    pub pull_request: Option<PullRequest>,
    pub notice: Option<Notice>,
    /// Messages for the agent's next idle moment.
    pub outbox: Vec<QueuedMessage>,
    /// It has been reminded to report in this attempt.
    pub nudged: bool,
    /// The commit that we last pushed, and so may replace.
    pub pushed: Option<CommitId>,
    #[serde(default)]
    pub proposal: Option<Proposal>,
    /// What its pull request has taken from it, oldest first.
    #[serde(default)]
    pub deliveries: Vec<Delivery>,
    pub pending: Option<Pending>,
    pub removal: Option<Removal>,
    #[serde(default)]
    pub parking: Option<Parking>,
    #[serde(default)]
    pub setbacks: Option<Retries>,
    /// What its agent was asked since it last finished a turn. Kept only for an agent that `forgets_cut_turns`.
    #[serde(default)]
    open_prompts: Vec<String>,
    #[serde(default)]
    pub handover: Option<Handover>,
    #[serde(default)]
    pub meter: Meter,
    #[serde(default)]
    #[serde(rename = "allowance")]
    pub budget_use: BudgetUse,
    /// The budget that keeps its agent from working.
    #[serde(default)]
    pub cap: Option<Cap>,
}

impl Job {
    pub fn new(id: JobId, name: Name, repo: Repo, terminal: Terminal, spec: Spec, now: Time) -> Self {
        Self {
            id,
            serial: 0,
            name,
            repo,
            terminal,
            budget_use: BudgetUse::new(spec.settings.unattended.budget),
            spec: Arc::new(spec),
            member: None,
            created: now,
            phase: Phase::Queued,
            state_since: now,
            workspace: None,
            port: None,
            run: None,
            attempt: 0,
            attempts: Vec::new(),
            report: None,
            needs_review: None,
            repairs: 0,
            conflicted: Vec::new(),
            ejected_paths: Vec::new(),
            message: None,
            reverts: None,
            drafts_plan: false,
            reviews: None,
            review_record: ReviewRecord::default(),
            accepted: Vec::new(),
            lands: false,
            decided_by: None,
            landing: None,
            pull_request: None,
            notice: None,
            outbox: Vec::new(),
            nudged: false,
            pushed: None,
            proposal: None,
            deliveries: Vec::new(),
            pending: None,
            removal: None,
            parking: None,
            setbacks: None,
            open_prompts: Vec::new(),
            handover: None,
            meter: Meter::default(),
            cap: None,
        }
    }

    pub fn state(&self) -> JobState {
        self.phase.state()
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.phase.failure()
    }

    /// The failure that its agent has yet to be told of.
    pub fn repair(&self) -> Option<&Repair> {
        self.phase.repair()
    }

    /// Why it waits for a person's approval.
    pub fn review(&self) -> Option<&str> {
        self.phase.review()
    }

    pub fn ticket(&self) -> Option<&Ticket> {
        self.phase.ticket()
    }

    /// Its agent has its task, and has not finished it.
    pub fn is_at_work(&self) -> bool {
        self.phase == Phase::Running
    }

    pub fn plan(&self) -> Option<PlanId> {
        self.member.as_ref().map(|member| member.plan)
    }

    pub fn depends_on(&self) -> &[JobId] {
        self.member.as_ref().map_or(&[], |member| &member.depends_on)
    }

    pub fn settings(&self) -> &Settings {
        &self.spec.settings
    }

    pub fn ready_workspace(&self) -> Option<&Workspace> {
        self.workspace.as_ref().filter(|workspace| workspace.ready)
    }

    pub fn require_workspace(&self) -> Result<&Workspace> {
        let none = || {
            Reason::WrongState.because(format!(
                "job \"{}\" is {} and has no worktree",
                self.name,
                self.state()
            ))
        };
        self.ready_workspace().ok_or_else(none)
    }

    /// The branch that it merges into, unless another is named.
    pub fn target_or(&self, into: Option<Branch>) -> Result<Branch> {
        into.or(self.require_workspace()?.target.clone()).ok_or_else(|| {
            let error = format!("job \"{}\" did not start from a branch, so it has no target", self.name);
            Reason::NoTarget.because(error).hint("merge or land it with --into BRANCH")
        })
    }

    /// Its commit that this branch holds already, perhaps as a squash.
    pub fn taken_by(&self, target: &Branch) -> Option<&CommitId> {
        let landed = |target: &Branch| {
            self.landing.as_ref().filter(|landing| landing.target == *target).map(|landing| &landing.taken)
        };
        let Some(proposal) = self.proposal_on(target) else { return landed(target) };
        let pushed = if proposal.builds_on_head { self.deliveries.last() } else { None };
        proposal.tested.as_ref().or(pushed).map(|delivery| &delivery.work).or(landed(&proposal.base.branch))
    }

    /// One shell word that names it, for commands that we suggest. A name must not pass for a flag.
    pub fn quoted(&self) -> String {
        if self.name.starts_with('-') { self.id.to_string() } else { text::shell_word(&self.name) }
    }

    /// Raises a notice that `seen` can clear, unless a more urgent one stands.
    pub fn raise(&mut self, level: Attention, reason: impl ToString, since: Time) {
        self.raise_notice(Notice::new(level, reason, since));
    }

    pub fn raise_notice(&mut self, notice: Notice) {
        if self.notice.as_ref().is_none_or(|standing| standing.level <= notice.level) {
            self.notice = Some(notice);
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

    pub fn is_starting(&self) -> bool {
        self.run.as_ref().is_some_and(Run::is_starting)
    }

    /// Its last process has ended.
    pub fn has_exited(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.exit.is_some())
    }

    pub fn pane(&self) -> Option<&Pane> {
        self.run.as_ref()?.pane.as_ref()
    }

    /// The run whose process has started and not ended.
    pub fn live_run(&self) -> Option<&Run> {
        self.run.as_ref().filter(|run| run.pane.is_some() && run.exit.is_none())
    }

    pub fn live_run_id(&self) -> Option<RunId> {
        self.live_run().and(self.run_id())
    }

    pub fn run_id(&self) -> Option<RunId> {
        self.run.as_ref().map(|run| RunId { job: self.id, number: run.number })
    }
}
