//! The command line. Each command turns its arguments into one request and prints the reply; the
//! rules are the daemon's.

mod agent;
mod answer;
mod cleanup;
mod complete;
mod daemon;
mod events;
mod help;
mod hook;
mod input;
mod inspect;
mod jobs;
mod launch;
mod merge;
mod outcome;
mod output;
mod plan;
mod review;
mod session;
mod setup;
mod test;
mod tmux;
mod train;
mod view;
mod wait;

use std::{env, path::PathBuf, process::ExitCode};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, ValueHint};

use self::{
    outcome::CliResult,
    session::{GlobalOptions, Session},
};

/// Run many coding agents at once in tmux, and land their work through a tested merge train
#[derive(Parser)]
#[command(name = "mission", version, after_help = help::OVERVIEW, max_term_width = 110)]
pub struct Cli {
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    #[arg(help_heading = "Global options")]
    dir: Option<PathBuf>,
    /// Print the daemon's reply as JSON, one line for each message
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    New(Box<launch::New>),
    Launch(Box<launch::LaunchArgs>),
    #[command(visible_alias = "ls")]
    Jobs(jobs::Jobs),
    Status(jobs::Status),
    Overview(jobs::Overview),
    Attention(jobs::Attention),
    Summary(jobs::Summary),
    Dash(setup::Dash),
    #[command(visible_alias = "logs")]
    Capture(inspect::Capture),
    Attach(inspect::Attach),
    Diff(inspect::Diff),
    Path(inspect::Path),
    Exec(inspect::Exec),
    Review(review::Review),
    Comment(review::Comment),
    Wait(wait::Wait),
    Send(agent::Send),
    Answer(answer::Answer),
    Seen(agent::Seen),
    Explain(agent::Explain),
    Resume(agent::Resume),
    Report(agent::Report),
    Land(train::Land),
    Revert(train::Revert),
    Test(test::Test),
    Train(train::Train),
    Radar(train::Radar),
    Sync(merge::Sync),
    Merge(merge::Merge),
    Pr(merge::Pr),
    Prs(merge::Prs),
    /// Run jobs with dependencies, and merge them into one tested branch
    #[command(subcommand, after_help = plan::EXAMPLES)]
    Plan(plan::Plan),
    #[command(visible_alias = "stop")]
    Kill(cleanup::Kill),
    #[command(visible_alias = "rm")]
    Cleanup(cleanup::Cleanup),
    Trash(cleanup::Trash),
    Restore(cleanup::Restore),
    Events(events::Events),
    Init(setup::Init),
    Doctor(setup::Doctor),
    Integrate(setup::Integrate),
    Mcp(setup::Mcp),
    Skill(setup::Skill),
    Schema(setup::Schema),
    TmuxInit(tmux::TmuxInit),
    Completions(complete::Completions),
    /// Start, stop or inspect the daemon. Any other command starts it when needed
    #[command(subcommand, after_help = daemon::EXAMPLES)]
    Daemon(daemon::Daemon),
    #[command(hide = true)]
    Hook(hook::Hook),
    #[command(hide = true)]
    ManPages(help::ManPages),
    #[command(subcommand, hide = true)]
    Tmux(tmux::Tmux),
}

fn with_grouped_help() -> clap::Command {
    help::grouped(Cli::command())
}

/// The whole command line, with all that clap adds to it.
pub fn command() -> clap::Command {
    let mut command = with_grouped_help();
    command.build();
    command
}

pub fn main() -> ExitCode {
    complete::answer_shell(command);
    let parsed = with_grouped_help().try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches));
    let Cli { dir, json, command } = match parsed {
        Ok(cli) => cli,
        // An agent would take status 2 from its hook for a refusal.
        Err(_) if env::args_os().nth(1).is_some_and(|word| word == "hook") => return ExitCode::SUCCESS,
        Err(usage) => usage.exit(),
    };
    let outcome = match command {
        Command::Daemon(daemon::Daemon::Run { detached }) => daemon::run(detached),
        command => block_on(command.run(&GlobalOptions { dir, json })),
    };
    outcome.unwrap_or_else(outcome::Failure::print).into()
}

fn block_on(command: impl Future<Output = CliResult>) -> CliResult {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(command);
    // A read of stdin that is still pending must not keep the process alive.
    runtime.shutdown_background();
    outcome
}

impl Command {
    /// Some commands work without the daemon, or must not start it.
    async fn run(self, options: &GlobalOptions) -> CliResult {
        match self {
            Self::Completions(command) => command.run(),
            Self::Daemon(command) => command.run(options).await,
            Self::Doctor(command) => command.run(options).await,
            Self::Hook(command) => command.run(options).await,
            Self::ManPages(command) => command.run(Cli::command()),
            Self::Skill(command) => command.run(options),
            Self::Tmux(command) => command.run(options).await,
            Self::TmuxInit(command) => command.run(options).await,
            command => command.call(&options.connect().await?).await,
        }
    }

    async fn call(self, session: &Session) -> CliResult {
        macro_rules! dispatch {
            ($($variant:ident)*) => {
                match self {
                    Self::Plan(command) => command.run(session).await,
                    $(Self::$variant(command) => command.run(session).await,)*
                    // They are named, so that a new command does not compile until it is run somewhere.
                    Self::Completions(_) | Self::Daemon(_) | Self::Doctor(_) | Self::Hook(_)
                    | Self::ManPages(_) | Self::Skill(_) | Self::Tmux(_) | Self::TmuxInit(_) => {
                        unreachable!("`run` takes the commands that need no session")
                    }
                }
            };
        }
        dispatch! {
            New Launch Jobs Status Overview Attention Summary Dash Capture Attach Diff Path Exec Review Comment
            Wait Send Answer Seen Explain Resume Report Land Revert Test Train Radar Sync Merge Pr Prs Kill Cleanup
            Trash Restore Events Init Integrate Mcp Schema
        }
    }
}
