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

use self::{outcome::CliResult, session::GlobalOptions};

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
        Command::Daemon(daemon::Daemon::Run { detached }) => daemon::run_in_foreground(detached),
        command => block_on(run(command, &GlobalOptions { dir, json })),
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

async fn run(command: Command, options: &GlobalOptions) -> CliResult {
    let session = options.connect();
    match command {
        Command::New(args) => launch::new(*args, &session.await?).await,
        Command::Launch(args) => launch::launch(*args, &session.await?).await,
        Command::Jobs(args) => jobs::list(args, &session.await?).await,
        Command::Status(args) => jobs::status(args, &session.await?).await,
        Command::Overview(args) => jobs::overview(args, &session.await?).await,
        Command::Attention(args) => jobs::attention(args, &session.await?).await,
        Command::Summary(args) => jobs::summary(args, &session.await?).await,
        Command::Dash(args) => setup::dash(args, &session.await?).await,
        Command::Capture(args) => inspect::capture(args, &session.await?).await,
        Command::Attach(args) => inspect::attach(args, &session.await?).await,
        Command::Diff(args) => inspect::diff(args, &session.await?).await,
        Command::Path(args) => inspect::path(args, &session.await?).await,
        Command::Exec(args) => inspect::exec(args, &session.await?).await,
        Command::Review(args) => review::review(args, &session.await?).await,
        Command::Comment(args) => review::comment(args, &session.await?).await,
        Command::Wait(args) => wait::run(args, &session.await?).await,
        Command::Send(args) => agent::send(args, &session.await?).await,
        Command::Answer(args) => answer::run(args, &session.await?).await,
        Command::Seen(args) => agent::seen(args, &session.await?).await,
        Command::Explain(args) => agent::explain(args, &session.await?).await,
        Command::Resume(args) => agent::resume(args, &session.await?).await,
        Command::Report(args) => agent::report(args, &session.await?).await,
        Command::Land(args) => train::land(args, &session.await?).await,
        Command::Revert(args) => train::revert(args, &session.await?).await,
        Command::Test(args) => test::run(args, &session.await?).await,
        Command::Train(args) => train::train(args, &session.await?).await,
        Command::Radar(train::Radar) => train::radar(&session.await?).await,
        Command::Sync(args) => merge::sync(args, &session.await?).await,
        Command::Merge(args) => merge::merge(args, &session.await?).await,
        Command::Pr(args) => merge::pr(args, &session.await?).await,
        Command::Prs(args) => merge::prs(args, &session.await?).await,
        Command::Plan(command) => plan::run(command, &session.await?).await,
        Command::Kill(args) => cleanup::kill(args, &session.await?).await,
        Command::Cleanup(args) => cleanup::cleanup(args, &session.await?).await,
        Command::Trash(cleanup::Trash) => cleanup::trash(&session.await?).await,
        Command::Restore(args) => cleanup::restore(args, &session.await?).await,
        Command::Events(args) => events::run(args, &session.await?).await,
        Command::Init(setup::Init) => setup::init(&session.await?).await,
        Command::Integrate(args) => setup::integrate(args, &session.await?).await,
        Command::Mcp(setup::Mcp) => setup::mcp(&session.await?).await,
        Command::Schema(args) => setup::schema(args, &session.await?).await,
        // These work without the daemon, or must not start it.
        Command::Doctor(args) => setup::doctor(args, options).await,
        Command::Skill(setup::Skill) => setup::skill(options),
        Command::TmuxInit(tmux::TmuxInit) => tmux::tmux_init(options).await,
        Command::Completions(args) => complete::completions(args),
        Command::Daemon(command) => daemon::run(command, options).await,
        Command::Hook(args) => hook::run(args, options).await,
        Command::ManPages(args) => help::man_pages(args, Cli::command()),
        Command::Tmux(command) => tmux::run(command, options).await,
    }
}
