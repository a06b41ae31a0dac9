//! Runs a guard's commands: each in a process group of its own, against the clock, with its output in the log.

use std::{
    fs::File,
    io::{self, PipeWriter, Seek, Write},
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Stdio},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, WaitOptions, wait};

use super::guard_log;
use crate::{model::RunResult, reports::Printed, system::groups};

/// For a stopped command's own clean-up. Docker alone gives a container ten seconds.
const GRACE: Duration = Duration::from_secs(15);
/// For what the commands have left running.
const LAST_GRACE: Duration = Duration::from_millis(300);

/// Runs inside the wrapper, and says when the check starts and how it ends. The wrapper's own exit
/// status cannot tell a red test from a cluster that is down.
const WITNESS: &str = r#"echo "$0 started"; "$@"; status=$?; echo "$0 ended $status"; exit $status"#;

/// As a shell gives them for SIGKILL and SIGTERM.
const KILLED: [i32; 2] = [137, 143];

enum News {
    Request(String),
    Exited(i32),
    Witness(String),
    Stop,
}

pub struct Supervisor {
    log: PipeWriter,
    /// Closes once all of the log is written.
    logged: Receiver<()>,
    /// What the present check has printed about its tests.
    printed: Arc<Mutex<Printed>>,
    tell: Sender<News>,
    news: Receiver<News>,
    /// Marks the lines of output that are the witness's.
    token: String,
    /// Set-up may start servers for the tests, so every group lives until the end.
    groups: Vec<Pid>,
    timeout: Duration,
    deadline: Instant,
    is_stopped: bool,
    /// The input has closed, though the news of that may not have been read yet.
    pub is_closed: Arc<AtomicBool>,
}

impl Supervisor {
    /// It takes over standard input.
    pub fn start(log_file: &Path, token: String, timeout: Duration) -> io::Result<Self> {
        let (tell, news) = mpsc::channel();
        let input = tell.clone();
        let is_closed = Arc::new(AtomicBool::new(false));
        let closes = is_closed.clone();
        thread::spawn(move || {
            // An error ends the input just as well.
            let mut requests = io::stdin().lines().map_while(Result::ok).map(News::Request);
            requests.try_for_each(|news| input.send(news))?;
            closes.store(true, Ordering::Relaxed);
            input.send(News::Stop)
        });
        let (output, log) = io::pipe()?;
        let file = File::options().create(true).append(true).open(log_file)?;
        let (logging, logged) = mpsc::channel::<()>();
        let printed = Arc::<Mutex<Printed>>::default();
        thread::spawn({
            let witness = tell.clone();
            let token = token.clone();
            // Nobody listens once the run is over.
            let hear = move |word: &str| drop(witness.send(News::Witness(word.to_owned())));
            let printed = printed.clone();
            let read = move |line: &str| printed.lock().unwrap_or_else(PoisonError::into_inner).read(line);
            move || guard_log::keep(output, file, &token, hear, read).map(|()| drop(logging))
        });
        let deadline = Instant::now() + timeout;
        Ok(Self {
            log,
            logged,
            printed,
            tell,
            news,
            token,
            groups: Vec::new(),
            timeout,
            deadline,
            is_stopped: false,
            is_closed,
        })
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
        let result = self.watch(shown, command, false)?;
        Ok(if result == RunResult::Killed { RunResult::Failed } else { result })
    }

    /// Puts a check's words inside the wrapper, and tells `run_check` how they have ended.
    pub fn wrapped(&self, wrap: &[String], words: &[String]) -> Vec<String> {
        let witness = ["/bin/sh", "-c", WITNESS, &self.token].map(str::to_owned);
        [wrap, &witness, words].concat()
    }

    /// `reader` gets the check's output, and is given back.
    pub fn run_check(
        &mut self,
        shown: &str,
        command: &mut Command,
        is_wrapped: bool,
        reader: Printed,
    ) -> io::Result<(RunResult, Printed)> {
        let printed = self.printed.clone();
        let swap =
            |next| std::mem::replace(&mut *printed.lock().unwrap_or_else(PoisonError::into_inner), next);
        swap(reader);
        let result = self.watch(shown, command, is_wrapped)?;
        Ok((result, swap(Printed::default())))
    }

    /// Runs a command that must come even after a stop. The log has its output only if it fails.
    pub fn run_last(&mut self, shown: &str, command: &mut Command, deadline: Instant) -> io::Result<()> {
        let mut output = tempfile::tempfile()?;
        let child = command
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?)
            .spawn()?;
        let group = Pid::from_child(&child);
        self.groups.push(group);
        let (tell, ended) = mpsc::channel();
        thread::spawn(move || tell.send(reap_until(group)));
        if ended.recv_timeout(deadline.saturating_duration_since(Instant::now())) != Ok(0) {
            groups::end(&[group], Signal::KILL, Duration::ZERO);
            self.log(&format!("mission: warning: the teardown `{shown}` failed"))?;
            output.rewind().and_then(|()| io::copy(&mut output, &mut self.log))?;
        }
        Ok(())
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
        let reaper = thread::spawn(move || tell.send(News::Exited(reap_until(child))).is_ok());

        let mut started = !is_wrapped;
        let mut status = None;
        let cut_short = loop {
            match self.news.recv_timeout(self.deadline.saturating_duration_since(Instant::now())) {
                Ok(News::Exited(own)) => {
                    status = if is_wrapped { status } else { Some(own) };
                    // Our own mark follows all that the command printed through the same pipe.
                    self.log.write_all(format!("{} over\n", self.token).as_bytes())?;
                }
                Ok(News::Witness(word)) if word == "started" => started = true,
                Ok(News::Witness(word)) if word == "over" => {
                    return Ok(status.map_or(RunResult::Infrastructure, verdict));
                }
                Ok(News::Witness(word)) => status = word.trim_start_matches("ended ").parse().ok(),
                Ok(News::Stop | News::Request(_)) => break RunResult::Stopped,
                Err(_) if started => break RunResult::TimedOut,
                Err(_) => break RunResult::Infrastructure,
            }
        };
        self.is_stopped = true;
        // SIGTERM first: that is what makes srun cancel its job. What set-up has started is still there for its clean-up.
        groups::end(&[child], Signal::TERM, GRACE);
        #[expect(
            clippy::let_underscore_must_use,
            reason = "it must only be over, so that it reaps no later command"
        )]
        let _ = reaper.join();
        let why = if cut_short == RunResult::Stopped { "stopped" } else { "timed out (testTimeout)" };
        self.log(&format!("mission: {why}")).map(|()| cut_short)
    }

    pub fn end_all(&self) {
        groups::end(&self.groups, Signal::TERM, LAST_GRACE);
    }

    pub fn close_log(self) {
        drop(self.log);
        #[expect(
            clippy::let_underscore_must_use,
            reason = "a daemon that moved out of the slot may hold the pipe open for ever"
        )]
        let _ = self.logged.recv_timeout(Duration::from_secs(1));
    }
}

fn verdict(status: i32) -> RunResult {
    match status {
        0 => RunResult::Passed,
        _ if KILLED.contains(&status) => RunResult::Killed,
        _ => RunResult::Failed,
    }
}

/// Waits for `child`, and returns its status as a shell would. The orphans that we have adopted are reaped
/// meanwhile, as a test may wait for one to be gone.
fn reap_until(child: Pid) -> i32 {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == child => {
                return status
                    .exit_status()
                    .or(status.terminating_signal().map(|signal| 128 + signal))
                    .unwrap_or(1);
            }
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(_) => return 1,
        }
    }
}
