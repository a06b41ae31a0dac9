//! What a job's agent is doing, and what follows for the job when its turn ends.

use super::{Job, message::QueuedMessage, report::ReportStatus};
use crate::model::{
    agent::{
        dialog::Dialog,
        fault::Fault,
        signals::{Activity, Hook, Look, Signals},
    },
    id::Time,
    notice::{Attention, Notice, NoticeSource},
    settings::OnIdle,
    text,
};

impl Job {
    pub fn activity(&self) -> Activity {
        match &self.run {
            None => Activity::Unknown,
            Some(run) if run.signals.dialog.is_some() && run.exit.is_none() => Activity::Blocked,
            Some(_) if self.parking.is_some() => Activity::Parked,
            Some(run) if run.exit.is_some() => Activity::Exited,
            Some(run) => run.signals.turn,
        }
    }

    pub fn is_mid_turn(&self) -> bool {
        matches!(self.activity(), Activity::Working | Activity::Blocked)
    }

    pub fn dialog(&self) -> Option<&Dialog> {
        self.run.as_ref()?.signals.dialog.as_ref()
    }

    pub fn dialog_mut(&mut self) -> Option<&mut Dialog> {
        self.run.as_mut()?.signals.dialog.as_mut()
    }

    /// Why its agent's last turn failed.
    pub fn fault(&self) -> Option<&Fault> {
        self.run.as_ref()?.signals.fault.as_ref()
    }

    /// Since when its agent has sat at its prompt, while its turn goes on in the background.
    pub fn background_since(&self) -> Option<Time> {
        self.live_run()?.signals.background
    }

    /// Whether it counts as finished once it has been idle for long enough.
    pub fn completes_when_idle(&self) -> bool {
        let is_resting = self.is_at_work() && self.activity() == Activity::Done && self.outbox.is_empty();
        let is_held = self.has_reported_blocked() || self.cap.is_some() || self.handover.is_some();
        is_resting && !is_held && self.settings().on_idle == OnIdle::Complete
    }

    pub fn has_reported_blocked(&self) -> bool {
        self.report.as_ref().is_some_and(|report| report.status == ReportStatus::Blocked)
    }

    /// The message of its `blocked` report, if nobody has looked at that or answered it.
    pub(super) fn unseen_question(&self) -> Option<String> {
        let message = &self.report.as_ref()?.message;
        let is_unseen = self.notice.as_ref().is_some_and(|notice| notice.reason == *message);
        (self.has_reported_blocked() && is_unseen).then(|| message.clone())
    }

    pub fn hear(&mut self, name: &str, hook: Hook, text: String, now: Time) {
        self.observe(hook == Hook::Stop, now, |signals| {
            signals.last_hook = Some(name.to_owned());
            signals.hear(hook, text, now);
        });
    }

    /// Notes a prompt that its agent takes up. Returns a reminder of those that it may have forgotten.
    pub fn take_up_prompt(&mut self, prompt: &str) -> Option<String> {
        if !self.spec.agent.forgets_cut_turns {
            return None;
        }
        let earlier = self.open_prompts.join("\n\n");
        let prompt = prompt.trim().to_owned();
        if prompt != QueuedMessage::go_on().text && !self.open_prompts.contains(&prompt) {
            self.open_prompts.push(prompt);
        }
        (!earlier.is_empty())
            .then(|| format!("Your last turn was cut short. You had been asked this:\n\n{earlier}"))
    }

    /// A hook that ends the turn in an error.
    pub fn hear_fault(&mut self, name: &str, fault: Fault, now: Time) {
        self.observe(false, now, |signals| {
            signals.last_hook = Some(name.to_owned());
            signals.dialog.take_if(|dialog| !dialog.on_screen);
            signals.fail(fault, now);
        });
    }

    /// A hook that would end the turn, if no work went on in the background.
    pub fn hear_pause(&mut self, name: &str, said: String, now: Time) {
        self.observe(false, now, |signals| {
            signals.last_hook = Some(name.to_owned());
            signals.await_background(said, now);
        });
    }

    /// Background work such as a dev server never ends, so in the end the turn counts as over.
    pub fn outlast_background(&mut self, now: Time) {
        self.observe(true, now, |signals| signals.hear(Hook::Stop, String::new(), now));
    }

    /// An error in the agent's transcript, which counts for more than any other account of it.
    pub fn read_fault(&mut self, fault: Fault, now: Time) {
        self.observe(false, now, |signals| {
            signals.fault = None;
            signals.fail(fault, now);
        });
    }

    /// The screen has looked like this since `since`.
    pub fn see(&mut self, look: &Look, since: Time, steady: bool, now: Time) {
        // With hooks, an ending that only the screen saw is a person's doing.
        let by_itself = self.run.as_ref().is_some_and(|run| run.signals.last_hook.is_none());
        self.observe(by_itself, now, |signals| {
            signals.see(look, steady, now);
            if let Look::Failed { error, .. } = look {
                signals.see_error(error, since, now);
            }
        });
    }

    /// `count` is the number of bells and notifications that this process has sent, and `said` the last one's text.
    pub fn hear_bell(&mut self, count: u32, said: &str, now: Time) {
        let Some(run) = self.run.as_mut().filter(|run| run.signals.bells < count) else { return };
        run.signals.bells = count;
        if run.signals.last_hook.is_none() && self.is_at_work() {
            let reason =
                if said.is_empty() { "it rang the bell".to_owned() } else { text::one_line(said, 300) };
            let notice = Notice::new(Attention::InputRequired, reason, now);
            self.raise_notice(Notice { source: NoticeSource::Bell, ..notice });
        }
    }

    /// Its agent gets no further until a person replies, even if they have seen the notice.
    pub(super) fn ask_person(&mut self, level: Attention, reason: impl ToString, now: Time) {
        self.raise(level, reason, now);
        self.set_unanswered(true);
    }

    pub fn mark_answered(&mut self) {
        self.notice = None;
        self.set_unanswered(false);
    }

    fn set_unanswered(&mut self, is_unanswered: bool) {
        if let Some(run) = &mut self.run {
            run.signals.is_unanswered = is_unanswered;
        }
    }

    fn observe(&mut self, by_itself: bool, now: Time, change: impl FnOnce(&mut Signals)) {
        let Some(run) = self.run.as_mut().filter(|run| run.exit.is_none()) else { return };
        let before = run.signals.turn;
        let known_fault = run.signals.fault.clone();
        change(&mut run.signals);
        let signals = run.signals.clone();
        if !self.is_at_work() || self.handover.is_some() {
            return;
        }
        match (signals.turn, signals.fault) {
            (_, Some(fault)) if known_fault.as_ref() != Some(&fault) => {
                self.meet_fault(fault, known_fault.as_ref(), now)
            }
            (turn, _) if turn == before => {}
            (Activity::Working, _) => {
                self.notice = None;
                self.unpark();
            }
            (Activity::Done, _) => self.end_turn(signals.last_message, by_itself, now),
            _ => {}
        }
    }

    fn end_turn(&mut self, said: String, by_itself: bool, now: Time) {
        self.parking = None;
        self.setbacks = None;
        if self.cap.is_some() {
            return;
        }
        self.open_prompts.clear();
        if !self.outbox.is_empty() {
            return;
        }
        if self.has_reported_blocked() && self.notice.is_some() {
            self.set_unanswered(true);
        } else if self.settings().on_idle == OnIdle::Nudge && by_itself && !self.nudged {
            self.nudged = true;
            self.outbox.push(self.nudge());
        } else {
            let reason = if said.is_empty() { "its turn ended without a report" } else { &said };
            self.ask_person(Attention::InputRequired, reason, now);
        }
    }

    pub(super) fn nudge(&self) -> QueuedMessage {
        if self.reviews.is_some() { QueuedMessage::verdict_nudge() } else { QueuedMessage::nudge() }
    }
}
