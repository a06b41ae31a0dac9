//! A plan: jobs that merge into one integration branch. This is also its stored form.

pub mod graph;

use serde::{Deserialize, Serialize};

use super::{budget::BudgetUse, words};
use crate::model::{
    Branch, CommitId, Failure, JobId, Name, Part, PlanId, Reason, Repo, RequestKey, Result, Settings,
    Terminal, Ticket, Time,
};

words! {
    pub enum PlanState { Pending, Running, Paused, Merging, CreatingPr, Completed, Failed, Canceled }
}

impl PlanState {
    pub fn is_live(self) -> bool {
        !matches!(self, Self::Completed | Self::Failed | Self::Canceled)
    }

    /// Nothing more happens without a person.
    pub fn is_at_rest(self) -> bool {
        !matches!(self, Self::Running | Self::Merging | Self::CreatingPr)
    }
}

words! {
    pub enum PlanMode { Autopilot, Copilot, Supervisor }
}

words! {
    pub enum Finish { Pr, Merge, Branch }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum PrePr {
    NotReached,
    Waiting,
    Cleared,
}

/// Whether the integration branch exists.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Integration {
    Intended,
    Made,
    Gone,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub id: PlanId,
    pub serial: u64,
    pub name: Name,
    pub repo: Repo,
    pub terminal: Terminal,
    pub mode: PlanMode,
    pub finish: Finish,
    pub settings: Settings,
    pub base_branch: Option<Branch>,
    pub base_commit: CommitId,
    /// The commits of the base branch that were merged into its own branch since.
    pub synced: Vec<CommitId>,
    pub branch: Branch,
    /// Where its branch stood after the latest landing, or when a person was last asked to finish.
    pub tip: Option<CommitId>,
    pub integration: Integration,
    pub jobs: Vec<JobId>,
    #[serde(flatten)]
    pub request: RequestKey,
    pub created: Time,
    pub state: PlanState,
    pub state_since: Time,
    pub pre_pr: PrePr,
    /// Why it could not finish, or why it failed.
    pub failure: Option<Failure>,
    /// In the train: for the base branch to finish, or for its own branch to sync.
    pub ticket: Option<Ticket>,
    /// Why the train turned the last sync away.
    pub sync_failure: Option<Failure>,
    /// When a person last asked it to try finishing again.
    pub retried: Option<Time>,
    pub test_runs: u32,
    /// The commit of its branch that has passed the tests, and so may go to a pull request.
    pub tested: Option<CommitId>,
    /// Where its result has landed, through the train or by the person's own merge.
    pub landing: Option<Part>,
    /// The commit of its branch that a review has last shown.
    pub looked_at: Option<CommitId>,
    /// How it was to finish, while `mission land` takes its result another way.
    pub finish_before_landing: Option<(Finish, Option<Branch>)>,
    /// The forge may have opened a pull request that we never heard of.
    pub pr_attempted: bool,
    /// The URL of its pull request, which is the key in `World::pull_requests`.
    pub pull_request: Option<String>,
    /// For all of its jobs together.
    pub budget_use: BudgetUse,
}

impl Plan {
    pub fn enter(&mut self, state: PlanState, now: Time) {
        if self.state != state {
            self.state = state;
            self.state_since = now;
        }
        if !state.is_live() {
            self.ticket = None;
            // `--into` is for one landing.
            if let Some((_, Some(base))) =
                self.finish_before_landing.take().filter(|_| self.finish == Finish::Merge)
            {
                self.base_branch = Some(base);
            }
        }
    }

    /// Makes it finish on another branch. If it waits in the old one's queue, it leaves that.
    pub fn change_base(&mut self, base: Branch) {
        if self.base_branch.as_ref() != Some(&base) {
            self.ticket.take_if(|ticket| Some(&ticket.target) == self.base_branch.as_ref());
            self.base_branch = Some(base);
        }
    }

    pub fn require_live(&self) -> Result<()> {
        if self.state.is_live() {
            return Ok(());
        }
        let error = Reason::WrongState.because(format!("the plan \"{}\" is {}", self.name, self.state));
        Err(error.hint("start another with `mission plan run FILE`"))
    }

    /// It ended without completing, and its branch goes to the trash.
    pub fn is_abandoned(&self) -> bool {
        matches!(self.state, PlanState::Canceled | PlanState::Failed)
    }

    /// It has completed, and its result is on no branch but its own.
    pub fn awaits_landing(&self) -> bool {
        let has_result = self.state == PlanState::Completed && self.integration == Integration::Made;
        has_result && self.finish == Finish::Branch && self.landing.is_none()
    }

    pub fn is_syncing(&self) -> bool {
        self.ticket.as_ref().is_some_and(|ticket| ticket.target == self.branch && !ticket.tests_target)
    }
}
