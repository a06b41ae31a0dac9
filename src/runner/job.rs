//! What the runner does in a job's pane: it isolates the environment, sets the worktree up, and
//! runs the agent.

use std::{
    io,
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{Command, ExitStatus},
    sync::atomic::{AtomicBool, Ordering},
};

use super::{
    folder::{FORMAT, Folder, LaunchFile, Notifier},
    pristine,
    setup::{Exports, SetupCommand, install_command},
    started::Started,
    workplace::{restore_set_up, save_exports},
};
use crate::{
    isolation::Isolation,
    model::{Detected, Env, Error, Exit, Result, Script, text},
    services::Services,
    system::{
        gauges::{self, OomKills},
        leftovers, process,
    },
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

/// Why the agent does not start.
#[derive(Debug, thiserror::Error)]
enum Abort {
    #[error("{0}")]
    SetUp(Exit),
    /// A service or the sandbox has failed.
    #[error(transparent)]
    Machine(#[from] Error),
    #[error(transparent)]
    Io(#[from] io::Error),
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
        let env = self.env();
        let made = Services::new(&launch.services, &launch.site, &env)
            .and_then(|services| Ok((services, Isolation::new(launch.site.clone(), env)?)));
        // The services stop when they are dropped.
        let (mut services, mut isolation) = match made {
            Ok(made) => made,
            Err(error) => return Ok(Exit::Infrastructure(error.to_string())),
        };
        match self.prepare(&mut isolation, &mut services) {
            Ok(()) => {}
            Err(_) if self.is_terminated() => return Ok(Exit::Stopped),
            Err(Abort::Io(error)) => return Err(error),
            Err(Abort::Machine(error)) => return Ok(Exit::Infrastructure(error.to_string())),
            Err(Abort::SetUp(exit)) => return Ok(exit),
        }
        if self.is_terminated() {
            return Ok(Exit::Stopped);
        }
        if !launch.setup.is_empty() || !launch.services.services.is_empty() {
            self.folder.record_helpers(&leftovers::ids(&launch.dir))?;
        }
        self.folder.mark_set_up()?;
        self.line.notify();
        self.run_agent(&isolation)
    }

    fn env(&self) -> Env {
        let launch = self.launch;
        let mut env = launch.env.clone();
        for key in PANE_VARIABLES {
            if let Ok(value) = std::env::var(key) {
                env.set(key, value);
            }
        }
        env.set("PWD", launch.dir.display());
        leftovers::mark(&launch.dir, &mut env);
        env
    }

    fn prepare(&self, isolation: &mut Isolation, services: &mut Services) -> Result<(), Abort> {
        let launch = self.launch;
        let is_called_off = || self.is_terminated();
        if launch.awaits_turn {
            println!("mission: waiting for a turn to install");
            self.folder.await_install_turn(is_called_off)?;
        }
        self.warn_if_failed(isolation.start())?;
        launch.services.save(&launch.site)?;
        services.point(&mut isolation.env);
        services.point_files()?;
        // The launch has named those that are missing.
        services.start_presets(isolation, &is_called_off)?;
        if launch.is_set_up {
            self.warn_if_failed(restore_set_up(isolation))?;
            services.start_own(isolation, &is_called_off)?;
            return self.bring_back(isolation);
        }
        for project in isolation.site.toolchains.iter().take_while(|_| !self.is_terminated()) {
            self.install(project, isolation)?;
        }
        isolation.activate_installed();
        services.start_own(isolation, &is_called_off)?;
        self.set_up(isolation)
    }

    fn set_up(&self, isolation: &mut Isolation) -> Result<(), Abort> {
        let site = &self.launch.site;
        let (mut started, mut exports) = (Started::read(site), Exports::default());
        for (at, script) in self.launch.setup.iter().enumerate().take_while(|_| !self.is_terminated()) {
            let exported = self.run_set_up(at, script, isolation, &mut started)?;
            exported.apply(&mut isolation.env);
            exports.add(exported);
            // The teardown needs them even if a later command fails.
            save_exports(site, &exports)?;
            self.warn_if_failed(isolation.enforce())?;
        }
        Ok(())
    }

    /// Starts again what the set-up had left running. The exports stay those of the first time, as the job may have edited a script since.
    fn bring_back(&self, isolation: &Isolation) -> Result<(), Abort> {
        let commands = &self.launch.setup;
        let mut started = Started::read(&self.launch.site);
        let first = started.first_to_repeat(commands).unwrap_or(commands.len());
        for (at, script) in commands.iter().enumerate().skip(first).take_while(|_| !self.is_terminated()) {
            match self.run_set_up(at, script, isolation, &mut started) {
                Err(Abort::SetUp(exit)) => self.warn(&format!("run again, the {exit}"))?,
                other => drop(other?),
            }
        }
        Ok(())
    }

    fn run_set_up(
        &self,
        at: usize,
        script: &str,
        isolation: &Isolation,
        started: &mut Started,
    ) -> Result<Exports, Abort> {
        announce(script);
        let mut setup = SetupCommand::new(script, isolation, self.folder.path())?;
        match exit_of(started.watch(at, || setup.command.status())?).code() {
            Some(0) => Ok(setup.exports()?),
            code => {
                Err(Abort::SetUp(Exit::SetupFailed { command: script.to_owned(), code: code.unwrap_or(1) }))
            }
        }
    }

    fn install(&self, project: &Detected, isolation: &Isolation) -> Result<(), Abort> {
        let Some(install) = project.install.as_deref() else { return Ok(()) };
        let script = Script::new(&project.dir, install).line_from_root();
        let oom_kills = OomKills::so_far();
        let run = |command: &str| -> Result<Option<ExitStatus>, Abort> {
            let project = Detected { install: Some(command.to_owned()), ..project.clone() };
            let Some((shown, mut command)) = install_command(&project, isolation)? else { return Ok(None) };
            announce(&shown);
            Ok(Some(command.status()?).filter(|status| !status.success()))
        };
        let passes = |command: &str| !self.is_terminated() && matches!(run(command), Ok(None));
        if pristine::install(&self.launch.dependencies, project, isolation, passes) || self.is_terminated() {
            return Ok(());
        }
        let Some(failure) = run(install)?.filter(|_| !self.is_terminated()) else { return Ok(()) };
        // The daemon starts the job again once there is room.
        if oom_kills.have_grown() || gauges::disk(&self.launch.dir).is_some_and(|disk| disk.has_little_room())
        {
            return Err(Abort::SetUp(Exit::SetupFailed {
                command: script,
                code: exit_of(failure).code().unwrap_or(1),
            }));
        }
        Ok(self.warn(&format!("`{script}` failed, so its dependencies may be missing"))?)
    }

    fn run_agent(&self, isolation: &Isolation) -> io::Result<Exit> {
        let launch = self.launch;
        let (program, args) =
            launch.argv.split_first().ok_or_else(|| io::Error::other("its command is empty"))?;
        // The agent itself may be installed in a folder of the checkout that worktrees lack. A sandboxed job must not put
        // a program of its own in the agent's place.
        let path = match process::find(program, &isolation.env, &launch.dir) {
            Some(_) if isolation.sandbox.is_none() => None,
            _ => process::find(program, &launch.env, &launch.dir),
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
