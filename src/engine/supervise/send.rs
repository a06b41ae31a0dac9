//! Types a message at an agent, but never while it works or at a dialog, where Enter would approve.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, timeout};

use crate::{
    engine::{
        Engine,
        access::Permit,
        job::lock::{lock_for, lock_job, lock_recovered},
        owners::{
            locks::{Guard, JobLock},
            panes::Keyboard,
        },
    },
    model::{
        agent::signals::Activity,
        error::{Error, Reason, Result},
        id::JobId,
        job::{AttemptCause, Job, Typing, state::JobState},
        notice::Attention,
        text,
        view::{prompt, wait::Baseline},
        world::step::Step,
    },
    refuse,
    system::clock,
};

/// How long a resumed session may take to show its history.
const LOADING: Duration = Duration::from_secs(30);
/// How long an agent may take to begin work on a message.
const CONFIRMATION: Duration = Duration::from_secs(5);

/// How often a draft is looked at again without a redraw. A script's draft ends when its last viewer
/// leaves, and that redraws nothing.
const DRAFT_CHECK: Duration = Duration::from_secs(10);

pub struct Sent {
    pub job: Arc<Job>,
    pub queued: bool,
    /// Work was seen to begin.
    pub confirmed: bool,
    pub baseline: Baseline,
}

/// What became of a message that was pasted.
#[derive(PartialEq)]
enum Typed {
    Confirmed,
    Unconfirmed,
    /// A dialog opened, so the text sits in the agent's input without its Enter.
    NotSubmitted,
}

pub async fn send(engine: &Engine, permit: &Permit, name: &str, message: &str, queue: bool) -> Result<Sent> {
    let message = text::plain(message);
    prompt::validate(&message)?;
    if message.trim().is_empty() {
        refuse!(BadRequest, "the message is empty");
    }
    let job = permit.job(engine, name).await?;
    if job.is_worktree_removed() {
        return Err(job.agent_has_exited());
    }
    let (lock, job) = lock_recovered(engine, job.id).await?;
    job.may_send(engine.store.world().running_jobs())?;
    let baseline = Baseline { job: job.id, seq: engine.store.world().seq };
    let keyboard = match ready_keyboard(engine, &lock, &job).await {
        Err(error) if !queue || error.reason == Reason::PaneExited => return Err(error),
        Ok(keyboard) if queue && (!job.outbox.is_empty() || keyboard.in_use_for().await?.is_some()) => None,
        keyboard => keyboard.ok(),
    };
    let keyboard = match keyboard {
        Some(keyboard) if keyboard.has_draft().await? => {
            if !queue {
                return Err(draft_is_in_the_way(&job));
            }
            None
        }
        keyboard => keyboard,
    };
    let Some(keyboard) = keyboard else {
        queue_message(engine, &job, AttemptCause::Message, message).await?;
        return Ok(Sent { job: engine.store.job(job.id)?, queued: true, confirmed: false, baseline });
    };
    keyboard.paste(&message).await?;
    let typed = submit(engine, &keyboard, &job, &message, |_| {}).await?;
    if typed == Typed::NotSubmitted {
        refuse!(
            AgentBusy,
            "a dialog opened at \"{}\", so the message was pasted but not submitted",
            job.name
        );
    }
    Ok(Sent { job: engine.store.job(job.id)?, queued: false, confirmed: typed == Typed::Confirmed, baseline })
}

/// `number` counts from 1. `None` drops them all.
pub async fn drop_messages(
    engine: &Engine,
    permit: &Permit,
    name: &str,
    number: Option<usize>,
) -> Result<Arc<Job>> {
    // The lock keeps a message from being typed meanwhile.
    let (_lock, job) = lock_job(engine, permit.job(engine, name).await?.id).await?;
    engine.store.update_job(job.id, |job, now| job.drop_messages(number, now)).await?;
    engine.store.job(job.id)
}

pub(in crate::engine) async fn deliver_step(engine: &Engine, id: JobId) -> Result<()> {
    await_history(engine, &*engine.store.job(id)?).await?;
    let Some((lock, job)) = lock_for(engine, &Step::Deliver(id), id).await else { return Ok(()) };
    if job.typing() == Some(Typing::Submitting) {
        return finish_submitting(engine, &lock, &job).await;
    }
    let Some(message) = job.outbox.first() else { return Ok(()) };
    let keyboard = ready_keyboard(engine, &lock, &job).await?;
    if let Some(left) = keyboard.in_use_for().await? {
        drop(lock);
        sleep(left).await;
        return Ok(());
    }
    let mut redraws = engine.panes.redraws(keyboard.run());
    let has_draft = keyboard.has_draft().await?;
    let is_pasted = has_draft && job.typing() == Some(Typing::Pasting);
    if has_draft && !is_pasted {
        drop(lock);
        engine.store.edit_job(id, |job| job.wait_for_draft(clock::now())).await?;
        redraws.next_before(Instant::now() + DRAFT_CHECK).await;
        return Ok(());
    }
    if job.waits_for_draft() {
        drop(lock);
        // If the draft was submitted, the agent is about to say that it works.
        sleep(CONFIRMATION).await;
        return engine.store.edit_job(id, Job::stop_waiting_for_draft).await;
    }
    if engine.store.job(id)?.outbox.first() != Some(message) {
        return Ok(());
    }
    if !is_pasted {
        engine.store.edit_job(id, |job| job.set_typing(Some(Typing::Pasting))).await?;
        keyboard.paste(&message.text).await?;
        engine.home.failpoint("message.pasted");
    }
    let dequeue = |job: &mut Job, typing| {
        if job.outbox.first() == Some(message) {
            job.outbox.remove(0);
        }
        job.set_typing(typing);
    };
    let mark_submitting = |job: &mut Job| dequeue(job, Some(Typing::Submitting));
    let trouble = match submit(engine, &keyboard, &job, &message.text, mark_submitting).await? {
        Typed::Confirmed => return Ok(()),
        Typed::Unconfirmed if !job.spec.agent.has_turn_signals() => return Ok(()),
        // The parking has its own wait for work to begin, and then tries again.
        Typed::Unconfirmed if job.parking.is_some() => return Ok(()),
        Typed::Unconfirmed => "a queued message was typed, and no work was seen to begin",
        Typed::NotSubmitted => {
            // Pasting it again would double the text.
            engine.store.edit_job(id, |job| dequeue(job, None)).await?;
            "a dialog opened, so a queued message was pasted but not submitted"
        }
    };
    engine.store.edit_job(id, |job| job.raise(Attention::InputRequired, trouble, clock::now())).await
}

/// The last daemon died just before a message's Enter, or just after.
async fn finish_submitting(engine: &Engine, lock: &JobLock, job: &Job) -> Result<()> {
    if let Ok(keyboard) = ready_keyboard(engine, lock, job).await
        && keyboard.has_draft().await?
    {
        keyboard.press_enter().await?;
    }
    engine.store.edit_job(job.id, |job| job.set_typing(None)).await
}

fn draft_is_in_the_way(job: &Job) -> Error {
    let error = Reason::AgentBusy.because(format!("the input of \"{}\" holds half-typed text", job.name));
    error
        .hint(format!("run `mission attach {}` to submit or clear it, or pass --queue to wait", job.quoted()))
}

/// Waits for a resumed session to show its history. One that has none to show never will.
async fn await_history(engine: &Engine, job: &Job) -> Result<()> {
    let is_resumed = job.run.as_ref().is_some_and(|run| run.number > 1 && run.signals.turns == 0);
    let (true, Some(run), Some(pattern)) = (is_resumed, job.run_id(), &job.spec.agent.resumed_when) else {
        return Ok(());
    };
    let mut redraws = engine.panes.redraws(run);
    let deadline = Instant::now() + LOADING;
    while !engine.panes.shows(job, Some(pattern)).await? && redraws.next_before(deadline).await {}
    Ok(())
}

/// Refuses unless the agent is waiting for a message.
async fn ready_keyboard<'a>(engine: &Engine, lock: &'a JobLock, job: &'a Job) -> Result<Keyboard<'a>> {
    let is_loading = job.activity() == Activity::Unknown && job.spec.agent.has_turn_signals();
    if is_loading || job.is_starting() {
        return Err(job.agent_is_not_ready());
    }
    let keyboard = engine.panes.keyboard(lock, job).await?;
    if job.dialog().is_some() || keyboard.look().await?.takes_keys() {
        let name = job.quoted();
        let error = Reason::AgentBusy.because(format!("the agent of \"{}\" is at a dialog", job.name));
        return Err(
            error.hint(format!("`mission status {name}` shows it, and `mission answer {name}` answers it"))
        );
    }
    let is_working = job.is_mid_turn() && job.background_since().is_none();
    if is_working || job.repair().is_some() || job.handover.is_some() {
        let error = Reason::AgentBusy.because(format!("the agent of \"{}\" is working", job.name));
        return Err(error.hint("pass --queue to deliver it when its turn ends"));
    }
    Ok(keyboard)
}

/// Presses Enter after a paste. `record` is committed first, so that it comes before all that the agent then does.
async fn submit(
    engine: &Engine,
    keyboard: &Keyboard<'_>,
    job: &Job,
    message: &str,
    record: impl FnOnce(&mut Job),
) -> Result<Typed> {
    // The lock comes first: a dialog could open during the wait for it, and Enter would approve that.
    let queue = lock_queue_unless_running(engine, job.id).await?;
    if is_at_dialog(engine, keyboard, job.id).await? {
        return Ok(Typed::NotSubmitted);
    }
    reopen(engine, job.id, AttemptCause::Message, record).await?;
    drop(queue);
    let before = turns(&*engine.store.job(job.id)?);
    engine.home.failpoint("message.recorded");
    keyboard.press_enter().await?;
    engine.home.failpoint("message.submitted");
    engine.store.edit_job(job.id, |job| job.set_typing(None)).await?;
    if !job.spec.agent.has_turn_signals() {
        return Ok(Typed::Unconfirmed);
    }
    if work_begins(engine, job.id, before).await {
        return Ok(Typed::Confirmed);
    }
    // An agent that is slow to read takes the Enter for part of the paste, and the text stays in its input.
    let needs_another = engine.store.job(job.id)?.live_run().is_some()
        && keyboard.shows_end_of(message).await?
        && keyboard.in_use_for().await?.is_none()
        && !is_at_dialog(engine, keyboard, job.id).await?;
    if !needs_another {
        return Ok(Typed::Unconfirmed);
    }
    keyboard.press_enter().await?;
    Ok(if work_begins(engine, job.id, before).await { Typed::Confirmed } else { Typed::Unconfirmed })
}

async fn is_at_dialog(engine: &Engine, keyboard: &Keyboard<'_>, id: JobId) -> Result<bool> {
    Ok(keyboard.look().await?.takes_keys() || engine.store.job(id)?.dialog().is_some())
}

/// Changes when its agent takes up a prompt.
fn turns(job: &Job) -> Option<(u32, u32)> {
    job.run.as_ref().map(|run| (run.signals.turns, run.signals.prompts))
}

async fn work_begins(engine: &Engine, id: JobId, before: Option<(u32, u32)>) -> bool {
    let moved = engine.store.until(|world| {
        world.jobs.get(&id).is_none_or(|job| turns(job) != before || job.live_run().is_none())
    });
    let world = timeout(CONFIRMATION, moved).await;
    world.is_ok_and(|world| world.jobs.get(&id).is_some_and(|job| turns(job) != before))
}

pub(super) async fn queue_message(
    engine: &Engine,
    job: &Job,
    cause: AttemptCause,
    text: String,
) -> Result<()> {
    let _queue = lock_queue_unless_running(engine, job.id).await?;
    reopen(engine, job.id, cause, |job| job.queue_message(text)).await
}

/// A job that is running cannot be landing, so its message need not wait for the train.
async fn lock_queue_unless_running(engine: &Engine, id: JobId) -> Result<Option<Guard>> {
    let job = engine.store.job(id)?;
    Ok(if job.state() == JobState::Running { None } else { Some(engine.locks.landing(&job.repo).await) })
}

/// A message answers what the job was asking, and starts a new attempt if it had finished.
async fn reopen(
    engine: &Engine,
    id: JobId,
    cause: AttemptCause,
    change: impl FnOnce(&mut Job),
) -> Result<()> {
    let record = engine.store.update_job(id, |job, now| {
        if job.has_exited() {
            return Err(job.agent_has_exited());
        }
        change(job);
        job.mark_answered();
        if job.state() == JobState::Running { Ok(()) } else { job.begin_attempt(cause, now) }
    });
    record.await
}
