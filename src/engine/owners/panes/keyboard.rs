//! Types in a running agent's pane.

use std::time::Duration;

use crate::{
    engine::{JobLock, owners::panes::Panes},
    model::{
        Env, Job, Look, PaneId, Result, RunId,
        agent::{
            draft::is_draft,
            screen_rules::{Evidence, Rules},
        },
        rules::permits,
    },
    system::clock,
    tmux::{Occupant, Tmux},
};

/// A person who pressed a key in the pane this recently is still typing.
pub const TYPING: Duration = Duration::from_secs(10);
/// How long a paste may take to show.
const ECHO: Duration = Duration::from_secs(5);
/// Agents take an Enter that follows a paste at once for part of it.
const PAUSE: Duration = Duration::from_millis(200);

/// The input of one process. It borrows the job's lock, so that two messages cannot mix.
pub struct Keyboard<'a> {
    panes: &'a Panes,
    _lock: &'a JobLock,
    job: &'a Job,
    env: Env,
    pane: &'a PaneId,
    run: RunId,
}

impl Panes {
    pub async fn keyboard<'a>(&'a self, lock: &'a JobLock, job: &'a Job) -> Result<Keyboard<'a>> {
        let (Some(pane), Some(run)) = (job.agent.pane(), job.live_run_id()) else {
            return Err(permits::agent_has_exited(job));
        };
        let env = self.environments.for_tmux(job).await?;
        Ok(Keyboard { panes: self, _lock: lock, job, env, pane: &pane.id, run })
    }
}

impl Keyboard<'_> {
    pub fn run(&self) -> RunId {
        self.run
    }

    /// What the pane shows at this moment. It asks tmux, as our own rendering may be a moment behind.
    pub async fn look(&self) -> Result<Look> {
        let rules = Rules::compile(&self.job.spec.agent.rules)?;
        let frame = self.panes.frame(self.run).await?;
        Ok(rules.look(&Evidence { screen: self.visible_text().await?, ..frame.evidence }))
    }

    /// How much longer a person counts as typing in the pane.
    pub async fn in_use_for(&self) -> Result<Option<Duration>> {
        let idle_times = self.tmux().viewers(self.pane).await?;
        Ok(idle_times.into_iter().filter_map(|idle| TYPING.checked_sub(idle)).max())
    }

    pub async fn is_looked_at(&self) -> Result<bool> {
        self.tmux().is_in_view(self.pane).await
    }

    /// Whether the agent's input holds text that nobody has submitted.
    pub async fn has_draft(&self) -> Result<bool> {
        if !is_draft(&self.tmux().text_before_cursor(self.pane, &Occupant::Run(self.run)).await?) {
            return Ok(false);
        }
        // A script's row may as well hold a question or its progress, unless a person is there to type.
        let agent = &self.job.spec.agent;
        Ok(agent.interactive || agent.has_turn_signals() || !self.tmux().viewers(self.pane).await?.is_empty())
    }

    /// Whether the last word of this text is on the screen. More might be wrapped over lines.
    pub async fn shows_end_of(&self, text: &str) -> Result<bool> {
        let screen = self.visible_text().await?;
        Ok(text.split_whitespace().next_back().is_some_and(|word| screen.contains(word)))
    }

    /// Returns once the agent is ready for the Enter.
    pub async fn paste(&self, text: &str) -> Result<()> {
        let before = self.visible_text().await?;
        self.tmux().paste(self.pane, &Occupant::Run(self.run), text).await?;
        // On a busy machine the agent may read the paste late, so the pause starts once it shows.
        if self.job.spec.agent.has_turn_signals() {
            let mut redraws = self.panes.redraws(self.run);
            let deadline = clock::instant() + ECHO;
            while self.visible_text().await? == before && redraws.next_before(deadline).await {}
        }
        clock::sleep(PAUSE).await;
        Ok(())
    }

    pub async fn press(&self, keys: &[String]) -> Result<()> {
        self.tmux().press(self.pane, &Occupant::Run(self.run), keys).await
    }

    pub async fn press_enter(&self) -> Result<()> {
        self.press(&["Enter".to_owned()]).await
    }

    async fn visible_text(&self) -> Result<String> {
        self.tmux().visible_text(self.pane, &Occupant::Run(self.run)).await
    }

    fn tmux(&self) -> Tmux<'_> {
        Tmux::new(&self.job.terminal.socket, &self.env)
    }
}
