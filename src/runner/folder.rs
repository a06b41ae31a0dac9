//! A run's private folder: how the daemon hands a launch to the runner, and hears back.
//!
//! The runner holds one FIFO, the lifeline, open for as long as it lives. A byte on it means "look
//! again", and its end means that the runner is dead, even as a zombie that tmux never reaped.
//! Unlike a process id, it cannot come to mean another process.
//!
//! A pane opens while its worktree is still being filled. The runner waits at a second FIFO, the
//! gate, until the daemon lets go of that or dies, and runs nothing unless the launch is there.

use std::{
    collections::{BTreeMap, HashSet},
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    fs::{Mode, OFlags},
};
use serde::{Deserialize, Serialize};
use tokio::net::unix::pipe::Receiver;

use crate::{
    isolation::Site,
    model::{Context, Env, Exit, Reason, Result},
    services::ServicePlan,
};

/// The version of what the daemon and a runner hand each other. After an upgrade, each may meet
/// an older or a newer one.
pub const FORMAT: u32 = 3;

const LIFELINE: &str = "lifeline";
const GATE: &str = "gate";
const OUTPUT: &str = "output";
const LAUNCH: &str = "launch";
const WARNINGS: &str = "warnings";
const CLAIMED: &str = "claimed";
const SET_UP: &str = "set-up";
const EXIT: &str = "exit";
const INSTALL_TURN: &str = "install-turn";
const HELPERS: &str = "helpers";
const OOM_KILL: &str = "oom-kill";

/// Any key may be missing, so that a launch of another format is read far enough to be refused.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LaunchFile {
    pub format: u32,
    pub dir: PathBuf,
    /// Where the agent starts, if not in `dir`.
    pub workdir: Option<PathBuf>,
    pub env: Env,
    pub setup: Vec<String>,
    /// An earlier run has done the installs and the set-up commands.
    pub is_set_up: bool,
    /// It must not begin those until the daemon says so.
    pub awaits_turn: bool,
    /// Holds the pristine copies of dependencies.
    pub dependencies: PathBuf,
    pub site: Site,
    pub services: ServicePlan,
    pub argv: Vec<String>,
    pub first_seq: u64,
}

/// The exit file. The oldest runners write the bare `Exit`.
#[derive(Serialize, Deserialize)]
struct ExitFile {
    format: u32,
    exit: serde_json::Value,
}

fn parse_exit(bytes: &[u8]) -> io::Result<Exit> {
    let Ok(file) = serde_json::from_slice::<ExitFile>(bytes) else {
        return Ok(serde_json::from_slice(bytes)?);
    };
    if file.format > FORMAT {
        return Err(io::Error::other(format!(
            "it has format {}, from a newer mission than this program",
            file.format
        )));
    }
    Ok(serde_json::from_value(file.exit)?)
}

#[derive(Clone)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn new(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn output(&self) -> PathBuf {
        self.0.join(OUTPUT)
    }

    /// Makes the folder, with no launch in it. A runner waits until the returned file is dropped.
    pub fn shut_gate(&self) -> io::Result<File> {
        crate::system::home::own_dir(&self.0)?;
        for fifo in [self.0.join(LIFELINE), self.0.join(GATE), self.output()] {
            if !fifo.exists() {
                nix::unistd::mkfifo(&fifo, nix::sys::stat::Mode::S_IRUSR | nix::sys::stat::Mode::S_IWUSR)?;
            }
        }
        if self.0.join(LAUNCH).exists() {
            fs::remove_file(self.0.join(LAUNCH))?;
        }
        self.open_fifo(GATE, OFlags::RDWR)
    }

    /// Writes the agent's own files, and then the launch.
    pub fn prepare(&self, launch: &LaunchFile, files: &BTreeMap<String, String>) -> io::Result<()> {
        for (name, text) in files {
            fs::write(self.0.join(name), text)?;
        }
        let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
        file.write_all(&serde_json::to_vec(launch)?)?;
        Ok(file.persist(self.0.join(LAUNCH)).map(drop)?)
    }

    pub fn is_prepared(&self) -> bool {
        // In this order, as a runner marks its claim before it removes the launch.
        self.0.join(LAUNCH).exists() || self.is_claimed()
    }

    /// Waits at the gate and takes the launch. Only one runner ever can, and the secrets in it leave the disk.
    pub(super) fn claim(&self) -> io::Result<LaunchFile> {
        let mut gate = self.open_fifo(GATE, OFlags::RDONLY)?;
        rustix::fs::fcntl_setfl(&gate, OFlags::empty())?;
        io::copy(&mut gate, &mut io::sink())?;
        let launch = fs::read(self.0.join(LAUNCH))
            .map_err(|error| io::Error::other(format!("the launch was called off: {error}")))?;
        File::create_new(self.0.join(CLAIMED))?;
        fs::remove_file(self.0.join(LAUNCH))?;
        Ok(serde_json::from_slice(&launch)?)
    }

    pub fn is_claimed(&self) -> bool {
        self.0.join(CLAIMED).exists()
    }

    pub fn grant_install_turn(&self) -> io::Result<()> {
        File::create(self.0.join(INSTALL_TURN))?;
        self.open_fifo(GATE, OFlags::RDWR)?.write_all(b".")
    }

    /// Returns early if the run is called off. The daemon wakes it through the gate, and so does a signal.
    pub(super) fn await_install_turn(&self, is_called_off: impl Fn() -> bool) -> io::Result<()> {
        let gate = self.open_fifo(GATE, OFlags::RDWR)?;
        // Another thread may get the signal.
        let at_most = Timespec { tv_sec: 1, tv_nsec: 0 };
        while !self.0.join(INSTALL_TURN).exists() && !is_called_off() {
            match poll(&mut [PollFd::new(&gate, PollFlags::IN)], Some(&at_most)) {
                Ok(_) | Err(rustix::io::Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// Notes the processes that the services and the set-up have left, before the agent starts.
    pub(super) fn record_helpers(&self, ids: &HashSet<i32>) -> io::Result<()> {
        fs::write(self.0.join(HELPERS), serde_json::to_vec(ids)?)
    }

    pub fn helpers(&self) -> HashSet<i32> {
        // Most runs have none.
        serde_json::from_slice(&fs::read(self.0.join(HELPERS)).unwrap_or_default()).unwrap_or_default()
    }

    pub(super) fn mark_oom_kill(&self) -> io::Result<()> {
        File::create(self.0.join(OOM_KILL)).map(drop)
    }

    /// Whether the kernel has killed a process for lack of memory during the run.
    pub fn saw_oom_kill(&self) -> bool {
        self.0.join(OOM_KILL).exists()
    }

    pub(super) fn mark_set_up(&self) -> io::Result<()> {
        File::create(self.0.join(SET_UP)).map(drop)
    }

    pub fn is_set_up(&self) -> bool {
        self.0.join(SET_UP).exists()
    }

    /// Tells the daemon of a part of the set-up that failed without stopping the job.
    pub(super) fn warn(&self, warning: &str) -> io::Result<()> {
        let mut file = File::options().create(true).append(true).open(self.0.join(WARNINGS))?;
        file.write_all(format!("{}\n", warning.replace('\n', "; ")).as_bytes())
    }

    pub fn warnings(&self) -> Vec<String> {
        // Most runs have none.
        fs::read_to_string(self.0.join(WARNINGS)).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub(super) fn record_exit(&self, exit: &Exit) -> io::Result<()> {
        let bytes = serde_json::to_vec(&ExitFile { format: FORMAT, exit: serde_json::to_value(exit)? })?;
        let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
        file.write_all(&bytes)?;
        file.as_file().sync_all()?;
        file.persist(self.0.join(EXIT))?;
        File::open(&self.0)?.sync_all()
    }

    /// `None` only if the runner has recorded none.
    pub fn exit(&self) -> Result<Option<Exit>> {
        match fs::read(self.0.join(EXIT)) {
            Ok(bytes) => {
                Ok(Some(parse_exit(&bytes).unwrap_or_else(|error| Exit::Unreadable(error.to_string()))))
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).or_fail(Reason::Storage, self.0.display()),
        }
    }

    /// While this is open, tmux's copy of the pane's output has somewhere to go.
    pub(super) fn hold_output(&self) -> io::Result<File> {
        self.open_fifo(OUTPUT, OFlags::RDONLY)
    }

    fn open_fifo(&self, name: &str, access: OFlags) -> io::Result<File> {
        let flags = access | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(rustix::fs::open(self.0.join(name), flags, Mode::empty())?.into())
    }

    /// Opened for reading too, so that it works with no daemon at the other end.
    pub(super) fn hold_lifeline(&self) -> io::Result<Notifier> {
        self.open_fifo(LIFELINE, OFlags::RDWR).map(Arc::new).map(Notifier)
    }

    /// For waiting on a runner that has claimed the launch.
    pub fn listen(&self) -> io::Result<Lifeline> {
        Receiver::from_file(self.open_fifo(LIFELINE, OFlags::RDONLY)?).map(Lifeline)
    }

    pub fn is_alive(&self) -> Result<bool> {
        let line = match self.open_fifo(LIFELINE, OFlags::RDONLY) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            line => line.or_fail(Reason::Storage, self.0.display())?,
        };
        // Bytes may still be queued behind a runner that is gone.
        let mut reads = std::iter::repeat_with(|| rustix::io::read(&line, &mut [0; 4096]));
        Ok(reads.find(|read| !matches!(read, Ok(1..))) != Some(Ok(0)))
    }

    /// For waiting on a runner that has yet to start: we hold the line open ourselves, so it never ends.
    pub fn listen_for_start(&self) -> io::Result<Lifeline> {
        Receiver::from_file(self.open_fifo(LIFELINE, OFlags::RDWR)?).map(Lifeline)
    }
}

/// The runner's end of the lifeline.
#[derive(Clone)]
pub struct Notifier(Arc<File>);

impl Notifier {
    pub fn notify(&self) {
        #[expect(
            clippy::let_underscore_must_use,
            reason = "a full pipe already holds a byte that the daemon has yet to read"
        )]
        let _ = (&*self.0).write(b".");
    }
}

/// The daemon's end.
pub struct Lifeline(Receiver);

impl Lifeline {
    /// True when there is news, false once the runner is dead.
    pub async fn next(&self) -> bool {
        loop {
            // Reading comes first: a FIFO whose writer left before we opened it never polls as ready.
            match rustix::io::read(&self.0, &mut [0; 4096]).map_err(io::Error::from) {
                Ok(length) => return length > 0,
                Err(error)
                    if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
                Err(_) => return false,
            }
            let readable = tokio::select! {
                readable = self.0.readable() => readable,
                // kqueue tells nothing when a FIFO's last writer closes it.
                () = tokio::time::sleep(Duration::from_secs(1)), if crate::system::platform::is_like_macos() => continue,
            };
            if readable.is_err() {
                // The runtime is shutting down, which says nothing about the runner.
                std::future::pending::<()>().await;
            }
            #[expect(
                clippy::let_underscore_must_use,
                reason = "this only clears the readiness, as the next round reads"
            )]
            let _ = self.0.try_io(|| io::Result::<()>::Err(io::ErrorKind::WouldBlock.into()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exit_is_read_in_every_known_format_and_named_unreadable_in_others() {
        let dir = tempfile::tempdir().unwrap();
        let folder = Folder::new(dir.path().to_owned());
        folder.record_exit(&Exit::Code(3)).unwrap();
        let written = fs::read_to_string(dir.path().join("exit")).unwrap();
        assert_eq!(written, r#"{"format":3,"exit":{"Code":3}}"#);
        for text in [&written, r#"{"Code":3}"#] {
            fs::write(dir.path().join("exit"), text).unwrap();
            assert_eq!(folder.exit().unwrap(), Some(Exit::Code(3)));
        }
        for (text, cause) in [(r#"{"format":99,"exit":{"Code":0}}"#, "newer mission"), ("{", "EOF")] {
            fs::write(dir.path().join("exit"), text).unwrap();
            assert!(
                matches!(folder.exit().unwrap(), Some(Exit::Unreadable(why)) if why.contains(cause)),
                "{text}"
            );
        }
    }
}
