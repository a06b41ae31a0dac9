//! Runs one test run for the daemon, and sees to it that none of its processes is left behind.
//!
//! It reads its orders from standard input and stops when that closes, which is also what happens
//! if the daemon is killed. It prints the result.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Command, Stdio},
    sync::mpsc::{self, Receiver, Sender},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};

use crate::model::{id::TestRunId, settings::Recipe, test_run::RunResult};

const GRACE: Duration = Duration::from_secs(3);
const LOG_HEAD: usize = 4 << 20;
const LOG_TAIL: usize = 256 << 10;

/// Runs inside the wrapper, and says when the tests start and how they end. The wrapper's own exit
/// status cannot tell a red test from a cluster that is down.
const WITNESS: &str =
    r#"echo "$0 started"; /bin/sh -c "$1"; status=$?; echo "$0 ended $status"; exit $status"#;

#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub id: TestRunId,
    pub dir: PathBuf,
    pub log: PathBuf,
    pub recipe: Recipe,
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
    let (file, witness, mark) = (File::create(&orders.log)?, tell.clone(), token.clone());
    let (logging, logged) = mpsc::channel::<()>();
    thread::spawn(move || keep_log(output, file, &mark, &witness).map(|()| drop(logging)));

    let mut guard = Guard { log, tell, news, groups: Vec::new(), deadline: Instant::now() };
    let result = guard.test(&orders.recipe, &token);
    guard.signal(Signal::KILL);
    drop(guard);
    // A process that left its group may hold the pipe open for ever.
    let _ = logged.recv_timeout(Duration::from_secs(1));
    writeln!(io::stdout(), "{}", result?)
}

struct Guard {
    log: PipeWriter,
    tell: Sender<News>,
    news: Receiver<News>,
    /// Set-up may start servers for the tests, so every group lives until the end.
    groups: Vec<Pid>,
    deadline: Instant,
}

impl Guard {
    fn test(&mut self, recipe: &Recipe, token: &str) -> io::Result<RunResult> {
        let command = recipe.command.as_deref().unwrap_or_default();
        self.deadline = Instant::now() + recipe.timeout;
        for setup in &recipe.setup.commands {
            match self.step(setup, &["/bin/sh", "-c", setup], false)? {
                RunResult::Passed => {}
                RunResult::Failed => return Ok(RunResult::SetupFailed),
                other => return Ok(other),
            }
        }
        let wrap = recipe.wrap.iter().map(String::as_str);
        let argv: Vec<_> = match recipe.wrap.is_empty() {
            true => vec!["/bin/sh", "-c", command],
            false => wrap.chain(["/bin/sh", "-c", WITNESS, token, command]).collect(),
        };
        for attempt in 0..=recipe.retries {
            match self.step(command, &argv, !recipe.wrap.is_empty())? {
                RunResult::Passed if attempt > 0 => return Ok(RunResult::Flaky),
                RunResult::Failed => self.deadline = Instant::now() + recipe.timeout,
                other => return Ok(other),
            }
        }
        Ok(RunResult::Failed)
    }

    fn step(&mut self, shown: &str, argv: &[&str], wrapped: bool) -> io::Result<RunResult> {
        writeln!(self.log, "$ {shown}")?;
        let mut command = Command::new(argv[0]);
        command
            .args(&argv[1..])
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(self.log.try_clone()?)
            .stderr(self.log.try_clone()?);
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => {
                return writeln!(self.log, "mission: cannot run {}: {error}", argv[0])
                    .map(|()| RunResult::Infrastructure);
            }
        };
        self.groups.push(Pid::from_child(&child));
        let tell = self.tell.clone();
        thread::spawn(move || tell.send(News::Exited(child.wait().is_ok_and(|status| status.success()))));

        let (mut started, mut passed) = (!wrapped, None);
        let cut_short = loop {
            match self.news.recv_timeout(self.deadline.saturating_duration_since(Instant::now())) {
                Ok(News::Exited(success)) if !wrapped => {
                    return Ok(if success { RunResult::Passed } else { RunResult::Failed });
                }
                // Our own mark follows all that the wrapper printed through the same pipe.
                Ok(News::Exited(_)) => writeln!(self.log, "{} over", argv[argv.len() - 2])?,
                Ok(News::Witness(word)) if word == "started" => started = true,
                Ok(News::Witness(word)) if word == "over" => {
                    return Ok(passed.map_or(RunResult::Infrastructure, |passed| {
                        if passed { RunResult::Passed } else { RunResult::Failed }
                    }));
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

/// Writes the start and the end of the output, and passes on what the witness says.
fn keep_log(output: PipeReader, mut file: File, token: &str, tell: &Sender<News>) -> io::Result<()> {
    let mut output = BufReader::new(output);
    let (mut total, mut tail, mut line) = (0, VecDeque::new(), Vec::new());
    while (&mut output).take(64 << 10).read_until(b'\n', &mut line)? > 0 {
        if let Some((before, word)) = String::from_utf8_lossy(&line).split_once(token) {
            // Nobody listens once the run is over.
            let _ = tell.send(News::Witness(word.trim().to_owned()));
            line = if before.is_empty() { Vec::new() } else { format!("{before}\n").into_bytes() };
        }
        if total < LOG_HEAD {
            // The pipe must be drained even on a full disk, or the tests would block and be blamed.
            let _ = file.write_all(&line);
        } else {
            tail.extend(&line);
            tail.drain(..tail.len().saturating_sub(LOG_TAIL));
        }
        total += line.len();
        line.clear();
    }
    if tail.len() == LOG_TAIL {
        writeln!(file, "\n[mission: the middle of this log of {total} bytes is left out]")?;
    }
    file.write_all(tail.make_contiguous())
}
