//! `mission daemon`.

use std::time::{Duration, Instant};

use clap::Subcommand;
use rustix::process::{Pid, test_kill_process};

use super::{
    outcome::{CliResult, Exit, Failure},
    session::{GlobalOptions, Session},
    view::Facts,
};
use crate::{
    client::{self, Client, once, persist},
    proto::{DaemonStatusRequest, DaemonStopReply, DaemonStopRequest},
};

pub const EXAMPLES: &str = "Examples:
  mission daemon status
  mission daemon stop    # after an upgrade; agents keep running";

const STATUS_LIMIT: Duration = Duration::from_secs(10);
const STOP_LIMIT: Duration = Duration::from_secs(30);

#[derive(Subcommand)]
pub enum Daemon {
    /// Start the daemon, unless it is running
    Start,
    /// Stop the daemon. Agents keep running, and the next daemon adopts them
    Stop,
    /// Show the daemon's pid, socket, version and log. Exits 1 if it is not running
    Status,
    /// Run the daemon in the foreground, as under a service manager
    Run {
        #[arg(long, hide = true)]
        detached: bool,
    },
}

/// The daemon builds its own runtime, so this is called outside ours.
pub fn run_in_foreground(detached: bool) -> CliResult {
    crate::daemon::run(detached)?;
    Ok(Exit::Done)
}

pub async fn run(command: Daemon, options: &GlobalOptions) -> CliResult {
    match command {
        Daemon::Start => status(&options.connect().await?).await,
        Daemon::Stop => stop(options).await,
        // `main` takes `Run` before there is a runtime, so it never gets here.
        Daemon::Status | Daemon::Run { .. } => match options.if_running().await? {
            Some(session) => status(&session).await,
            None => Err(Failure::new("the daemon is not running\nhint: `mission daemon start` starts it")),
        },
    }
}

async fn status(session: &Session) -> CliResult {
    let reply = async { persist!(session, daemon.status(DaemonStatusRequest {})) };
    session.show(&client::within(STATUS_LIMIT, reply).await??, |reply| {
        let facts = Facts::default().with("pid", reply.pid).with("version", &reply.version);
        format!("The daemon is running.\n{}", facts.with("socket", &reply.socket).with("log", &reply.log))
    })
}

async fn stop(options: &GlobalOptions) -> CliResult {
    // Not through `options`, whose warning about another version would advise this very command.
    let Some(client) = Client::if_running(None).await? else {
        return options.show(&DaemonStopReply::default(), |_| "The daemon is not running.".to_owned());
    };
    let reply = match once!(client, daemon.stop(DaemonStopRequest {})) {
        // It was on its way out already.
        Err(status) if Client::is_interruption(&status) => DaemonStopReply::default(),
        reply => reply?,
    };
    // It is no child of ours, so there is no portable way to be told of its exit.
    let started = Instant::now();
    while is_alive(reply.pid).await? {
        if started.elapsed() > STOP_LIMIT {
            return Err(Failure::new(format!("the daemon (pid {}) is still running after 30 s", reply.pid)));
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    options.show(&reply, |_| "Stopped the daemon. Agents keep running.".to_owned())
}

async fn is_alive(pid: u32) -> CliResult<bool> {
    if Pid::from_raw(pid.cast_signed()).is_some_and(|pid| test_kill_process(pid).is_err()) {
        return Ok(false);
    }
    // A zombie still takes signals. Where /proc cannot tell, the socket does.
    Ok(match tokio::fs::read_to_string(format!("/proc/{pid}/stat")).await {
        Ok(stat) => !stat.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('Z')),
        Err(_) => Client::if_running(None).await?.is_some(),
    })
}
