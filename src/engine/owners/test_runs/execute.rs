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
    engine::owners::test_runs::TestRuns,
    git::Git,
    isolation::Site,
    model::{
        env::Env,
        error::{Context, Error, Reason, Result},
        id::{CommitId, TestRunId},
        repo::Repo,
        settings::Recipe,
        train::test_run::RunResult,
    },
    refuse,
    runner::{FORMAT, GUARD, guard::Orders, setup::Install},
};

/// With less room than this, a disk is full.
const NO_ROOM: u64 = 1 << 20;
/// With less room than this, a test that complains of a full disk is believed.
const LITTLE_ROOM: u64 = 1 << 30;

#[derive(Clone)]
pub struct TestSpec<'a> {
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
    pub cause: Option<Error>,
    /// A detected install failed, and the tests ran without it.
    pub install_failed: bool,
}

impl From<RunResult> for Outcome {
    fn from(result: RunResult) -> Self {
        Self { result, cause: None, install_failed: false }
    }
}

impl Outcome {
    pub fn cannot_run(cause: Error) -> Self {
        Self { cause: Some(cause), ..RunResult::Infrastructure.into() }
    }
}

impl TestSpec<'_> {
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

impl TestRuns {
    /// Each retry starts from a slot that is filled again.
    pub async fn test_commit(&self, spec: &TestSpec<'_>) -> Outcome {
        let mut retries = 0;
        loop {
            let outcome = match self.try_once(spec).await {
                Ok(outcome) => outcome,
                Err(error) => {
                    tracing::warn!(%error, "could not run the tests");
                    spec.note(&error.to_string()).await;
                    return Outcome::cannot_run(error);
                }
            };
            match outcome.result {
                RunResult::Passed if retries > 0 => return Outcome { result: RunResult::Flaky, ..outcome },
                RunResult::Failed | RunResult::SetupFailed if let Some(folder) = full_disk(spec).await => {
                    let folder = folder.display();
                    return Outcome::cannot_run(
                        Reason::Storage
                            .because(format!("the disk that holds {folder} is full"))
                            .hint("make room"),
                    );
                }
                RunResult::Failed if retries < spec.recipe.retries => retries += 1,
                _ => return outcome,
            }
        }
    }

    async fn try_once(&self, spec: &TestSpec<'_>) -> Result<Outcome> {
        // It loads while the slot is filled, and does nothing without orders.
        let guard = self.spawn_guard(spec)?;
        let (entries, mut filled) = self.fill_slot(spec).await?;
        let needs = Needs::of(spec.recipe, &entries, spec.repo, spec.env)?;
        for warning in &filled.warnings {
            spec.note(&format!("warning: {warning}")).await;
        }
        let outcome = self.install_and_test(spec, guard, &needs, &mut filled).await?;
        if let Err(error) = filled.record.save(&spec.slot.private).await {
            tracing::warn!(%error, "the slot's next run will start cold");
        }
        Ok(outcome)
    }

    async fn install_and_test(
        &self,
        spec: &TestSpec<'_>,
        guard: Child,
        needs: &[Needs<'_>],
        filled: &mut Filled,
    ) -> Result<Outcome> {
        if spec.stop.is_cancelled() {
            return Ok(RunResult::Stopped.into());
        }
        self.home.failpoint("test.prepared");
        (spec.on_filled)();
        let mut install_failed = false;
        for one in needs {
            let outcome = self.install(spec, one, filled).await?;
            match outcome.result {
                RunResult::Passed => {}
                RunResult::Failed | RunResult::TimedOut => install_failed = true,
                _ => return Ok(outcome),
            }
        }
        Ok(Outcome { install_failed, ..self.order(spec, guard, filled, None).await? })
    }

    /// Passes at once if the slot has all that this toolchain needs.
    async fn install(&self, spec: &TestSpec<'_>, needs: &Needs<'_>, filled: &mut Filled) -> Result<Outcome> {
        let Some(install) = needs.install(&spec.slot.path, &mut filled.record) else {
            return Ok(RunResult::Passed.into());
        };
        // A copy of the user's dependency folder serves as long as the manifests are the user's too.
        let is_provided = needs.toolchain.is_provided(&filled.record.provided);
        if is_provided
            && !spec.git().differing_from(spec.commit).await?.iter().any(|path| needs.is_manifest(path))
        {
            return Ok(RunResult::Passed.into());
        }
        let slot = spec.git().within(&spec.slot.path);
        needs.before_install(&slot).await?;
        let outcome = self.order(spec, self.spawn_guard(spec)?, filled, Some(install)).await?;
        let installed = match outcome.result {
            RunResult::Passed if !is_provided => Some(needs.after_install(&slot, &filled.kept).await?),
            _ => None,
        };
        if let Some(made) = filled.record.dependencies.get_mut(needs.toolchain.name) {
            made.installed = installed;
        }
        Ok(outcome)
    }

    fn spawn_guard(&self, spec: &TestSpec<'_>) -> Result<Child> {
        let mut command = Command::new(self.program.path()?);
        command.arg(GUARD).process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        command.env_clear().envs(spec.env.iter());
        command.env("MISSION_PORT", spec.port.to_string()).env("PWD", &spec.slot.path);
        // The guard prints no errors, which leaves that descriptor free to hold the slot's lock.
        let spawned = spec.slot.lock.try_clone().and_then(|lock| command.stderr(lock).spawn());
        spawned.or_fail(Reason::Internal, "cannot start the tests")
    }

    /// Has the guard run this install, or else the tests, and waits for its word.
    async fn order(
        &self,
        spec: &TestSpec<'_>,
        mut guard: Child,
        filled: &Filled,
        install: Option<Install>,
    ) -> Result<Outcome> {
        let Slot { path, private, .. } = spec.slot;
        let site = Site::new(self.home, spec.repo, path, private.clone(), &spec.recipe.setup, spec.env);
        let orders = Orders {
            format: FORMAT,
            id: spec.id,
            dir: path.clone(),
            log: spec.log.clone(),
            recipe: spec.recipe.clone(),
            site: Some(Site { virtualenvs: filled.virtualenvs.clone(), ..site }),
            install,
        };
        let guarded = async {
            let mut input = guard.stdin.take();
            if let Some(input) = &mut input {
                input.write_all(&[serde_json::to_vec(&orders)?, vec![b'\n']].concat()).await?;
            }
            self.home.failpoint("test.started");
            let mut output = std::pin::pin!(guard.wait_with_output());
            tokio::select! {
                output = &mut output => return output,
                () = spec.stop.cancelled() => drop(input),
            }
            output.await
        };
        let output = guarded.await.or_fail(Reason::Internal, "cannot start the tests")?;
        read_answer(&String::from_utf8_lossy(&output.stdout), output.status)
    }
}

/// A guard prints its result on one line. If it could not run the tests, the cause follows, and
/// then each remedy on a line that starts with `hint: `.
fn read_answer(said: &str, status: std::process::ExitStatus) -> Result<Outcome> {
    let (word, cause) = said.trim().split_once('\n').unwrap_or((said.trim(), ""));
    let Ok(result) = word.parse::<RunResult>() else {
        refuse!(Internal, "the test run broke off ({status}) {word}");
    };
    if cause.is_empty() {
        return Ok(result.into());
    }
    let mut parts = cause.split("\nhint: ");
    let error = Reason::BadConfig.because(parts.next().unwrap_or_default());
    Ok(Outcome::cannot_run(parts.fold(error, Error::hint)))
}

/// The folder whose lack of room is the likely cause of a red run, if there is one.
async fn full_disk<'a>(spec: &TestSpec<'a>) -> Option<&'a Path> {
    let complains = log::tail(&spec.log).await.to_lowercase().contains("no space left on device");
    let needed = if complains { LITTLE_ROOM } else { NO_ROOM };
    let is_full = |folder: &&Path| {
        // Some virtual file systems give no size at all.
        rustix::fs::statvfs(*folder)
            .is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < needed)
    };
    [&spec.slot.path, Path::new(spec.env.get("TMPDIR").unwrap_or("/tmp"))].into_iter().find(is_full)
}
