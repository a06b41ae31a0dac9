//! Says what is wrong with a red target: its failing tests, and the commit that broke them.

use super::driver::Driver;
use crate::{
    git::Git,
    model::{
        CheckOutcome, Failure, FailureKind, Point, Result, RunResult, Scope, TestRun, text,
        train::{
            Candidate, Order, Verdict,
            narrow::sample,
            origin::{self, Origin},
        },
    },
};

/// How many of the target's own commits are searched.
const DEPTH: usize = 64;
const CONFINED: &str = "It ran in the sandbox, where a check has no network, so what it downloads belongs in `worktreeSetup.commands`";
const NEVER_GREEN: &str = "It has never passed in a slot, which may lack some set-up: run `mission doctor --tests`, or choose the checks yourself with `checks`";

impl Driver<'_> {
    /// `red` is a whole run on the tip. The inner error is a run that must be made first.
    pub async fn examine_red_tip(
        &self,
        git: &Git,
        red: &TestRun,
        is_confined: bool,
    ) -> Result<Result<Failure, Order>> {
        let place = format!(" on {} itself, so no job is to blame", self.queue_id.target);
        let mut failure = self.evidence(FailureKind::BaseRed, red, &place).await?;
        let failed = Vec::from_iter(red.failed_check().map(|check| check.key));
        let results = self.engine.state.check_results(&self.queue_id.git_dir, failed).await?;
        let has_passed = results.iter().any(|(_, result)| result.outcome == CheckOutcome::Passed);
        // What has never passed in the sandbox most likely lacks the network, and no commit has broken it.
        let found = if is_confined && !has_passed && red.failed_tests.is_empty() {
            Ok(None)
        } else {
            self.find_origin(git, red).await?
        };
        let origin = match found {
            Ok(origin) => origin,
            Err(order) => return Ok(Err(order)),
        };
        let is_never_green = !has_passed && origin.is_none();
        let more =
            [origin.as_deref(), is_confined.then_some(CONFINED), is_never_green.then_some(NEVER_GREEN)];
        failure.message =
            text::joined([&*failure.message].into_iter().chain(more.into_iter().flatten()), ". ");
        Ok(Ok(failure))
    }

    /// A sentence on where the failure began, if that can be told.
    async fn find_origin(&self, git: &Git, red: &TestRun) -> Result<Result<Option<String>, Order>> {
        // Each step of a search for a hang would take the whole timeout.
        let Some(check) = red.failed_check().filter(|_| red.result == RunResult::Failed && !self.is_trial)
        else {
            return Ok(Ok(None));
        };
        let scope = Scope::Narrow {
            check: check.key,
            tests: sample(&red.failed_tests).into_iter().take(1).collect(),
        };
        let mut commits: Vec<(Point, String)> = Vec::new();
        let mut ends_with_a_green = false;
        for commit in git.first_parents(&red.commit, DEPTH).await? {
            let runs = self.engine.state.runs_on(&self.queue_id.git_dir, &commit.0.tree, red.recipe).await?;
            let passes = |run: &TestRun| {
                run.checks.iter().any(|one| one.key == check.key && one.outcome == CheckOutcome::Passed)
            };
            ends_with_a_green = runs.iter().any(|run| run.scope == Scope::Whole && passes(run));
            commits.push(commit);
            if ends_with_a_green {
                break;
            }
        }
        let mut passes = vec![Some(false)];
        for (point, _) in commits.iter().skip(1) {
            let run = self
                .known
                .runs_on(&point.tree, red.recipe)
                .iter()
                .rfind(|run| run.scope == scope && run.started >= red.started);
            let verdict = run.map(|run| run.result.verdict());
            if verdict == Some(None) {
                return Ok(Ok(None));
            }
            passes.push(verdict.map(|verdict| verdict == Some(Verdict::Green)));
        }
        Ok(match origin::find(&passes) {
            Origin::Test(at) => Err(Order {
                candidate: Candidate { point: commits[at].0.clone(), entries: Vec::new() },
                scope,
            }),
            Origin::At(at) => {
                Ok(Some(format!("That began with {} ({})", commits[at].0.commit.short(), commits[at].1)))
            }
            Origin::Earlier => Ok(commits.last().filter(|_| ends_with_a_green).map(|(point, _)| {
                format!(
                    "{} has passed before and fails now, so the cause may lie outside the repository. Once that is over, `mission land` tries again",
                    point.commit.short()
                )
            })),
        })
    }
}
