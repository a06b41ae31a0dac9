//! Types a message at an agent, but never while it works or at a dialog, where Enter would approve.

use std::{sync::Arc, time::Duration};

use crate::{
    engine::{
        Engine, JobLock, Permit,
        job::{
            launch::once_started,
            lock::{lock_for, lock_job},
            recover::lock_recovered,
        },
        owners::{locks::Guard, panes::Keyboard},
    },
    model::{
        Activity, Error, Job, JobId, JobState, Reason, Result, Start, Step, Time, World,
        job::{
            QuestionKind, Typing,
            outbox::{drop_queued, stop_waiting_for_draft, wait_for_draft},
        },
        refuse,
        rules::permits,
        text,
        view::{prompt, wait::Baseline},
    },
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
        return Err(permits::agent_has_exited(&job));
    }
    let (lock, job) = lock_recovered(engine, job.id).await?;
    permits::may_send(&job)?;
    if job.agent.is_asleep() {
        queue_message(engine, job.id, message).await?;
        drop(lock);
        // It comes after the new process, so that a wait does not take that for a replacement.
        let baseline = Baseline { job: job.id, seq: engine.state.world().seq };
        let is_queued = !once_started(engine, &job).await?.agent.has_process();
        let confirmed = !is_queued && begins_after_sleep(engine, job.id).await;
        return Ok(Sent { job: engine.state.job(job.id)?, queued: is_queued, confirmed, baseline });
    }
    // A message sets a finished job to work again, which needs room.
    let mut room = Ok(());
    if job.state() != JobState::Running {
        engine.repositories.read_limits(&job.repo).await?;
        room = reopen_at_once(&mut World::clone(&engine.state.world()), job.id, clock::now());
    }
    let baseline = Baseline { job: job.id, seq: engine.state.world().seq };
    let keyboard = match room.and(ready_keyboard(engine, &lock, &job).await) {
        Err(error) if !queue || error.reason == Reason::PaneExited => return Err(error),
        Ok(keyboard) if queue && is_input_taken(&job, &keyboard).await? => None,
        Ok(keyboard) if !queue && keyboard.has_draft().await? => return Err(draft_is_in_the_way(&job)),
        keyboard => keyboard.ok(),
    };
    let Some(keyboard) = keyboard else {
        queue_message(engine, job.id, message).await?;
        return Ok(Sent { job: engine.state.job(job.id)?, queued: true, confirmed: false, baseline });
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
    Ok(Sent { job: engine.state.job(job.id)?, queued: false, confirmed: typed == Typed::Confirmed, baseline })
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
    engine.state.update_job(job.id, |job, now| drop_queued(job, number, now)).await?;
    engine.state.job(job.id)
}

pub(in crate::engine) async fn deliver_step(engine: &Engine, id: JobId) -> Result<()> {
    await_history(engine, &*engine.state.job(id)?).await?;
    let Some((lock, job)) = lock_for(engine, &Step::Deliver(id), id).await else { return Ok(()) };
    if job.agent.typing() == Some(Typing::Submitting) {
        return finish_submitting(engine, &lock, &job).await;
    }
    let Some(message) = job.agent.outbox().first() else { return Ok(()) };
    let keyboard = ready_keyboard(engine, &lock, &job).await?;
    if let Some(left) = keyboard.in_use_for().await? {
        drop(lock);
        clock::sleep(left).await;
        return Ok(());
    }
    let mut redraws = engine.panes.redraws(keyboard.run());
    let has_draft = keyboard.has_draft().await?;
    let is_pasted = has_draft && job.agent.typing() == Some(Typing::Pasting);
    if has_draft && !is_pasted {
        drop(lock);
        engine.state.edit_job(id, |job| wait_for_draft(job, clock::now())).await?;
        redraws.next_before(clock::instant() + DRAFT_CHECK).await;
        return Ok(());
    }
    if job.agent.asks(QuestionKind::Draft) {
        drop(lock);
        // If the draft was submitted, the agent is about to say that it works.
        clock::sleep(CONFIRMATION).await;
        return engine.state.edit_job(id, stop_waiting_for_draft).await;
    }
    if engine.state.job(id)?.agent.outbox().first() != Some(message) {
        return Ok(());
    }
    if !is_pasted {
        engine.state.edit_job(id, |job| job.agent.set_typing(Some(Typing::Pasting))).await?;
        keyboard.paste(&message.text).await?;
        engine.home.failpoint("message.pasted");
    }
    let dequeue = |job: &mut Job, typing| {
        job.agent.dequeue(message);
        job.agent.set_typing(typing);
    };
    let mark_submitting = |job: &mut Job| dequeue(job, Some(Typing::Submitting));
    let trouble = match submit(engine, &keyboard, &job, &message.text, mark_submitting).await? {
        Typed::Confirmed => return Ok(()),
        Typed::Unconfirmed if !job.spec.agent.has_turn_signals() => return Ok(()),
        // The parking has its own wait for work to begin, and then tries again.
        Typed::Unconfirmed if job.agent.parking().is_some() => return Ok(()),
        Typed::Unconfirmed => "a queued message was typed, and no work was seen to begin",
        Typed::NotSubmitted => {
            // Pasting it again would double the text.
            engine.state.edit_job(id, |job| dequeue(job, None)).await?;
            "a dialog opened, so a queued message was pasted but not submitted"
        }
    };
    engine.state.edit_job(id, |job| job.ask(QuestionKind::Unclear, trouble, clock::now())).await
}

/// The last daemon died just before a message's Enter, or just after.
async fn finish_submitting(engine: &Engine, lock: &JobLock, job: &Job) -> Result<()> {
    if let Ok(keyboard) = ready_keyboard(engine, lock, job).await
        && keyboard.has_draft().await?
    {
        keyboard.press_enter().await?;
    }
    engine.state.edit_job(job.id, |job| job.agent.set_typing(None)).await
}

/// Whether an earlier message or a person's typing comes first.
async fn is_input_taken(job: &Job, keyboard: &Keyboard<'_>) -> Result<bool> {
    Ok(!job.agent.outbox().is_empty()
        || keyboard.in_use_for().await?.is_some()
        || keyboard.has_draft().await?)
}

fn draft_is_in_the_way(job: &Job) -> Error {
    let error = Reason::AgentBusy.because(format!("the input of \"{}\" holds half-typed text", job.name));
    error
        .hint(format!("run `mission attach {}` to submit or clear it, or pass --queue to wait", job.quoted()))
}

/// Waits for a resumed session to show its history. One that has none to show never will.
async fn await_history(engine: &Engine, job: &Job) -> Result<()> {
    let is_resumed = job.agent.run().is_some_and(|run| run.number > 1 && run.signals.turns == 0);
    let (true, Some(run), Some(pattern)) = (is_resumed, job.run_id(), &job.spec.agent.resumed_when) else {
        return Ok(());
    };
    let mut redraws = engine.panes.redraws(run);
    let deadline = clock::instant() + LOADING;
    while !engine.panes.shows(job, Some(pattern)).await? && redraws.next_before(deadline).await {}
    Ok(())
}

/// Refuses unless the agent is waiting for a message.
async fn ready_keyboard<'a>(engine: &Engine, lock: &'a JobLock, job: &'a Job) -> Result<Keyboard<'a>> {
    let is_loading = job.agent.activity() == Activity::Unknown && job.spec.agent.has_turn_signals();
    if is_loading || job.agent.is_starting() {
        return Err(permits::agent_is_not_ready(job));
    }
    let keyboard = engine.panes.keyboard(lock, job).await?;
    if job.agent.dialog().is_some() || keyboard.look().await?.takes_keys() {
        let name = job.quoted();
        let error = Reason::AgentBusy.because(format!("the agent of \"{}\" is at a dialog", job.name));
        return Err(
            error.hint(format!("`mission status {name}` shows it, and `mission answer {name}` answers it"))
        );
    }
    let is_working = job.agent.is_mid_turn() && job.agent.background_since().is_none();
    if is_working || job.repair().is_some() || job.agent.handover().is_some() {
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
    let queue = lock_queue_unless_with_agent(engine, job.id).await?;
    if is_at_dialog(engine, keyboard, job.id).await? {
        return Ok(Typed::NotSubmitted);
    }
    let reopen = |world: &mut World, now| {
        answer_with_message(world.job_mut(job.id)?, record)?;
        reopen_at_once(world, job.id, now)
    };
    engine.state.apply(reopen).await?;
    drop(queue);
    let before = turns(&*engine.state.job(job.id)?);
    engine.home.failpoint("message.recorded");
    keyboard.press_enter().await?;
    engine.home.failpoint("message.submitted");
    engine.state.edit_job(job.id, |job| job.agent.set_typing(None)).await?;
    if !job.spec.agent.has_turn_signals() {
        return Ok(Typed::Unconfirmed);
    }
    if work_begins(engine, job.id, before).await {
        return Ok(Typed::Confirmed);
    }
    // An agent that is slow to read takes the Enter for part of the paste, and the text stays in its input.
    let needs_another = engine.state.job(job.id)?.agent.live_run().is_some()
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
    Ok(keyboard.look().await?.takes_keys() || engine.state.job(id)?.agent.dialog().is_some())
}

/// Changes when its agent takes up a prompt.
fn turns(job: &Job) -> Option<(u32, u32)> {
    job.agent.run().map(|run| (run.signals.turns, run.signals.prompts))
}

async fn work_begins(engine: &Engine, id: JobId, before: Option<(u32, u32)>) -> bool {
    let moved = engine.state.until(|world| {
        world.jobs.get(&id).is_none_or(|job| turns(job) != before || job.agent.live_run().is_none())
    });
    let world = clock::timeout(CONFIRMATION, moved).await;
    world.is_ok_and(|world| world.jobs.get(&id).is_some_and(|job| turns(job) != before))
}

/// Its new process must first load the session.
async fn begins_after_sleep(engine: &Engine, id: JobId) -> bool {
    let has_begun = |world: &World| world.jobs.get(&id).is_some_and(|job| job.agent.turns() > 0);
    let has_ended = |world: &World| world.jobs.get(&id).is_none_or(|job| !job.agent.has_process());
    let world =
        clock::timeout(LOADING, engine.state.until(|world| has_begun(world) || has_ended(world))).await;
    world.is_ok_and(|world| has_begun(&world))
}

async fn queue_message(engine: &Engine, id: JobId, text: String) -> Result<()> {
    let _queue = lock_queue_unless_with_agent(engine, id).await?;
    let record = engine.state.update_job(id, |job, now| {
        answer_with_message(job, |job| job.agent.queue_message(text))?;
        if !job.phase.is_with_agent() {
            job.queue_for(Start::Message, now);
        }
        Ok(())
    });
    record.await
}

/// A job that is with its agent cannot be landing, so a change to it need not wait for the train.
pub(super) async fn lock_queue_unless_with_agent(engine: &Engine, id: JobId) -> Result<Option<Guard>> {
    let job = engine.state.job(id)?;
    Ok(if job.phase.is_with_agent() { None } else { Some(engine.locks.landing(&job.repo).await) })
}

/// A message answers what the job was asking.
fn answer_with_message(job: &mut Job, change: impl FnOnce(&mut Job)) -> Result<()> {
    if job.agent.is_gone() {
        return Err(permits::agent_has_exited(job));
    }
    change(job);
    job.mark_answered();
    Ok(())
}

/// A message that is typed now cannot wait for room, so this refuses unless the job runs or can start.
fn reopen_at_once(world: &mut World, id: JobId, now: Time) -> Result<()> {
    let job = world.job_mut(id)?;
    if job.state() == JobState::Running {
        return Ok(());
    }
    if !job.phase.is_with_agent() {
        job.queue_for(Start::Message, now);
    }
    world.require_start(id, now).map_err(|error| error.hint("pass --queue to deliver it in its turn"))
}
