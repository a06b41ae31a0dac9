//! The daemon's end of a guard: it sends requests, and reads the answers.

use std::process::Stdio;

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};
use tokio_util::sync::CancellationToken;

use super::spec::TestSpec;
use crate::{
    isolation::Site,
    model::{Context, Reason, Result, RunResult, refuse},
    reports::Findings,
    runner::{
        GUARD,
        guard::{Answer, FORMAT, Orders, Request},
    },
    services::ServicePlan,
};

const CANNOT_START: &str = "cannot start the tests";

pub struct GuardProcess {
    /// Waiting for it closes its input, which tells the guard to end all that it has started.
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
    stop: CancellationToken,
}

impl GuardProcess {
    /// It does nothing until it has its orders.
    pub fn spawn(program: &std::path::Path, spec: &TestSpec<'_>) -> Result<Self> {
        let mut command = Command::new(program);
        command.arg(GUARD).process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        command.env_clear().envs(spec.env.iter());
        command.env("MISSION_PORT", spec.port.to_string()).env("PWD", &spec.slot.path);
        // The guard prints no errors, which leaves that descriptor free to hold the slot's lock.
        let spawned = spec.slot.lock.try_clone().and_then(|lock| command.stderr(lock).spawn());
        let mut child = spawned.or_fail(Reason::Internal, CANNOT_START)?;
        let Some(output) = child.stdout.take() else { refuse!(Internal, "{CANNOT_START}") };
        Ok(Self { answers: BufReader::new(output).lines(), child, stop: spec.stop.clone() })
    }

    pub async fn order(&mut self, spec: &TestSpec<'_>, site: Site, services: ServicePlan) -> Result<()> {
        let recipe = spec.recipe;
        let orders = Orders {
            format: FORMAT,
            id: spec.id,
            log: spec.log.clone(),
            timeout: recipe.timeout,
            wrap: recipe.wrap.clone(),
            site,
            services,
            teardown: recipe.setup.teardown.clone(),
        };
        self.send(&orders).await
    }

    pub async fn ask(&mut self, request: &Request) -> Result<RunResult> {
        Ok(self.ask_with_findings(request).await?.0)
    }

    pub async fn ask_with_findings(&mut self, request: &Request) -> Result<(RunResult, Findings)> {
        if self.stop.is_cancelled() {
            return Ok((RunResult::Stopped, Findings::default()));
        }
        self.send(request).await?;
        let line = match self.stop.run_until_cancelled(self.answers.next_line()).await {
            Some(line) => line.or_fail(Reason::Internal, CANNOT_START)?.unwrap_or_default(),
            None => return Ok((RunResult::Stopped, Findings::default())),
        };
        match serde_json::from_str::<Answer>(&line) {
            Ok(answer) => answer.into_result(),
            Err(_) => {
                let status = self.child.wait().await.or_fail(Reason::Internal, CANNOT_START)?;
                refuse!(Internal, "the test run broke off ({status}) {line}")
            }
        }
    }

    async fn send(&mut self, message: &impl serde::Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(message).or_fail(Reason::Internal, CANNOT_START)?;
        line.push(b'\n');
        let Some(input) = &mut self.child.stdin else { refuse!(Internal, "the test run broke off") };
        input.write_all(&line).await.or_fail(Reason::Internal, "the test run broke off")
    }

    /// Returns once its processes are gone and its log is written.
    pub async fn end(mut self) -> Result<()> {
        self.child.wait().await.map(drop).or_fail(Reason::Internal, "cannot wait for the tests to end")
    }
}
