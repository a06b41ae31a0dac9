//! What a job's agent is doing, and what follows for the job when its turn ends.

use super::{Job, message::QueuedMessage, report::ReportStatus};
use crate::model::{
    agent::signals::{Activity, Dialog, Hook, Look, Signals},
    id::Time,
    notice::Attention,
    settings::OnIdle,
};

impl Job {
    pub fn activity(&self) -> Activity {
        match &self.run {
            None => Activity::Unknown,
            Some(run) if run.exit.is_some() => Activity::Exited,
            Some(run) if run.signals.dialog.is_some() => Activity::Blocked,
            Some(run) => run.signals.turn,
        }
    }

    pub fn is_mid_turn(&self) -> bool {
        matches!(self.activity(), Activity::Working | Activity::Blocked)
    }

    pub fn dialog(&self) -> Option<&Dialog> {
        self.run.as_ref()?.signals.dialog.as_ref()
    }

    pub fn hear(&mut self, name: &str, hook: Hook, text: String, now: Time) {
        self.observe(hook == Hook::Stop, now, |signals| {
            signals.last_hook = Some(name.to_owned());
            signals.hear(hook, text, now);
        });
    }

    pub fn see(&mut self, look: &Look, steady: bool, now: Time) {
        // With hooks, an ending that only the screen saw is a person's doing.
        let by_itself = self.run.as_ref().is_some_and(|run| run.signals.last_hook.is_none());
        self.observe(by_itself, now, |signals| signals.see(look, steady, now));
    }

    fn observe(&mut self, by_itself: bool, now: Time, change: impl FnOnce(&mut Signals)) {
        let Some(run) = self.run.as_mut().filter(|run| run.exit.is_none()) else { return };
        let before = run.signals.turn;
        change(&mut run.signals);
        let (turn, said) = (run.signals.turn, run.signals.last_message.clone());
        if turn == before || !self.is_at_work() {
            return;
        }
        let blocked = self.report.as_ref().is_some_and(|report| report.status == ReportStatus::Blocked);
        match turn {
            Activity::Working => self.notice = None,
            Activity::Failed => self.raise(Attention::Error, format!("the agent's turn failed: {said}"), now),
            Activity::Done if !self.outbox.is_empty() || blocked && self.notice.is_some() => {}
            Activity::Done if self.settings().on_idle == OnIdle::Nudge && by_itself && !self.nudged => {
                self.nudged = true;
                let is_reviewer = self.reviews.is_some();
                self.outbox.push(if is_reviewer {
                    QueuedMessage::verdict_nudge()
                } else {
                    QueuedMessage::nudge()
                });
            }
            Activity::Done if said.is_empty() => {
                self.raise(Attention::InputRequired, "its turn ended without a report", now)
            }
            Activity::Done => self.raise(Attention::InputRequired, said, now),
            _ => {}
        }
    }
}
