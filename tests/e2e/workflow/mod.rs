//! The whole workflow as a lead agent sees it, through `mission mcp`.

pub mod bridge;
pub mod github;
pub mod lead;

mod jobs;
mod launch_options;
mod merge;
mod plan_finish;
mod plan_modes;
mod plans;
mod proposals;
mod protocol;
mod pull_requests;
mod reports;
mod setup;
mod states;
mod sync;
mod touch_sets;
mod workers;

/// The code blocks of one language in a page of the manual.
pub fn examples(page: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(crate::sandbox::project(page)).unwrap();
    let blocks = text.split("```").skip(1).step_by(2);
    blocks.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).map(Into::into).collect()
}
