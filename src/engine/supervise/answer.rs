//! Answers a dialog: through the hook that waits for it, or else with the agent's keys.

use std::{sync::Arc, time::Duration};

use crate::{
    engine::{Engine, JobLock, Permit, job::lock::lock_job},
    model::{
        Dialog, DialogKind, Job, JobId, Look, QueuedMessage, Reason, Result, World,
        agent::dialog::{Answer, Decision},
        rules::permits,
        text,
        view::prompt,
    },
    system::clock,
};

/// A second answer waits this long for the dialog to close, so that it cannot hit the same one.
const CLOSING: Duration = Duration::from_secs(10);

/// Agents ignore keys for a moment after they open a dialog.
const KEY_DELAY: Duration = Duration::from_millis(800);

/// A hook may announce a dialog this long before it is drawn.
const DRAWING: Duration = Duration::from_secs(3);

/// With `expected`, only if that is still what the agent asks.
pub async fn answer(
    engine: &Engine,
    permit: &Permit,
    name: &str,
    answer: Answer,
    expected: Option<&str>,
) -> Result<Arc<Job>> {
    let (lock, job) = lock_job(engine, permit.job(engine, name).await?.id).await?;
    let dialog = match answer {
        Answer::Allow | Answer::Deny { .. } => permits::may_answer(&job)?,
        Answer::AllowAlways => permits::may_allow_always(&job)?,
        Answer::Reply { .. } => permits::may_reply(&job)?,
    };
    if expected.is_some_and(|expected| expected != dialog.prompt() && expected != dialog.request()) {
        return Err(permits::cannot_answer(&job, "now asks for something else"));
    }
    let decision = match answer {
        Answer::Allow => Decision::Allow,
        Answer::AllowAlways => Decision::AllowAlways,
        Answer::Deny { reason } => Decision::Deny { reason: words_for_agent(&reason)? },
        Answer::Reply { options, own_words } => {
            let own_words = words_for_agent(&own_words)?;
            let mut replies = dialog.details.replies.clone();
            replies.extend(dialog.question().map(|open| open.reply(&options, &own_words)).transpose()?);
            if dialog.questions_left() > 0 {
                // The agent gets its replies only once it has one for every question.
                edit_dialog(engine, job.id, dialog, |open| open.details.replies = replies).await?;
                return engine.state.job(job.id);
            }
            Decision::Replies(replies)
        }
    };
    if engine.waiting_hooks.decide(job.id, dialog, decision.clone()) {
        // One that is in view closes when the screen says so.
        let close = |job: &mut Job| {
            if let Some(run) = job.agent.run_mut() {
                run.signals.dialog.take_if(|open| open.is(dialog) && !open.on_screen);
            }
        };
        engine.state.edit_job(job.id, close).await?;
    } else {
        answer_with_keys(engine, &lock, &job, dialog, decision).await?;
    }
    if clock::timeout(CLOSING, dialog_closes(engine, job.id, dialog)).await.is_err() {
        // A dialog that outlasts its answer may be another request than the one that was answered.
        if let Look::Dialog { kind, text, .. } = engine.panes.keyboard(&lock, &job).await?.look().await? {
            let shown = Dialog { on_screen: true, ..Dialog::new(kind, text, clock::now()) };
            edit_dialog(engine, job.id, dialog, |open| *open = shown).await?;
        }
        let open = format!("job \"{}\" was given the answer, and its dialog is still open", job.name);
        return Err(Reason::AgentBusy.because(open).hint(format!("run `mission attach {}`", job.quoted())));
    }
    engine.state.job(job.id)
}

fn words_for_agent(given: &str) -> Result<String> {
    prompt::validate(given)?;
    Ok(text::plain(given.trim()))
}

/// Does nothing if that dialog has closed meanwhile.
async fn edit_dialog(
    engine: &Engine,
    id: JobId,
    dialog: &Dialog,
    change: impl FnOnce(&mut Dialog),
) -> Result<()> {
    let edit = |job: &mut Job| {
        if let Some(open) = job.agent.dialog_mut().filter(|open| open.is(dialog)) {
            change(open);
        }
    };
    engine.state.edit_job(id, edit).await
}

async fn answer_with_keys(
    engine: &Engine,
    lock: &JobLock,
    job: &Job,
    dialog: &Dialog,
    decision: Decision,
) -> Result<()> {
    let agent = &job.spec.agent;
    let keys = match &decision {
        Decision::Allow => agent.allow_keys.clone(),
        Decision::AllowAlways => dialog.details.always.iter().filter_map(|offer| offer.key.clone()).collect(),
        Decision::Deny { .. } => agent.deny_keys.clone(),
        Decision::Replies(_) => Vec::new(),
    };
    if keys.is_empty() {
        return Err(permits::cannot_answer(
            job,
            "has no hook that waits for this answer, and no keys to give it with",
        ));
    }
    let drawn = engine.state.until(|world| open_dialog(world, job.id).is_none_or(|open| open.on_screen));
    // If it never is, the look below refuses.
    clock::at_most(DRAWING, drawn).await;
    clock::sleep(KEY_DELAY.saturating_sub(clock::now().since(dialog.since))).await;
    let keyboard = engine.panes.keyboard(lock, job).await?;
    let is_in_view = match keyboard.look().await? {
        Look::Dialog { kind: DialogKind::Permission, always, .. } => {
            decision != Decision::AllowAlways || always == dialog.details.always
        }
        _ => false,
    };
    if !is_in_view || !open_dialog(&engine.state.world(), job.id).is_some_and(|open| open.is(dialog)) {
        return Err(permits::cannot_answer(job, "does not show that dialog now"));
    }
    // The keys end the turn, so the reason follows as a message.
    if let Decision::Deny { reason } = decision
        && !reason.is_empty()
    {
        engine.state.edit_job(job.id, |job| job.agent.tell_first(QueuedMessage::denial(&reason))).await?;
    }
    keyboard.press(&keys).await
}

fn open_dialog(world: &World, id: JobId) -> Option<&Dialog> {
    world.jobs.get(&id)?.agent.dialog()
}

pub(super) async fn dialog_closes(engine: &Engine, id: JobId, dialog: &Dialog) {
    engine.state.until(|world| !open_dialog(world, id).is_some_and(|open| open.is(dialog))).await;
}
