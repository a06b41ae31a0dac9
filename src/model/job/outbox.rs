//! A job's queue of messages: what enters it, what leaves it unsent, and how far the typing has come.

use super::{Job, QueuedMessage, Typing};
use crate::{
    model::{
        agent::signals::Activity,
        error::Result,
        id::Time,
        notice::{Attention, Notice, NoticeSource},
        text,
    },
    refuse,
};

impl Job {
    /// Queues a message from a person or a lead agent.
    pub fn queue_message(&mut self, text: String) {
        self.outbox.push(QueuedMessage { text, automatic: false, at_dialog: self.dialog().is_some() });
    }

    /// The messages that wait, without mission's own.
    pub fn sent_messages(&self) -> impl Iterator<Item = &QueuedMessage> {
        self.outbox.iter().filter(|message| !message.automatic)
    }

    /// `number` is a place among `sent_messages`, counted from 1. `None` drops them all.
    pub fn drop_messages(&mut self, number: Option<usize>, now: Time) -> Result<()> {
        let count = self.sent_messages().count();
        if let Some(number) = number.filter(|number| *number > count) {
            let queued = text::count(count, "queued message");
            refuse!(NotFound, "job \"{}\" has {queued}, and no number {number}", self.name);
        }
        let mut place = 0;
        self.outbox.retain(|message| {
            place += usize::from(!message.automatic);
            message.automatic || number.is_some_and(|number| number != place)
        });
        if count > 0 && self.outbox.is_empty() {
            self.stop_waiting_for_draft();
            // Its turn's end called nobody, as a message was about to start the next.
            if self.is_at_work() && self.activity() == Activity::Done {
                self.ask_person(Attention::InputRequired, "its turn ended without a report", now);
            }
        }
        Ok(())
    }

    /// For a job that has just finished. What was meant for a dialog that is long closed must not reopen it.
    pub(super) fn drop_stale_messages(&mut self, now: Time) {
        if let Some(stale) = self.outbox.iter().find(|message| message.at_dialog) {
            let start = text::one_line(&stale.text, 200);
            let warning = format!("it has finished without a message that was queued at a dialog: {start}");
            self.raise(Attention::Warning, warning, now);
        }
        self.outbox.retain(|message| !message.at_dialog);
    }
}

/// The typing of a queued message. It waits while a person's half-typed text is in the agent's input.
impl Job {
    pub fn typing(&self) -> Option<Typing> {
        self.live_run()?.typing
    }

    pub fn set_typing(&mut self, typing: Option<Typing>) {
        if let Some(run) = &mut self.run {
            run.typing = typing;
        }
    }

    pub fn waits_for_draft(&self) -> bool {
        self.notice.as_ref().is_some_and(|notice| notice.source == NoticeSource::Draft)
    }

    pub fn wait_for_draft(&mut self, now: Time) {
        if !self.waits_for_draft() {
            let reason =
                "a queued message waits until the half-typed text in its input is submitted or cleared";
            let notice = Notice::new(Attention::InputRequired, reason, now);
            self.raise_notice(Notice { source: NoticeSource::Draft, ..notice });
        }
    }

    pub fn stop_waiting_for_draft(&mut self) {
        self.notice.take_if(|notice| notice.source == NoticeSource::Draft);
    }
}
