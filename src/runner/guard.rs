//! Runs one install, or one try of the tests, in a slot, and leaves none of its processes behind.
//!
//! It reads its orders from standard input and stops when that closes, which is also what happens
//! if the daemon is killed. It prints the result, and below that the cause if it knows one.

use std::{
    fs::File,
    io::{self, PipeWriter, Write},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Command, Stdio},
    sync::mpsc::{self, Receiver, Sender},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};
use serde::{Deserialize, Serialize};

use super::{
    guard_log, own_env,
    setup::{Install, Installer, SetupCommand, UNSAFE_INSTALL},
};
use crate::{
    isolation::{Isolation, Site},
    leftovers,
    model::{error::Error, id::TestRunId, settings::Recipe, train::test_run::RunResult},
};

const GRACE: Duration = Duration::from_secs(3);

/// Runs inside the wrapper, and says when the tests start and how they end. The wrapper's own exit
/// status cannot tell a red test from a cluster that is down.
const WITNESS: &str =
    r#"echo "$0 started"; /bin/sh -c "$1"; status=$?; echo "$0 ended $status"; exit $status"#;

#[derive(Serialize, Deserialize)]
pub struct Orders {
    #[serde(default)]
    pub format: u32,
    pub id: TestRunId,
    pub dir: PathBuf,
    pub log: PathBuf,
    pub recipe: Recipe,
    /// `None` from a daemon that is older than this guard.
    #[serde(default)]
    pub site: Option<Site>,
    /// Run this in place of the set-up commands and the tests.
    #[serde(default)]
    pub install: Option<Install>,
}

/// Why the guard stopped before it had a result.
#[derive(Debug, thiserror::Error)]
enum Abort {
    /// The tests would have run other code than the slot's.
    #[error(transparent)]
    NotIsolated(#[from] Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

enum News {
    Exited(bool),
    Witness(String),
    Stop,
}

pub fn run() -> io::Result<()> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let orders: Orders = serde_json::from_str(&line)?;
    super::refuse_newer(orders.format)?;
    std::env::set_current_dir(&orders.dir)?;
    let (tell, news) = mpsc::channel();
    let stop = tell.clone();
    thread::spawn(move || {
        // An error ends the input just as well.
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        stop.send(News::Stop)
    });

    let token = format!("mission-witness-{}", orders.id);
    let (output, log) = io::pipe()?;
    let file = File::options().create(true).append(true).open(&orders.log)?;
    let (logging, logged) = mpsc::channel::<()>();
    thread::spawn({
        let witness = tell.clone();
        let token = token.clone();
        // Nobody listens once the run is over.
        let hear = move |word: &str| drop(witness.send(News::Witness(word.to_owned())));
        move || guard_log::keep(output, file, &token, hear).map(|()| drop(logging))
    });

    let deadline = Instant::now() + orders.recipe.timeout;
    let mut guard = Guard { log, tell, news, token, groups: Vec::new(), deadline };
    let adoption = leftovers::Adoption::begin();
    let outcome = guard.work(&orders);
    guard.signal(Signal::KILL);
    if adoption.may_have_descendants() {
        leftovers::end(&orders.dir, Duration::ZERO);
    }
    if let Err(abort) = &outcome {
        writeln!(guard.log, "mission: {abort}")?;
    }
    drop(guard);
    // A daemon that moved out of the slot may hold the pipe open for ever.
    let _ = logged.recv_timeout(Duration::from_secs(1));
    match outcome {
        Ok(result) => writeln!(io::stdout(), "{result}"),
        Err(abort) => writeln!(io::stdout(), "{}\n{abort}", RunResult::Infrastructure),
    }
}

struct Guard {
    log: PipeWriter,
    tell: Sender<News>,
    news: Receiver<News>,
    /// Marks the lines of output that are the witness's.
    token: String,
    /// Set-up may start servers for the tests, so every group lives until the end.
    groups: Vec<Pid>,
    deadline: Instant,
}

impl Guard {
    fn work(&mut self, orders: &Orders) -> Result<RunResult, Abort> {
        // The daemon started us with the tests' environment.
        let mut env = own_env();
        leftovers::mark(&orders.dir, &mut env);
        let site = orders.site.clone().unwrap_or_else(|| Site::unconfined(&orders.dir));
        let mut isolation = Isolation::new(site, env);
        isolation.start()?;
        match &orders.install {
            Some(install) => Ok(self.install(install, &isolation)?),
            None => self.test(orders, isolation),
        }
    }

    fn install(&mut self, install: &Install, isolation: &Isolation) -> io::Result<RunResult> {
        let result = match install.prepare(isolation) {
            Installer::Ready { script, mut command } => self.step(&script, &mut command, false)?,
            Installer::NothingToInstall => RunResult::Passed,
            Installer::Unsafe => writeln!(self.log, "{UNSAFE_INSTALL}").map(|()| RunResult::Failed)?,
        };
        if result == RunResult::Failed {
            writeln!(self.log, "mission: warning: the install failed, so the tests run without it")?;
        }
        Ok(result)
    }

    fn test(&mut self, orders: &Orders, mut isolation: Isolation) -> Result<RunResult, Abort> {
        let recipe = &orders.recipe;
        isolation.activate_installed();
        for script in &recipe.setup.commands {
            let beside_the_log = orders.log.parent().unwrap_or(&orders.dir);
            let mut setup = SetupCommand::new(script, &isolation.env, beside_the_log)?;
            match self.step(script, &mut setup.command, false)? {
                RunResult::Passed => {}
                RunResult::Failed => return Ok(RunResult::SetupFailed),
                other => return Ok(other),
            }
            setup.exports()?.apply(&mut isolation.env);
            isolation.enforce()?;
        }
        let script = isolation.test_command(recipe.command.as_deref().unwrap_or_default())?;
        let is_wrapped = !recipe.wrap.is_empty();
        let wrap = recipe.wrap.iter().map(String::as_str);
        let argv: Vec<_> = match is_wrapped {
            true => wrap.chain(["/bin/sh", "-c", WITNESS, &self.token, &script]).collect(),
            false => vec!["/bin/sh", "-c", &script],
        };
        let mut command = Command::new(argv[0]);
        command.args(&argv[1..]).env_clear().envs(isolation.env.iter());
        Ok(self.step(&script, &mut command, is_wrapped)?)
    }

    /// Runs one command in a process group of its own, until it ends, time runs out or we are told to stop.
    fn step(&mut self, shown: &str, command: &mut Command, wrapped: bool) -> io::Result<RunResult> {
        writeln!(self.log, "$ {shown}")?;
        command.process_group(0).stdin(Stdio::null());
        let spawned = command.stdout(self.log.try_clone()?).stderr(self.log.try_clone()?).spawn();
        let child = match spawned {
            Ok(child) => Pid::from_child(&child),
            Err(error) => {
                return writeln!(
                    self.log,
                    "mission: cannot run {}: {error}",
                    command.get_program().display()
                )
                .map(|()| RunResult::Infrastructure);
            }
        };
        self.groups.push(child);
        let tell = self.tell.clone();
        thread::spawn(move || tell.send(News::Exited(reap_until(child))));

        let verdict = |passed| if passed { RunResult::Passed } else { RunResult::Failed };
        let mut started = !wrapped;
        let mut passed = None;
        let cut_short = loop {
            match self.news.recv_timeout(self.deadline.saturating_duration_since(Instant::now())) {
                Ok(News::Exited(success)) if !wrapped => return Ok(verdict(success)),
                // Our own mark follows all that the wrapper printed through the same pipe.
                Ok(News::Exited(_)) => writeln!(self.log, "{} over", self.token)?,
                Ok(News::Witness(word)) if word == "started" => started = true,
                Ok(News::Witness(word)) if word == "over" => {
                    return Ok(passed.map_or(RunResult::Infrastructure, verdict));
                }
                Ok(News::Witness(word)) => passed = Some(word == "ended 0"),
                Ok(News::Stop) => break RunResult::Stopped,
                Err(_) if started => break RunResult::TimedOut,
                Err(_) => break RunResult::Infrastructure,
            }
        };
        // SIGTERM first: that is what makes srun cancel its job.
        self.signal(Signal::TERM);
        let until = Instant::now() + GRACE;
        while let Ok(News::Witness(_) | News::Stop) =
            self.news.recv_timeout(until.saturating_duration_since(Instant::now()))
        {}
        let why = if cut_short == RunResult::Stopped { "stopped" } else { "timed out (testTimeout)" };
        writeln!(self.log, "mission: {why}").map(|()| cut_short)
    }

    fn signal(&self, signal: Signal) {
        for group in &self.groups {
            // Most groups are gone already.
            let _ = kill_process_group(*group, signal);
        }
    }
}

/// Waits for `child`, and returns whether it succeeded. The orphans that we have adopted are reaped
/// meanwhile, as a test may wait for one to be gone.
fn reap_until(child: Pid) -> bool {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == child => return status.exit_status() == Some(0),
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(_) => return false,
        }
    }
}
