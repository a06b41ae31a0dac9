//! Answers a permission request: through the hook that waits for it, or else with the agent's keys.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::sync::oneshot;

use crate::{
    clock,
    engine::{Caller, Engine, locks::enter},
    model::{
        activity::{Dialog, DialogKind, Look},
        error::{Reason, Result},
        id::JobId,
        job::Job,
    },
    tmux::Tmux,
};

/// A second answer waits this long for the dialog to close, so that it cannot hit the same one.
const CLOSING: Duration = Duration::from_secs(10);

/// Agents ignore keys for a moment after they open a dialog.
const DEAF: Duration = Duration::from_millis(800);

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

impl Engine {
    /// With `expected`, only if that is still what the agent asks for.
    pub async fn answer(
        &self,
        caller: &Caller,
        name: &str,
        allow: bool,
        expected: Option<&str>,
    ) -> Result<Arc<Job>> {
        self.refuse_workers(caller, "answer permission requests")?;
        let (_lock, job) = self.lock_job(self.find_job(caller, name).await?.id).await?;
        let refusal = |why: &str| {
            Reason::NoPermissionRequest
                .because(format!("job \"{}\" {why}", job.name))
                .hint(format!("see its pane with `mission attach {}`", job.quoted()))
        };
        let dialog = job.dialog().ok_or_else(|| refusal("has no open permission request"))?;
        if dialog.kind != DialogKind::Permission {
            return Err(refusal("is at a dialog that only a person may answer"));
        }
        if expected.is_some_and(|expected| expected != dialog.text) {
            return Err(refusal("now asks for something else"));
        }
        if self.supervision.requests.answer(job.id, &dialog.text, allow) {
            // One that is in view closes when the screen says so.
            let close = |job: &mut Job| {
                job.run.iter_mut().for_each(|run| {
                    drop(run.signals.dialog.take_if(|open| is_same(open, dialog) && !open.on_screen))
                })
            };
            self.store.edit_job(job.id, close).await?;
        } else {
            let keys = if allow { &job.spec.agent.allow_keys } else { &job.spec.agent.deny_keys };
            if keys.is_empty() {
                return Err(refusal("has an agent whose definition has no keys to answer with"));
            }
            let drawn = self.store.until(|world| {
                world.jobs.get(&job.id).and_then(|job| job.dialog()).is_none_or(|open| open.on_screen)
            });
            // If it never is, the look below refuses.
            let _ = tokio::time::timeout(DRAWING, drawn).await;
            tokio::time::sleep(DEAF.saturating_sub(clock::now().since(dialog.since))).await;
            let env = self.tmux_env(&job).await?;
            let tmux = Tmux::new(&job.terminal.socket, &env);
            let (pane, run, look) = self.look_now(&tmux, &job).await?;
            if !matches!(look, Look::Dialog(DialogKind::Permission, _))
                || !self.store.job(job.id)?.dialog().is_some_and(|open| is_same(open, dialog))
            {
                return Err(refusal("does not show that dialog now"));
            }
            tmux.press(&pane, run, keys).await?;
        }
        if tokio::time::timeout(CLOSING, self.dialog_closes(job.id, dialog)).await.is_err() {
            let open = format!("job \"{}\" was given the answer, and its dialog is still open", job.name);
            return Err(Reason::AgentBusy
                .because(open)
                .hint(format!("run `mission attach {}`", job.quoted())));
        }
        self.store.job(job.id)
    }

    pub(super) async fn dialog_closes(&self, id: JobId, dialog: &Dialog) {
        self.store
            .until(|world| {
                !world.jobs.get(&id).and_then(|job| job.dialog()).is_some_and(|open| is_same(open, dialog))
            })
            .await;
    }
}
