//! The agents' hooks that wait for a person's answer to a dialog.

use std::{collections::HashMap, sync::Mutex};

use tokio::sync::oneshot;

use crate::{
    model::{Dialog, JobId, agent::dialog::Decision},
    system::lock_ignoring_poison,
};

/// Each job's newest waiting hook.
#[derive(Default)]
pub struct WaitingHooks(Mutex<HashMap<JobId, WaitingHook>>);

/// Two edits of one file have the same text, so the diff is part of what it asks.
struct WaitingHook {
    text: String,
    diff: String,
    answer: oneshot::Sender<Decision>,
}

impl WaitingHooks {
    pub fn open(&self, job: JobId, text: &str, diff: &str) -> oneshot::Receiver<Decision> {
        let (answer, answered) = oneshot::channel();
        let mut waiting = lock_ignoring_poison(&self.0);
        waiting.retain(|_, hook| !hook.answer.is_closed());
        waiting.insert(job, WaitingHook { text: text.to_owned(), diff: diff.to_owned(), answer });
        answered
    }

    /// Whether a hook was waiting with this request.
    pub fn decide(&self, job: JobId, dialog: &Dialog, decision: Decision) -> bool {
        let mut waiting = lock_ignoring_poison(&self.0);
        let is_it = waiting
            .get(&job)
            .is_some_and(|hook| hook.text == dialog.text && hook.diff == dialog.details.diff);
        is_it && waiting.remove(&job).is_some_and(|hook| hook.answer.send(decision).is_ok())
    }
}
