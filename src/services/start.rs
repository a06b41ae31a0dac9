//! Starts services, and waits until they are ready.

use std::{
    fs,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::process::Signal;

use super::{
    Services,
    instance::Instance,
    keeper::{self, Keeper},
    postgres, redis,
};
use crate::{
    isolation::Isolation,
    model::{
        Context, Reason, Result, refuse,
        services::{Preset, Server},
        text,
    },
    sandbox::{
        Network,
        bridge::{Served, connect_to_port},
    },
    system::{files::delete_folder, home::own_dir, leftovers, ports},
};

const PATIENCE: Duration = Duration::from_mins(1);
/// No event tells that a server is ready.
const POLL: Duration = Duration::from_millis(3);
const BETWEEN_READY_COMMANDS: Duration = Duration::from_millis(50);

impl Services {
    /// Presets need nothing of the project's, so they start before its installs. Returns a warning for each that was
    /// only detected, and is not installed.
    pub fn start_presets(
        &mut self,
        isolation: &Isolation,
        is_called_off: &dyn Fn() -> bool,
    ) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for at in 0..self.instances.len() {
            let Instance { service, program, .. } = &self.instances[at];
            match service.lack(|_| program.is_some()) {
                Some(lack) if service.found_in.is_some() => warnings.push(lack),
                Some(lack) => refuse!(BadConfig, "{lack}"),
                None if service.preset().is_some() => self.start(at, isolation, is_called_off)?,
                None => {}
            }
        }
        Ok(warnings)
    }

    /// Each may use those before it.
    pub fn start_own(&mut self, isolation: &Isolation, is_called_off: &dyn Fn() -> bool) -> Result<()> {
        for at in 0..self.instances.len() {
            if self.instances[at].service.preset().is_none() {
                self.start(at, isolation, is_called_off)?;
            }
        }
        Ok(())
    }

    fn start(&mut self, at: usize, isolation: &Isolation, is_called_off: &dyn Fn() -> bool) -> Result<()> {
        let started = self.spawn(&self.instances[at], isolation);
        let instance = &mut self.instances[at];
        let ready = started.and_then(|(keeper, served)| {
            instance.keeper = Some(keeper);
            await_ready(instance, served, isolation, is_called_off)
        });
        ready.map_err(|error| error.about(format!("the service {} did not start", instance.service.name)))
    }

    /// Also returns the bridge that it needs, if it has a network of its own.
    fn spawn(&self, instance: &Instance, isolation: &Isolation) -> Result<(Keeper, Option<Served>)> {
        let Instance { service, port, folder, .. } = instance;
        let (data, sockets) = (instance.data(), folder.join("bridge"));
        let prepare = || {
            let lock = keeper::lock(folder)?;
            if !self.plan.keeps_data {
                delete_folder(&data)?;
            }
            delete_folder(&sockets)?;
            own_dir(&sockets).map(|()| lock)
        };
        let lock = prepare().or_fail(Reason::Storage, folder.display())?;
        if ports::is_taken(*port) {
            refuse!(BadConfig, "another program has its port, {port}");
        }
        // A wrapper may take a command to another machine or network, and a preset runs none of the job's code.
        let sandbox = isolation
            .sandbox
            .as_ref()
            .filter(|sandbox| !sandbox.is_a_wrapper() || service.preset().is_none());
        let has_own_network =
            cfg!(target_os = "linux") && sandbox.is_some_and(|sandbox| !sandbox.is_a_wrapper());
        let program = instance.program.clone().unwrap_or_default();
        let keeps_data = self.plan.keeps_data;
        let (mut command, signal) = match &service.server {
            Server::Preset(Preset::Postgres) => {
                let server = postgres::Postgres::new(&program, has_own_network);
                server.provide_data(service, &self.plan.templates, &data)?;
                // The first ends it in good order, and the second at once.
                (
                    server.command(&data, *port, keeps_data),
                    if keeps_data { Signal::INT } else { Signal::QUIT },
                )
            }
            Server::Preset(Preset::Redis) => {
                (redis::command(&program, service, folder, *port, keeps_data)?, Signal::TERM)
            }
            Server::Own(own) => (shell(&instance.script(&own.run), isolation), Signal::TERM),
            Server::Image(image) => refuse!(Internal, "mission cannot run the container {image}"),
        };
        if !data.exists() {
            own_dir(&data).or_fail(Reason::Storage, data.display())?;
        }
        if service.preset().is_some() {
            command.env(leftovers::VARIABLE, folder).current_dir(&data);
        }
        let refuses_root = service.preset() == Some(Preset::Postgres);
        let served = has_own_network.then_some(Served { port: *port, folder: sockets, refuses_root });
        if let Some(sandbox) = sandbox {
            let mut bridges = isolation.bridges()?;
            bridges.serves.clone_from(&served);
            command = sandbox.confine(&command, Network::Ports(bridges), &[&data])?;
        }
        let keeper = Keeper::spawn(&self.site.program, &command, signal, folder, lock);
        Ok((keeper.or_fail(Reason::Internal, self.site.program.display())?, served))
    }
}

fn shell(script: &str, isolation: &Isolation) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).env_clear().envs(isolation.env.iter()).current_dir(&isolation.site.worktree);
    command
}

fn await_ready(
    instance: &mut Instance,
    mut served: Option<Served>,
    isolation: &Isolation,
    is_called_off: &dyn Fn() -> bool,
) -> Result<()> {
    let started = Instant::now();
    let ready_command =
        if let Server::Own(own) = &instance.service.server { own.ready.as_ref() } else { None };
    let mut question = ready_command.map(|script| ReadyCommand {
        script: instance.script(script),
        running: None,
        is_due_at: started,
    });
    while !is_called_off() {
        if let Some(bridge) = &served
            && bridge.open_outside().or_fail(Reason::BadConfig, format!("port {}", bridge.port))?
        {
            served = None;
        }
        let is_ready = match (&mut question, instance.service.preset()) {
            (Some(question), _) => question.has_passed(isolation)?,
            _ if served.is_some() => false,
            (None, Some(Preset::Postgres)) => postgres::is_ready(&instance.data()),
            (None, Some(Preset::Redis)) => redis::is_ready(instance.port),
            (None, None) => connect_to_port(instance.port).is_ok(),
        };
        let has_ended = instance.keeper.as_mut().is_none_or(Keeper::has_ended);
        if is_ready && !has_ended {
            break;
        }
        if has_ended || started.elapsed() > PATIENCE {
            let log = fs::read(keeper::log(&instance.folder)).unwrap_or_default();
            let said = text::tail(&String::from_utf8_lossy(&log), 5);
            let what = if has_ended {
                "it has ended, and must stay in the foreground"
            } else {
                "it was not ready within a minute"
            };
            refuse!(BadConfig, "{}", text::joined([what, said.trim()], ": "));
        }
        thread::sleep(POLL);
    }
    Ok(())
}

/// The user's `ready`, which is run again and again.
struct ReadyCommand {
    script: String,
    running: Option<Child>,
    is_due_at: Instant,
}

impl ReadyCommand {
    /// It does not wait for the command, which may hang.
    fn has_passed(&mut self, isolation: &Isolation) -> Result<bool> {
        let trouble = "cannot run its `ready`";
        match &mut self.running {
            Some(child) => {
                if let Some(status) = child.try_wait().or_fail(Reason::Internal, trouble)? {
                    (self.running, self.is_due_at) = (None, Instant::now() + BETWEEN_READY_COMMANDS);
                    return Ok(status.success());
                }
            }
            None if Instant::now() >= self.is_due_at => {
                let mut command = isolation
                    .confine(shell(&self.script, isolation), Network::Ports(isolation.bridges()?))?;
                let spawned =
                    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
                self.running = Some(spawned.or_fail(Reason::Internal, trouble)?);
            }
            None => {}
        }
        Ok(false)
    }
}
