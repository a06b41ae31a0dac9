//! A job: what it was asked to do, where it works, and how far it has come.
//!
//! This is also its stored form, which `store::tests` pins.

mod attempt;
mod life;
mod run;

use std::{path::PathBuf, sync::Arc};

pub use attempt::{Attempt, AttemptCause};
pub use run::{Exit, Opening, Pane, Run};
use serde::{Deserialize, Serialize};

use super::{
    agent::Agent,
    attention::Notice,
    checkpoint::Failure,
    error::{Reason, Result},
    id::{Branch, CommitId, JobId, PlanId, TestRunId, Time},
    name::Name,
    pull_request::PullRequest,
    report::Report,
    settings::{Mode, Settings},
    state::JobState,
    words,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Repo {
    /// The git directory that all its worktrees share. It is the repository's identity.
    pub git_dir: PathBuf,
    /// The user's checkout, from which settings and copied files come.
    pub checkout: PathBuf,
}

/// Where a job's pane opens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terminal {
    pub socket: PathBuf,
    /// The launcher's own pane, beside which a window opens.
    pub beside: Option<super::id::PaneId>,
}

words! {
    pub enum Relationship { Subagent, Fork }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    pub parent: JobId,
    pub root: JobId,
    pub relationship: Relationship,
}

/// What is fixed when a job is created. Its prompt and environment are stored apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub agent: Arc<Agent>,
    pub model: Option<String>,
    pub mode: Mode,
    pub plan_file: Option<String>,
    pub touch_set: Vec<String>,
    pub settings: Settings,
    pub label: String,
    pub lineage: Option<Lineage>,
    pub request_id: String,
}

/// A job's place in its plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Membership {
    pub plan: PlanId,
    pub depends_on: Vec<JobId>,
    pub priority: i32,
    /// The length of the longest dependency chain that starts here.
    pub chain: u32,
    /// Jobs whose touch sets overlap this one's, and that must not be unmerged beside it.
    pub excludes: Vec<JobId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    pub path: PathBuf,
    pub branch: Branch,
    /// The branch was the user's before it was the job's, so it is never deleted.
    pub adopted: bool,
    pub base: CommitId,
    pub target: Option<Branch>,
    /// What we copied or linked in, from the worktree's root.
    pub provided: Vec<String>,
    /// The checkout's virtualenvs among that. The runner puts a layer in the place of each.
    #[serde(default)]
    pub virtualenvs: Vec<String>,
    /// What the person should know about how it was set up.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// False from the recorded intent until the worktree is whole.
    pub ready: bool,
}

/// A place in the train's queue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub target: Branch,
    pub commit: CommitId,
    pub since: Time,
    /// Orders the queue, where several arrive in one instant.
    pub place: u64,
    /// A person asked to try again: red verdicts from before then no longer count.
    pub retried: Option<Time>,
    /// Why the train cannot move.
    pub hold: Option<Failure>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub target: Branch,
    /// The job's commit that was merged.
    pub taken: CommitId,
    /// The target's commit that brought it in.
    pub landed: CommitId,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Review {
    #[default]
    NotAsked,
    /// At `pre_merge`, for this reason.
    Waiting(String),
}

/// A failure on its way back to the agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repair {
    pub failure: Failure,
    pub note: String,
}

/// The most messages that may wait for one job.
pub const MAX_QUEUED: usize = 100;

/// A message that waits to be typed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    pub text: String,
    /// It is mission's own, and so no reason to reopen a job that has completed.
    pub automatic: bool,
}

impl Letter {
    pub fn automatic(text: impl ToString) -> Self {
        Self { text: text.to_string(), automatic: true }
    }
}

/// A recorded intent to clean up, whose work is already in the trash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    /// Delete the branch, if it is still at this commit.
    pub delete_branch_at: Option<CommitId>,
}

/// A request that is under way, and that the next daemon must finish or undo.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pending {
    Sync,
    Merge(Landing),
}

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
    pub state: JobState,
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
    pub review: Review,
    pub failure: Option<Failure>,
    pub repair: Option<Repair>,
    /// Automatic repair rounds used.
    pub repairs: u32,
    /// Files that have been in conflict, and must not land with markers in them.
    pub conflicted: Vec<String>,
    /// Paths outside the touch set that a person has accepted.
    pub accepted: Vec<String>,
    /// It goes to the train when it completes, though it is in no plan.
    pub lands: bool,
    pub ticket: Option<Ticket>,
    /// The test run that last decided its fate.
    pub decided_by: Option<TestRunId>,
    pub landing: Option<Landing>,
    pub pull_request: Option<PullRequest>,
    pub notice: Option<Notice>,
    /// Messages for the agent's next idle moment.
    pub outbox: Vec<Letter>,
    /// It has been reminded to report in this attempt.
    pub nudged: bool,
    /// The commit that we last pushed, and so may replace.
    pub pushed: Option<CommitId>,
    pub pending: Option<Pending>,
    pub removal: Option<Removal>,
}

impl Job {
    pub fn new(id: JobId, name: Name, repo: Repo, terminal: Terminal, spec: Spec, now: Time) -> Self {
        Self {
            id,
            serial: 0,
            name,
            repo,
            terminal,
            spec: Arc::new(spec),
            member: None,
            created: now,
            state: JobState::Queued,
            state_since: now,
            workspace: None,
            port: None,
            run: None,
            attempt: 0,
            attempts: Vec::new(),
            report: None,
            needs_review: None,
            review: Review::NotAsked,
            failure: None,
            repair: None,
            repairs: 0,
            conflicted: Vec::new(),
            accepted: Vec::new(),
            lands: false,
            ticket: None,
            decided_by: None,
            landing: None,
            pull_request: None,
            notice: None,
            outbox: Vec::new(),
            nudged: false,
            pushed: None,
            pending: None,
            removal: None,
        }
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
            Reason::WrongState.because(format!("job \"{}\" is {} and has no worktree", self.name, self.state))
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
        self.landing.as_ref().filter(|landing| landing.target == *target).map(|landing| &landing.taken)
    }

    /// One shell word that names it, for commands that we suggest. A name must not pass for a flag.
    pub fn quoted(&self) -> String {
        if self.name.starts_with('-') { self.id.to_string() } else { super::text::shell_word(&self.name) }
    }

    pub fn is_starting(&self) -> bool {
        self.run.as_ref().is_some_and(Run::is_starting)
    }

    pub fn pane(&self) -> Option<&Pane> {
        self.run.as_ref()?.pane.as_ref()
    }

    /// The run whose process has started and not ended.
    pub fn live_run(&self) -> Option<&Run> {
        self.run.as_ref().filter(|run| run.pane.is_some() && run.exit.is_none())
    }

    pub fn live_run_id(&self) -> Option<super::id::RunId> {
        self.live_run().and(self.run_id())
    }

    pub fn run_id(&self) -> Option<super::id::RunId> {
        self.run.as_ref().map(|run| super::id::RunId { job: self.id, number: run.number })
    }
}
