//! The merge train: `land`, `train` and `radar`.

use clap::{Args, Subcommand};

use super::{
    complete,
    input::{JobName, Timeout},
    outcome::{Exit, Outcome},
    output::{self, Reader},
    session::{Session, persist},
    view,
    wait::wait,
};
use crate::{
    model::text,
    proto::{GetTrainsRequest, LandReply, LandRequest, RadarRequest, TestLogRequest, WaitRequest, job_state},
};

/// Queue jobs for the merge train, which merges them only if the tests pass
#[derive(Args)]
#[command(mut_arg("timeout", |arg| arg.requires("wait")), after_help = "Examples:
  mission land api ui --wait
  mission land hotfix --into release")]
pub struct Land {
    /// The jobs' names or ids. A running job is queued when it completes; a failed one is tried again
    #[arg(value_name = "NAME", add = complete::jobs())]
    names: Vec<String>,
    /// The branch to land on. Default: the one that each job started from
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Take the work even if its agent failed, or it is outside its touch set
    #[arg(long)]
    accept: bool,
    /// Wait for the verdict, and exit 3 unless every job merged
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    timeout: Timeout,
}

impl Land {
    pub async fn run(self, session: &Session) -> Outcome {
        let (dir, caller) = (session.dir(), session.client.caller());
        let request = LandRequest {
            dir,
            caller,
            names: self.names,
            into: self.into.unwrap_or_default(),
            accept: self.accept,
        };
        let reply = self.timeout.bound(session.client.train().land(request)).await??.into_inner();
        if !self.wait {
            return session.show(&reply, queued);
        }
        if !session.json {
            output::print(&queued(&reply))?;
        }
        let names = reply.jobs.into_iter().map(|job| job.id).collect();
        let reply = wait(session, WaitRequest { names, ..WaitRequest::default() }, &self.timeout).await?;
        session.show(&reply, |reply| view::job::outcomes(&reply.jobs))?;
        Ok(Exit::Unmet.unless(reply.jobs.iter().all(|job| job.state() == job_state::Enum::Merged)))
    }
}

fn queued(reply: &LandReply) -> String {
    let jobs = reply.jobs.iter().map(|job| {
        let (name, target) = (view::name(&job.name), view::line(&job.target_branch));
        match job.state() {
            job_state::Enum::Running => format!("{name} will be queued for {target} when it completes."),
            job_state::Enum::Completed | job_state::Enum::ReadyToMerge | job_state::Enum::Merging => {
                format!("Queued {name} for {target}.")
            }
            state => view::job::outcome(job, state.as_str_name()),
        }
    });
    view::lines(jobs.chain([view::sentence(&reply.message)]))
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

impl Train {
    pub async fn run(self, session: &Session) -> Outcome {
        let Some(Log::Log { name, run }) = self.log else {
            let reply =
                persist!(session, train.get_trains(GetTrainsRequest { dir: session.scope(self.all) }))?;
            return session.show(&reply, |reply| view::train::trains(reply, self.all));
        };
        let (dir, caller) = (session.dir(), session.client.caller());
        let request = TestLogRequest { dir, caller, name: name.get(), run: run.unwrap_or_default() };
        let mut log = persist!(session, train.test_log(request.clone()))?;
        while let Some(chunk) = log.message().await? {
            let reader =
                if session.json { output::json(&chunk) } else { output::write(&text::plain(&chunk.text)) };
            if reader? == Reader::Gone {
                break;
            }
        }
        Ok(Exit::Done)
    }
}

/// Forecast the conflicts and touch set violations of the jobs' work so far
#[derive(Args)]
#[command(after_help = "Examples:
  mission radar")]
pub struct Radar;

impl Radar {
    pub async fn run(self, session: &Session) -> Outcome {
        session
            .show(&persist!(session, train.radar(RadarRequest { dir: session.dir() }))?, view::train::radar)
    }
}
