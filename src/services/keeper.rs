//! The process around a service. It stops the service when its input closes, so also when its owner is killed.
//!
//! It holds the lock of the service's folder. So whoever has that lock knows that the service is gone.

use std::{
    ffi::OsString,
    fs::{self, File},
    io,
    os::{fd::AsFd, unix::process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, ExitCode, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use rustix::process::{Pid, Signal};

use crate::system::{groups, home::own_dir, leftovers};

/// The first argument with which the binary does this. The signal that stops the service follows, and then its command.
pub const KEEPER: &str = "__keeper";

const GRACE: Duration = Duration::from_secs(15);

pub fn services_folder(private: &Path) -> PathBuf {
    private.join("services")
}

pub fn log(folder: &Path) -> PathBuf {
    folder.join("log")
}

/// Returns once an earlier instance is gone. The lock's file has a byte while a service may run.
pub fn lock(folder: &Path) -> io::Result<File> {
    own_dir(folder)?;
    let lock = File::options().create(true).append(true).open(folder.join("lock"))?;
    lock.lock()?;
    if lock.metadata()?.len() > 0 {
        // Its keeper was killed.
        leftovers::end(folder, Duration::from_secs(1));
        lock.set_len(0)?;
    }
    Ok(lock)
}

/// For the private folder of a worktree or slot whose runner or guard has ended.
pub fn await_stopped(private: &Path) -> io::Result<()> {
    let folders = fs::read_dir(services_folder(private)).into_iter().flatten().flatten();
    folders.into_iter().try_for_each(|folder| lock(&folder.path()).map(drop))
}

pub struct Keeper(Child);

impl Keeper {
    /// `program` is mission.
    pub fn spawn(
        program: &Path,
        service: &Command,
        signal: Signal,
        folder: &Path,
        lock: File,
    ) -> io::Result<Self> {
        let mut keeper = Command::new(program);
        keeper
            .args([KEEPER, &signal.as_raw().to_string()])
            .arg(service.get_program())
            .args(service.get_args());
        keeper.env_clear().envs(service.get_envs().filter_map(|(name, value)| Some((name, value?))));
        keeper.current_dir(service.get_current_dir().unwrap_or(folder));
        keeper.stdin(Stdio::piped()).stdout(lock).stderr(File::create(log(folder))?).spawn().map(Self)
    }

    /// The guard may have reaped it along with other children.
    pub fn has_ended(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(None))
    }

    pub fn ask_to_stop(&mut self) {
        self.0.stdin = None;
    }

    pub fn wait(&mut self) {
        #[expect(clippy::let_underscore_must_use, reason = "it may have been reaped already")]
        let _ = self.0.wait();
    }
}

/// Its output is the lock, and its errors go to the service's log.
pub fn run(signal: &str, program: &OsString, args: &[OsString]) -> io::Result<ExitCode> {
    let signal = signal.parse().ok().and_then(Signal::from_named_raw).unwrap_or(Signal::TERM);
    // Neither Ctrl-C in the pane nor the pane's end may pass it by.
    rustix::process::setsid()?;
    leftovers::Adoption::begin();
    let lock = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    lock.set_len(1)?;
    let mut command = Command::new(program);
    command.args(args).process_group(0).stdin(Stdio::null()).stdout(io::stderr());
    let mut service = command.spawn().inspect_err(|error| eprintln!("{}: {error}", program.display()))?;
    // There it does not pass for something that the job has left running.
    std::env::set_current_dir("/")?;

    let group = Pid::from_child(&service);
    let (tell, news) = mpsc::channel();
    let of_input = tell.clone();
    thread::spawn(move || of_input.send(io::copy(&mut io::stdin(), &mut io::sink()).is_ok()));
    thread::spawn(move || tell.send(service.wait().is_ok()));
    news.recv().map_err(io::Error::other)?;
    groups::end(&[group], signal, GRACE);
    lock.set_len(0).map(|()| ExitCode::SUCCESS)
}
