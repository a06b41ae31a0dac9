//! Looking at a job's work: `capture`, `attach`, `diff`, `path` and `exec`.

use std::{ffi::OsString, os::unix::process::CommandExt, process::Command};

use clap::{Args, ValueHint};
use console::Term;

use super::{
    input::JobName,
    outcome::{CliResult, Failure},
    output,
    session::Session,
    tmux, view,
};
use crate::{
    client::persist,
    model::text,
    proto::{CaptureRequest, DiffRequest},
};

/// Print a job's pane as it looks on screen
#[derive(Args)]
#[command(after_help = "Examples:
  mission capture fix-login --lines 40
  mission capture fix-login --after 120 --json  # only what is new; the reply has nextSeq")]
pub struct Capture {
    #[command(flatten)]
    name: JobName,
    /// At most this many of the newest lines. Default: 100
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    lines: Option<u32>,
    /// Only lines that appeared or changed since the reply that gave this nextSeq
    #[arg(long, value_name = "SEQ")]
    after: Option<u64>,
}

pub async fn capture(args: Capture, session: &Session) -> CliResult {
    let request = CaptureRequest {
        name: args.name.get(),
        lines: args.lines.unwrap_or_default(),
        after: args.after,
        ..session.request()
    };
    session.show(&persist!(session, jobs.capture(request))?, |reply| {
        if reply.dropped {
            output::warn("some lines after that cursor are no longer kept");
        }
        text::plain(&reply.text)
    })
}

/// Go to a job's pane
#[derive(Args)]
#[command(after_help = "Examples:
  mission attach fix-login
  mission attach fix-login --print")]
pub struct Attach {
    #[command(flatten)]
    name: JobName,
    /// Print the tmux command in place of running it
    #[arg(long)]
    print: bool,
}

pub async fn attach(args: Attach, session: &Session) -> CliResult {
    let request = session.job(args.name.get());
    let reply = persist!(session, jobs.attach(request))?;
    if args.print || session.json {
        return session.show(&reply, |reply| text::plain(&reply.command));
    }
    if reply.argv.iter().any(|word| word == "switch-client") {
        tmux::remember_origin().await?;
    }
    become_command(&reply.argv, &[])
}

/// Print the path of a job's worktree
#[derive(Args)]
#[command(after_help = "Examples:
  cd \"$(mission path fix-login)\"")]
pub struct Path {
    #[command(flatten)]
    name: JobName,
}

pub async fn path(args: Path, session: &Session) -> CliResult {
    let request = session.job(args.name.get());
    session.show(&persist!(session, jobs.enter(request))?, |reply| reply.worktree.clone())
}

/// Run a command or a shell in a job's worktree, with the job's variables
#[derive(Args)]
#[command(after_help = "Examples:
  mission exec fix-login
  mission exec fix-login -- npm test
  mission exec fix-login -- sh -c 'npm run dev -- --port $MISSION_PORT'")]
pub struct Exec {
    #[command(flatten)]
    name: JobName,
    /// The command, whose exit status becomes this one's. Default: your shell
    #[arg(last = true, value_hint = ValueHint::CommandName)]
    command: Vec<OsString>,
}

pub async fn exec(args: Exec, session: &Session) -> CliResult {
    let request = session.job(args.name.get());
    become_command(&persist!(session, jobs.enter(request))?.argv, &args.command)
}

/// It returns only if the command cannot be run.
fn become_command(argv: &[String], more: &[OsString]) -> CliResult {
    let Some((program, args)) = argv.split_first() else {
        return Err(Failure::new("the daemon named no command"));
    };
    let error = Command::new(program).args(args).args(more).exec();
    Err(Failure::new(format!("cannot run {program}: {error}")))
}

/// Show a job's own changes, uncommitted and untracked files included. It works after a landing or a cleanup too
#[derive(Args)]
#[command(after_help = "Examples:
  mission diff fix-login --stat
  mission diff fix-login -- src/auth")]
pub struct Diff {
    #[command(flatten)]
    name: JobName,
    /// A summary by file in place of the patch
    #[arg(long)]
    stat: bool,
    /// Only these paths, from the repository's root
    #[arg(last = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<String>,
}

pub async fn diff(args: Diff, session: &Session) -> CliResult {
    let request =
        DiffRequest { name: args.name.get(), stat: args.stat, paths: args.paths, ..session.request() };
    session.page(&persist!(session, jobs.diff(request))?, |reply| match reply.diff.as_str() {
        // In a pipe it is a patch, which must keep its carriage returns to apply.
        patch if !Term::stdout().is_term() => patch.to_owned(),
        "" => "No changes.".to_owned(),
        patch => view::patch(patch),
    })
}
