//! Reads what a pane shows, from our own rendering of its output.

use tokio::{sync::broadcast, time::Instant};

use crate::{
    engine::owners::panes::Panes,
    model::{error::Result, id::RunId, job::Job},
    process::blocking,
    screen::{self, Capture, Frame},
};

/// The changes to one screen, from the moment that this was made.
pub struct Redraws {
    all: broadcast::Receiver<RunId>,
    run: RunId,
}

impl Redraws {
    pub async fn next(&mut self) {
        // An error says that some were missed, and ours may be among them.
        while self.all.recv().await.is_ok_and(|run| run != self.run) {}
    }

    /// False once the time is up.
    pub async fn next_before(&mut self, deadline: Instant) -> bool {
        tokio::time::timeout_at(deadline, self.next()).await.is_ok() && Instant::now() < deadline
    }
}

impl Panes {
    pub async fn capture(&self, job: &Job, lines: usize, after: Option<u64>) -> Result<Capture> {
        match job.run_id() {
            Some(run) => self.capture_run(run, lines, after).await,
            None => Ok(Capture::default()),
        }
    }

    async fn capture_run(&self, run: RunId, lines: usize, after: Option<u64>) -> Result<Capture> {
        let dir = self.home.run(run);
        blocking(move || Ok(screen::capture(&dir, screen::first_seq(run.number), lines, after))).await
    }

    pub async fn last_screen(&self, run: RunId) -> Result<String> {
        Ok(self.capture_run(run, 80, None).await?.text)
    }

    pub async fn frame(&self, run: RunId) -> Result<Frame> {
        let dir = self.home.run(run);
        blocking(move || Ok(screen::frame(&dir))).await
    }

    pub fn redraws(&self, run: RunId) -> Redraws {
        Redraws { all: self.redraws.subscribe(), run }
    }
}
