//! Talking with the agent in a job: `send`, `seen`, `explain`, `resume` and `report`.

use clap::{Args, ValueHint};
use console::style;

use super::{
    complete,
    input::{JobName, JobNames, budget, choice},
    outcome::{CliResult, Exit, Failure},
    session::Session,
    view::{
        self, Facts, Table,
        job::{armed_landing, name_of},
    },
};
use crate::{
    client::{once, persist},
    proto::{
        Budget, DropMessagesRequest, ExplainReply, Job, ReportRequest, ResumeRequest, SendRequest,
        report_status,
    },
};

/// Type a message to a job's agent and submit it. Refused while the agent is busy
#[derive(Args)]
#[command(
    override_usage = "mission send [OPTIONS] [NAME] <TEXT>\n       mission send [NAME] --drop [N]",
    after_help = "Examples:
  mission send api 'Also cover the empty query'
  mission send api --queue 'Then update the docs'
  cargo test 2>&1 | mission send api -
  mission send api --drop 2  # `mission status api` lists the queue"
)]
pub struct Send {
    // `run` tells the name from the text, as clap's own optional first argument breaks before a flag.
    /// The job's name or id. Inside a job's worktree it may be left out
    #[arg(add = complete::jobs())]
    name: Option<String>,
    /// The message, or - to read it from stdin
    text: Option<String>,
    /// If the agent is busy, deliver at its next idle moment
    #[arg(long)]
    queue: bool,
    /// Take the Nth queued message out of the queue, or with no N all of them
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), conflicts_with_all = ["text", "queue"])]
    drop: Option<Option<u32>>,
}

pub async fn send(args: Send, session: &Session) -> CliResult {
    if let Some(number) = args.drop {
        return drop_messages(session, args.name.unwrap_or_default(), number).await;
    }
    let (name, text) = match (args.name, args.text) {
        (Some(name), Some(text)) => (name, text),
        (Some(text), None) => (String::new(), text),
        (None, _) => {
            return Err(Failure::usage("there is no message\nhint: run `mission send NAME TEXT`"));
        }
    };
    let text = session.text_or_stdin(text).await?;
    let request = SendRequest { name, text, queue: args.queue, ..session.request() };
    session.show(&once!(session, agents.send(request))?, |reply| {
        let name = name_of(&reply.job);
        let sent = match (reply.queued, reply.confirmed) {
            (true, _) if let Some(why) = reply.job.as_ref().and_then(Job::describe_queued) => {
                format!("Queued the message. {}.", view::line(&why))
            }
            (true, _) => format!("Queued for the next time that {name} is idle."),
            (_, true) => format!("Sent to {name}, which is working on it."),
            _ => format!(
                "Sent to {name}, but it was not seen to start work. `mission capture` shows its pane."
            ),
        };
        match &reply.job {
            Some(job) if job.lands => format!("{sent}\nIt will land {}.", armed_landing(job)),
            Some(job) if !job.plan_id.is_empty() => {
                format!("{sent}\nWhile its plan is live, it will land when it completes.")
            }
            _ => sent,
        }
    })
}

async fn drop_messages(session: &Session, name: String, number: Option<u32>) -> CliResult {
    let request = DropMessagesRequest { name, number: number.unwrap_or_default(), ..session.request() };
    session.show(&once!(session, agents.drop_messages(request))?, |reply| match &reply.job {
        Some(job) if !job.queue.is_empty() => view::job::queue(job),
        job => format!("{} has no queued messages now.", name_of(job)),
    })
}

/// Clear a job's call for attention, unless a decision is open
#[derive(Args)]
#[command(after_help = "Examples:
  mission seen api")]
pub struct Seen {
    #[command(flatten)]
    name: JobName,
}

pub async fn seen(args: Seen, session: &Session) -> CliResult {
    session.show(&once!(session, agents.seen(session.job(args.name.get())))?, |reply| {
        let name = name_of(&reply.job);
        match reply.job.as_ref().filter(|job| job.attention != 0) {
            Some(job) => {
                format!("{name} still waits for a decision: {}", view::line(&job.attention_reason))
            }
            None => format!("Marked {name} as seen."),
        }
    })
}

/// Show why a job has its activity: each screen rule's result, and what the hooks said
#[derive(Args)]
#[command(after_help = "Examples:
  mission explain api")]
pub struct Explain {
    #[command(flatten)]
    name: JobName,
}

pub async fn explain(args: Explain, session: &Session) -> CliResult {
    let request = session.job(args.name.get());
    session.show(&persist!(session, agents.explain(request))?, explanation)
}

fn explanation(reply: &ExplainReply) -> String {
    let winner = match (reply.winner.as_str(), reply.overruled_by_hooks) {
        ("", _) => "none matches".to_owned(),
        (winner, true) => format!("{winner}, overruled by the hooks"),
        (winner, false) => winner.to_owned(),
    };
    let facts = Facts::default()
        .with("screen rule", winner)
        .with("last hook", &reply.last_hook)
        .with("title", &reply.title)
        .with("progress", &reply.progress)
        .with("status", &reply.status);
    let mut rules = Table::new(&["RULE", "STATE", "REGION", "PRIORITY", "RESULT"]);
    for rule in &reply.rules {
        let result = if rule.matched { style("matches").green() } else { style("no").dim() };
        let [id, state, region] = [&rule.id, &rule.state, &rule.region].map(|text| view::line(text));
        rules.row([id, state, region, rule.priority.to_string(), result.to_string()]);
    }
    let activity = view::word(reply.activity().as_str_name());
    view::paragraphs([format!("Activity: {activity}\n{facts}"), rules.to_string()])
}

/// Continue an agent's own session, after an exit, a kill, a reboot, an error or a usage limit
#[derive(Args)]
#[command(after_help = "Examples:
  mission resume api -m 'The database is back; try again'
  mission resume api --agent codex
  mission resume api --budget cost=10
  mission resume --all")]
pub struct Resume {
    #[command(flatten)]
    jobs: JobNames,
    /// Every job of this repository that is parked, rests after an error, or lost its pane
    #[arg(long, conflicts_with = "names")]
    all: bool,
    /// Hand its failure back with the evidence, as a round of repair does
    #[arg(long, conflicts_with = "all")]
    repair: bool,
    /// Hand the job over to this agent, with a brief of the work so far
    #[arg(long, conflicts_with_all = ["all", "repair"])]
    agent: Option<String>,
    /// Change these caps of its budget, such as tokens=500000,cost=5,time=2h
    #[arg(long, value_name = "CAPS", value_parser = budget, conflicts_with_all = ["all", "repair"])]
    budget: Option<Budget>,
    /// What to tell the agent. Default: to go on with its task
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
}

pub async fn resume(args: Resume, session: &Session) -> CliResult {
    let request = ResumeRequest {
        names: args.jobs.names,
        all: args.all,
        repair: args.repair,
        agent: args.agent.unwrap_or_default(),
        budget: args.budget,
        message: args.message.unwrap_or_default(),
        ..session.request()
    };
    let reply = once!(session, agents.resume(request))?;
    session.show(&reply, |reply| {
        let resumed = reply.jobs.iter().map(|job| match view::job::parking(job) {
            _ if let Some(why) = job.describe_queued() => format!("{}.", view::line(&why)),
            parking if parking.is_empty() || args.all => format!("Resumed {}.", view::name(&job.name)),
            parking => format!("Resumed {}, but it {parking}.", view::name(&job.name)),
        });
        let said = view::lines(resumed.chain(view::refusals("Skipped", &reply.skipped)));
        if said.is_empty() { "Nothing to resume.".to_owned() } else { said }
    })?;
    let is_done = reply.skipped.is_empty() || (args.all && !reply.jobs.is_empty());
    Ok(Exit::Failed.unless(is_done))
}

/// Say how the job that you are in is going. For agents
#[derive(Args)]
#[command(after_help = "Examples:
  mission report progress 'Schema done, on to the API' --progress 40
  mission report completed 'Added search, with tests' --artifact docs/search.md")]
pub struct Report {
    /// completed and needs_review complete the job; failed and rejected fail it; the others only inform
    #[arg(value_parser = choice(report_status::Enum::as_str_name))]
    status: i32,
    /// Up to 8 KiB
    #[arg(allow_hyphen_values = true)]
    message: String,
    /// One line, for the subject of a commit or a pull request
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// Percent done
    #[arg(long, value_name = "N")]
    progress: Option<u32>,
    /// A file worth looking at
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    artifact: Vec<String>,
    /// Report for this job
    #[arg(long, value_name = "NAME", add = complete::jobs())]
    job: Option<String>,
}

pub async fn report(args: Report, session: &Session) -> CliResult {
    let request = ReportRequest {
        name: args.job.unwrap_or_default(),
        status: args.status,
        message: args.message,
        title: args.title.unwrap_or_default(),
        progress: args.progress,
        artifacts: args.artifact,
        ..session.request()
    };
    let status = view::word(request.status().as_str_name());
    // The daemon takes a repeated report for the same one.
    let reply = persist!(session, jobs.report(request))?;
    session.show(&reply, |reply| format!("Reported {status} for {}.", name_of(&reply.job)))
}
