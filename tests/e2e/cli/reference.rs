//! Generates docs/cli.md from the commands' own definitions.

use std::{env, fs};

use clap::{Arg, Command, Parser};
use mission::cli::Cli;

use crate::sandbox::project;

const INTRODUCTION: &str = "# Command line

<!-- Generated. To update: UPDATE_DOCS=1 scripts/test cli::reference -->

Every command takes these two options, and starts the daemon if it needs one.

| Option | Meaning |
|---|---|
| `-C DIR` | Run as if started in DIR. Files that you name are relative to it |
| `--json` | Print the daemon's reply as proto3 JSON with defaults shown, one line for each message |

| Exit status | Meaning |
|---|---|
| 0 | Done |
| 1 | Refused or failed. The error goes to stderr, with a stable reason such as `[AGENT_BUSY]` |
| 2 | Bad usage |
| 3 | What was waited for paused, failed or was cancelled |
| 124 | Timed out |

Waits and reads carry on across a restart of the daemon. Colour appears on terminals only, and
`NO_COLOR` turns it off. Put `--` before a name or prompt that starts with a dash.
";

/// Every visible command, each before its own subcommands.
fn commands(parent: &Command) -> Vec<&Command> {
    let visible =
        parent.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help");
    visible.flat_map(|command| [command].into_iter().chain(commands(command))).collect()
}

fn examples(command: &Command) -> Vec<String> {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    help.lines().filter_map(|line| line.strip_prefix("  ")).map(str::to_owned).collect()
}

fn row(arg: &Arg) -> String {
    let short = arg.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    let mut meaning = arg.get_help().unwrap_or_else(|| panic!("{arg} has no help")).to_string();
    if arg.get_action().takes_values() {
        let values: Vec<_> =
            arg.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).collect();
        if !values.is_empty() {
            meaning += &format!(". One of {}", values.join(", "));
        }
        if let [default] = arg.get_default_values() {
            meaning += &format!(". Default: `{}`", default.display());
        }
        if matches!(arg.get_action(), clap::ArgAction::Append) && !arg.is_positional() {
            meaning += ". Repeatable";
        }
    }
    format!("| `{short}{arg}` | {meaning} |\n")
}

fn section(command: &Command) -> String {
    let name = command.get_bin_name().unwrap();
    let about =
        command.get_long_about().or(command.get_about()).unwrap().to_string().replacen("\n\n", ". ", 1);
    let args = command
        .get_arguments()
        .filter(|arg| !arg.is_global_set() && !arg.is_hide_set() && arg.get_id() != "help");
    let rows: String = args.map(row).collect();
    let mut text =
        format!("\n{} {name}\n\n{}.\n", "#".repeat(name.split(' ').count()), about.trim_end_matches('.'));
    for alias in command.get_visible_aliases() {
        text += &format!("\nAlso `mission {alias}`.\n");
    }
    if !rows.is_empty() {
        text += &format!("\n| Argument | Meaning |\n|---|---|\n{rows}");
    }
    match examples(command).join("\n") {
        examples if examples.is_empty() => text,
        examples => format!("{text}\n```sh\n{examples}\n```\n"),
    }
}

#[test]
fn the_reference_matches_the_commands() {
    let page = INTRODUCTION.to_owned()
        + &commands(&mission::cli::command()).into_iter().map(section).collect::<String>();
    let path = project("docs/cli.md");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "run: UPDATE_DOCS=1 scripts/test cli::reference");
}

#[test]
fn every_command_has_examples_and_they_all_parse() {
    let cli = mission::cli::command();
    for command in
        cli.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help")
    {
        assert!(!examples(command).is_empty(), "{} has no example", command.get_name());
    }
    for example in commands(&cli).into_iter().chain([&cli]).flat_map(examples) {
        let start = example.find("-- mission").map_or_else(|| example.find("mission ").unwrap(), |at| at + 3);
        let ours = example[start..].split([')', '|', '>', '#']).next().unwrap();
        // An example may name its command inside another program's quotes.
        let words = shlex::split(ours).or_else(|| shlex::split(ours.split('\'').next()?)).unwrap();
        if let Err(error) = Cli::try_parse_from(words) {
            panic!("{example}\n{error}");
        }
    }
}
