//! A job's queue of messages: what enters it, what leaves it unsent, and how far the typing has come.

use crate::model::{
    Activity, Job, Phase, QueuedMessage, Result, Start, Time,
    job::{AgentState, QuestionKind, Typing},
    refuse, text,
};

impl AgentState {
    pub fn outbox(&self) -> &[QueuedMessage] {
        &self.outbox
    }

    /// Queues a message from a person or a lead agent.
    pub fn queue_message(&mut self, text: String) {
        self.outbox.push(QueuedMessage { text, automatic: false, at_dialog: self.dialog().is_some() });
    }

    /// The messages that wait, without mission's own.
    pub fn sent_messages(&self) -> impl Iterator<Item = &QueuedMessage> {
        self.outbox.iter().filter(|message| !message.automatic)
    }

    pub fn typing(&self) -> Option<Typing> {
        self.live_run()?.typing
    }

    pub fn set_typing(&mut self, typing: Option<Typing>) {
        if let Some(run) = &mut self.run {
            run.typing = typing;
        }
    }

    /// Queues one of mission's own messages.
    pub fn tell(&mut self, message: QueuedMessage) {
        self.outbox.push(message);
    }

    pub fn tell_first(&mut self, message: QueuedMessage) {
        self.outbox.insert(0, message);
    }

    /// Takes this message out, if it is still the first.
    pub fn dequeue(&mut self, message: &QueuedMessage) {
        if self.outbox.first() == Some(message) {
            self.outbox.remove(0);
        }
    }
}

/// `number` is a place among the sent messages, counted from 1. `None` drops them all.
pub fn drop_queued(job: &mut Job, number: Option<usize>, now: Time) -> Result<()> {
    let count = job.agent.sent_messages().count();
    if let Some(number) = number.filter(|number| *number > count) {
        let queued = text::count(count, "queued message");
        refuse!(NotFound, "job \"{}\" has {queued}, and no number {number}", job.name);
    }
    let mut place = 0;
    job.agent.outbox.retain(|message| {
        place += usize::from(!message.automatic);
        message.automatic || number.is_some_and(|number| number != place)
    });
    if count == 0 || !job.agent.outbox.is_empty() {
        return Ok(());
    }
    stop_waiting_for_draft(job);
    if job.phase == Phase::Queued(Start::Message) {
        return job.reconsider(now);
    }
    // Its turn's end called nobody, as a message was about to start the next.
    if job.is_at_work() && job.agent.activity() == Activity::Done {
        job.ask(QuestionKind::TurnEnded, "its turn ended without a report", now);
    }
    Ok(())
}

pub fn wait_for_draft(job: &mut Job, now: Time) {
    if !job.agent.asks(QuestionKind::Draft) {
        let why = "a queued message waits until the half-typed text in its input is submitted or cleared";
        job.ask(QuestionKind::Draft, why, now);
    }
}

pub fn stop_waiting_for_draft(job: &mut Job) {
    if job.agent.asks(QuestionKind::Draft) {
        job.mark_answered();
    }
}
