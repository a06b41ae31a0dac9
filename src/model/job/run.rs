//! One process of a job's agent, from its launch to its exit.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::{PaneId, Time, agent::signals::Signals};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pane {
    pub id: PaneId,
    /// The runner's process id, which is also that of the agent's process group.
    pub pid: i32,
    /// For people: the session's name, or `session:window`.
    pub target: String,
}

/// What the agent is told when its process starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Opening {
    Task,
    /// The evidence of a failure, to mend.
    Feedback(String),
    /// A message with which its session goes on.
    Resume(String),
    /// Its session comes back from sleep for a person, and is told nothing.
    Visit,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    SetupFailed {
        command: String,
        code: i32,
    },
    CannotStart(String),
    /// A service or the sandbox failed, for this reason.
    Infrastructure(String),
    /// The runner is gone and left no status.
    Vanished,
    /// We stopped it.
    Stopped,
    /// We closed it while it rested. Its session comes back when it is needed.
    Asleep,
    /// The runner left a status that cannot be read, for this reason.
    Unreadable(String),
}

impl Exit {
    /// By SIGKILL, be it the process itself or the last command of its shell.
    pub fn was_killed(&self) -> bool {
        self.code() == Some(128 + 9)
    }

    pub fn code(&self) -> Option<i32> {
        match self {
            Self::Code(code) | Self::SetupFailed { code, .. } => Some(*code),
            Self::Signal(signal) => Some(128 + signal),
            Self::CannotStart(_)
            | Self::Infrastructure(_)
            | Self::Vanished
            | Self::Stopped
            | Self::Asleep
            | Self::Unreadable(_) => None,
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "the agent exited with status {code}"),
            Self::Signal(signal) => write!(f, "the agent was killed by signal {signal}"),
            Self::SetupFailed { command, code } => {
                write!(f, "set-up command `{command}` failed with status {code}")
            }
            Self::CannotStart(why) => write!(f, "the agent could not start: {why}"),
            Self::Infrastructure(why) => f.write_str(why),
            Self::Vanished => write!(f, "its pane vanished"),
            Self::Stopped => write!(f, "it was stopped"),
            Self::Asleep => write!(f, "it sleeps until it is needed"),
            Self::Unreadable(why) => write!(f, "its exit status cannot be read: {why}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// Counts from 1.
    pub number: u32,
    pub opening: Opening,
    pub started: Time,
    /// `None` before it has started, and again once the pane is removed.
    pub pane: Option<Pane>,
    pub exit: Option<Exit>,
    /// The set-up commands have passed, in this run or an earlier one.
    pub set_up: bool,
    pub signals: Signals,
    /// How far the typing of a queued message has come.
    pub typing: Option<Typing>,
    /// The id of the last hook that was taken in.
    pub last_hook_id: Option<String>,
    /// `None` if it has nothing to install.
    pub install: Option<InstallTurn>,
    /// It is being put to sleep, so its exit says nothing about its work.
    pub is_falling_asleep: bool,
}

/// Installs and set-up commands take turns, which `rules::turns` grants.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum InstallTurn {
    Waiting,
    Granted,
    /// It ended then, or had lasted so long that others may pass.
    Over(Time),
}

/// It is on record so that the next daemon neither pastes a message twice, nor leaves it without its Enter.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Typing {
    /// The message is still the first in the queue.
    Pasting,
    /// It has left the queue, and is in the agent's input.
    Submitting,
}

impl Run {
    pub fn end_install_turn(&mut self, now: Time) {
        if self.install == Some(InstallTurn::Granted) {
            self.install = Some(InstallTurn::Over(now));
        }
    }

    pub fn is_starting(&self) -> bool {
        self.pane.is_none() && self.exit.is_none()
    }
}
