//! Answers a permission request: through the hook that waits for it, or else with the agent's keys.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::sync::oneshot;

use crate::{
    clock,
    engine::{Engine, access::Permit, job::lock::lock_job, owners::locks::enter},
    model::{
        agent::signals::{Dialog, DialogKind, Look},
        error::{Reason, Result},
        id::JobId,
        job::Job,
    },
};

/// A second answer waits this long for the dialog to close, so that it cannot hit the same one.
const CLOSING: Duration = Duration::from_secs(10);

/// Agents ignore keys for a moment after they open a dialog.
const KEY_DELAY: Duration = Duration::from_millis(800);

/// A hook may announce a dialog this long before it is drawn.
const DRAWING: Duration = Duration::from_secs(3);

/// Each job's newest waiting hook, with what it asks for.
#[derive(Default)]
pub struct Requests(Mutex<HashMap<JobId, (String, oneshot::Sender<bool>)>>);

impl Requests {
    pub fn open(&self, job: JobId, request: &str) -> oneshot::Receiver<bool> {
        let (answer, answered) = oneshot::channel();
        let mut waiting = enter(&self.0);
        waiting.retain(|_, (_, answer)| !answer.is_closed());
        waiting.insert(job, (request.to_owned(), answer));
        answered
    }

    /// Whether a hook was waiting with this request.
    fn answer(&self, job: JobId, request: &str, allow: bool) -> bool {
        let mut waiting = enter(&self.0);
        let is_it = waiting.get(&job).is_some_and(|(asked, _)| asked == request);
        is_it && waiting.remove(&job).is_some_and(|(_, answer)| answer.send(allow).is_ok())
    }
}

fn is_same(open: &Dialog, dialog: &Dialog) -> bool {
    (open.since, &open.text) == (dialog.since, &dialog.text)
}

/// With `expected`, only if that is still what the agent asks for.
pub async fn answer(
    engine: &Engine,
    permit: &Permit,
    name: &str,
    allow: bool,
    expected: Option<&str>,
) -> Result<Arc<Job>> {
    let (lock, job) = lock_job(engine, permit.job(engine, name).await?.id).await?;
    let dialog = job.may_answer()?;
    if expected.is_some_and(|expected| expected != dialog.text) {
        return Err(job.cannot_answer("now asks for something else"));
    }
    if engine.supervision.requests.answer(job.id, &dialog.text, allow) {
        // One that is in view closes when the screen says so.
        let close = |job: &mut Job| {
            if let Some(run) = &mut job.run {
                run.signals.dialog.take_if(|open| is_same(open, dialog) && !open.on_screen);
            }
        };
        engine.store.edit_job(job.id, close).await?;
    } else {
        let keys = if allow { &job.spec.agent.allow_keys } else { &job.spec.agent.deny_keys };
        if keys.is_empty() {
            return Err(job.cannot_answer("has an agent whose definition has no keys to answer with"));
        }
        let drawn = engine.store.until(|world| {
            world.jobs.get(&job.id).and_then(|job| job.dialog()).is_none_or(|open| open.on_screen)
        });
        // If it never is, the look below refuses.
        let _ = tokio::time::timeout(DRAWING, drawn).await;
        tokio::time::sleep(KEY_DELAY.saturating_sub(clock::now().since(dialog.since))).await;
        let keyboard = engine.panes.keyboard(&lock, &job).await?;
        if !matches!(keyboard.look().await?, Look::Dialog(DialogKind::Permission, _))
            || !engine.store.job(job.id)?.dialog().is_some_and(|open| is_same(open, dialog))
        {
            return Err(job.cannot_answer("does not show that dialog now"));
        }
        keyboard.press(keys).await?;
    }
    if tokio::time::timeout(CLOSING, dialog_closes(engine, job.id, dialog)).await.is_err() {
        let open = format!("job \"{}\" was given the answer, and its dialog is still open", job.name);
        return Err(Reason::AgentBusy.because(open).hint(format!("run `mission attach {}`", job.quoted())));
    }
    engine.store.job(job.id)
}

pub(super) async fn dialog_closes(engine: &Engine, id: JobId, dialog: &Dialog) {
    engine
        .store
        .until(|world| {
            !world.jobs.get(&id).and_then(|job| job.dialog()).is_some_and(|open| is_same(open, dialog))
        })
        .await;
}
