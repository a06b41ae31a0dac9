//! The text of a pull request that the train has tested.

use super::summary::{Style, Summary};
use crate::model::{
    CheckOutcome, CheckResult, CommitId, Job, Recipe, TestRun,
    job::commit_messages,
    text::{joined, paragraphs},
};

impl Summary {
    /// The body for a plan's jobs, in Markdown.
    pub fn pull_request_body(&self, tests: &str) -> String {
        let landed = self
            .stories
            .iter()
            .map(|story| &story.job)
            .filter(|job| job.work.landing().is_some_and(|landing| landing.reverter().is_none()));
        paragraphs([
            tests.to_owned(),
            format!("## Jobs\n\n{}", self.render(Style::Markdown)),
            closings(landed),
        ])
    }
}

/// The body for jobs of no plan, in Markdown. `tests` may be empty.
pub fn body(jobs: &[&Job], tests: &str) -> String {
    let account = |job: &&Job| {
        let report =
            commit_messages::account(job).or(job.attempts.report()).map_or("", |report| &report.message);
        if jobs.len() == 1 {
            report.to_owned()
        } else {
            paragraphs([format!("## {}", job.name), report.to_owned()])
        }
    };
    paragraphs(jobs.iter().map(account).chain([closings(jobs.iter().copied()), tests.to_owned()]))
}

/// `run` is the green run on the commit's tree, if one is known.
pub fn tests_section(recipe: &Recipe, tip: &CommitId, run: Option<&TestRun>) -> String {
    let command = recipe.printable_line();
    let line = |check: &CheckResult| match &check.outcome {
        CheckOutcome::LeftOut(_) => format!("- Left out: `{}`", check.name),
        CheckOutcome::Passed | CheckOutcome::Failed => format!("- `{}`", check.name),
    };
    let tests = match (run, recipe.written()) {
        (_, Some([])) => "None were run.".to_owned(),
        (Some(run), Some([_])) if !run.checks.is_empty() => {
            format!("Passed on the tree of {tip}:\n\n```sh\n{}\n```", command.trim())
        }
        (Some(run), _) => {
            format!("Passed on the tree of {tip}:\n\n{}", joined(run.checks.iter().map(line), "\n"))
        }
        (None, _) => format!("Not known to pass on the tree of {tip}:\n\n```sh\n{}\n```", command.trim()),
    };
    format!("## Tests\n\n{tests}")
}

fn closings<'a>(jobs: impl Iterator<Item = &'a Job>) -> String {
    let issues = jobs.filter_map(|job| job.spec.options.issue);
    issues.map(|number| format!("Closes #{number}")).collect::<Vec<_>>().join("\n")
}
