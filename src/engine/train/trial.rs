//! Tests one commit in one slot: it fills the slot, installs, and runs the tests under a guard.

use std::{
    io,
    path::{Path, PathBuf},
    process::Stdio,
};

use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
};
use tokio_util::sync::CancellationToken;

use super::{dependencies::Needs, fill::Filled, log, slot::Slot};
use crate::{
    engine::Engine,
    git::Git,
    isolation::Site,
    model::{
        env::Env,
        error::{Context, Reason, Result},
        id::{CommitId, TestRunId},
        job::Repo,
        settings::Recipe,
        test_run::RunResult,
    },
    runner::{FORMAT, GUARD, guard::Orders, setup::Install},
};

/// With less room than this, a disk is full. With less than the second, a test that says so is believed.
const NO_ROOM: u64 = 1 << 20;
const LITTLE_ROOM: u64 = 1 << 30;

#[derive(Clone)]
pub struct Trial<'a> {
    pub id: TestRunId,
    pub repo: &'a Repo,
    pub commit: &'a CommitId,
    pub recipe: &'a Recipe,
    pub env: &'a Env,
    pub slot: &'a Slot,
    pub port: u16,
    pub log: PathBuf,
    pub stop: &'a CancellationToken,
    /// Called each time that the slot has been filled.
    pub on_filled: &'a (dyn Fn() + Sync),
}

pub struct Outcome {
    pub result: RunResult,
    /// Why the tests could not be run.
    pub cause: Option<String>,
    /// A detected install failed, and the tests ran without it.
    pub install_failed: bool,
}

impl From<RunResult> for Outcome {
    fn from(result: RunResult) -> Self {
        Self { result, cause: None, install_failed: false }
    }
}

impl Outcome {
    pub fn cannot_run(cause: impl ToString) -> Self {
        Self { cause: Some(cause.to_string()), ..RunResult::Infrastructure.into() }
    }
}

impl Trial<'_> {
    pub fn git(&self) -> Git {
        Git::of(self.repo, self.env)
    }

    async fn note(&self, line: &str) {
        let append = async {
            let mut file = tokio::fs::File::options().create(true).append(true).open(&self.log).await?;
            file.write_all(format!("mission: {line}\n").as_bytes()).await?;
            file.flush().await
        };
        // The verdict does not depend on the log.
        let _: io::Result<()> = append.await;
    }
}

impl Engine {
    /// Each retry starts from a slot that is filled again.
    pub(crate) async fn run_trial(&self, trial: &Trial<'_>) -> Outcome {
        let mut retries = 0;
        loop {
            let outcome = match self.try_once(trial).await {
                Ok(outcome) => outcome,
                Err(error) => {
                    tracing::warn!(%error, "could not run the tests");
                    trial.note(&error.to_string()).await;
                    return Outcome::cannot_run(error);
                }
            };
            match outcome.result {
                RunResult::Passed if retries > 0 => return Outcome { result: RunResult::Flaky, ..outcome },
                RunResult::Failed | RunResult::SetupFailed if let Some(folder) = full_disk(trial).await => {
                    let folder = folder.display();
                    return Outcome::cannot_run(format!(
                        "the disk that holds {folder} is full\nhint: make room"
                    ));
                }
                RunResult::Failed if retries < trial.recipe.retries => retries += 1,
                _ => return outcome,
            }
        }
    }

    async fn try_once(&self, trial: &Trial<'_>) -> Result<Outcome> {
        // It loads while the slot is filled, and does nothing without orders.
        let guard = self.spawn_guard(trial)?;
        let (entries, mut filled) = self.fill_slot(trial).await?;
        let needs = Needs::of(trial.recipe, &entries, trial.repo, trial.env)?;
        for warning in &filled.warnings {
            trial.note(&format!("warning: {warning}")).await;
        }
        let outcome = self.install_and_test(trial, guard, &needs, &mut filled).await?;
        if let Err(error) = filled.record.save(&trial.slot.private).await {
            tracing::warn!(%error, "the slot's next run will start cold");
        }
        Ok(outcome)
    }

    async fn install_and_test(
        &self,
        trial: &Trial<'_>,
        guard: Child,
        needs: &[Needs<'_>],
        filled: &mut Filled,
    ) -> Result<Outcome> {
        if trial.stop.is_cancelled() {
            return Ok(RunResult::Stopped.into());
        }
        self.failpoint("test.prepared");
        (trial.on_filled)();
        let mut install_failed = false;
        for one in needs {
            let outcome = self.install(trial, one, filled).await?;
            match outcome.result {
                RunResult::Passed => {}
                RunResult::Failed | RunResult::TimedOut => install_failed = true,
                _ => return Ok(outcome),
            }
        }
        Ok(Outcome { install_failed, ..self.order(trial, guard, filled, None).await? })
    }

    /// Passes at once if the slot has all that this toolchain needs.
    async fn install(&self, trial: &Trial<'_>, needs: &Needs<'_>, filled: &mut Filled) -> Result<Outcome> {
        let Some(install) = needs.install(&trial.slot.path, &mut filled.record) else {
            return Ok(RunResult::Passed.into());
        };
        // A copy of the user's dependency folder serves as long as the manifests are the user's too.
        let is_provided = needs.toolchain.is_provided(&filled.record.provided);
        if is_provided
            && !trial.git().differing_from(trial.commit).await?.iter().any(|path| needs.is_manifest(path))
        {
            return Ok(RunResult::Passed.into());
        }
        let slot = trial.git().within(&trial.slot.path);
        needs.before_install(&slot).await?;
        let outcome = self.order(trial, self.spawn_guard(trial)?, filled, Some(install)).await?;
        let installed = match outcome.result {
            RunResult::Passed if !is_provided => Some(needs.after_install(&slot, &filled.kept).await?),
            _ => None,
        };
        if let Some(made) = filled.record.dependencies.get_mut(needs.toolchain.name) {
            made.installed = installed;
        }
        Ok(outcome)
    }

    fn spawn_guard(&self, trial: &Trial<'_>) -> Result<Child> {
        self.require_own_program()?;
        let mut command = Command::new(&self.exe);
        command.arg(GUARD).process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        command.env_clear().envs(trial.env.iter());
        command.env("MISSION_PORT", trial.port.to_string()).env("PWD", &trial.slot.path);
        // The guard prints no errors, which leaves that descriptor free to hold the slot's lock.
        let spawned = trial.slot.lock.try_clone().and_then(|lock| command.stderr(lock).spawn());
        spawned.or_fail(Reason::Internal, "cannot start the tests")
    }

    /// Has the guard run this install, or else the tests, and waits for its word.
    async fn order(
        &self,
        trial: &Trial<'_>,
        mut guard: Child,
        filled: &Filled,
        install: Option<Install>,
    ) -> Result<Outcome> {
        let Slot { path, private, .. } = trial.slot;
        let site = Site::new(&self.home, trial.repo, path, private.clone(), &trial.recipe.setup, trial.env);
        let orders = Orders {
            format: FORMAT,
            id: trial.id,
            dir: path.clone(),
            log: trial.log.clone(),
            recipe: trial.recipe.clone(),
            site: Some(Site { virtualenvs: filled.virtualenvs.clone(), ..site }),
            install,
        };
        let guarded = async {
            let mut input = guard.stdin.take();
            if let Some(input) = &mut input {
                input.write_all(&[serde_json::to_vec(&orders)?, vec![b'\n']].concat()).await?;
            }
            self.failpoint("test.started");
            let mut output = std::pin::pin!(guard.wait_with_output());
            tokio::select! {
                output = &mut output => return output,
                () = trial.stop.cancelled() => drop(input),
            }
            output.await
        };
        let output = guarded.await.or_fail(Reason::Internal, "cannot start the tests")?;
        let said = String::from_utf8_lossy(&output.stdout);
        let (word, cause) = said.trim().split_once('\n').unwrap_or((said.trim(), ""));
        match word.parse::<RunResult>() {
            Ok(result) if cause.is_empty() => Ok(result.into()),
            Ok(_) => Ok(Outcome::cannot_run(cause)),
            Err(_) => {
                Err(Reason::Internal.because(format!("the test run broke off ({}) {word}", output.status)))
            }
        }
    }
}

/// The folder whose lack of room is the likely cause of a red run, if there is one.
async fn full_disk<'a>(trial: &Trial<'a>) -> Option<&'a Path> {
    let complains = log::tail(&trial.log).await.to_lowercase().contains("no space left on device");
    let needed = if complains { LITTLE_ROOM } else { NO_ROOM };
    let is_full = |folder: &&Path| {
        // Some virtual file systems give no size at all.
        rustix::fs::statvfs(*folder)
            .is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < needed)
    };
    [&trial.slot.path, Path::new(trial.env.get("TMPDIR").unwrap_or("/tmp"))].into_iter().find(is_full)
}
