//! Runs one check for the guard: with its variables pointed at the run's services, and in its wrapper or sandbox.

use std::{collections::BTreeSet, process::Command};

use serde::{Deserialize, Serialize};

use super::supervisor::Supervisor;
use crate::{
    isolation::Isolation,
    model::{
        Context, Detected, Reason, Result, RunResult, Script, gate::check::Shell, paths,
        test_log::CHECK_HEADING, text,
    },
    reports::{Asking, Findings, Printed, Reports},
    sandbox::{
        self, Network, OwnNetwork,
        bridge::{self, Bridges},
    },
    services::{FixedPort, Services},
    system::ports,
    toolchain,
};

#[derive(Serialize, Deserialize)]
pub struct CheckRequest {
    pub name: String,
    pub script: Script,
    /// The folder of the Python project whose virtualenv it runs in.
    pub python: Option<String>,
    /// The detected services that it may use.
    pub services: BTreeSet<String>,
    /// It prepares them, as a migration does.
    pub is_preparation: bool,
    pub asking: Asking,
}

pub struct GuardedCheck<'a> {
    pub check: &'a CheckRequest,
    pub wrap: &'a [String],
    pub isolation: &'a Isolation,
    pub services: &'a Services,
    /// The ports of CI's that lead to our services by now.
    pub aliases: &'a mut BTreeSet<u16>,
}

/// What a check runs inside of.
enum Enclosure {
    Nothing,
    Wrapper,
    Sandbox(Bridges),
    Network(OwnNetwork, Bridges),
}

impl GuardedCheck<'_> {
    pub fn run(mut self, supervisor: &mut Supervisor) -> Result<(RunResult, Findings)> {
        let enclosure = self.enclosure()?;
        let shown = Script {
            command: self.isolation.test_command(&self.check.script.command)?,
            ..self.check.script.clone()
        };
        let script = Script { env: self.services.pointed(&shown.env), ..shown.clone() };
        let (mut env, mut own_variables) = self.isolation.for_check(&script, self.check.python.as_deref());
        let site = &self.isolation.site;
        let reports = Reports::new(site.private.join(sandbox::REPORTS), site.worktree.clone());
        reports
            .ask(&self.check.asking, &mut env, &mut own_variables)
            .or_fail(Reason::Storage, "cannot ask for a test report")?;
        // A wrapper starts at the slot's root, and may pass on none of our variables.
        let mut words = vec!["/usr/bin/env".to_owned()];
        words.extend(own_variables.iter().map(|(name, value)| format!("{name}={value}")));
        words.extend(shell_words(&script));
        // The witness tells a red check from a failure of what is around it.
        let is_enclosed = !matches!(enclosure, Enclosure::Nothing);
        if is_enclosed {
            words = supervisor.wrapped(self.wrap, &words);
        }
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_clear().envs(env.iter());

        if matches!(enclosure, Enclosure::Sandbox(_) | Enclosure::Network(..))
            && let Some(cut_short) = self.fetch(supervisor)?
        {
            return Ok((cut_short, Findings::default()));
        }
        let mut command = match enclosure {
            Enclosure::Nothing | Enclosure::Wrapper => command,
            Enclosure::Sandbox(bridges) => self.isolation.confine(command, Network::Ports(bridges))?,
            Enclosure::Network(network, bridges) => {
                network.enclose(&command, bridges, &self.isolation.site.program)?
            }
        };
        let mut run = || -> std::io::Result<_> {
            supervisor.log(&format!("{CHECK_HEADING}{}", self.check.name))?;
            let line = shown.line_from_root();
            let (result, printed) =
                supervisor.run_check(&line, &mut command, is_enclosed, Printed::new(&reports.asked()))?;
            Ok((result, reports.collect(&script, printed)?))
        };
        run().or_fail(Reason::Internal, "cannot run the check")
    }

    /// A check may have CI's port for a service in its own code. That port must lead to our instance, and never to the user's.
    fn enclosure(&mut self) -> Result<Enclosure> {
        let (check, isolation) = (self.check, self.isolation);
        let fixed = self.services.fixed_ports(&check.services, &check.script.env);
        let bridges = || {
            let mut bridges = isolation.bridges()?;
            fixed
                .iter()
                .try_for_each(|fixed| isolation.add_bridge(&mut bridges, fixed.port, fixed.ours))
                .map(|()| bridges)
        };
        let is_sandboxed = isolation.sandbox.is_some() && self.wrap.is_empty();
        if is_sandboxed && cfg!(target_os = "linux") {
            return Ok(Enclosure::Sandbox(bridges()?));
        }
        for FixedPort { port, ours, is_told } in &fixed {
            if self.aliases.contains(port) || !ports::is_taken(*port) && bridge::alias(*port, *ours).is_ok() {
                self.aliases.insert(*port);
            } else if let Some(network) = OwnNetwork::find(&isolation.env).filter(|_| self.wrap.is_empty()) {
                return Ok(Enclosure::Network(network, bridges()?));
            } else if !is_told || check.is_preparation {
                let error = Reason::BadConfig.because(format!(
                    "the check \"{}\" may use port {port}, as in CI, and another server has that here",
                    check.name
                ));
                return Err(error.hint("stop that server; or, if the check goes by its variables, name its `services` in .mission.yaml; `services: []` lets it use your own"));
            }
        }
        Ok(match () {
            () if is_sandboxed => Enclosure::Sandbox(Bridges::default()),
            () if self.wrap.is_empty() => Enclosure::Nothing,
            () => Enclosure::Wrapper,
        })
    }

    /// Downloads what the check would. If that fails, the check says what it lacks. Returns the result if the run is over.
    fn fetch(&self, supervisor: &mut Supervisor) -> Result<Option<RunResult>> {
        let (env, own) = self.isolation.for_check(&self.check.script, self.check.python.as_deref());
        let dir = &self.check.script.dir;
        let is_near = |project: &Detected| {
            paths::within(&project.dir, dir).or(paths::within(dir, &project.dir)).is_some()
        };
        let near = toolchain::rows(&self.isolation.site.toolchains).filter(|(project, _)| is_near(project));
        let of_projects =
            near.filter_map(|(project, row)| Some(Script::new(&project.dir, row.ecosystem.fetch?)));
        let of_check =
            toolchain::fetch_for(&self.check.script.command).map(|command| Script::new(dir, &command));
        for script in of_projects.chain(of_check) {
            let line = script.line_from_root();
            let mut command = Command::new("/bin/sh");
            command.args(["-c", &line]).env_clear().envs(env.iter()).envs(own.iter());
            let mut command = self.isolation.confine(command, Network::Outside)?;
            let result = supervisor.run(&line, &mut command).or_fail(Reason::Internal, &line)?;
            if !matches!(result, RunResult::Passed | RunResult::Failed) {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }
}

fn shell_words(script: &Script) -> impl Iterator<Item = String> {
    let shell: &[&str] = match script.shell {
        Shell::Posix => &["/bin/sh"],
        Shell::Bash => &["bash", "-e"],
        Shell::StrictBash => &["bash", "-e", "-o", "pipefail"],
    };
    let command = match script.dir.as_str() {
        "" => script.command.clone(),
        dir => format!("cd ./{} || exit\n{}", text::shell_word(dir), script.command),
    };
    shell.iter().chain(&["-c"]).map(|word| (*word).to_owned()).chain([command])
}
