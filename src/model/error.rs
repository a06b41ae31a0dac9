//! The one error type. It says what happened, to what, and what mends it.

use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Clients match on these names, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Reason {
    BadRequest,
    BadConfig,
    BadPlan,
    TooLarge,
    NotARepository,
    UnsupportedRepository,
    JobNotFound,
    PlanNotFound,
    NotFound,
    AlreadyExists,
    TooManyJobs,
    AgentNotFound,
    WrongState,
    JobRunning,
    NoTestCommand,
    NoTarget,
    NothingToMerge,
    MergeConflict,
    TouchSetViolated,
    CannotPin,
    TargetBusy,
    UnsavedWork,
    WorktreeInUse,
    AlreadyReported,
    WorkerLimit,
    AgentBusy,
    AgentNotReady,
    PaneExited,
    NoPermissionRequest,
    IdentityChanged,
    ReaderLagged,
    Timeout,
    ShuttingDown,
    GitFailed,
    TmuxFailed,
    GhFailed,
    Storage,
    Internal,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub reason: Reason,
    pub message: String,
}

impl Reason {
    pub fn because(self, message: impl Display) -> Error {
        Error { reason: self, message: message.to_string() }
    }
}

impl Error {
    /// Adds the remedy, on a line of its own.
    pub fn hint(mut self, hint: impl Display) -> Self {
        self.message = format!("{}\nhint: {hint}", self.message);
        self
    }

    /// Says what the error concerns.
    pub fn about(mut self, subject: impl Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }
}

/// Turns a library's error into ours, saying what was being done.
pub trait Context<T> {
    fn or_fail(self, reason: Reason, doing: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn or_fail(self, reason: Reason, doing: impl Display) -> Result<T> {
        self.map_err(|cause| reason.because(format_args!("{doing}: {cause}")))
    }
}

/// Returns an error with the given reason and formatted message.
#[macro_export]
macro_rules! refuse {
    ($reason:ident, $($message:tt)+) => {
        return Err($crate::model::error::Reason::$reason.because(format!($($message)+)))
    };
}
