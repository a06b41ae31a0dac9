//! Runs a guard's commands: each in a process group of its own, against the clock, with its output in the log.

use std::{
    fs::File,
    io::{self, PipeWriter, Write},
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Stdio},
    sync::mpsc::{self, Receiver, Sender},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};

use super::guard_log;
use crate::model::{Env, RunResult};

const GRACE: Duration = Duration::from_secs(3);

/// Runs inside the wrapper, and says when the check starts and how it ends. The wrapper's own exit
/// status cannot tell a red test from a cluster that is down.
const WITNESS: &str = r#"echo "$0 started"; "$@"; status=$?; echo "$0 ended $status"; exit $status"#;

enum News {
    Request(String),
    Exited(bool),
    Witness(String),
    Stop,
}

pub struct Supervisor {
    log: PipeWriter,
    /// Closes once all of the log is written.
    logged: Receiver<()>,
    tell: Sender<News>,
    news: Receiver<News>,
    /// Marks the lines of output that are the witness's.
    token: String,
    /// Set-up may start servers for the tests, so every group lives until the end.
    groups: Vec<Pid>,
    timeout: Duration,
    deadline: Instant,
    is_stopped: bool,
}

impl Supervisor {
    /// It takes over standard input.
    pub fn start(log_file: &Path, token: String, timeout: Duration) -> io::Result<Self> {
        let (tell, news) = mpsc::channel();
        let input = tell.clone();
        thread::spawn(move || {
            // An error ends the input just as well.
            let requests = io::stdin().lines().map_while(Result::ok).map(News::Request);
            requests.chain([News::Stop]).try_for_each(|news| input.send(news))
        });
        let (output, log) = io::pipe()?;
        let file = File::options().create(true).append(true).open(log_file)?;
        let (logging, logged) = mpsc::channel::<()>();
        thread::spawn({
            let witness = tell.clone();
            let token = token.clone();
            // Nobody listens once the run is over.
            let hear = move |word: &str| drop(witness.send(News::Witness(word.to_owned())));
            move || guard_log::keep(output, file, &token, hear).map(|()| drop(logging))
        });
        let deadline = Instant::now() + timeout;
        Ok(Self { log, logged, tell, news, token, groups: Vec::new(), timeout, deadline, is_stopped: false })
    }

    /// `None` once the input has closed.
    pub fn next_request(&mut self) -> Option<String> {
        while !self.is_stopped {
            match self.news.recv().ok()? {
                News::Request(line) => return Some(line),
                News::Stop => self.is_stopped = true,
                News::Exited(_) | News::Witness(_) => {}
            }
        }
        None
    }

    pub fn log(&mut self, line: &str) -> io::Result<()> {
        writeln!(self.log, "{line}")
    }

    pub fn restart_clock(&mut self) {
        self.deadline = Instant::now() + self.timeout;
    }

    /// Runs one command until it ends, time runs out or we are told to stop.
    pub fn run(&mut self, shown: &str, command: &mut Command) -> io::Result<RunResult> {
        self.watch(shown, command, false)
    }

    /// Runs a check's words, inside the wrapper if there is one.
    pub fn run_check(
        &mut self,
        shown: &str,
        wrap: &[String],
        mut words: Vec<String>,
        env: &Env,
    ) -> io::Result<RunResult> {
        let is_wrapped = !wrap.is_empty();
        if is_wrapped {
            let witness = ["/bin/sh", "-c", WITNESS, &self.token].map(str::to_owned);
            words = [wrap, &witness, &words].concat();
        }
        let mut command = Command::new(&words[0]);
        self.watch(shown, command.args(&words[1..]).env_clear().envs(env.iter()), is_wrapped)
    }

    fn watch(&mut self, shown: &str, command: &mut Command, is_wrapped: bool) -> io::Result<RunResult> {
        self.log(&format!("$ {shown}"))?;
        command.process_group(0).stdin(Stdio::null());
        let spawned = command.stdout(self.log.try_clone()?).stderr(self.log.try_clone()?).spawn();
        let child = match spawned {
            Ok(child) => Pid::from_child(&child),
            Err(error) => {
                self.log(&format!("mission: cannot run {}: {error}", command.get_program().display()))?;
                return Ok(RunResult::Infrastructure);
            }
        };
        self.groups.push(child);
        let tell = self.tell.clone();
        thread::spawn(move || tell.send(News::Exited(reap_until(child))));

        let verdict = |passed| if passed { RunResult::Passed } else { RunResult::Failed };
        let mut started = !is_wrapped;
        let mut passed = None;
        let cut_short = loop {
            match self.news.recv_timeout(self.deadline.saturating_duration_since(Instant::now())) {
                Ok(News::Exited(success)) if !is_wrapped => return Ok(verdict(success)),
                // Our own mark follows all that the wrapper printed through the same pipe.
                Ok(News::Exited(_)) => writeln!(self.log, "{} over", self.token)?,
                Ok(News::Witness(word)) if word == "started" => started = true,
                Ok(News::Witness(word)) if word == "over" => {
                    return Ok(passed.map_or(RunResult::Infrastructure, verdict));
                }
                Ok(News::Witness(word)) => passed = Some(word == "ended 0"),
                Ok(News::Stop | News::Request(_)) => break RunResult::Stopped,
                Err(_) if started => break RunResult::TimedOut,
                Err(_) => break RunResult::Infrastructure,
            }
        };
        // No other command may follow: this also ends the servers that set-up has started.
        self.is_stopped = true;
        // SIGTERM first: that is what makes srun cancel its job.
        self.signal(Signal::TERM);
        let until = Instant::now() + GRACE;
        while let Ok(News::Witness(_) | News::Stop) =
            self.news.recv_timeout(until.saturating_duration_since(Instant::now()))
        {}
        let why = if cut_short == RunResult::Stopped { "stopped" } else { "timed out (testTimeout)" };
        self.log(&format!("mission: {why}")).map(|()| cut_short)
    }

    pub fn kill_all(&self) {
        self.signal(Signal::KILL);
    }

    pub fn close_log(self) {
        drop(self.log);
        #[expect(
            clippy::let_underscore_must_use,
            reason = "a daemon that moved out of the slot may hold the pipe open for ever"
        )]
        let _ = self.logged.recv_timeout(Duration::from_secs(1));
    }

    fn signal(&self, signal: Signal) {
        for group in &self.groups {
            #[expect(clippy::let_underscore_must_use, reason = "most groups are gone already")]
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
