//! `mission events`.

use std::pin::pin;

use clap::Args;
use console::style;
use futures::TryStreamExt;

use super::{
    complete,
    outcome::{CliResult, Exit, Failure},
    output::{self, Reader},
    session::Session,
    view,
};
use crate::proto::{Event, EventsRequest, coverage};

/// Print the journal of everything that happened
#[derive(Args)]
#[command(after_help = "Examples:
  mission events --follow
  mission events --kind 'job.*' --job api
  mission events --after 120 --json")]
pub struct Events {
    /// Only events after this one. Exits 1 if they are no longer all kept
    #[arg(long, value_name = "SEQ")]
    after: Option<u64>,
    /// Go on printing events as they happen
    #[arg(short, long)]
    follow: bool,
    /// Only kinds that match these globs, such as job.state or 'plan.*'
    #[arg(long, value_name = "GLOB")]
    kind: Vec<String>,
    /// Only this plan's events
    #[arg(long, add = complete::plans())]
    plan: Option<String>,
    /// Only these jobs' events
    #[arg(long, value_name = "NAME", add = complete::jobs())]
    job: Vec<String>,
    /// Every repository
    #[arg(long)]
    all: bool,
}

pub async fn run(args: Events, session: &Session) -> CliResult {
    let mut events = pin!(session.events(EventsRequest {
        dir: session.scope(args.all),
        after: args.after,
        follow: args.follow,
        kinds: args.kind,
        plan: args.plan.unwrap_or_default(),
        jobs: args.job,
        from_now: false,
    }));
    while let Some(event) = events.try_next().await? {
        if output::emit(session.json, &event, describe)? == Reader::Gone {
            break;
        }
        let gap = match event.coverage() {
            coverage::Enum::Unspecified | coverage::Enum::Complete => continue,
            coverage::Enum::CursorAhead => "the cursor is newer than the journal",
            coverage::Enum::HistoryLost => "events after the cursor are no longer kept",
            coverage::Enum::Unavailable => "the journal is damaged",
        };
        let coverage = event.coverage().as_str_name();
        return Err(Failure::new(format!(
            "{gap} ({coverage})\nhint: without --after, all that is kept is printed"
        )));
    }
    Ok(Exit::Done)
}

fn describe(event: &Event) -> String {
    if event.coverage.is_some() {
        return String::new();
    }
    let subject = if event.job_name.is_empty() { &event.plan_id } else { &event.job_name };
    let details = [view::name(subject), view::word(&event.value), view::line(&event.message)];
    let when = style(format!("{:>6}  {:>8}", event.seq, view::time::relative(event.time))).dim();
    format!("{when}  {:<17}  {}", event.kind, view::joined(details, "  "))
}
