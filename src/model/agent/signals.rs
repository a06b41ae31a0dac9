//! What an agent is doing, from its hooks first and its screen second.
//!
//! Once hooks have spoken, the screen counts for two things only: a dialog in view, and the end of
//! a turn that it showed. Hooks miss endings such as a denial from the keyboard or an interrupt.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::dialog::Always;
use crate::model::{Dialog, DialogKind, Fault, Time, words};

words! {
    #[derive(Default)]
    pub enum Activity { #[default] Unknown, Idle, Working, Blocked, Done, Failed, Exited, Parked }
}

words! {
    /// What one of an agent's hooks means.
    pub enum Hook {
        /// A session has started, or been compacted.
        Start,
        /// A prompt was submitted.
        Prompt,
        /// A tool starts or ends, or a dialog was answered.
        Work,
        Permission,
        Question,
        /// The turn is over.
        Stop,
        /// The turn was cut short by a person.
        Interrupt,
        /// The turn ended in an error.
        Error,
        /// The turn ended at a usage limit.
        Limit,
    }
}

/// What the screen rules make of the screen.
#[derive(Clone, Debug, PartialEq)]
pub enum Look {
    Unclear,
    Idle,
    Working,
    Dialog {
        kind: DialogKind,
        text: String,
        always: Option<Always>,
    },
    Failed {
        error: String,
        /// Set if the error is in a menu. This key ends the turn.
        menu_key: Option<String>,
    },
}

impl Look {
    /// Whether Enter would choose something.
    pub fn takes_keys(&self) -> bool {
        matches!(self, Self::Dialog { .. } | Self::Failed { menu_key: Some(_), .. })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Signals {
    /// The activity beneath any dialog.
    pub turn: Activity,
    pub since: Time,
    /// Turns begun by this process.
    pub turns: u32,
    /// Prompts that its hooks have told of. One may join a turn that the screen had begun.
    pub prompts: u32,
    pub dialog: Option<Dialog>,
    pub session: Option<String>,
    /// How often a known session gave way to another.
    pub replacements: u32,
    pub last_message: String,
    /// The agent's own name for its last hook.
    pub last_hook: Option<String>,
    /// The screen has shown this turn, so it may also end it.
    pub shown: bool,
    /// The last turn was ended by the screen, which may therefore take that back.
    pub ended_by_screen: bool,
    /// Why the last turn failed.
    pub fault: Option<Fault>,
    /// The agent is at its prompt, but its turn goes on with work in the background, last heard of then.
    pub background: Option<Time>,

    /// Its last turn counts as over, though its work in the background has not ended.
    pub has_left_work: bool,
    /// The transcript that is still to be read. It is taken away after the last reading.
    pub transcript: Option<PathBuf>,
    /// How often it has rung the bell or sent a notification.
    pub bells: u32,
}

impl Signals {
    pub fn new(session: Option<String>, now: Time) -> Self {
        Self { since: now, session, ..Self::default() }
    }

    pub fn learn_session(&mut self, session: &str) {
        if self.session.as_deref().is_some_and(|known| known != session) && self.last_hook.is_some() {
            self.replacements += 1;
        }
        self.session = Some(session.to_owned());
    }

    fn set(&mut self, turn: Activity, now: Time) {
        if self.turn == turn {
            return;
        }
        if turn == Activity::Working {
            self.turns += 1;
            self.last_message.clear();
        }
        self.turn = turn;
        self.since = now;
        self.shown = false;
        self.ended_by_screen = false;
        self.fault = None;
        self.background = None;
        self.has_left_work = false;
    }

    /// Ends the turn in an error. Of several accounts of one error, the one that tells most is kept.
    pub fn fail(&mut self, fault: Fault, now: Time) {
        self.set(Activity::Failed, now);
        let is_new_reset = fault.resets_at.is_some();
        if is_new_reset || self.fault.as_ref().is_none_or(|known| fault.adds_to(known)) {
            self.last_message = fault.message.clone();
            self.fault = Some(fault);
        }
    }

    /// The agent has stopped, and will go on by itself when its background work ends.
    pub fn await_background(&mut self, said: String, now: Time) {
        if self.turn != Activity::Failed {
            self.set(Activity::Working, now);
            self.background = Some(now);
            self.last_message = said;
        }
    }

    /// An error on the screen, which has looked like this since `shown_since`.
    pub fn see_error(&mut self, error: &str, shown_since: Time, now: Time) {
        let fault = Fault::read("", error, shown_since);
        match self.turn {
            // Otherwise it is left over from the turn before.
            Activity::Working if self.shown || shown_since > self.since => {
                self.fail(fault, now);
                self.ended_by_screen = true;
            }
            Activity::Done => self.fail(fault, now),
            Activity::Failed if self.fault.as_ref().is_some_and(|known| fault.adds_to(known)) => {
                self.fail(fault, now)
            }
            Activity::Unknown
            | Activity::Idle
            | Activity::Working
            | Activity::Blocked
            | Activity::Failed
            | Activity::Exited
            | Activity::Parked => {}
        }
    }

    /// `text` is the request for a dialog, or the last message for an ending.
    pub fn hear(&mut self, hook: Hook, text: String, now: Time) {
        self.prompts += u32::from(hook == Hook::Prompt);
        let on_screen = self.dialog.as_ref().is_some_and(|dialog| dialog.on_screen);
        if hook != Hook::Start && !on_screen {
            self.dialog = None;
        }
        match hook {
            Hook::Start if self.turn == Activity::Unknown => self.set(Activity::Idle, now),
            Hook::Start => {}
            Hook::Prompt => {
                self.set(Activity::Working, now);
                self.background = None;
            }
            Hook::Work => {
                self.set(Activity::Working, now);
                self.background = self.background.and(Some(now));
            }
            Hook::Error => self.fail(Fault::read("", &text, now), now),
            Hook::Limit => self.fail(Fault::limit(&text, None), now),
            Hook::Permission | Hook::Question => {
                self.set(Activity::Working, now);
                let kind =
                    if hook == Hook::Permission { DialogKind::Permission } else { DialogKind::Question };
                self.dialog = Some(Dialog { from_hook: true, on_screen, ..Dialog::new(kind, text, now) });
            }
            // Some agents follow an error with an ordinary ending.
            Hook::Stop | Hook::Interrupt if self.turn == Activity::Failed => {}
            Hook::Stop | Hook::Interrupt => {
                self.set(Activity::Done, now);
                self.ended_by_screen = false;
                if !text.is_empty() {
                    self.last_message = text;
                }
            }
        }
    }

    /// `steady` means that the screen has looked like this for a while. One idle frame proves
    /// nothing: agents draw one between a dialog and their spinner.
    pub fn see(&mut self, look: &Look, steady: bool, now: Time) {
        let hooked = self.last_hook.is_some();
        if !matches!(look, Look::Dialog { .. }) {
            self.dialog.take_if(|dialog| dialog.on_screen);
        }
        match look {
            Look::Dialog { kind, text, always } => {
                let dialog = self.dialog.get_or_insert_with(|| Dialog::new(*kind, text.clone(), now));
                dialog.on_screen = true;
                if !dialog.from_hook {
                    dialog.kind = *kind;
                    dialog.text = text.clone();
                }
                let is_offered_by_hook =
                    dialog.details.always.as_ref().is_some_and(|offer| offer.key.is_none());
                if !is_offered_by_hook {
                    dialog.details.always = always.clone();
                }
                if !hooked && *kind != DialogKind::Trust {
                    self.set(Activity::Working, now);
                }
                self.shown = self.turn == Activity::Working;
            }
            Look::Working => {
                if !hooked || self.ended_by_screen {
                    self.set(Activity::Working, now);
                }
                self.shown = self.turn == Activity::Working;
            }
            // A resumed session may show the error that it last met.
            Look::Idle | Look::Failed { .. } if steady && self.turn == Activity::Unknown => {
                self.set(Activity::Idle, now)
            }
            Look::Idle
                if steady && self.turn == Activity::Working && self.shown && self.background.is_none() =>
            {
                self.set(Activity::Done, now);
                self.ended_by_screen = true;
                self.dialog = None;
            }
            Look::Idle | Look::Failed { .. } | Look::Unclear => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Time = Time(0);

    fn request_in_view() -> Look {
        Look::Dialog { kind: DialogKind::Permission, text: "Proceed?".into(), always: None }
    }

    fn hooked_and_working() -> Signals {
        let mut signals = Signals { last_hook: Some("Prompt".into()), ..Signals::new(None, NOW) };
        signals.hear(Hook::Prompt, String::new(), NOW);
        signals
    }

    #[test]
    fn an_idle_screen_does_not_end_a_turn_that_only_hooks_have_seen() {
        let mut signals = hooked_and_working();
        signals.see(&Look::Idle, true, NOW);
        assert_eq!(signals.turn, Activity::Working);
    }

    #[test]
    fn the_screen_ends_a_turn_after_a_denial_that_no_hook_reports() {
        let mut signals = hooked_and_working();
        signals.hear(Hook::Permission, "rm -rf".into(), NOW);
        signals.see(&request_in_view(), false, NOW);
        assert_eq!(signals.dialog.as_ref().unwrap().text, "rm -rf");
        signals.see(&Look::Idle, false, NOW);
        assert_eq!((signals.turn, signals.dialog.is_some()), (Activity::Working, false));
        signals.see(&Look::Idle, true, NOW);
        assert_eq!(signals.turn, Activity::Done);
    }

    #[test]
    fn a_dialog_in_view_outlasts_any_hook() {
        let mut signals = hooked_and_working();
        signals.see(&request_in_view(), false, NOW);
        signals.hear(Hook::Stop, String::new(), NOW);
        assert!(signals.dialog.is_some());
    }

    #[test]
    fn a_stale_spinner_does_not_undo_a_stop_hook() {
        let mut signals = hooked_and_working();
        signals.hear(Hook::Stop, String::new(), NOW);
        signals.see(&Look::Working, true, NOW);
        assert_eq!(signals.turn, Activity::Done);
    }
}
