//! Test logs: their tails as evidence, and whole as they grow.

use std::{
    io::{SeekFrom, Write},
    path::{Path, PathBuf},
};

use tokio::{
    fs::File,
    io::{AsyncReadExt, AsyncSeekExt},
};

use crate::{
    engine::owners::{
        file_events::Files,
        secrets,
        state::State,
        test_runs::{TestRuns, TestSpec, spec::Outcome},
    },
    model::{Context, Reason, Result, TestRunId, secrets::Secrets, test_log::TestLog},
    system::blocking,
};

const CHUNK: u64 = 256 << 10;
const TAIL: u64 = 16 << 10;

pub struct Log {
    state: &'static State,
    path: PathBuf,
    run: TestRunId,
    offset: u64,
    growth: Files,
    /// A run that has yet to end still has them in its log.
    pub secrets: Secrets,
}

impl Log {
    /// Whole lines while the tests run. `None` once they have ended and all is read.
    pub async fn next(&mut self) -> Option<String> {
        loop {
            self.growth.take();
            let running = self.state.world().testing.contains_key(&self.run);
            let mut bytes = read(&self.path, |_| self.offset).await;
            let has_more = running || bytes.len() as u64 == CHUNK;
            if has_more && let Some(end) = bytes.iter().rposition(|byte| *byte == b'\n') {
                bytes.truncate(end + 1);
            }
            self.offset += bytes.len() as u64;
            if !bytes.is_empty() || !running {
                return (!bytes.is_empty()).then(|| self.secrets.redact(&String::from_utf8_lossy(&bytes)));
            }
            tokio::select! {
                () = self.growth.changed() => {}
                _ = self.state.until(|world| !world.testing.contains_key(&self.run)) => {}
            }
        }
    }
}

/// `start` gets the file's length. A run that has yet to print, or never did, has no log.
async fn read(path: &Path, start: impl FnOnce(u64) -> u64) -> Vec<u8> {
    let read = async {
        let mut file = File::open(path).await?;
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(start(file.metadata().await?.len()))).await?;
        file.take(CHUNK).read_to_end(&mut bytes).await.map(|_| bytes)
    };
    read.await.unwrap_or_default()
}

/// For a run that has ended: takes them out of its logs, and out of the names of its tests.
pub(super) async fn hide_secrets(outcome: &mut Outcome, spec: &TestSpec<'_>) -> Result<()> {
    let (env, recipe, checkout) = (spec.env.clone(), spec.recipe.clone(), spec.repo.checkout.clone());
    let secrets = blocking(move || Ok(secrets::of_test_run(env, &recipe, &checkout))).await?;
    for test in outcome.failed_tests.iter_mut().chain(&mut outcome.flaky_tests) {
        test.name = secrets.redact(&test.name);
    }
    let of_probes = outcome.probes.iter().map(|probe| spec.log.with_file_name(format!("{}.log", probe.id)));
    let logs: Vec<_> = of_probes.chain([spec.log.clone()]).collect();
    blocking(move || {
        for log in logs {
            if let Some(hidden) = std::fs::read(&log).ok().and_then(|bytes| secrets.overwrite(&bytes)) {
                let file = std::fs::File::options().write(true).open(&log);
                file.and_then(|mut file| file.write_all(&hidden)).or_fail(Reason::Storage, log.display())?;
            }
        }
        Ok(())
    })
    .await
}

/// The end of a log.
pub(crate) async fn tail(path: &Path) -> String {
    String::from_utf8_lossy(&read(path, |length| length.saturating_sub(TAIL)).await).into_owned()
}

/// A whole log, with its failures found. A run that never printed has an empty one.
pub(crate) async fn parsed(path: &Path) -> Result<TestLog> {
    let bytes = tokio::fs::read(path).await.unwrap_or_default();
    blocking(move || Ok(TestLog::parse(&String::from_utf8_lossy(&bytes)))).await
}

impl TestRuns {
    /// `None` if there is no such run.
    pub async fn follow_log(&self, run: TestRunId) -> Result<Option<Log>> {
        if !self.state.world().testing.contains_key(&run) && self.state.test_run(run).await?.is_none() {
            return Ok(None);
        }
        let path = self.home.test_log(run);
        let watched = path.clone();
        let growth = Files::new(move |changed| changed.file_name() == watched.file_name());
        growth.watch(vec![self.home.test_logs()]).await?;
        Ok(Some(Log { state: self.state, path, run, offset: 0, growth, secrets: Secrets::default() }))
    }
}
