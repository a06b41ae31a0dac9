//! The text of a pull request that the train has tested.

use super::summary::{Style, Summary};
use crate::model::{id::CommitId, job::Job, settings::Recipe, text::paragraphs};

impl Summary {
    /// The body for a plan's jobs, in Markdown.
    pub fn pull_request_body(&self, tests: &str) -> String {
        let landed = self.stories.iter().map(|story| &story.job).filter(|job| job.landing.is_some());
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
        let report = job.account().or(job.report.as_ref()).map_or("", |report| &report.message);
        if jobs.len() == 1 {
            report.to_owned()
        } else {
            paragraphs([format!("## {}", job.name), report.to_owned()])
        }
    };
    paragraphs(jobs.iter().map(account).chain([closings(jobs.iter().copied()), tests.to_owned()]))
}

pub fn tests_section(recipe: &Recipe, tip: &CommitId, passed: bool) -> String {
    let tests = match &recipe.command {
        Some(command) if !recipe.is_untested() => {
            let verdict = if passed { "Passed" } else { "Not known to pass" };
            format!("{verdict} on the tree of {tip}:\n\n```sh\n{}\n```", command.trim())
        }
        _ => "None were run.".to_owned(),
    };
    format!("## Tests\n\n{tests}")
}

fn closings<'a>(jobs: impl Iterator<Item = &'a Job>) -> String {
    let issues = jobs.filter_map(|job| job.spec.options.issue);
    issues.map(|number| format!("Closes #{number}")).collect::<Vec<_>>().join("\n")
}
