//! Types a message at an agent, but never while it works or at a dialog, where Enter would approve.

use std::{sync::Arc, time::Duration};

use regex::Regex;
use tokio::{
    sync::broadcast,
    time::{Instant, sleep, timeout, timeout_at},
};

use crate::{
    engine::{Caller, Engine},
    model::{
        activity::{Activity, Look},
        attention::Attention,
        error::{Context, Reason, Result},
        id::{JobId, PaneId, RunId},
        job::{AttemptCause, Job, Letter, MAX_QUEUED},
        prompt,
        state::JobState,
        step::Step,
        text,
        wait::Baseline,
    },
    refuse,
    tmux::Tmux,
};

/// Agents take an Enter that follows a paste at once for part of it.
const PAUSE: Duration = Duration::from_millis(200);
const LOADING: Duration = Duration::from_secs(30);
const CONFIRMATION: Duration = Duration::from_secs(5);

/// A person who pressed a key in the pane this recently is still typing.
const TYPING: Duration = Duration::from_secs(10);

pub struct Sent {
    pub job: Arc<Job>,
    pub queued: bool,
    pub confirmed: bool,
    pub baseline: Baseline,
}

/// The changes to one screen, from now until a deadline.
struct Redraws {
    all: broadcast::Receiver<RunId>,
    run: RunId,
    deadline: Instant,
}

impl Redraws {
    fn of(engine: &Engine, run: RunId, limit: Duration) -> Self {
        Self { all: engine.redraws.subscribe(), run, deadline: Instant::now() + limit }
    }

    /// False once the time is up.
    async fn next(&mut self) -> bool {
        // An error says that some were missed, and ours may be among them.
        let ours = async { while self.all.recv().await.is_ok_and(|run| run != self.run) {} };
        timeout_at(self.deadline, ours).await.is_ok() && Instant::now() < self.deadline
    }
}

impl Engine {
    pub async fn send(&self, caller: &Caller, name: &str, message: &str, queue: bool) -> Result<Sent> {
        let message = text::plain(message);
        prompt::validate(&message)?;
        if message.trim().is_empty() {
            refuse!(BadRequest, "the message is empty");
        }
        let (_lock, job) = self.lock_settled(self.controlled_job(caller, name).await?.id).await?;
        if job.state != JobState::Running && job.live_run().is_some() {
            self.store.world().refuse_past_limit(job.settings().max_jobs)?;
        }
        let env = self.tmux_env(&job).await?;
        let tmux = Tmux::new(&job.terminal.socket, &env);
        let baseline = Baseline { job: job.id, seq: self.store.world().seq };
        let open = match self.gate(&tmux, &job).await {
            Err(error) if !queue || error.reason == Reason::PaneExited || job.run.is_none() => {
                return Err(error);
            }
            Ok(_) if queue && (!job.outbox.is_empty() || typing(&tmux, &job).await?.is_some()) => None,
            open => open.ok(),
        };
        let confirmed = match &open {
            Some(open) => self.type_in(&tmux, &job, open, &message, |_| {}).await?,
            None if job.outbox.len() >= MAX_QUEUED => {
                refuse!(TooLarge, "{MAX_QUEUED} messages already wait for \"{}\"", job.name)
            }
            None => self
                .reopen(&job, AttemptCause::Message, |job| {
                    job.outbox.push(Letter { text: message, automatic: false })
                })
                .await
                .map(|()| false)?,
        };
        Ok(Sent { job: self.store.job(job.id)?, queued: open.is_none(), confirmed, baseline })
    }

    pub(crate) async fn deliver_step(&self, id: JobId) -> Result<()> {
        self.await_history(&*self.store.job(id)?).await?;
        let Some((lock, job)) = self.lock_for(&Step::Deliver(id), id).await else { return Ok(()) };
        let (env, Some(letter)) = (self.tmux_env(&job).await?, job.outbox.first()) else { return Ok(()) };
        let tmux = Tmux::new(&job.terminal.socket, &env);
        if let Some(left) = typing(&tmux, &job).await? {
            drop(lock);
            sleep(left).await;
            return Ok(());
        }
        let open = self.gate(&tmux, &job).await?;
        if self.store.job(id)?.outbox.first() != Some(letter) {
            return Ok(());
        }
        let take = |job: &mut Job| drop(job.outbox.drain(..usize::from(job.outbox.first() == Some(letter))));
        if self.type_in(&tmux, &job, &open, &letter.text, take).await? || !job.spec.agent.has_turn_signals() {
            return Ok(());
        }
        let unheard = "a queued message was typed, and no work was seen to begin";
        self.store.edit_job(id, |job| job.raise(Attention::InputRequired, unheard, crate::clock::now())).await
    }

    /// Waits for a resumed session to show its history. One that has none to show never will.
    async fn await_history(&self, job: &Job) -> Result<()> {
        let resumed = job.run.as_ref().is_some_and(|run| run.number > 1 && run.signals.turns == 0);
        let (Some(run), Some(pattern)) = (job.run_id().filter(|_| resumed), &job.spec.agent.resumed_when)
        else {
            return Ok(());
        };
        let pattern = Regex::new(pattern).or_fail(Reason::BadConfig, "`resumedWhen`")?;
        let mut redraws = Redraws::of(self, run, LOADING);
        while !self.frame(run).await?.evidence.screen.lines().any(|line| pattern.is_match(line))
            && redraws.next().await
        {}
        Ok(())
    }

    async fn gate(&self, tmux: &Tmux<'_>, job: &Job) -> Result<(PaneId, RunId)> {
        let (name, word) = (&job.name, job.quoted());
        let unknown = job.activity() == Activity::Unknown && job.spec.agent.has_turn_signals();
        if unknown || job.run.is_none() || job.is_starting() {
            refuse!(
                AgentNotReady,
                "the agent of \"{name}\" is not ready\nhint: run `mission wait {word} --until idle,done`, or pass --queue"
            );
        }
        let (pane, run, look) = self.look_now(tmux, job).await?;
        if job.dialog().is_some() || matches!(look, Look::Dialog(..)) {
            refuse!(
                AgentBusy,
                "the agent of \"{name}\" is at a dialog\nhint: run `mission answer {word} allow|deny` or `mission attach {word}`"
            );
        }
        if job.is_mid_turn() || job.repair.is_some() {
            refuse!(
                AgentBusy,
                "the agent of \"{name}\" is working\nhint: pass --queue to deliver it when its turn ends"
            );
        }
        Ok((pane, run))
    }

    /// Whether work was seen to begin. `record` is committed between the paste and the Enter, so
    /// that it comes before all that the agent then does.
    async fn type_in(
        &self,
        tmux: &Tmux<'_>,
        job: &Job,
        (pane, run): &(PaneId, RunId),
        message: &str,
        record: impl FnOnce(&mut Job),
    ) -> Result<bool> {
        let shown = tmux.visible_text(pane, *run).await?;
        tmux.paste(pane, *run, message).await?;
        // On a busy machine the agent may read the paste late, so the pause starts once it shows.
        let mut redraws = Redraws::of(self, *run, CONFIRMATION);
        while job.spec.agent.has_turn_signals()
            && tmux.visible_text(pane, *run).await? == shown
            && redraws.next().await
        {}
        sleep(PAUSE).await;
        if matches!(self.look_now(tmux, job).await?.2, Look::Dialog(..))
            || self.store.job(job.id)?.dialog().is_some()
        {
            refuse!(
                AgentBusy,
                "a dialog opened at \"{}\", so the message was pasted but not submitted",
                job.name
            );
        }
        self.reopen(job, AttemptCause::Message, record).await?;
        let turns = |job: &Job| job.run.as_ref().map(|run| (run.signals.turns, run.signals.prompts));
        let before = turns(&*self.store.job(job.id)?);
        tmux.press(pane, *run, &["Enter".to_owned()]).await?;
        if !job.spec.agent.has_turn_signals() {
            return Ok(false);
        }
        let moved = self.store.until(|world| {
            world.jobs.get(&job.id).is_none_or(|job| turns(job) != before || job.live_run().is_none())
        });
        Ok(timeout(CONFIRMATION, moved)
            .await
            .is_ok_and(|world| world.jobs.get(&job.id).is_some_and(|job| turns(job) != before)))
    }

    /// A message answers what the job was asking, and starts a new attempt if it had finished.
    pub(super) async fn reopen(
        &self,
        job: &Job,
        cause: AttemptCause,
        change: impl FnOnce(&mut Job),
    ) -> Result<()> {
        // A job that is running cannot be landing, so its message need not wait for the train.
        let is_running = self.store.job(job.id)?.state == JobState::Running;
        let _queue = if is_running { None } else { Some(self.locks.landing(&job.repo).await) };
        self.store
            .update_job(job.id, |job, now| {
                if job.activity() == Activity::Exited {
                    refuse!(PaneExited, "the agent of \"{}\" has exited", job.name);
                }
                change(job);
                job.notice = None;
                if job.state == JobState::Running { Ok(()) } else { job.begin_attempt(cause, now) }
            })
            .await
    }
}

/// How much longer a person counts as typing in the pane.
async fn typing(tmux: &Tmux<'_>, job: &Job) -> Result<Option<Duration>> {
    let Some(pane) = job.pane() else { return Ok(None) };
    Ok(tmux.viewers(&pane.id).await?.into_iter().filter_map(|idle| TYPING.checked_sub(idle)).max())
}
