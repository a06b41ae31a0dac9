//! The files that `mission init` writes.

use super::profiles::PREFERRED;
use crate::model::History;

pub const EXAMPLE_PLAN_FILE: &str = "mission-plan.yaml";

/// From this many files on, spare worktrees are worth their disk space.
const LARGE: usize = 5000;

pub fn config(
    agent: Option<&str>,
    has_checks: bool,
    history: History,
    files: usize,
    installs: &[String],
) -> String {
    let setup = setup(installs);
    let spares = match files {
        LARGE.. => format!(
            "# With {files} files, a checkout takes a while. Spares are checked out ahead of time.\n# spares: 2\n\n"
        ),
        _ => String::new(),
    };
    let other = PREFERRED[1];
    let agent = agent.map_or(format!("# agent: {}", PREFERRED[0]), |agent| format!("agent: {agent}"));
    let tests = if has_checks {
        "# By default those are the project's own, from its CI. `mission test --list` shows them. To replace them:"
    } else {
        "# None was detected, and the train will not run without one. `testCommand: \"\"` merges untested."
    };
    format!(
        r#"# mission's settings for this repository. Every key is optional.
# `mission schema config` prints the JSON Schema, with all of them.

# The agent for jobs that name none.
{agent}

# The train moves a branch only to a tree on which the checks pass.
{tests}
# checks:
#   - {{name: lint, run: make lint}}
#   - {{name: tests, run: make test}}
# testTimeout: 10m

# Remove a job's pane and worktree once it has merged. Its record and its diff stay.
autoCleanup: true

# So many of a plan's jobs may wait for you while others start in their place.
maxWaiting: 5

# maxParallel: 3       # running jobs in one plan
# repair: 0            # times that a conflict or a red test goes back to the agent
# fallback: [{other}]    # agents that take a job over after a long usage limit
# budget: {{time: 2h}}   # caps for each job: tokens, cost and time
# placement: session   # a tmux session for each job, or a window

train:
  history: {history:<10}  # what lands for a job: merge, squash or rebase
  # slots: 1           # test runs at once
  # batch: 32          # the most jobs that one run tests

# review:
#   paths: [.github]   # a job that changes one of these waits for you
#   by: {other}          # an agent that reviews each finished job

{spares}{setup}"#
    )
}

/// The block stays a comment, as the detected install is faster: a slot repeats it only when it must.
fn setup(installs: &[String]) -> String {
    let heading = "# What each worktree needs that git does not hold.";
    let example = "# worktreeSetup:\n#   copyFiles: [.env]";
    if installs.is_empty() {
        return format!("{heading}\n{example}\n");
    }
    let advice = "# Test slots install the dependencies as below. So do jobs, once your checkout has them.\n\
                  # Set `commands` only to do something else.";
    format!("{heading}\n{advice}\n{example}\n#   commands: {}\n", serde_json::Value::from(installs))
}

/// Without an installed agent, the example uses `shell`, so that it still runs.
pub fn plan(has_agent: bool) -> String {
    let (agent, first, second) = match has_agent {
        true => (
            "",
            "Write docs/overview.md, a one-page tour of this codebase.",
            "Link docs/overview.md from the README.",
        ),
        false => (
            "agent: shell     # runs each prompt as a script\n",
            "mkdir -p docs && git ls-files > docs/overview.md",
            "echo 'See docs/overview.md.' >> README.md",
        ),
    };
    format!(
        r#"# Try `mission plan check {EXAMPLE_PLAN_FILE}`, then `mission plan run {EXAMPLE_PLAN_FILE} --wait`.
name: "docs: add an overview"
finish: branch   # or pr, or merge
{agent}jobs:
  - name: overview
    prompt: {first}
    touchSet: ["docs/**"]   # all that it may change

  - name: link
    prompt: {second}
    dependsOn: [overview]   # starts once that has merged
    touchSet: [README.md]
"#
    )
}
