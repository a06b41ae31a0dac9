//! Reads what a pane shows, from our own rendering of its output.

use regex::Regex;
use tokio::{sync::broadcast, time::Instant};

use crate::{
    engine::owners::panes::Panes,
    model::{Context, Job, Look, Reason, Result, RunId, agent::screen_rules::Rules},
    screen::{
        Capture, Frame, {self},
    },
    system::{blocking, clock},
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
        clock::timeout(deadline.saturating_duration_since(clock::instant()), self.next()).await.is_ok()
            && clock::instant() < deadline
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

    /// It is stored and passed on, so it has no secrets.
    pub async fn last_screen(&self, job: &Job, run: RunId) -> Result<String> {
        Ok(self.environments.secrets(job).await?.redact(&self.capture_run(run, 80, None).await?.text))
    }

    pub async fn frame(&self, run: RunId) -> Result<Frame> {
        let dir = self.home.run(run);
        blocking(move || Ok(screen::frame(&dir))).await
    }

    /// What the screen rules make of our own rendering, which starts no process.
    pub async fn look(&self, job: &Job) -> Result<Look> {
        let rules = &job.spec.agent.rules;
        match job.live_run_id() {
            Some(run) if !rules.is_empty() => {
                Ok(Rules::compile(rules)?.look(&self.frame(run).await?.evidence))
            }
            _ => Ok(Look::Unclear),
        }
    }

    /// Whether a row of the job's screen matches this pattern of its agent's.
    pub async fn shows(&self, job: &Job, pattern: Option<&str>) -> Result<bool> {
        let (Some(run), Some(pattern)) = (job.live_run_id(), pattern) else { return Ok(false) };
        let pattern = Regex::new(pattern).or_fail(Reason::BadConfig, "a pattern for the screen")?;
        Ok(self.frame(run).await?.evidence.screen.lines().any(|line| pattern.is_match(line)))
    }

    pub fn redraws(&self, run: RunId) -> Redraws {
        Redraws { all: self.redraws.subscribe(), run }
    }
}
