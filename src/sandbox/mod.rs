//! Confines the commands that run a sandboxed job's code: with bubblewrap on Linux, and Seatbelt on macOS.
//!
//! All of it blocks.

pub mod bridge;
mod bubblewrap;
mod environment;
pub mod inside;
mod seatbelt;
mod view;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::OnceLock,
};

use serde::{Deserialize, Serialize};

pub use self::bubblewrap::OwnNetwork;
use self::{
    bridge::Bridges,
    view::{Access, View},
};
use crate::{
    model::{Context, Env, Reason, Repo, Result, text},
    system::{Home, home::own_dir},
};

/// The folders in a worktree's private one that its commands may write.
pub const TEMPORARY: &str = "tmp";
pub const BUILDS: &str = "build";
pub const PYTHON_LAYERS: &str = "python";
pub const REPORTS: &str = "reports";

/// It passes if it can write only where it should, and cannot read the daemon's files. It prints its network.
const PROBE: &str = r#"touch "$TMPDIR/.probe" && rm "$TMPDIR/.probe" || exit
if touch "$1" 2>/dev/null; then echo "it can write outside" >&2; exit 1; fi
if cat "$2" >/dev/null 2>&1; then echo "it can read mission's own files" >&2; exit 1; fi
readlink /proc/self/ns/net; true"#;

/// How the work of one repository is confined. The daemon hands this to its helpers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Confinement {
    /// The user's wrapper, which takes the place of our sandbox.
    wrap: Vec<String>,
    pub program: PathBuf,
    /// The scripts that stand in for git's hooks.
    pub hooks: PathBuf,
    pub scratch: PathBuf,
    /// One of the files that must be out of reach.
    canary: PathBuf,
    hidden: Vec<PathBuf>,
    visible: Vec<PathBuf>,
    pub caches: PathBuf,
}

impl Confinement {
    pub fn new(home: &Home, repo: &Repo, wrap: &[String]) -> Self {
        Self {
            wrap: wrap.to_vec(),
            program: home.program(),
            hooks: home.confined_hooks(),
            scratch: home.scratch(),
            canary: home.daemon_lock(),
            hidden: vec![
                home.state.clone(),
                home.data.clone(),
                home.config.clone(),
                home.socket(),
                repo.checkout.join(".env"),
            ],
            visible: vec![repo.git_dir.clone(), repo.checkout.clone(), home.git_guard()],
            caches: home.confined_caches(&repo.git_dir),
        }
    }
}

/// What a command may reach.
#[derive(Clone, Default)]
pub enum Network {
    /// All that the user can. For installs and set-up.
    Outside,
    /// Only what it starts itself.
    #[default]
    None,
    /// Also these ports of the host's.
    Ports(Bridges),
}

/// The sandbox of one worktree, slot or scratch folder.
pub struct Sandbox {
    confinement: Confinement,
    private: PathBuf,
    /// The user's own environment, before any of the job's code could add to it.
    env: Env,
    view: View,
    probed: OnceLock<Result<()>>,
}

impl Sandbox {
    /// `private` is a folder for our own files about `folder`.
    pub fn new(confinement: Confinement, folder: &Path, private: &Path, env: &Env) -> Result<Self> {
        let own = [TEMPORARY, BUILDS, PYTHON_LAYERS, REPORTS].map(|name| private.join(name));
        let writable: Vec<_> = own.into_iter().chain([confinement.caches.clone()]).collect();
        let prepare = || {
            writable.iter().try_for_each(|folder| own_dir(folder))?;
            environment::write_settings(env, private)
        };
        prepare().or_fail(Reason::Storage, "cannot prepare the sandbox")?;
        let mut view = View::of_user(env);
        view.add(Access::Hidden, &confinement.hidden);
        view.show(confinement.visible.iter().chain([&confinement.program]));
        view.add(Access::Read, [private]);
        view.add(Access::Write, writable.iter().map(PathBuf::as_path).chain([folder]));
        // It leads git to the config whose commands the daemon's own git would run.
        view.add(Access::Read, [folder.join(".git")]);
        Ok(Self { confinement, private: private.to_owned(), env: env.clone(), view, probed: OnceLock::new() })
    }

    /// A hook may stage files, so it may write objects and its worktree's index.
    pub fn allow_staging(&mut self, own_git_dir: &Path) {
        self.view.add(Access::Write, [own_git_dir, &own_git_dir.join("../../objects")]);
        let settings = ["commondir", "gitdir", "config.worktree", "mission.config"];
        self.view.add(Access::Read, settings.map(|name| own_git_dir.join(name)));
    }

    pub fn is_a_wrapper(&self) -> bool {
        !self.confinement.wrap.is_empty()
    }

    /// A command may write there, and sees it at the same path.
    pub fn builds(&self) -> PathBuf {
        self.private.join(BUILDS)
    }

    fn temporary(&self) -> PathBuf {
        self.private.join(TEMPORARY)
    }

    /// The same command, confined. It keeps its folder and variables, but not its input and output.
    /// It may write the `extra` folders too.
    pub fn confine(&self, command: &Command, network: Network, extra: &[&Path]) -> Result<Command> {
        self.probe()?;
        self.enclose(command, &network, extra)
    }

    /// Refuses unless the sandbox holds on this machine.
    pub fn probe(&self) -> Result<()> {
        let refusal = |cause: String| {
            let error = Reason::BadConfig.because(format!("the sandbox does not hold here: {cause}"));
            error.hint("on Linux it needs bubblewrap and user namespaces; or set `train.wrap` to a sandbox of your own")
        };
        self.probed
            .get_or_init(|| if self.is_a_wrapper() { Ok(()) } else { self.try_out().map_err(refusal) })
            .clone()
    }

    fn try_out(&self) -> Result<(), String> {
        let mut probe = Command::new("/bin/sh");
        probe.args(["-c", PROBE, "sh"]).arg(self.private.join("probe")).arg(&self.confinement.canary);
        probe.env_clear().env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin").current_dir("/");
        let mut confined = self.enclose(&probe, &Network::None, &[]).map_err(|error| error.message)?;
        let output = confined.stdin(Stdio::null()).output().map_err(|error| error.to_string())?;
        if !output.status.success() {
            return Err(text::tail(&String::from_utf8_lossy(&output.stderr), 2));
        }
        let inner = String::from_utf8_lossy(&output.stdout);
        let shares_network =
            std::fs::read_link("/proc/self/ns/net").is_ok_and(|own| own == Path::new(inner.trim()));
        if shares_network { Err("it can reach the network".to_owned()) } else { Ok(()) }
    }

    fn enclose(&self, command: &Command, network: &Network, extra: &[&Path]) -> Result<Command> {
        if self.is_a_wrapper() {
            return Ok(prefixed(self.confinement.wrap.iter().map(OsString::from).collect(), command));
        }
        let mut view = self.view.clone();
        view.add(Access::Write, extra);
        let (mut words, bridges, temporary) = if cfg!(target_os = "macos") {
            (seatbelt::words(&view, network), Bridges::default(), self.temporary())
        } else {
            let bridges =
                if let Network::Ports(bridges) = network { bridges.clone() } else { Bridges::default() };
            view.add(Access::Write, bridges.serves.iter().map(|served| &served.folder));
            let words = bubblewrap::words(&bubblewrap::find(&self.env)?, view, &self.temporary(), network);
            (words, bridges, "/tmp".into())
        };
        let links = environment::links(&self.env, &self.confinement.caches);
        words.extend(inside::Orders { bridges, links }.words(&self.confinement.program)?);
        let mut confined = prefixed(words, command);
        environment::apply(&mut confined, &self.env, &self.confinement.caches, &self.private);
        confined.env("TMPDIR", temporary);
        if !matches!(network, Network::Outside) {
            // It would ask the index even about what it has in its cache.
            confined.env("UV_OFFLINE", "1");
        }
        Ok(confined)
    }
}

/// The command, as the arguments of another. `words` is not empty.
fn prefixed(words: Vec<OsString>, command: &Command) -> Command {
    let mut outer = Command::new(&words[0]);
    outer.args(&words[1..]).arg(command.get_program()).args(command.get_args());
    outer.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    if let Some(folder) = command.get_current_dir() {
        outer.current_dir(folder);
    }
    outer
}
