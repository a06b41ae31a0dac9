//! A job's agent: its process, the messages that wait for it, and what it has met in this attempt.

use serde::{Deserialize, Serialize};

use crate::model::{
    Activity, Dialog, Fault, QueuedMessage, Time,
    agent::signals::Signals,
    job::{
        Exit, Handover, InstallTurn, Opening, Pane, Parking, Retries, Run,
        parking::{LOOP_TRIES, MAX_TRIES},
    },
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentState {
    pub(in crate::model) run: Option<Run>,
    pub(in crate::model) port: Option<u16>,
    /// Messages for its next idle moment.
    pub(in crate::model) outbox: Vec<QueuedMessage>,
    /// How often in a row it has been started again after it died of a shortage.
    pub(in crate::model) restarts: u32,
    // `end_attempt` resets the rest.
    pub(in crate::model) question: Option<OpenQuestion>,
    pub(in crate::model) parking: Option<Parking>,
    pub(in crate::model) retries: Option<Retries>,
    pub(in crate::model) handover: Option<Handover>,
    /// What it was asked since it last finished a turn. Kept only for an agent that `forgets_cut_turns`.
    pub(super) open_prompts: Vec<String>,
    /// It has been reminded to report.
    pub(in crate::model) nudged: bool,
}

/// The agent gets no further until a person replies. Looking at it does not answer it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenQuestion {
    pub kind: QuestionKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum QuestionKind {
    /// It has reported `blocked`.
    Reported,
    TurnEnded,
    /// Its turn ended in an error that waiting cannot mend.
    Fault,
    /// A message waits for a person's half-typed text.
    Draft,
    /// It rang the bell, or took no notice of a message. It may need no more than a look, so a look ends this.
    Unclear,
}

impl AgentState {
    pub fn run(&self) -> Option<&Run> {
        self.run.as_ref()
    }

    pub fn run_mut(&mut self) -> Option<&mut Run> {
        self.run.as_mut()
    }

    pub fn port(&self) -> Option<u16> {
        self.port
    }

    pub fn parking(&self) -> Option<&Parking> {
        self.parking.as_ref()
    }

    pub fn handover(&self) -> Option<&Handover> {
        self.handover.as_ref()
    }

    pub fn has_question(&self) -> bool {
        self.question.is_some()
    }

    pub fn asks(&self, kind: QuestionKind) -> bool {
        self.question.as_ref().is_some_and(|question| question.kind == kind)
    }

    pub fn is_starting(&self) -> bool {
        self.run.as_ref().is_some_and(Run::is_starting)
    }

    /// Its last process has ended.
    pub fn has_exited(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.exit.is_some())
    }

    /// Its process was closed while it rested. To all else it is as if it still waited at its prompt.
    pub fn is_asleep(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.exit == Some(Exit::Asleep) && run.pane.is_some())
    }

    /// Its process has ended, and only `resume` or a repair starts another.
    pub fn is_gone(&self) -> bool {
        self.has_exited() && !self.is_asleep()
    }

    /// Its process is running or starting.
    pub fn has_process(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.exit.is_none())
    }

    /// That of its process, until that has ended.
    pub fn install_turn(&self) -> Option<InstallTurn> {
        self.run.as_ref().filter(|run| run.exit.is_none())?.install
    }

    pub fn pane(&self) -> Option<&Pane> {
        self.run.as_ref()?.pane.as_ref()
    }

    /// The run whose process has started and not ended.
    pub fn live_run(&self) -> Option<&Run> {
        self.run.as_ref().filter(|run| run.pane.is_some() && run.exit.is_none())
    }

    pub fn activity(&self) -> Activity {
        match &self.run {
            None => Activity::Unknown,
            Some(run) if run.signals.dialog.is_some() && run.exit.is_none() => Activity::Blocked,
            Some(_) if self.parking.is_some() => Activity::Parked,
            Some(run) if run.exit.is_some() && !self.is_asleep() => Activity::Exited,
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

    pub fn turns(&self) -> u32 {
        self.run.as_ref().map_or(0, |run| run.signals.turns)
    }

    /// Changes when its process, or a session that was known, is replaced.
    pub fn identity(&self) -> Option<(u32, u32)> {
        self.run.as_ref().map(|run| (run.number, run.signals.replacements))
    }

    /// Where an agent names no session, each of its processes counts as one.
    pub fn session_key(&self) -> String {
        let Some(run) = &self.run else { return String::new() };
        run.signals.session.clone().unwrap_or_else(|| format!("run {}", run.number))
    }

    /// Asks for a new process. The one before must have ended.
    pub(super) fn begin_run(&mut self, opening: Opening, now: Time) {
        self.parking = None;
        self.question = None;
        let last = self.run.take();
        self.run = Some(Run {
            number: last.as_ref().map_or(1, |last| last.number + 1),
            opening,
            started: now,
            pane: None,
            exit: None,
            set_up: last.as_ref().is_some_and(|last| last.set_up),
            signals: Signals::new(last.as_ref().and_then(|last| last.signals.session.clone()), now),
            typing: None,
            last_hook_id: None,
            install: None,
            is_falling_asleep: false,
        });
    }

    /// Has its agent continue: with what is queued for it, in a new process if need be.
    pub(in crate::model) fn go_on(&mut self, now: Time) {
        if self.outbox.is_empty() {
            self.outbox.push(QueuedMessage::go_on());
        }
        if self.has_exited() {
            let message = self.outbox.remove(0);
            self.begin_run(Opening::Resume(message.text), now);
        }
    }

    pub fn is_looping(&self) -> bool {
        self.retries.is_some_and(|retries| retries.count > MAX_TRIES && retries.own_tries >= LOOP_TRIES)
    }

    /// Forgets all that belongs to one attempt.
    pub(super) fn end_attempt(&mut self) {
        *self = Self {
            run: self.run.take(),
            port: self.port,
            restarts: self.restarts,
            outbox: std::mem::take(&mut self.outbox),
            ..Self::default()
        };
    }
}
