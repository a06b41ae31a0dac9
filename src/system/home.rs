//! Where mission keeps things: all under `MISSION_HOME`, or else in the XDG folders.

use std::{
    env,
    fs::{self, DirBuilder},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;

use crate::model::{Context, JobId, Reason, Repo, Result, RunId, TestRunId, id::stable_hash, name::slug};

/// The shortest `sun_path` among the systems that we run on is macOS's 104 bytes.
const MAX_SOCKET_PATH: usize = 100;

const DAEMON_LOCK: &str = "daemon.lock";

#[derive(Clone, Debug)]
pub struct Home {
    /// `MISSION_HOME`, if that is what chose the folders.
    pub root: Option<PathBuf>,
    pub state: PathBuf,
    pub data: PathBuf,
    pub config: PathBuf,
}

impl Home {
    pub fn from_env() -> Result<Self> {
        if let Some(root) = env::var_os("MISSION_HOME").filter(|root| !root.is_empty()) {
            let root = std::path::absolute(root).or_fail(Reason::BadRequest, "MISSION_HOME")?;
            let config = root.join("config.yaml");
            return Ok(Self { state: root.clone(), data: root.clone(), config, root: Some(root) });
        }
        let xdg =
            etcetera::base_strategy::Xdg::new().or_fail(Reason::BadRequest, "set HOME or MISSION_HOME")?;
        Ok(Self {
            root: None,
            state: xdg.state_dir().unwrap_or_else(|| xdg.data_dir()).join("mission"),
            data: xdg.data_dir().join("mission"),
            config: xdg.config_dir().join("mission/config.yaml"),
        })
    }

    /// Makes the folders that hold the socket and the state, for their owner alone.
    pub fn create(&self) -> Result<()> {
        let socket = self.socket();
        for dir in [self.state.as_path(), socket.parent().unwrap_or(&self.state)] {
            own_dir(dir).or_fail(Reason::Storage, format!("cannot use {}", dir.display()))?;
        }
        Ok(())
    }

    pub fn socket(&self) -> PathBuf {
        let beside_state = self.state.join("mission.sock");
        if beside_state.as_os_str().len() <= MAX_SOCKET_PATH {
            return beside_state;
        }
        let user = rustix::process::getuid().as_raw();
        let hash = stable_hash(self.state.as_os_str().as_encoded_bytes());
        PathBuf::from(format!("/tmp/mission-{user}/{hash:016x}.sock"))
    }

    pub fn database(&self) -> PathBuf {
        self.state.join("mission.db")
    }

    pub fn log(&self) -> PathBuf {
        self.state.join("daemon.log")
    }

    /// Held by the daemon while it lives. It contains the daemon's version, process id and host.
    pub fn daemon_lock(&self) -> PathBuf {
        self.state.join(DAEMON_LOCK)
    }

    /// The process id of the daemon that made this run's folder, or of the one that has followed it.
    pub fn daemon_of_run(folder: &Path) -> Option<u32> {
        let lock = fs::read_to_string(folder.parent()?.with_file_name(DAEMON_LOCK)).ok()?;
        lock.lines().nth(1)?.parse().ok()
    }

    /// Whether the last daemon was stopped on purpose, and so should stay stopped.
    pub fn daemon_was_stopped(&self) -> bool {
        !fs::metadata(self.daemon_lock()).is_ok_and(|lock| lock.len() > 0)
    }

    /// Held by the one client that is starting the daemon.
    pub fn start_lock(&self) -> PathBuf {
        self.state.join("start.lock")
    }

    /// Holds a link named `mission`, for agents' PATH.
    pub fn bin(&self) -> PathBuf {
        self.state.join("bin")
    }

    pub fn program(&self) -> PathBuf {
        self.bin().join("mission")
    }

    /// The git hooks under which a target moves in the user's checkout.
    pub fn move_hooks(&self) -> PathBuf {
        self.state.join("move-hooks")
    }

    /// Holds the script that stands in for git in jobs and test runs.
    pub fn git_guard(&self) -> PathBuf {
        self.state.join("git-guard")
    }

    /// Holds the scripts that stand in for git's hooks in a sandboxed job's worktree.
    pub fn confined_hooks(&self) -> PathBuf {
        self.state.join("confined-hooks")
    }

    /// Copies of the user's hooks.
    pub fn hook_copies(&self, git_dir: &Path) -> PathBuf {
        self.state.join("hook-copies").join(repo_folder(git_dir))
    }

    /// The ignored files of a job in the trash.
    pub fn ignored_files(&self, job: JobId) -> PathBuf {
        self.state.join("trash").join(job.to_string())
    }

    pub fn test_logs(&self) -> PathBuf {
        self.state.join("test-logs")
    }

    pub fn scratch(&self) -> PathBuf {
        self.state.join("scratch")
    }

    pub fn runs(&self) -> PathBuf {
        self.state.join("runs")
    }

    pub fn run(&self, run: RunId) -> PathBuf {
        self.runs().join(run.to_string())
    }

    /// What a job keeps from one run to the next, outside its worktree. Most jobs never need it.
    pub fn job_files(&self, job: JobId) -> PathBuf {
        self.runs().join(job.to_string())
    }

    pub fn test_log(&self, run: TestRunId) -> PathBuf {
        self.test_logs().join(format!("{run}.log"))
    }

    pub fn worktrees(&self, repo: &Repo) -> PathBuf {
        self.data.join("worktrees").join(repo_folder(&repo.git_dir))
    }

    pub fn spares(&self, git_dir: &Path) -> PathBuf {
        self.data.join("spares").join(repo_folder(git_dir))
    }

    /// What sandboxed code has written must never run outside, so it has slots and package caches of its own.
    pub fn confined_slots(&self, git_dir: &Path) -> PathBuf {
        self.slots(git_dir).join("confined")
    }

    pub fn confined_caches(&self, git_dir: &Path) -> PathBuf {
        self.slots(git_dir).join("caches")
    }

    /// Pristine copies of projects' dependencies.
    pub fn dependencies(&self) -> PathBuf {
        self.data.join("dependencies")
    }

    /// The folders in which work takes room. Each may be a disk of its own.
    pub fn work_folders(&self) -> [PathBuf; 3] {
        [self.data.join("worktrees"), self.data.join("slots"), self.state.clone()]
    }

    /// Counts how often the daemon has lately been started again.
    pub fn revivals(&self) -> PathBuf {
        self.state.join("revivals")
    }

    /// Empty databases, of which each new one is a copy.
    pub fn service_templates(&self) -> PathBuf {
        self.data.join("service-templates")
    }

    pub fn slots(&self, git_dir: &Path) -> PathBuf {
        self.data.join("slots").join(repo_folder(git_dir))
    }
}

/// Readable, yet different for two repositories of one name.
fn repo_folder(git_dir: &Path) -> String {
    let named = if git_dir.ends_with(".git") { git_dir.parent().unwrap_or(git_dir) } else { git_dir };
    let name = slug(&named.file_name().unwrap_or_default().to_string_lossy());
    format!("{name}-{:08x}", stable_hash(git_dir.as_os_str().as_encoded_bytes()) >> 32)
}

/// Makes sure that `dir` exists, is ours, and is closed to everyone else.
pub fn own_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let found = fs::metadata(dir)?;
    let me = rustix::process::geteuid().as_raw();
    if found.uid() != me || fs::symlink_metadata(dir)?.uid() != me {
        return Err(io::Error::other("it belongs to another user"));
    }
    if found.mode() & 0o077 != 0 {
        fs::set_permissions(dir, fs::Permissions::from_mode(found.mode() & 0o700))?;
    }
    Ok(())
}
