//! The one way in which the daemon runs a program to its end, or does other blocking work.

use std::{
    ffi::OsStr,
    io,
    os::fd::AsFd,
    path::{Path, PathBuf},
    process::{ExitStatus, Output, Stdio},
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use futures::FutureExt;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::{Child, Command},
};
use tokio_util::sync::CancellationToken;

use crate::model::{Context, Env, Error, Reason, Result, text};

const GRACE: Duration = Duration::from_secs(3);
const CHUNK: usize = 4 << 10;
const LARGEST_PIPE: usize = 1 << 20;

/// Finds `program` as a shell with this environment would.
pub fn find(program: &str, env: &Env, dir: &Path) -> Option<PathBuf> {
    which::which_in(program, Some(env.get("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin")), dir).ok()
}

/// This process's variables. The daemon passes on none that is not UTF-8.
pub fn own_env() -> Env {
    let mut env = Env::default();
    for (key, value) in std::env::vars_os() {
        env.set(&key.to_string_lossy(), value.to_string_lossy());
    }
    env
}

/// A program with exactly this environment, and a reason to give for its failures.
pub struct Program {
    pub command: Command,
    label: String,
    reason: Reason,
    input: Option<Vec<u8>>,
    limit: Option<Duration>,
    interrupt: Option<CancellationToken>,
}

impl Program {
    pub fn new(program: &str, env: &Env, reason: Reason) -> Self {
        // A full path lets the standard library use posix_spawn in place of fork.
        let mut command = Command::new(find(program, env, Path::new("/")).unwrap_or_else(|| program.into()));
        command.env_clear().envs(env.iter());
        Self { command, label: program.to_owned(), reason, input: None, limit: None, interrupt: None }
    }

    /// For a command that has its environment already.
    pub fn of(command: std::process::Command, reason: Reason) -> Self {
        let label = command.get_program().to_string_lossy().into_owned();
        Self { command: command.into(), label, reason, input: None, limit: None, interrupt: None }
    }

    /// Names the run in logs and errors. Arguments are never logged, as they may hold secrets.
    pub fn label(mut self, label: String) -> Self {
        self.label = label;
        self
    }

    pub fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(key, value);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// For programs that write a person's files. `None` leaves it the daemon's own.
    pub fn umask(mut self, umask: Option<u32>) -> Self {
        if let Some(umask) = umask {
            let set = move || {
                rustix::process::umask(rustix::fs::Mode::from_raw_mode(umask as _));
                Ok(())
            };
            #[expect(unsafe_code, reason = "a limit can be set for one child only between fork and exec")]
            // SAFETY: it makes one system call, which is safe between fork and exec.
            unsafe {
                self.command.pre_exec(set)
            };
        }
        self
    }

    /// For programs that talk to a server, which may never answer.
    pub fn limit(mut self, limit: Duration) -> Self {
        self.command.kill_on_drop(true);
        self.limit = Some(limit);
        self
    }

    /// Ends it, and all that it has started, when the token is cancelled. For those that run the user's hooks.
    pub fn interrupted_by(mut self, token: Option<CancellationToken>) -> Self {
        if token.is_some() {
            self.command.process_group(0);
        }
        self.interrupt = token;
        self
    }

    /// Runs it. A non-zero status is the caller's to judge.
    pub async fn output(&mut self) -> Result<Output> {
        // Boxed, so that each caller's future stays small.
        self.run_to_end().boxed().await
    }

    async fn run_to_end(&mut self) -> Result<Output> {
        let _busy = Busy::begin();
        let started = Instant::now();
        let input = self.input.take();
        let stdin = if input.is_some() { Stdio::piped() } else { Stdio::null() };
        let spawned = self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.or_fail(self.reason, format!("cannot run `{}`", self.label))?;
        let pipe = child.stdin.take();
        let feed = async {
            if let (Some(mut pipe), Some(input)) = (pipe, input) {
                #[expect(
                    clippy::let_underscore_must_use,
                    reason = "if it stops reading, its exit status says why"
                )]
                let _ = pipe.write_all(&input).await;
            }
        };
        let interrupt = self.interrupt.clone().unwrap_or_default();
        let finished = async {
            let mut stdout = Collector::new(child.stdout.take());
            let mut stderr = Collector::new(child.stderr.take());
            let talk = async {
                tokio::join!(feed, stdout.read(), stderr.read());
                std::future::pending().await
            };
            let status = tokio::select! {
                status = wait(&mut child, &interrupt) => status?,
                never = talk => never,
            };
            io::Result::Ok(Output { status, stdout: stdout.finish(), stderr: stderr.finish() })
        };
        let output = match self.limit {
            Some(limit) => tokio::time::timeout(limit, finished).await.map_err(|_elapsed| {
                let waited = humantime::format_duration(limit);
                Error {
                    is_passing: true,
                    ..self.reason.because(format!("`{}` gave no answer within {waited}", self.label))
                }
            })?,
            None => finished.await,
        };
        let output = output.or_fail(self.reason, format!("`{}`", self.label))?;
        tracing::debug!(program = self.label, status = output.status.code(), took = ?started.elapsed());
        Ok(output)
    }

    pub fn failure(&self, output: &Output) -> Error {
        let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
        let said = text::tail(&String::from_utf8_lossy(said), 20);
        // A hook's own output may speak of anything, so only a failure of the connection counts.
        let is_passing = self.limit.is_some()
            && super::network::passes(&said)
            && !said.contains("failed to push some refs");
        Error { is_passing, ..self.reason.because(format!("`{}` failed: {said}", self.label)) }
    }

    /// Runs it and returns its output. A non-zero status is an error.
    pub async fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output().await?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output)) }
    }

    /// The output as text, without its last newline.
    pub async fn text(self) -> Result<String> {
        Ok(line(&self.bytes().await?))
    }

    pub async fn run(self) -> Result<()> {
        self.bytes().await.map(drop)
    }

    /// For programs whose status 1 means "no": the output, or `None`.
    pub async fn answer(mut self) -> Result<Option<String>> {
        let output = self.output().await?;
        match output.status.code() {
            Some(0) => Ok(Some(line(&output.stdout))),
            Some(1) => Ok(None),
            _ => Err(self.failure(&output)),
        }
    }
}

async fn wait(child: &mut Child, interrupt: &CancellationToken) -> io::Result<ExitStatus> {
    let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
    if let Some(status) = interrupt.run_until_cancelled(child.wait()).await {
        return status;
    }
    // SIGTERM lets git remove its lock files. A group that has just ended needs no signal.
    let signal = |signal| group.map(|group| kill_process_group(group, signal));
    signal(Signal::TERM);
    if tokio::time::timeout(GRACE, child.wait()).await.is_err() {
        signal(Signal::KILL);
        child.wait().await?;
    }
    Err(io::Error::other("it was interrupted"))
}

/// Gathers one of a program's outputs. The end of the pipe does not tell that the program is done,
/// as a hook's background child may hold it open for ever.
struct Collector<Pipe> {
    /// `None` once it has ended.
    pipe: Option<Pipe>,
    bytes: Vec<u8>,
}

impl<Pipe: AsyncRead + AsFd + Unpin + Send + 'static> Collector<Pipe> {
    fn new(pipe: Option<Pipe>) -> Self {
        Self { pipe, bytes: Vec::new() }
    }

    /// Nothing is lost if this is cut short.
    async fn read(&mut self) {
        while let Some(pipe) = &mut self.pipe {
            self.bytes.reserve(CHUNK);
            if !pipe.read_buf(&mut self.bytes).await.is_ok_and(|length| length > 0) {
                self.pipe = None;
            }
        }
    }

    /// Once the program has exited, the rest of its output is in the pipe already.
    fn finish(mut self) -> Vec<u8> {
        let Some(mut pipe) = self.pipe else { return self.bytes };
        let limit = self.bytes.len() + LARGEST_PIPE;
        while self.bytes.len() < limit {
            self.bytes.reserve(CHUNK);
            match rustix::io::read(&pipe, rustix::buffer::spare_capacity(&mut self.bytes)) {
                Ok(0) => return self.bytes,
                Ok(_) | Err(rustix::io::Errno::INTR) => {}
                Err(_) => break,
            }
        }
        // Whoever still writes there would die if we closed it.
        tokio::spawn(async move { tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await });
        self.bytes
    }
}

fn line(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(bytes)).into_owned()
}

/// For plain data that is whole at every moment, so that a panic elsewhere spoils nothing.
pub fn lock_ignoring_poison<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Counts a program or a blocking call for as long as it lives, so that a test can tell when there is none.
pub struct Busy(());

static BUSY: AtomicUsize = AtomicUsize::new(0);

impl Busy {
    pub fn begin() -> Self {
        BUSY.fetch_add(1, Ordering::SeqCst);
        Self(())
    }

    #[cfg(debug_assertions)]
    pub fn count() -> usize {
        BUSY.load(Ordering::SeqCst)
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        BUSY.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Runs file or database work off the async runtime.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let _busy = Busy::begin();
    tokio::task::spawn_blocking(work).await.or_fail(Reason::Internal, "a background task died")?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_program_past_its_limit_is_said_to_have_given_no_answer() {
        let sleeper = Program::new("sleep", &Env::default(), Reason::TmuxFailed).args(["600"]);
        let error = sleeper.limit(Duration::from_millis(10)).run().await.unwrap_err();
        assert_eq!(error.to_string(), "`sleep` gave no answer within 10ms");
    }
}
