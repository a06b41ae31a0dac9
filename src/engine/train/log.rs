//! Test logs: their tails as evidence, and whole as they grow.

use std::{io::SeekFrom, path::Path};

use tokio::{
    fs::File,
    io::{AsyncReadExt, AsyncSeekExt},
};

use crate::{
    engine::{Caller, Engine, files::Files},
    model::{
        error::{Reason, Result},
        id::TestRunId,
        step::Owner,
    },
};

const CHUNK: u64 = 256 << 10;
const TAIL: u64 = 16 << 10;

pub struct Log {
    engine: &'static Engine,
    run: TestRunId,
    offset: u64,
    growth: Files,
}

impl Log {
    /// Whole lines while the tests run. `None` once they have ended and all is read.
    pub async fn next(&mut self) -> Option<String> {
        loop {
            self.growth.take();
            let running = self.engine.store.world().testing.contains_key(&self.run);
            let mut bytes = read(&self.engine.home.test_log(self.run), |_| self.offset).await;
            if let Some(end) = bytes
                .iter()
                .rposition(|byte| *byte == b'\n')
                .filter(|_| running || bytes.len() as u64 == CHUNK)
            {
                bytes.truncate(end + 1);
            }
            self.offset += bytes.len() as u64;
            if !bytes.is_empty() || !running {
                return (!bytes.is_empty()).then(|| String::from_utf8_lossy(&bytes).into_owned());
            }
            tokio::select! {
                () = self.growth.changed() => {}
                _ = self.engine.store.until(|world| !world.testing.contains_key(&self.run)) => {}
            }
        }
    }
}

/// `start` gets the file's length. A run that has yet to print, or never did, has no log.
async fn read(path: &Path, start: impl FnOnce(u64) -> u64) -> Vec<u8> {
    let read = async {
        let (mut file, mut bytes) = (File::open(path).await?, Vec::new());
        file.seek(SeekFrom::Start(start(file.metadata().await?.len()))).await?;
        file.take(CHUNK).read_to_end(&mut bytes).await.map(|_| bytes)
    };
    read.await.unwrap_or_default()
}

/// The end of a log.
pub(crate) async fn tail(path: &Path) -> String {
    String::from_utf8_lossy(&read(path, |length| length.saturating_sub(TAIL)).await).into_owned()
}

impl Engine {
    /// The log of the run with this id, or else of the run that tests or has decided the job.
    pub async fn test_log(&'static self, caller: &Caller, name: &str, run: &str) -> Result<Log> {
        let (id, none) = match run {
            "" => {
                let (job, world) = (self.find_job(caller, name).await?, self.store.world());
                let running = world.testing.values().filter(|run| run.carries(Owner::Job(job.id)));
                let running = running.min_by_key(|run| run.riders.len()).map(|run| run.id);
                (
                    running.or(self.store.job(job.id)?.decided_by),
                    format!("no test log is kept for job \"{}\", which is {}", job.name, job.state),
                )
            }
            run => (run.parse().ok(), format!("the test run {run:?} was not found")),
        };
        let none = Reason::NotFound.because(none).hint("`mission train` lists the latest runs");
        let run = id.ok_or_else(|| none.clone())?;
        if !self.store.world().testing.contains_key(&run) {
            self.store.test_run(run).await?.ok_or(none)?;
        }
        let path = self.home.test_log(run);
        let growth = Files::new(move |changed| changed.file_name() == path.file_name());
        growth.watch(vec![self.home.test_logs()]).await?;
        Ok(Log { engine: self, run, offset: 0, growth })
    }
}
