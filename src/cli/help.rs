//! The top-level help, which lists the commands by task, and the man pages.

use std::path::PathBuf;

use clap::Args;

use super::outcome::{CliResult, Exit};

pub const OVERVIEW: &str = "\
Examples:
  mission init                       # write .mission.yaml and an example plan
  mission new 'Fix the login bug'    # an agent in its own worktree and pane
  mission attention                  # who needs you
  mission review fix-login-bug       # read its work
  mission land fix-login-bug --wait  # test, then merge

`mission COMMAND --help` has a command's options and examples.

Exit status: 0 done; 1 refused or failed; 2 bad usage; 3 what was waited for paused, failed or
was cancelled; 124 timed out.";

/// In the order of a day's work. Each command has a few words here, and its own help says more.
const GROUPS: &[(&str, &[(&str, &str)])] = &[
    (
        "Start work",
        &[
            ("new", "Start an agent on a task, in its own worktree and pane"),
            ("launch", "The same, under a name that you choose"),
            ("plan", "Run jobs with dependencies, and merge them into one tested branch"),
        ],
    ),
    (
        "See where things stand",
        &[
            ("dash", "Open the dashboard"),
            ("jobs", "List the jobs"),
            ("attention", "List what needs you"),
            ("status", "Show one job"),
            ("overview", "Show plans, jobs and what to do next"),
            ("summary", "Tell what landed, what did not, and what it cost"),
            ("wait", "Wait until jobs finish or need you"),
        ],
    ),
    (
        "Work with an agent",
        &[
            ("answer", "Answer its question or permission request"),
            ("send", "Type a message to it"),
            ("attach", "Go to its pane"),
            ("capture", "Print its screen"),
            ("exec", "Run a command or a shell in its worktree"),
            ("path", "Print the path of its worktree"),
            ("resume", "Continue its session, or hand its job to another agent"),
            ("seen", "Clear its call for attention"),
        ],
    ),
    (
        "Review and land",
        &[
            ("review", "Read a job's work, then approve it or send comments back"),
            ("diff", "Show a job's own changes"),
            ("comment", "Draft a comment on a line"),
            ("land", "Merge jobs if the tests pass, here or as a pull request"),
            ("test", "Run the checks that work must pass, or list them"),
            ("train", "Show the merge train and its test logs"),
            ("radar", "Forecast conflicts"),
            ("sync", "Bring the target's new commits into a job"),
            ("revert", "Take a landed job's work out again"),
            ("merge", "Merge a job without tests"),
            ("pr", "Open a pull request without tests"),
            ("prs", "List the jobs' pull requests"),
        ],
    ),
    (
        "Stop and tidy up",
        &[
            ("kill", "Stop agents"),
            ("cleanup", "Move jobs to the trash"),
            ("trash", "List the trash"),
            ("restore", "Bring a job back from the trash"),
        ],
    ),
    (
        "Set up",
        &[
            ("init", "Write .mission.yaml and an example plan"),
            ("doctor", "Check the tools, the config and the repository"),
            ("tmux-init", "Add the keys, the status line and window marks to tmux"),
            ("integrate", "Let an agent that you start by hand lead others"),
            ("completions", "Print a shell's completion script"),
        ],
    ),
    (
        "For agents and scripts",
        &[
            ("report", "Say how the job that you are in is going"),
            ("mcp", "Serve the tools over MCP"),
            ("skill", "Print the guide for a lead agent"),
            ("events", "Print the journal"),
            ("explain", "Show how an agent's screen and hooks are read"),
            ("schema", "Print the JSON Schema of the config or of a plan"),
            ("daemon", "Start, stop or inspect the daemon"),
        ],
    ),
];

/// Lists the commands by task. clap has headings for options, and none for commands.
pub fn grouped(command: clap::Command) -> clap::Command {
    let heading = command.get_styles().get_header();
    let literal = command.get_styles().get_literal();
    let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (title, members) in GROUPS {
        template.push_str(&format!("\n{heading}{title}:{heading:#}\n"));
        for (name, purpose) in *members {
            let aliases =
                command.find_subcommand(name).into_iter().flat_map(clap::Command::get_visible_aliases);
            let names = [*name].into_iter().chain(aliases).collect::<Vec<_>>().join(", ");
            template.push_str(&format!("  {literal}{names:15}{literal:#}{purpose}\n"));
        }
    }
    let template = format!("{template}\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}

/// Write a man page for each command
#[derive(Args)]
pub struct ManPages {
    /// An existing folder
    folder: PathBuf,
}

pub fn man_pages(args: ManPages, command: clap::Command) -> CliResult {
    clap_mangen::generate_to(command, args.folder)?;
    Ok(Exit::Done)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_is_in_one_group() {
        let mut grouped: Vec<_> =
            GROUPS.iter().flat_map(|(_, members)| *members).map(|(name, _)| *name).collect();
        let command = crate::cli::command();
        let shown =
            command.get_subcommands().filter(|inner| !inner.is_hide_set() && inner.get_name() != "help");
        let mut shown: Vec<_> = shown.map(clap::Command::get_name).collect();
        grouped.sort_unstable();
        shown.sort_unstable();
        assert_eq!(grouped, shown);
    }
}
