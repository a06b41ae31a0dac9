//! A lead agent's slash commands.

use std::path::PathBuf;

use super::part::{MARK, Part};

pub struct Command {
    pub name: &'static str,
    pub description: &'static str,
    pub instruction: &'static str,
}

const fn command(name: &'static str, description: &'static str, instruction: &'static str) -> Command {
    Command { name, description, instruction }
}

const ALL: &[Command] = &[
    command(
        "mc",
        "Show what all jobs are doing",
        "Call mc_overview. Say first what needs me, then the rest.",
    ),
    command("mc-jobs", "List the jobs", "Call mc_jobs and show the jobs with their states."),
    command(
        "mc-launch",
        "Launch an agent on a task",
        "Call mc_launch with a short name and a prompt that can be followed without this conversation.",
    ),
    command(
        "mc-status",
        "Show one job",
        "Call mc_status for the job, and say what it is doing or waiting for.",
    ),
    command(
        "mc-attention",
        "List what needs a person",
        "Call mc_attention, and say what to do about each item.",
    ),
    command(
        "mc-attach",
        "Show how to reach a job's pane",
        "Call mc_attach for the job and show me the command.",
    ),
    command(
        "mc-plan",
        "Split a task into parallel jobs",
        "Split the task into jobs with dependsOn and a touchSet each, and start them with mc_plan.",
    ),
    command(
        "mc-land",
        "Test and merge finished jobs",
        "Call mc_land for the jobs, and tell me how each fared.",
    ),
    command(
        "mc-cleanup",
        "Remove finished jobs",
        "Call mc_cleanup for the jobs. Their work goes to the trash.",
    ),
];

/// `format` gives a command's path in the agent's folder, and its text.
pub fn files(format: fn(&Command) -> (String, String)) -> impl Iterator<Item = (PathBuf, Part)> {
    ALL.iter().map(format).map(|(path, text)| (path.into(), Part::File(text)))
}

/// The format that Claude Code and OpenCode read.
pub fn markdown(Command { name, description, instruction }: &Command) -> (String, String) {
    let text = format!("---\n# {MARK}\ndescription: {description}\n---\n{instruction}\n\n$ARGUMENTS\n");
    (format!("commands/{name}.md"), text)
}
