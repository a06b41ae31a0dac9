//! The one error type. It says what happened, to what, and what mends it.

use std::{
    fmt::{
        Display, {self},
    },
    sync::Arc,
};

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

#[derive(Clone, Debug)]
pub struct Error {
    /// For programs to match on. No code may decide anything from the other fields' text.
    pub reason: Reason,
    /// What went wrong, with its cause.
    pub message: String,
    /// What the person can do about it.
    pub hints: Vec<String>,
    /// The network or a server has failed in a way that passes, so the same request may work later.
    pub is_passing: bool,
    /// The library's or the system's own error, if one caused this.
    pub source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Reason {
    pub fn because(self, message: impl Display) -> Error {
        Error {
            reason: self,
            message: message.to_string(),
            hints: Vec::new(),
            is_passing: false,
            source: None,
        }
    }
}

impl Error {
    pub fn hint(mut self, hint: impl Display) -> Self {
        self.hints.push(hint.to_string());
        self
    }

    /// Says what the error concerns.
    pub fn about(mut self, subject: impl Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }
}

/// The message, and then each hint on a line of its own.
impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hints.iter().try_for_each(|hint| write!(f, "\nhint: {hint}"))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

/// Turns a library's error into ours, saying what was being done.
pub trait Context<T> {
    fn or_fail(self, reason: Reason, doing: impl Display) -> Result<T>;
}

impl<T, E: Into<Box<dyn std::error::Error + Send + Sync>>> Context<T> for Result<T, E> {
    fn or_fail(self, reason: Reason, doing: impl Display) -> Result<T> {
        self.map_err(|cause| {
            let cause = cause.into();
            let error = reason.because(format_args!("{doing}: {cause}"));
            Error { source: Some(cause.into()), ..error }
        })
    }
}

/// Returns an error with the given reason and formatted message.
macro_rules! refuse {
    ($reason:ident, $($message:tt)+) => {
        return Err($crate::model::Reason::$reason.because(format!($($message)+)))
    };
}
pub(crate) use refuse;
