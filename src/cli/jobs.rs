//! The commands that say where things stand: `jobs`, `status`, `overview`, `attention` and `summary`.

use std::time::Duration;

use clap::Args;

use super::{
    complete,
    input::{JobName, choice},
    outcome::CliResult,
    session::Session,
    view,
};
use crate::{
    client::persist,
    model::text,
    proto::{ListAttentionRequest, ListJobsRequest, OverviewRequest, SummaryRequest, job_state, job_status},
};

/// List the jobs, most urgent first
#[derive(Args)]
#[command(after_help = "Examples:
  mission jobs
  mission jobs --status waiting,error
  mission jobs --all --json")]
pub struct Jobs {
    /// Only jobs with one of these words in the STATUS column
    #[arg(long, value_delimiter = ',', value_parser = choice(job_status::Enum::as_str_name))]
    status: Vec<i32>,
    /// Every repository
    #[arg(long)]
    all: bool,
    /// For scripts: only jobs whose JSON has one of these states
    #[arg(long, value_delimiter = ',', value_parser = choice(job_state::Enum::as_str_name))]
    state: Vec<i32>,
}

pub async fn list(args: Jobs, session: &Session) -> CliResult {
    let request = ListJobsRequest {
        dir: session.scope(args.all),
        states: args.state,
        statuses: args.status,
        without_actions: !session.json,
        ..Default::default()
    };
    session.show(&persist!(session, jobs.list_jobs(request))?, |reply| match &reply.jobs[..] {
        [] if request.states.is_empty() && request.statuses.is_empty() => view::job::NONE.to_owned(),
        [] => "No jobs in that state.".to_owned(),
        jobs => view::job::table(jobs, args.all),
    })
}

/// Show one job, with the evidence if it failed
#[derive(Args)]
#[command(after_help = "Examples:
  mission status fix-login
  mission status fix-login --json")]
pub struct Status {
    #[command(flatten)]
    name: JobName,
    /// Show the record of a job that was cleaned up, while it is in the trash
    #[arg(long)]
    cleaned: bool,
}

pub async fn status(args: Status, session: &Session) -> CliResult {
    let request = session.job(args.name.get());
    let reply = if args.cleaned {
        persist!(session, jobs.get_cleaned_job(request))?
    } else {
        persist!(session, jobs.get_job(request))?
    };
    session.show(&reply, |reply| reply.job.iter().map(view::job::detail).collect())
}

/// Show plans, jobs, alerts and what to do next
#[derive(Args)]
#[command(after_help = "Examples:
  mission overview
  mission overview --all")]
pub struct Overview {
    /// Every repository
    #[arg(long)]
    all: bool,
}

pub async fn overview(args: Overview, session: &Session) -> CliResult {
    let reply = persist!(session, repository.overview(OverviewRequest { dir: session.scope(args.all) }))?;
    session.show(&reply, |reply| {
        if reply.jobs.is_empty() && reply.plans.is_empty() {
            return view::job::NONE.to_owned();
        }
        view::paragraphs([
            view::lines(reply.plans.iter().map(view::plan::headline)),
            view::job::table(&reply.jobs, args.all),
            view::section("Alerts", view::decision::alerts(&reply.attention)),
            view::section("Next", &reply.suggested_commands),
        ])
    })
}

/// List what needs a person, most urgent first
#[derive(Args)]
#[command(after_help = "Examples:
  mission attention
  mission attention --all")]
pub struct Attention {
    /// Every repository
    #[arg(long)]
    all: bool,
}

pub async fn attention(args: Attention, session: &Session) -> CliResult {
    let request = ListAttentionRequest { dir: session.scope(args.all), ..Default::default() };
    session.show(&persist!(session, agents.list_attention(request))?, |reply| match &reply.items[..] {
        [] => "Nothing needs you.".to_owned(),
        items => view::paragraphs(items.iter().map(|item| view::decision::item(item, args.all))),
    })
}

/// Tell what needs you, what landed, what did not and why, and what it cost
#[derive(Args)]
#[command(after_help = "Examples:
  mission summary --since 12h
  mission summary --plan search --markdown")]
pub struct Summary {
    /// Leave out jobs that came to rest longer ago. Default: 24h, or with --plan no bound
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    since: Option<Duration>,
    /// Only this plan's jobs
    #[arg(long, add = complete::plans())]
    plan: Option<String>,
    /// Print Markdown, to paste
    #[arg(long)]
    markdown: bool,
    /// Every repository
    #[arg(long)]
    all: bool,
}

pub async fn summary(args: Summary, session: &Session) -> CliResult {
    let request = SummaryRequest {
        dir: session.scope(args.all),
        since: args.since.map(Into::into),
        plan: args.plan.unwrap_or_default(),
    };
    let reply = persist!(session, repository.summary(request))?;
    session.show(&reply, |reply| text::plain(if args.markdown { &reply.markdown } else { &reply.text }))
}
