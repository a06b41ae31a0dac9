//! What an agent's hooks and screen tell of its turns, and what follows for the job when a turn ends.

use crate::model::{
    Activity, Attention, Fault, Hook, Job, Look, OnIdle, QueuedMessage, Time,
    agent::signals::Signals,
    job::{QuestionKind, parking},
    text,
};

impl Job {
    pub fn apply_hook(&mut self, name: &str, hook: Hook, text: String, now: Time) {
        observe(self, hook == Hook::Stop, now, |signals| {
            signals.last_hook = Some(name.to_owned());
            signals.hear(hook, text, now);
        });
    }

    /// The screen has looked like this since `since`.
    pub fn apply_screen(&mut self, look: &Look, since: Time, steady: bool, now: Time) {
        // With hooks, an ending that only the screen saw is a person's doing.
        let by_itself = self.agent.run.as_ref().is_some_and(|run| run.signals.last_hook.is_none());
        observe(self, by_itself, now, |signals| {
            signals.see(look, steady, now);
            if let Look::Failed { error, .. } = look {
                signals.see_error(error, since, now);
            }
        });
    }
}

/// Whether it counts as finished once it has been idle for long enough.
pub fn completes_when_idle(job: &Job) -> bool {
    let is_resting =
        job.is_at_work() && job.agent.activity() == Activity::Done && job.agent.outbox.is_empty();
    let is_held =
        job.attempts.has_reported_blocked() || job.spending.cap.is_some() || job.agent.handover.is_some();
    is_resting && !is_held && job.settings().on_idle == OnIdle::Complete
}

/// Notes a prompt that its agent takes up. Returns a reminder of those that it may have forgotten.
pub fn take_up_prompt(job: &mut Job, prompt: &str) -> Option<String> {
    if !job.spec.agent.forgets_cut_turns {
        return None;
    }
    let earlier = job.agent.open_prompts.join("\n\n");
    let prompt = prompt.trim().to_owned();
    if prompt != QueuedMessage::go_on().text && !job.agent.open_prompts.contains(&prompt) {
        job.agent.open_prompts.push(prompt);
    }
    (!earlier.is_empty())
        .then(|| format!("Your last turn was cut short. You had been asked this:\n\n{earlier}"))
}

/// A hook that ends the turn in an error.
pub fn hear_fault(job: &mut Job, name: &str, fault: Fault, now: Time) {
    observe(job, false, now, |signals| {
        signals.last_hook = Some(name.to_owned());
        signals.dialog.take_if(|dialog| !dialog.on_screen);
        signals.fail(fault, now);
    });
}

/// A hook that would end the turn, if no work went on in the background.
pub fn hear_pause(job: &mut Job, name: &str, said: String, now: Time) {
    observe(job, false, now, |signals| {
        signals.last_hook = Some(name.to_owned());
        signals.await_background(said, now);
    });
}

/// Background work such as a dev server never ends, so in the end the turn counts as over.
pub fn outlast_background(job: &mut Job, now: Time) {
    observe(job, true, now, |signals| {
        signals.hear(Hook::Stop, String::new(), now);
        signals.has_left_work = true;
    });
}

/// An error in the agent's transcript, which counts for more than any other account of it.
pub fn read_fault(job: &mut Job, fault: Fault, now: Time) {
    observe(job, false, now, |signals| {
        signals.fault = None;
        signals.fail(fault, now);
    });
}

/// `count` is the number of bells and notifications that this process has sent, and `said` the last one's text.
pub fn hear_bell(job: &mut Job, count: u32, said: &str, now: Time) {
    let Some(run) = job.agent.run.as_mut().filter(|run| run.signals.bells < count) else { return };
    run.signals.bells = count;
    if run.signals.last_hook.is_some() || !job.is_at_work() {
        return;
    }
    let reason = if said.is_empty() { "it rang the bell".to_owned() } else { text::one_line(said, 300) };
    // A script that rings is worth a look, but is not known to wait.
    if job.spec.agent.interactive && !job.agent.has_question() {
        job.ask(QuestionKind::Unclear, reason, now);
    } else {
        job.raise(Attention::InputRequired, reason, now);
    }
}

fn observe(job: &mut Job, by_itself: bool, now: Time, change: impl FnOnce(&mut Signals)) {
    let Some(run) = job.agent.run.as_mut().filter(|run| run.exit.is_none()) else { return };
    let before = run.signals.turn;
    let known_fault = run.signals.fault.clone();
    change(&mut run.signals);
    let signals = run.signals.clone();
    if !job.is_at_work() || job.agent.handover.is_some() {
        return;
    }
    match (signals.turn, signals.fault) {
        (_, Some(fault)) if known_fault.as_ref() != Some(&fault) => {
            parking::meet_fault(job, fault, known_fault.as_ref(), now)
        }
        (turn, _) if turn == before => {}
        (Activity::Working, _) => {
            job.mark_answered();
            parking::unpark(job);
        }
        (Activity::Done, _) => end_turn(job, signals.last_message, by_itself, now),
        _ => {}
    }
}

fn end_turn(job: &mut Job, said: String, by_itself: bool, now: Time) {
    job.agent.parking = None;
    job.agent.retries = None;
    if job.spending.cap.is_some() {
        return;
    }
    job.agent.open_prompts.clear();
    if !job.agent.outbox.is_empty() || job.agent.asks(QuestionKind::Reported) {
        return;
    }
    if job.settings().on_idle == OnIdle::Nudge && by_itself && !job.agent.nudged {
        job.agent.nudged = true;
        job.agent.outbox.push(job.role.nudge());
    } else {
        let reason = if said.is_empty() { "its turn ended without a report" } else { &said };
        job.ask(QuestionKind::TurnEnded, reason, now);
    }
}
