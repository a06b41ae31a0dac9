//! The text of a plan's pull request.

use crate::model::{id::CommitId, plan::Plan, text, world::World};

impl World {
    /// The jobs with their reports, and the test result, in Markdown.
    pub fn pull_request_body(&self, plan: &Plan, tip: &CommitId, passed: bool) -> String {
        let jobs = self.jobs_of(plan).map(|job| {
            let report = job
                .account()
                .or(job.final_report())
                .map(|report| format!(": {}", text::one_line(&report.message, 600)));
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
