//! A plan: jobs that merge into one integration branch. This is also its stored form.

use serde::{Deserialize, Serialize};

use super::{
    checkpoint::Failure,
    id::{Branch, CommitId, JobId, PlanId, Time},
    job::{Repo, Terminal, Ticket},
    name::Name,
    pull_request::PullRequest,
    settings::Settings,
    state::PlanState,
    text, words,
    world::World,
};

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
    pub branch: Branch,
    pub integration: Integration,
    pub jobs: Vec<JobId>,
    pub request_id: String,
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
    /// `gh` may have opened a pull request that we never heard of.
    pub pr_attempted: bool,
    pub pull_request: Option<PullRequest>,
}

impl World {
    /// The jobs with their reports, and the test result, in Markdown.
    pub fn pull_request_body(&self, plan: &Plan, tip: &CommitId, passed: bool) -> String {
        let jobs = self.jobs_of(plan).map(|job| {
            let report =
                job.final_report().map(|report| format!(": {}", text::one_line(&report.message, 600)));
            match job.landing {
                Some(_) => format!("- **{}**{}", job.name, report.unwrap_or_default()),
                None => format!("- ~~{}~~ was skipped", job.name),
            }
        });
        let tests = match &plan.settings.recipe.command {
            Some(command) if !plan.settings.recipe.is_untested() => {
                let verdict = if passed { "Passed" } else { "Not known to pass" };
                format!("{verdict} on the tree of {tip}:\n\n```sh\n{}\n```", command.trim())
            }
            _ => "None were run.".to_owned(),
        };
        format!("## Tests\n\n{tests}\n\n## Jobs\n\n{}", jobs.collect::<Vec<_>>().join("\n"))
    }
}

impl Plan {
    pub fn enter(&mut self, state: PlanState, now: Time) {
        if self.state != state {
            (self.state, self.state_since) = (state, now);
        }
        if !state.is_live() {
            self.ticket = None;
        }
    }

    /// Makes it finish on another branch. If it waits in the old one's queue, it leaves that.
    pub fn change_base(&mut self, base: Branch) {
        if self.base_branch.as_ref() != Some(&base) {
            self.ticket.take_if(|ticket| Some(&ticket.target) == self.base_branch.as_ref());
            self.base_branch = Some(base);
        }
    }

    pub fn is_syncing(&self) -> bool {
        self.ticket.as_ref().is_some_and(|ticket| ticket.target == self.branch)
    }
}
