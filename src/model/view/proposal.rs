//! The text of a plan's pull request.

use super::summary::{Style, Summary};
use crate::model::{id::CommitId, plan::Plan};

impl Summary {
    /// The test result and the plan's summary, in Markdown.
    pub fn pull_request_body(&self, plan: &Plan, tip: &CommitId, passed: bool) -> String {
        let tests = match &plan.settings.recipe.command {
            Some(command) if !plan.settings.recipe.is_untested() => {
                let verdict = if passed { "Passed" } else { "Not known to pass" };
                format!("{verdict} on the tree of {tip}:\n\n```sh\n{}\n```", command.trim())
            }
            _ => "None were run.".to_owned(),
        };
        format!("## Tests\n\n{tests}\n\n## Jobs\n\n{}", self.render(Style::Markdown))
    }
}
