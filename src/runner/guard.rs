//! Runs the installs, set-up commands and checks of one try in a slot, and leaves none of their processes behind.
//!
//! It reads its orders and then one request at a time from standard input, and answers each, all as lines of JSON.
//! It stops when that input closes, which is also what happens if the daemon is killed.

use std::{
    io::{self, Write},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::Command,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{
    GUARD, own_env,
    setup::{SetupCommand, install_command},
    supervisor::Supervisor,
};
use crate::{
    isolation::{Isolation, Site},
    model::{
        Detected, Error, Reason, RunResult, Script, TestRunId, gate::check::Shell, test_log::CHECK_HEADING,
        text,
    },
    system::{leftovers, platform},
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
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    Install(Detected),
    SetUp(Vec<String>),
    Check {
        name: String,
        script: Script,
        /// The folder of the Python project whose virtualenv it runs in.
        python: Option<String>,
    },
    /// A line for the log.
    Note(String),
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Ran(RunResult),
    /// It could not run the command, or that would have run other code than the slot's.
    Refused {
        message: String,
        hints: Vec<String>,
    },
}

pub fn run() -> io::Result<()> {
    // After an upgrade, a daemon that still runs gets a guard of its own version.
    if let Some(daemon) = platform::replaced_parent() {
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
    let mut isolation = Isolation::new(orders.site.clone(), env);
    let supervisor =
        Supervisor::start(&orders.log, format!("mission-witness-{}", orders.id), orders.timeout)?;
    let adoption = leftovers::Adoption::begin();
    let isolated = isolation.start();
    let mut guard = Guard { orders, isolation, supervisor };
    let served = guard.serve(isolated.err());
    guard.supervisor.kill_all();
    if adoption.may_have_descendants() {
        leftovers::end(&slot, Duration::ZERO);
    }
    guard.supervisor.close_log();
    served
}

struct Guard {
    orders: Orders,
    isolation: Isolation,
    supervisor: Supervisor,
}

/// Why the guard has no result for a request.
#[derive(Debug, thiserror::Error)]
enum Abort {
    #[error(transparent)]
    NotIsolated(#[from] Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Guard {
    fn serve(&mut self, not_isolated: Option<Error>) -> io::Result<()> {
        while let Some(line) = self.supervisor.next_request() {
            let request = serde_json::from_str(&line)?;
            let outcome =
                not_isolated.clone().map_or_else(|| self.perform(request), |error| Err(error.into()));
            let answer = match outcome {
                Ok(result) => Answer::Ran(result),
                Err(Abort::NotIsolated(Error { message, hints, .. })) => Answer::Refused { message, hints },
                Err(Abort::Io(error)) => Answer::Refused { message: error.to_string(), hints: Vec::new() },
            };
            writeln!(io::stdout(), "{}", serde_json::to_string(&answer)?)?;
        }
        Ok(())
    }

    fn perform(&mut self, request: Request) -> Result<RunResult, Abort> {
        let result = match request {
            Request::SetUp(commands) => return self.set_up(&commands),
            Request::Note(line) => {
                return Ok(self.supervisor.log(&format!("mission: {line}")).map(|()| RunResult::Passed)?);
            }
            Request::Install(project) => {
                let Some((shown, mut command)) = install_command(&project, &self.isolation) else {
                    return Ok(RunResult::Passed);
                };
                self.supervisor.run(&shown, &mut command)?
            }
            Request::Check { name, script, python } => self.check(&name, &script, python.as_deref())?,
        };
        self.supervisor.restart_clock();
        Ok(result)
    }

    fn set_up(&mut self, commands: &[String]) -> Result<RunResult, Abort> {
        self.supervisor.restart_clock();
        self.isolation.activate_installed();
        for script in commands {
            let beside_the_log = self.orders.log.parent().unwrap_or(&self.orders.site.worktree);
            let mut setup = SetupCommand::new(script, &self.isolation.env, beside_the_log)?;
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

    fn check(&mut self, name: &str, script: &Script, python: Option<&str>) -> Result<RunResult, Abort> {
        self.supervisor.log(&format!("{CHECK_HEADING}{name}"))?;
        let shown = Script { command: self.isolation.test_command(&script.command)?, ..script.clone() };
        let (env, own_variables) = self.isolation.for_check(script, python);
        // A wrapper starts at the slot's root, and may pass on none of our variables.
        let mut words = vec!["/usr/bin/env".to_owned()];
        words.extend(own_variables.iter().map(|(name, value)| format!("{name}={value}")));
        let shell: &[&str] = match script.shell {
            Shell::Posix => &["/bin/sh"],
            Shell::Bash => &["bash", "-e"],
            Shell::StrictBash => &["bash", "-e", "-o", "pipefail"],
        };
        words.extend(shell.iter().chain(&["-c"]).map(|word| (*word).to_owned()));
        words.push(match script.dir.as_str() {
            "" => shown.command.clone(),
            dir => format!("cd ./{} || exit\n{}", text::shell_word(dir), shown.command),
        });
        Ok(self.supervisor.run_check(&shown.line_from_root(), &self.orders.wrap, words, &env)?)
    }
}

impl Answer {
    pub fn into_result(self) -> Result<RunResult, Error> {
        match self {
            Self::Ran(result) => Ok(result),
            Self::Refused { message, hints } => Err(Error { hints, ..Reason::BadConfig.because(message) }),
        }
    }
}
