//! A job: what it was asked to do, where it works, and how far it has come.
//!
//! It is made of parts that are grouped by how long they live. Code outside `model` reads them, and changes them
//! only through methods. This is also its stored form, which `store::tests` pins.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{
    Activity, Attention, Branch, Failure, History, JobId, Name, Notice, PlanId, Reason, Recipe, Repo, Result,
    RunId, Settings, Terminal, Ticket, Time, budget::BudgetUse, job::state::JobState, text,
};

mod agent_state;
mod attempt;
pub mod auto_cleanup;
pub mod backlog;
pub mod commit_messages;
pub mod handover;
mod landing;
mod life;
mod message;
pub mod objection;
pub mod outbox;
pub mod parking;
mod phase;
mod proposal;
pub mod report;
mod request;
pub mod review;
mod run;
pub mod sleep;
mod spec;
pub mod spending;
pub mod state;
pub mod trash;
pub mod trial;
pub mod turns;
mod work;
mod workspace;

pub use agent_state::{AgentState, OpenQuestion, QuestionKind};
pub use attempt::{Attempt, AttemptCause, Attempts};
pub use backlog::Backlog;
pub use commit_messages::OwnMessage;
pub use handover::Handover;
pub use landing::{Landing, MergeRecord, MergeStatus};
pub use life::{agent_never_ran, has_crashed, is_agent_unneeded};
pub use message::{MAX_QUEUED, QueuedMessage};
pub use parking::{Parking, Retries, WakeStage};
pub use phase::{Phase, Repair, Start};
pub use proposal::{Delivery, Proposal, Round};
pub use request::{LandRequest, Tests};
pub use run::{Exit, InstallTurn, Opening, Pane, Run, Typing};
pub use spec::{JobOptions, Lineage, Membership, Relationship, Role, Spec};
pub use spending::{Cap, Meter, Spending};
pub use work::{WayOut, Work};
pub use workspace::{Removal, Snapshot, Workspace, WorktreeRemoval};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    /// Orders jobs by creation.
    pub serial: u64,
    pub name: Name,
    pub repo: Repo,
    pub terminal: Terminal,
    pub created: Time,
    pub spec: Arc<Spec>,
    pub role: Role,
    pub member: Option<Membership>,
    pub backlog: Backlog,
    pub phase: Phase,
    pub state_since: Time,
    pub attempts: Attempts,
    pub agent: AgentState,
    pub workspace: Option<Workspace>,
    pub work: Work,
    pub spending: Spending,
    pub notice: Option<Notice>,
    pub removal: Option<Removal>,
}

impl Job {
    /// It is queued for its launch.
    pub fn new(
        id: JobId,
        name: Name,
        repo: Repo,
        terminal: Terminal,
        spec: Spec,
        role: Role,
        now: Time,
    ) -> Self {
        let budget_use = BudgetUse::new(spec.settings.unattended.budget);
        Self {
            id,
            serial: 0,
            name,
            repo,
            terminal,
            created: now,
            spec: Arc::new(spec),
            role,
            member: None,
            backlog: Backlog::default(),
            phase: Phase::Queued(Start::Launch),
            state_since: now,
            attempts: Attempts::default(),
            agent: AgentState::default(),
            workspace: None,
            work: Work::default(),
            spending: Spending { budget_use, ..Spending::default() },
            notice: None,
            removal: None,
        }
    }

    pub fn state(&self) -> JobState {
        self.phase.state()
    }

    pub fn failure(&self) -> Option<&Failure> {
        if let Phase::Failed(failure) | Phase::Stopped(Some(failure)) = &self.phase {
            Some(failure)
        } else {
            None
        }
    }

    /// The failure that its running agent has yet to be told of.
    pub fn repair(&self) -> Option<&Repair> {
        if let Phase::AwaitingRepair(repair) = &self.phase { Some(repair) } else { None }
    }

    /// Why it waits for a person's approval.
    pub fn review(&self) -> Option<&str> {
        if let Phase::InReview { why, .. } = &self.phase { Some(why) } else { None }
    }

    pub fn ticket(&self) -> Option<&Ticket> {
        if let Phase::InTrain { ticket, .. } = &self.phase { Some(ticket) } else { None }
    }

    /// Its agent has its task, and has not finished it.
    pub fn is_at_work(&self) -> bool {
        self.phase == Phase::Running
    }

    /// Its agent has ended a turn without finishing, and nothing is about to start another.
    pub fn is_idle(&self) -> bool {
        let rests = matches!(self.agent.activity(), Activity::Idle | Activity::Done | Activity::Failed);
        self.is_at_work() && rests && self.agent.outbox.is_empty()
    }

    pub fn plan(&self) -> Option<PlanId> {
        self.member.as_ref().map(|member| member.plan)
    }

    pub fn depends_on(&self) -> &[JobId] {
        self.member.as_ref().map_or(&[], |member| &member.depends_on)
    }

    pub fn is_sandboxed(&self) -> bool {
        self.settings().unattended.sandbox
    }

    pub fn settings(&self) -> &Settings {
        &self.spec.settings
    }

    /// The tests that its work must pass.
    pub fn recipe(&self) -> &Recipe {
        match self.work.request().map(|request| &request.tests) {
            Some(Tests::Replaced(recipe)) => recipe,
            Some(Tests::Own | Tests::Skip) | None => &self.settings().recipe,
        }
    }

    pub fn history(&self) -> History {
        self.work.request().and_then(|request| request.history).unwrap_or(self.settings().history)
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

    /// The branch that its work is bound for, here or on the remote.
    pub fn target(&self) -> Option<&Branch> {
        let proposed = self.work.proposal().map(|proposal| &proposal.base.branch);
        let requested = self.work.request().and_then(|request| request.into.as_ref());
        let own = self.workspace.as_ref().and_then(|workspace| workspace.target.as_ref());
        let wanted = self.backlog.workspace().and_then(|workspace| workspace.target.as_ref());
        proposed.or(requested).or(own).or(wanted).or(self.work.landing().map(|landing| &landing.target))
    }

    /// Its target, unless another branch is named.
    pub fn target_or(&self, into: Option<Branch>) -> Result<Branch> {
        self.require_workspace()?;
        into.or_else(|| self.target().cloned()).ok_or_else(|| {
            let error = format!("job \"{}\" did not start from a branch, so it has no target", self.name);
            Reason::NoTarget.because(error).hint("merge or land it with --into BRANCH")
        })
    }

    /// The branch whose queue it enters.
    pub fn queue_branch(&self) -> Result<Branch> {
        self.target_or(self.work.proposal().map(|proposal| proposal.branch.clone()))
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

    /// Its agent gets no further until a person replies.
    pub fn ask(&mut self, kind: QuestionKind, text: impl ToString, now: Time) {
        let level = if kind == QuestionKind::Fault { Attention::Error } else { Attention::InputRequired };
        self.raise(level, text.to_string(), now);
        self.agent.question = Some(OpenQuestion { kind, text: text.to_string() });
    }

    pub fn mark_answered(&mut self) {
        self.notice = None;
        self.agent.question = None;
    }

    pub fn mark_seen(&mut self) {
        self.notice = None;
        self.agent.question.take_if(|question| question.kind == QuestionKind::Unclear);
    }

    /// Records a part of its set-up that failed without stopping it. Each is raised once.
    pub fn warn_of_set_up(&mut self, warning: &str, now: Time) {
        let Some(workspace) = &mut self.workspace else { return };
        if !workspace.warnings.iter().any(|known| known == warning) {
            workspace.warnings.push(warning.to_owned());
            self.raise(Attention::Warning, warning, now);
        }
    }

    /// Gives it its place in a plan.
    pub fn enrol(&mut self, member: Membership) {
        if self.phase.is_unstarted() && !member.depends_on.is_empty() {
            self.phase = Phase::WaitingForDependencies;
        }
        self.member = Some(member);
    }

    /// For a repository that has been moved.
    pub fn set_repo(&mut self, repo: Repo) {
        self.repo = repo;
    }

    /// Its next pane opens there.
    pub fn set_terminal(&mut self, terminal: Terminal) {
        self.terminal = terminal;
    }

    pub fn set_workspace(&mut self, workspace: Option<Workspace>) {
        self.workspace = workspace;
        self.backlog.workspace = None;
    }

    /// `None` calls off a removal that was only to undo a half-made job.
    pub fn set_removal(&mut self, removal: Option<Removal>) {
        self.removal = removal;
    }

    /// For `plan update`. Caps that were raised by hand stay, unless the new spec changes the budget too.
    pub fn replace_spec(&mut self, spec: Spec) {
        let budget = spec.settings.unattended.budget;
        if budget != self.settings().unattended.budget {
            self.spending.budget_use.budget = budget;
        }
        self.spec = Arc::new(spec);
    }

    pub fn live_run_id(&self) -> Option<RunId> {
        self.agent.live_run().and(self.run_id())
    }

    pub fn run_id(&self) -> Option<RunId> {
        self.agent.run.as_ref().map(|run| RunId { job: self.id, number: run.number })
    }
}
