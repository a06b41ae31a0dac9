//! The merge train: `land`, `revert`, `train` and `radar`.

use clap::{Args, Subcommand};

use super::{
    complete,
    input::{JobName, Timeout, choice},
    outcome::{CliResult, Exit},
    output::{self, Reader},
    session::Session,
    view::{self, Facts},
};
use crate::{
    client::{once, persist},
    model::text,
    proto::{
        CancelLandingRequest, GetTrainsRequest, Job, LandReply, LandRequest, LeftOut, RadarRequest,
        RevertRequest, TestLogRequest, WaitRequest, history, job_state, land_as,
    },
};

const WHERE: &str = "Where it lands";
const WHAT: &str = "What lands";

/// Queue jobs for the merge train, which merges them only if the tests pass
#[derive(Args)]
#[command(mut_arg("timeout", |arg| arg.requires("wait")), after_help = "Examples:
  mission land api ui --wait
  mission land --all
  mission land api ui --pr --follow
  mission land hotfix --into release
  mission land api --history squash -m 'feat: add search'")]
pub struct Land {
    /// The jobs' names or ids, or one plan's. A running job is queued when it completes; a failed one is tried again
    #[arg(value_name = "NAME", add = complete::jobs())]
    names: Vec<String>,
    /// Every job whose work is finished and needs no review. With --cancel, every job that is set to land
    #[arg(long, conflicts_with_all = ["names", "accept", "commit", "message"])]
    all: bool,
    /// Wait for the verdict, and exit 3 unless every job merged or is in its pull request
    #[arg(long)]
    wait: bool,
    /// Take the work even if it has concerns that you were shown, is outside its touch set, or its agent failed or is idle
    #[arg(long)]
    accept: bool,
    /// Disarm the landing, or take the job out of the queue
    #[arg(long, conflicts_with_all = ["into", "accept", "commit", "history", "message", "wait", "pr", "local", "follow"])]
    cancel: bool,
    /// Test the jobs on top of the remote's target, and open one pull request. The local target does not move
    #[arg(long, help_heading = WHERE)]
    pr: bool,
    /// Land as a pull request, and hand its failed checks, review comments and conflicts back to the agent
    #[arg(long, help_heading = WHERE)]
    follow: bool,
    /// Land on the local target, whatever the landAs setting says
    #[arg(long, conflicts_with_all = ["pr", "follow"], help_heading = WHERE)]
    local: bool,
    /// The branch to land on. Default: the one that each job started from
    #[arg(long, value_name = "BRANCH", help_heading = WHERE)]
    into: Option<String>,
    /// The commit message, for one job. Default: that of its own commits, or else its report
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true, help_heading = WHAT)]
    message: Option<String>,
    /// What lands for each job. Default: the train.history setting, or else merge
    #[arg(long, value_name = "STYLE", value_parser = choice(history::Enum::as_str_name), help_heading = WHAT)]
    history: Option<i32>,
    /// Land one job only if its work is still this commit. With --accept, waive all its concerns
    #[arg(long, value_name = "ID", help_heading = WHAT)]
    commit: Option<String>,
    #[command(flatten)]
    timeout: Timeout,
}

pub async fn land(args: Land, session: &Session) -> CliResult {
    if args.cancel {
        let request = CancelLandingRequest { names: args.names, all: args.all, ..session.request() };
        let reply = once!(session, train.cancel_landing(request))?;
        let cancelled = |job: &Job| format!("{} will not land until you say so.", view::name(&job.name));
        return session.show(&reply, |reply| match &reply.jobs[..] {
            [] if reply.plan.is_some() => queued(reply),
            [] => "No job is set to land.".to_owned(),
            jobs => view::lines(jobs.iter().map(cancelled)),
        });
    }
    let request = LandRequest {
        commit: args.commit.unwrap_or_default(),
        names: args.names,
        all: args.all,
        into: args.into.unwrap_or_default(),
        accept: args.accept,
        history: args.history.unwrap_or_default(),
        message: args.message.unwrap_or_default(),
        land_as: land_as::Enum::chosen(args.pr, args.local).into(),
        follow: args.follow,
        ..session.request()
    };
    let reply = args.timeout.bound(session.train().land(request)).await??.into_inner();
    follow(session, reply, args.wait, &args.timeout).await
}

/// Take a landed job's work out again, through the merge train. It works after a cleanup too
#[derive(Args)]
#[command(mut_arg("timeout", |arg| arg.requires("wait")), after_help = "Examples:
  mission revert api --wait")]
pub struct Revert {
    /// The name or id of the job, or of a plan
    #[arg(add = complete::jobs())]
    name: String,
    /// The branch to take it out of. Default: the one that it landed on
    #[arg(long, value_name = "BRANCH")]
    from: Option<String>,
    /// The commit message. Default: as git revert writes it
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Wait for the verdict, and exit 3 unless the revert merged
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    timeout: Timeout,
}

pub async fn revert(args: Revert, session: &Session) -> CliResult {
    let request = RevertRequest {
        name: args.name,
        from: args.from.unwrap_or_default(),
        message: args.message.unwrap_or_default(),
        ..session.request()
    };
    let reply = args.timeout.bound(session.train().revert(request)).await??.into_inner();
    follow(session, reply, args.wait, &args.timeout).await
}

/// Says what was queued, and if asked to, waits for the verdicts.
async fn follow(session: &Session, reply: LandReply, waits: bool, timeout: &Timeout) -> CliResult {
    if let Some(plan) = reply.plan.as_ref().filter(|_| waits) {
        if !session.json {
            output::print(&queued(&reply))?;
        }
        return super::plan::follow::follow(session, plan.id.clone(), timeout).await;
    }
    if !waits || reply.jobs.is_empty() {
        return session.show(&reply, queued);
    }
    if !session.json {
        // The wait ends at once for a job that is held, and prints why.
        let moving = reply.jobs.iter().filter(|job| job.checkpoint.is_none()).cloned().collect();
        output::print(&queued(&LandReply { jobs: moving, ..reply.clone() }))?;
    }
    let announced = reply.message;
    let names = reply.jobs.into_iter().map(|job| job.id).collect();
    let request = WaitRequest { names, ..session.request() };
    let reply = timeout.bound(session.wait(request, timeout.timeout)).await??;
    let mut left_out: Vec<_> = reply.jobs.iter().flat_map(|job| job.left_out.clone()).collect();
    left_out.retain(|one| !announced.contains(&one.describe()));
    left_out.sort_by_key(LeftOut::describe);
    left_out.dedup_by_key(|one| one.name.clone());
    session.show(&reply, |reply| {
        view::lines([view::job::outcomes(&reply.jobs), view::gate::left_out(&left_out)])
    })?;
    Ok(Exit::Unmet
        .unless(reply.jobs.iter().all(|job| job.state() == job_state::Enum::Merged || job.proposed)))
}

fn queued(reply: &LandReply) -> String {
    let jobs = reply.jobs.iter().map(|job| {
        let name = view::name(&job.name);
        let target = view::line(&job.destination());
        match job.state() {
            _ if job.proposed => view::job::outcome(job),
            job_state::Enum::Running => format!("{name} will be queued for {target} when it completes."),
            job_state::Enum::Completed if job.checkpoint.is_some() => view::job::not_queued(job),
            job_state::Enum::Completed if !job.review.is_empty() => {
                format!("{name} will be queued for {target} once approved: {}.", view::line(&job.review))
            }
            job_state::Enum::Completed | job_state::Enum::ReadyToMerge | job_state::Enum::Merging => {
                let facts = Facts::default()
                    .with("branch", &job.branch)
                    .with("commit", view::commit(&job.commit))
                    .with("uncommitted", job.uncommitted());
                view::lines([
                    format!("Queued {name} for {target}."),
                    facts.to_string(),
                    view::concerns(&job.concerns),
                ])
            }
            job_state::Enum::Merged => view::lines([view::job::outcome(job), view::concerns(&job.concerns)]),
            _ => view::job::outcome(job),
        }
    });
    let tests = view::or(&reply.message, "No finished work waits to land.");
    view::lines(
        jobs.chain(tests.lines().map(view::sentence)).chain(view::refusals("Skipped", &reply.skipped)),
    )
}

/// Show the merge train: its queues, the tests that are running, and the latest verdicts
#[derive(Args)]
#[command(after_help = "Examples:
  mission train
  mission train log api")]
pub struct Train {
    #[command(subcommand)]
    log: Option<Log>,
    /// Every repository
    #[arg(long)]
    all: bool,
}

#[derive(Subcommand)]
enum Log {
    /// Print the test log that decided a job, or follow the one that is running
    Log {
        #[command(flatten)]
        name: JobName,
        /// A test run's id, in place of a job
        #[arg(long, value_name = "ID", conflicts_with = "name")]
        run: Option<String>,
    },
}

pub async fn train(args: Train, session: &Session) -> CliResult {
    let Some(Log::Log { name, run }) = args.log else {
        let request = GetTrainsRequest { dir: session.scope(args.all) };
        let reply = persist!(session, train.get_trains(request))?;
        return session.show(&reply, |reply| view::train::trains(reply, args.all));
    };
    let request = TestLogRequest { name: name.get(), run: run.unwrap_or_default(), ..session.request() };
    let mut log = persist!(session, train.test_log(request))?;
    while let Some(chunk) = log.message().await? {
        let reader =
            if session.json { output::json(&chunk) } else { output::write(&text::plain(&chunk.text)) };
        if reader? == Reader::Gone {
            break;
        }
    }
    Ok(Exit::Done)
}

/// Forecast the conflicts and touch set violations of the jobs' work so far
#[derive(Args)]
#[command(after_help = "Examples:
  mission radar")]
pub struct Radar;

pub async fn radar(session: &Session) -> CliResult {
    let request = RadarRequest { dir: session.dir.clone() };
    session.show(&persist!(session, train.radar(request))?, view::train::radar)
}
