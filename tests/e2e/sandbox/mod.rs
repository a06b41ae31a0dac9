//! The fixture: a machine of its own for each test, with nothing of the developer's in it.
//!
//! ```ignore
//! let sb = Sandbox::new();
//! let gate = sb.gate();
//! sb.launch("api", &format!("{gate}; echo done > api.txt"));
//! gate.reached();
//! sb.mission(["cleanup", "api"]).refused("JOB_RUNNING");
//! gate.open();
//! assert_eq!(sb.await_state("api", "completed")["exitCode"], 0);
//! ```
//!
//! Relative paths mean the repository, which starts with one commit of README.md on `main`.

mod gate;
mod grpc;
mod mission;
mod processes;
mod project;
mod run;
mod terminal;
mod tours;
mod train;
mod wait;

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex},
};

pub use gate::{Counter, Gate};
pub use grpc::Grpc;
pub use mission::Fields;
pub use processes::{children_with, is_alive, signal};
pub use run::{Call, Output, Running};
pub use rustix::process::Signal;
pub use terminal::Terminal;
pub use train::{NO_BAD_FILE, Referee, first_and_repair};
pub use wait::{DEADLINE, eventually, eventually_shows, eventually_some};

pub const MISSION: &str = env!("CARGO_BIN_EXE_mission");

/// The folder that scripts/install-peers fills.
pub fn peers() -> PathBuf {
    env::var_os("MISSION_PEERS").expect("MISSION_PEERS is not set: run scripts/test --peers").into()
}

/// A file of this project, such as `mission.tmux`.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A path as one shell word.
pub fn quote(path: impl AsRef<Path>) -> String {
    shlex::try_quote(path.as_ref().to_str().unwrap()).unwrap().into_owned()
}

pub struct Sandbox {
    /// Holds all the rest. Tests may put what they like in it.
    pub root: PathBuf,
    /// `HOME`.
    pub home: PathBuf,
    /// `MISSION_HOME`.
    pub state: PathBuf,
    /// First on `PATH`.
    pub bin: PathBuf,
    pub repo: PathBuf,
    /// The whole environment of every command.
    pub env: BTreeMap<String, OsString>,
    /// Keeps a gate shut though the test has dropped its handle.
    gates: Mutex<Vec<Arc<fs::File>>>,
    _dir: tempfile::TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        // Not $TMPDIR, which may be too long to hold a socket.
        let dir = tempfile::Builder::new().prefix("mission-test-").tempdir_in("/tmp").unwrap();
        let root = dir.path().canonicalize().unwrap();
        let [home, state, bin, repo, tmp] = ["home", "state", "bin", "repo", "tmp"].map(|name| {
            fs::create_dir(root.join(name)).unwrap();
            root.join(name)
        });
        symlink(MISSION, bin.join("mission")).unwrap();
        for program in ["git", "tmux"] {
            symlink(which::which(program).expect(program), bin.join(program)).unwrap();
        }
        let path = format!("{}:/usr/bin:/bin", bin.display());
        let env = [
            ("HOME", home.as_os_str()),
            ("MISSION_HOME", state.as_os_str()),
            ("TMUX_TMPDIR", root.as_os_str()),
            ("TMPDIR", tmp.as_os_str()),
            ("PATH", path.as_ref()),
            ("SHELL", "/bin/sh".as_ref()),
            ("LANG", "C.UTF-8".as_ref()),
            ("TERM", "xterm-256color".as_ref()),
            ("GIT_CONFIG_NOSYSTEM", "1".as_ref()),
            // So that no test keeps the real machine awake.
            ("DBUS_SYSTEM_BUS_ADDRESS", "disabled:".as_ref()),
        ];
        let env = env.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
        let sb = Self { root, home, state, bin, repo, env, gates: Mutex::default(), _dir: dir };
        // /etc/profile resets PATH in a login shell.
        sb.write(sb.home.join(".profile"), format!("export PATH={path}\n"));
        sb.write(
            sb.home.join(".gitconfig"),
            "[user]\nname = Tester\nemail = tester@example.invalid\n[init]\ndefaultBranch = main\n",
        );
        sb.user_config("agent: shell\n");
        sb.write(sb.state.join("test-clock"), "0");
        sb.set_free_memory(1 << 20);
        if let Ok(seed) = env::var("MISSION_DELAY_SEED") {
            sb.write(sb.state.join("delay-seed"), seed);
        }
        sb.init_repo("repo");
        sb
    }

    /// Another repository with a first commit, in the sandbox's root.
    pub fn init_repo(&self, name: &str) -> PathBuf {
        let dir = self.root.join(name);
        self.write(dir.join("README.md"), "hello\n");
        self.sh_in(&dir, "git init -q && git add -A && git commit -qm first");
        dir
    }

    /// Sets a variable for every later command.
    pub fn set_env(&mut self, key: &str, value: impl AsRef<OsStr>) {
        self.env.insert(key.to_owned(), value.as_ref().to_owned());
    }

    /// Replaces the user config, `agent: shell` included.
    pub fn user_config(&self, yaml: &str) {
        self.write(self.state.join("config.yaml"), yaml);
    }

    /// Commits the repository's `.mission.yaml`.
    pub fn config(&self, yaml: &str) {
        self.commit(".mission.yaml", yaml);
    }

    /// Puts a `sh` script on `PATH`.
    pub fn stand_in(&self, name: &str, script: &str) -> PathBuf {
        self.executable(self.bin.join(name), &format!("#!/bin/sh\n{script}\n"))
    }

    /// Puts a program on `PATH`, in place of any of that name: `sb.use_program("tmux", other_tmux)`.
    pub fn use_program(&self, name: &str, program: impl AsRef<Path>) {
        self.run("ln", [OsStr::new("-sf"), program.as_ref().as_ref(), self.bin.join(name).as_ref()]).ok();
    }

    pub fn executable(&self, path: impl AsRef<Path>, text: &str) -> PathBuf {
        let path = self.repo.join(path);
        // A child process writes the file. If this process held it open while another test forked, that
        // fork would inherit the descriptor, and running the file would fail with "text file busy".
        let script = r#"mkdir -p "${0%/*}" && rm -f "$0" && cat > "$0" && chmod +x "$0""#;
        self.call("sh").args(["-c", script, path.to_str().unwrap()]).stdin(text).run().ok();
        path
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.repo.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.repo.join(path);
        match fs::read_to_string(&path) {
            Ok(text) => text,
            Err(error) => panic!("{}: {error}", path.display()),
        }
    }

    /// Reads a file that may not have been written yet.
    pub fn read_or_empty(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.repo.join(path)).unwrap_or_default()
    }

    /// Reads the process id that a script has written to this file.
    #[track_caller]
    pub fn read_pid(&self, path: impl AsRef<Path>) -> u32 {
        self.read(path).trim().parse().unwrap()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.repo.join(path).symlink_metadata().is_ok()
    }

    /// Commits one file in the repository's own checkout, and gives the commit.
    pub fn commit(&self, path: &str, content: &str) -> String {
        self.write(path, content);
        self.git(["add", "--", path]);
        self.git(["commit", "-qm", &format!("Write {path}"), "--", path]);
        self.git(["rev-parse", "HEAD"])
    }

    /// A bare command with the sandbox's environment, for a test that needs its pipes.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(&self.repo);
        command
    }

    /// Any program, to be given arguments, a folder, variables or input, and then run or spawned.
    pub fn call(&self, program: impl AsRef<OsStr>) -> Call {
        Call::new(self.command(program))
    }

    #[track_caller]
    pub fn run(&self, program: impl AsRef<OsStr>, args: impl Args) -> Output {
        self.call(program).args(args).run()
    }

    /// Expects success, and gives the output without its last newline.
    /// So do `git_in`, `sh`, `sh_in` and `tmux`.
    #[track_caller]
    pub fn git(&self, args: impl Args) -> String {
        self.git_in(&self.repo, args)
    }

    #[track_caller]
    pub fn git_in(&self, dir: impl AsRef<Path>, args: impl Args) -> String {
        self.call("git").args(args).dir(dir).run().ok()
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.sh_in(&self.repo, script)
    }

    #[track_caller]
    pub fn sh_in(&self, dir: impl AsRef<Path>, script: &str) -> String {
        self.call("sh").args(["-ec", script]).dir(dir).run().ok()
    }

    /// How many worktrees git knows of, the repository's own checkout included.
    #[track_caller]
    pub fn worktree_count(&self) -> usize {
        self.git(["worktree", "list"]).lines().count()
    }

    /// Runs tmux on the sandbox's private server, which is where its jobs go.
    #[track_caller]
    pub fn tmux(&self, args: impl Args) -> String {
        self.run("tmux", args).ok()
    }

    pub fn tmux_socket(&self) -> PathBuf {
        self.root.join(format!("tmux-{}/default", rustix::process::getuid().as_raw()))
    }

    /// The value of `TMUX` that makes a command believe that it runs inside the sandbox's server.
    pub fn tmux_variable(&self) -> String {
        format!("{},1,0", self.tmux_socket().display())
    }

    /// The names of the sessions. The list is empty if no server runs.
    pub fn tmux_sessions(&self) -> Vec<String> {
        let listed = self.run("tmux", ["list-sessions", "-F", "#{session_name}"]);
        listed.stdout.lines().map(str::to_owned).collect()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.read_or_empty(self.state.join("daemon.log"));
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- daemon.log\n{}", lines[lines.len().saturating_sub(60)..].join("\n"));
        }
        processes::end_all(&self.root);
    }
}

/// An array or vector of strings or paths.
pub trait Args: IntoIterator<Item: AsRef<OsStr>> {}
impl<T: IntoIterator<Item: AsRef<OsStr>>> Args for T {}
