//! Runs the installs, set-up commands and checks of one try in a slot, and leaves none of their processes behind.
//!
//! It reads its orders and then one request at a time from standard input, and answers each, all as lines of JSON.
//! It stops when that input closes, which is also what happens if the daemon is killed.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::Command,
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

pub use super::guarded_check::CheckRequest;
use super::{
    GUARD,
    guarded_check::GuardedCheck,
    setup::{SetupCommand, install_command},
    supervisor::Supervisor,
    teardown,
};
use crate::{
    isolation,
    isolation::{Isolation, Site},
    model::{Detected, Error, Reason, RunResult, TestRunId},
    reports::Findings,
    sandbox::{self, Sandbox},
    services::{ServicePlan, Services, env_files},
    system::{files::delete_folder, home::own_dir, leftovers, platform, process::own_env},
};

/// The version of these orders, requests and answers. The binary may have been replaced under a running daemon.
pub const FORMAT: u32 = 3;

#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub format: u32,
    pub id: TestRunId,
    pub log: PathBuf,
    /// For each install, and for each check. The set-up commands share the first check's.
    pub timeout: Duration,
    pub wrap: Vec<String>,
    pub site: Site,
    pub services: ServicePlan,
    pub teardown: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// It comes first, and starts the services that need nothing of the project's.
    Begin,
    Install(Detected),
    SetUp(Vec<String>),
    Check(CheckRequest),
    /// A line for the log.
    Note(String),
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Ran(RunResult, Findings),
    /// It could not run the command, or that would have run other code than the slot's.
    Refused {
        message: String,
        hints: Vec<String>,
    },
}

pub fn run() -> io::Result<()> {
    // After an upgrade, a daemon that still runs gets a guard of its own version.
    if let Some(daemon) = platform::replaced_program_of(std::os::unix::process::parent_id()) {
        return Err(Command::new(daemon).arg(GUARD).exec());
    }
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let format = serde_json::from_str::<serde_json::Value>(&line)?["format"].as_u64();
    if format != Some(FORMAT.into()) {
        return writeln!(
            io::stdout(),
            "(the daemon is another version of mission; run `mission daemon stop`)"
        );
    }
    let orders: Orders = serde_json::from_str(&line)?;
    let slot = orders.site.worktree.clone();
    std::env::set_current_dir(&slot)?;
    // The daemon started us with the tests' environment.
    let mut env = own_env();
    env.set("CI", "true");
    leftovers::mark(&slot, &mut env);
    // What an earlier run has left there is no part of this one.
    for folder in [sandbox::TEMPORARY, isolation::BRIDGES] {
        delete_folder(&orders.site.private.join(folder))?;
    }
    let services = Services::new(&orders.services, &orders.site, &env).map_err(io::Error::other)?;
    let isolation = Isolation::new(orders.site.clone(), env).map_err(io::Error::other)?;
    let supervisor =
        Supervisor::start(&orders.log, format!("mission-witness-{}", orders.id), orders.timeout)?;
    let adoption = leftovers::Adoption::begin();
    let mut guard = Guard { orders, isolation, services, supervisor, aliases: BTreeSet::new() };
    let served = guard.serve();
    let torn_down = guard.tear_down();
    let Guard { orders, services, supervisor, .. } = guard;
    supervisor.end_all();
    services.discard();
    if adoption.may_have_descendants() {
        leftovers::end(&slot, Duration::ZERO);
    }
    supervisor.close_log();
    served.and(torn_down).and(env_files::undo(&slot, &orders.site.private).map_err(io::Error::other))
}

struct Guard {
    orders: Orders,
    isolation: Isolation,
    services: Services,
    supervisor: Supervisor,
    /// The ports of CI's that lead to our services by now.
    aliases: BTreeSet<u16>,
}

/// Why the guard has no result for a request.
#[derive(Debug, thiserror::Error)]
enum Abort {
    #[error(transparent)]
    Refused(#[from] Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Guard {
    fn serve(&mut self) -> io::Result<()> {
        while let Some(line) = self.supervisor.next_request() {
            let request = serde_json::from_str(&line)?;
            let answer = match self.perform(request) {
                Ok((result, findings)) => Answer::Ran(result, findings),
                Err(Abort::Refused(Error { message, hints, .. })) => Answer::Refused { message, hints },
                Err(Abort::Io(error)) => Answer::Refused { message: error.to_string(), hints: Vec::new() },
            };
            writeln!(io::stdout(), "{}", serde_json::to_string(&answer)?)?;
        }
        Ok(())
    }

    fn perform(&mut self, request: Request) -> Result<(RunResult, Findings), Abort> {
        // The set-up commands share the first check's time, and a note takes none.
        let has_own_time = !matches!(request, Request::SetUp(_) | Request::Note(_));
        let mut findings = Findings::default();
        let result = match request {
            Request::Begin => self.begin()?,
            Request::SetUp(commands) => self.set_up(&commands)?,
            Request::Note(line) => {
                self.supervisor.log(&format!("mission: {line}")).map(|()| RunResult::Passed)?
            }
            Request::Install(project) => match install_command(&project, &self.isolation)? {
                Some((shown, mut command)) => self.supervisor.run(&shown, &mut command)?,
                None => RunResult::Passed,
            },
            Request::Check(check) => {
                let Self { orders, isolation, services, supervisor, aliases } = self;
                let guarded =
                    GuardedCheck { check: &check, wrap: &orders.wrap, isolation, services, aliases };
                let result;
                (result, findings) = guarded.run(supervisor)?;
                result
            }
        };
        if has_own_time {
            self.supervisor.restart_clock();
        }
        Ok((result, findings))
    }

    fn begin(&mut self) -> Result<RunResult, Abort> {
        self.isolation.sandbox.iter().try_for_each(Sandbox::probe)?;
        self.isolation.start()?;
        self.services.point(&mut self.isolation.env);
        self.services.point_files()?;
        // The last run's guard was killed, or its machine went down.
        self.tear_down()?;
        if !self.orders.teardown.is_empty() {
            own_dir(&self.orders.site.private)?;
            File::create(self.teardown_mark())?;
        }
        let is_closed = || self.supervisor.is_closed.load(Ordering::Relaxed);
        for lack in self.services.start_presets(&self.isolation, &is_closed)? {
            self.supervisor.log(&format!("mission: warning: {lack}"))?;
        }
        Ok(RunResult::Passed)
    }

    /// It is there while a teardown is due.
    fn teardown_mark(&self) -> PathBuf {
        self.orders.site.private.join("teardown-due")
    }

    fn tear_down(&mut self) -> io::Result<()> {
        if !self.teardown_mark().exists() {
            return Ok(());
        }
        let deadline = Instant::now() + teardown::LIMIT;
        for script in &self.orders.teardown {
            let mut command = teardown::command(script, &self.isolation).map_err(io::Error::other)?;
            self.supervisor.run_last(script, &mut command, deadline)?;
        }
        fs::remove_file(self.teardown_mark())
    }

    fn set_up(&mut self, commands: &[String]) -> Result<RunResult, Abort> {
        self.isolation.activate_installed();
        self.services.start_own(&self.isolation, &|| self.supervisor.is_closed.load(Ordering::Relaxed))?;
        self.supervisor.restart_clock();
        for script in commands {
            let beside_the_log = self.orders.log.parent().unwrap_or(&self.orders.site.worktree);
            let mut setup = SetupCommand::new(script, &self.isolation, beside_the_log)?;
            match self.supervisor.run(script, &mut setup.command)? {
                RunResult::Passed => {}
                RunResult::Failed => return Ok(RunResult::SetupFailed),
                other => return Ok(other),
            }
            setup.exports()?.apply(&mut self.isolation.env);
            self.isolation.enforce()?;
        }
        Ok(RunResult::Passed)
    }
}

impl Answer {
    pub fn into_result(self) -> Result<(RunResult, Findings), Error> {
        match self {
            Self::Ran(result, findings) => Ok((result, findings)),
            Self::Refused { message, hints } => Err(Error { hints, ..Reason::BadConfig.because(message) }),
        }
    }
}
