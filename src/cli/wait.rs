//! `mission wait`.

use clap::Args;

use super::{
    complete,
    input::{JobNames, Timeout},
    outcome::{CliResult, Exit},
    session::Session,
    view,
};
use crate::proto::WaitRequest;

/// Wait until jobs finish, need a person, or reach an outcome that you name
#[derive(Args)]
#[command(after_help = "Examples:
  mission wait api ui --timeout 30m
  mission wait --all
  mission wait api ui --any
  mission wait api --until merged,conflict")]
pub struct Wait {
    #[command(flatten)]
    jobs: JobNames,
    /// Every job of this repository that is not merged or stopped
    #[arg(long, conflicts_with_all = ["names", "after_baseline"])]
    all: bool,
    /// Statuses, as `mission jobs` prints them, or states, activities or attention levels. Default:
    /// settled, which is finished or in need of a person
    #[arg(long, value_name = "OUTCOME", value_delimiter = ',', add = complete::outcomes())]
    until: Vec<String>,
    /// Return at the first job that matches, not the last
    #[arg(long)]
    any: bool,
    /// Match only what happens after this waitBaseline, from `status --json` or `send --json`
    #[arg(long, value_name = "BASELINE")]
    after_baseline: Option<String>,
    #[command(flatten)]
    timeout: Timeout,
}

pub async fn run(args: Wait, session: &Session) -> CliResult {
    let request = WaitRequest {
        names: args.jobs.names,
        all: args.all,
        until: args.until,
        any: args.any,
        after_baseline: args.after_baseline.unwrap_or_default(),
        ..session.request()
    };
    let reply = args.timeout.bound(session.wait(request, args.timeout.timeout)).await??;
    session.show(&reply, |reply| match (&reply.job, args.any || reply.jobs.len() < 2) {
        (None, _) => "There is no job to wait for.".to_owned(),
        (Some(job), true) => view::job::outcome(job),
        _ => view::job::outcomes(&reply.jobs),
    })?;
    Ok(Exit::Unmet.unless(reply.ok))
}
