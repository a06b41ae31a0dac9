//! Errors as gRPC statuses.

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::model::{Error, Reason};

/// A status travels in a header, twice over and escaped, and clients cap those at 8 KiB.
const MAX_TEXT_BYTES: usize = 1600;

pub fn of(error: Error) -> Status {
    use Reason::*;
    let code = match error.reason {
        BadRequest | BadConfig | BadPlan | TooLarge | NotARepository | UnsupportedRepository => {
            Code::InvalidArgument
        }
        JobNotFound | PlanNotFound | NotFound | AgentNotFound => Code::NotFound,
        AlreadyExists => Code::AlreadyExists,
        TooManyJobs => Code::ResourceExhausted,
        WorkerLimit => Code::PermissionDenied,
        IdentityChanged => Code::Aborted,
        ReaderLagged => Code::OutOfRange,
        Timeout => Code::DeadlineExceeded,
        ShuttingDown => Code::Unavailable,
        Storage | Internal => Code::Internal,
        WrongState | JobRunning | NoTestCommand | NoTarget | NothingToMerge | MergeConflict
        | TouchSetViolated | CannotPin | TargetBusy | UnsavedWork | WorktreeInUse | AlreadyReported
        | AgentBusy | AgentNotReady | PaneExited | NoPermissionRequest | GitFailed | TmuxFailed
        | GhFailed => Code::FailedPrecondition,
    };
    let mut message = error.to_string();
    if message.len() > MAX_TEXT_BYTES {
        // The cause is at the start, and the remedy at the end.
        let middle = message.floor_char_boundary(MAX_TEXT_BYTES / 2)
            ..message.ceil_char_boundary(message.len() - MAX_TEXT_BYTES / 2);
        message.replace_range(middle, " … ");
    }
    Status::with_error_details(
        code,
        message,
        ErrorDetails::with_error_info(error.reason.to_string(), "mission", []),
    )
}
