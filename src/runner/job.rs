//! What the runner does in a job's pane: it isolates the environment, sets the worktree up, and
//! runs the agent.

use std::{
    fs, io,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::{Command, ExitStatus},
    sync::atomic::{AtomicBool, Ordering},
};

use super::{
    folder::{FORMAT, Folder, LaunchFile, Notifier},
    setup::{Exports, SetupCommand, install_command},
};
use crate::{
    isolation::{Isolation, Site},
    model::{Context, Detected, Exit, Reason, Result, text},
    system::{home::own_dir, leftovers, process},
};

/// What tmux set for this pane, which the agent must see in place of its launcher's.
const PANE_VARIABLES: [&str; 5] = ["TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE"];

pub struct JobRunner<'a> {
    pub folder: &'a Folder,
    pub launch: &'a LaunchFile,
    pub line: &'a Notifier,
    /// The runner has got SIGTERM.
    pub terminated: &'a AtomicBool,
}

impl JobRunner<'_> {
    pub fn run(&self) -> io::Result<Exit> {
        let launch = self.launch;
        if launch.format != FORMAT {
            return Err(io::Error::other("the daemon is of another version; run `mission daemon stop`"));
        }
        // tmux would silently start elsewhere if the folder were missing.
        std::env::set_current_dir(&launch.dir)
            .map_err(|error| io::Error::other(format!("{}: {error}", launch.dir.display())))?;
        let mut isolation = self.isolation();
        self.warn_if_failed(isolation.start())?;
        if launch.is_set_up {
            self.warn_if_failed(restore_set_up(&mut isolation))?;
        } else if let Some(failed) = self.set_up(&mut isolation)? {
            return Ok(failed);
        }
        if self.is_terminated() {
            return Ok(Exit::Stopped);
        }
        self.folder.mark_set_up()?;
        if !self.folder.warnings().is_empty() {
            self.line.notify();
        }
        self.run_agent(&isolation)
    }

    fn isolation(&self) -> Isolation {
        let launch = self.launch;
        let mut env = launch.env.clone();
        for key in PANE_VARIABLES {
            if let Ok(value) = std::env::var(key) {
                env.set(key, value);
            }
        }
        env.set("PWD", launch.dir.display());
        leftovers::mark(&launch.dir, &mut env);
        Isolation::new(launch.site.clone(), env)
    }

    /// Returns how the job ends, if a set-up command failed.
    fn set_up(&self, isolation: &mut Isolation) -> io::Result<Option<Exit>> {
        for project in isolation.site.toolchains.iter().take_while(|_| !self.is_terminated()) {
            self.install(project, isolation)?;
        }
        isolation.activate_installed();
        let mut exports = Exports::default();
        for script in self.launch.setup.iter().take_while(|_| !self.is_terminated()) {
            announce(script);
            let mut setup = SetupCommand::new(script, &isolation.env, self.folder.path())?;
            let code = exit_of(setup.command.status()?).code();
            if code != Some(0) {
                return Ok(Some(Exit::SetupFailed { command: script.clone(), code: code.unwrap_or(1) }));
            }
            let exported = setup.exports()?;
            exported.apply(&mut isolation.env);
            exports.add(exported);
            self.warn_if_failed(isolation.enforce())?;
        }
        if !self.launch.setup.is_empty() {
            own_dir(&isolation.site.private)?;
            fs::write(exports_file(&isolation.site), serde_json::to_vec(&exports)?)?;
        }
        Ok(None)
    }

    fn install(&self, project: &Detected, isolation: &Isolation) -> io::Result<()> {
        let Some((script, mut command)) = install_command(project, isolation) else { return Ok(()) };
        announce(&script);
        if command.status()?.success() || self.is_terminated() {
            return Ok(());
        }
        self.warn(&format!("`{script}` failed, so its dependencies may be missing"))
    }

    fn run_agent(&self, isolation: &Isolation) -> io::Result<Exit> {
        let launch = self.launch;
        let (program, args) =
            launch.argv.split_first().ok_or_else(|| io::Error::other("its command is empty"))?;
        // The agent itself may be installed in a folder of the checkout that worktrees lack.
        let path = match process::find(program, &isolation.env, &launch.dir) {
            Some(_) => None,
            None => process::find(program, &launch.env, &launch.dir),
        };
        let mut command = Command::new(path.as_deref().unwrap_or(Path::new(program)));
        command.args(args).env_clear().envs(isolation.env.iter());
        if let Some(workdir) = &launch.workdir {
            command.current_dir(workdir).env("PWD", workdir);
        }
        let status = command.spawn().and_then(super::suspend::wait_through_stops);
        status.map(exit_of).map_err(|error| io::Error::other(format!("{program}: {error}")))
    }

    fn is_terminated(&self) -> bool {
        self.terminated.load(Ordering::Relaxed)
    }

    /// An agent's own test runs decide nothing, so it starts even where it could not be isolated.
    fn warn_if_failed(&self, isolated: Result<()>) -> io::Result<()> {
        isolated.or_else(|error| self.warn(&error.to_string()))
    }

    fn warn(&self, warning: &str) -> io::Result<()> {
        println!("mission: warning: {}", text::plain(warning));
        self.folder.warn(warning)
    }
}

/// Gives a later process in the worktree what the set-up of the job's first run left.
pub(super) fn restore_set_up(isolation: &mut Isolation) -> Result<()> {
    isolation.activate_installed();
    let file = exports_file(&isolation.site);
    // A job without set-up commands has no such file.
    let Ok(saved) = fs::read(&file) else { return Ok(()) };
    let exports: Exports = serde_json::from_slice(&saved).or_fail(Reason::Storage, file.display())?;
    exports.apply(&mut isolation.env);
    isolation.enforce()
}

fn exports_file(site: &Site) -> PathBuf {
    site.private.join("exports")
}

fn announce(script: &str) {
    println!("\x1b[2m$ {}\x1b[0m", text::plain(script));
}

fn exit_of(status: ExitStatus) -> Exit {
    status.code().map_or_else(|| Exit::Signal(status.signal().unwrap_or(0)), Exit::Code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launch_of_another_format_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        let folder = Folder::new(dir.path().join("run"));
        drop(folder.shut_gate().unwrap());
        let line = folder.hold_lifeline().unwrap();
        for text in [format!(r#"{{"format": {}, "new": 1}}"#, FORMAT + 1), "{}".to_owned()] {
            let launch = serde_json::from_str(&text).unwrap();
            let work = JobRunner {
                folder: &folder,
                launch: &launch,
                line: &line,
                terminated: &AtomicBool::new(false),
            };
            assert!(work.run().unwrap_err().to_string().contains("another version"), "{text}");
            assert!(!folder.is_set_up());
        }
    }
}
