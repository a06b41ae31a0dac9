//! The model's enums as the API's, and back. Each match is exhaustive, so a new variant does not
//! compile until the API has it too.

use crate::{
    engine,
    model::{self, Error, Reason, Result},
    proto,
};

/// An enum of the model's that has a twin in the API.
pub trait ApiEnum: Sized {
    const NAME: &str;

    fn number(self) -> i32;

    fn from_number(number: i32) -> Option<Self>;
}

/// `None` for `unspecified`. A value that this release does not know is refused.
pub fn parse<T: ApiEnum>(number: i32) -> Result<Option<T>> {
    match T::from_number(number) {
        None if number != 0 => Err(unknown(T::NAME, number)),
        known => Ok(known),
    }
}

/// The same for an enum that only the API has.
pub fn require_known<T: TryFrom<i32>>(name: &str, number: i32) -> Result<T> {
    T::try_from(number).map_err(|_| unknown(name, number))
}

fn unknown(name: &str, number: i32) -> Error {
    Reason::BadRequest.because(format!("{number} is no {name} that this daemon knows"))
}

macro_rules! twins {
    ($($module:ident = $ours:ty { $($variant:ident)* })*) => {$(
        impl ApiEnum for $ours {
            const NAME: &str = stringify!($module);

            fn number(self) -> i32 {
                match self {
                    $(Self::$variant => proto::$module::Enum::$variant.into(),)*
                }
            }

            fn from_number(number: i32) -> Option<Self> {
                [$(Self::$variant),*].into_iter().find(|variant| variant.number() == number)
            }
        }
    )*};
}

twins! {
    action_kind = model::view::action::ActionKind {
        Allow AllowAlways Deny Answer DropMessages Approve Accept Repair Retry Resume RaiseBudget Land Take CancelLanding Sync Send Seen Kill Skip Cleanup
        Attach Capture Diff TestLog Doctor Test Mend
    }
    activity = model::agent::signals::Activity { Unknown Idle Working Blocked Done Failed Exited Parked }
    attempt_cause = model::job::AttemptCause { Launch Repair Resume Message Handover }
    attention = model::notice::Attention { None Unread Warning InputRequired PermissionRequired Error }
    checkpoint_kind = model::rules::checkpoint::CheckpointKind { PreMerge OnError PrePr }
    concern_kind = model::concerns::concern::ConcernKind {
        TestsWeakened GateChanged ProtectedPath SuspectFile NoChanges Unchecked
        ConflictMarkers StrayGitlink UndoesWork MigrationClash Stash
    }
    coverage = engine::events::Coverage { Complete CursorAhead HistoryLost Unavailable }
    failure_kind = model::failure::FailureKind {
        Touchset MergeConflict TestFailure JobFailed BaseRed FinishFailed Infrastructure ChangesRequested CheckFailed
    }
    finish = model::plan::Finish { Pr Merge Branch }
    history = model::settings::History { Merge Squash Rebase }
    job_state =  model::job::state::JobState {
        Queued WaitingDeps Running Completed Failed ReadyToMerge Merging Merged Conflict NeedsRebase
        Stopped Canceled
    }
    job_status = model::view::status::JobStatus {
        Error Waiting Done Working Idle Parked Merging Queued Merged Stopped
    }
    land_as = model::settings::LandAs { Local Pr }
    merge_strategy = model::settings::MergeStrategy { Squash FfOnly Merge }
    mode = model::settings::Mode { Vanilla Plan Ralph Ulw }
    placement = model::settings::Placement { Session Window }
    plan_mode = model::plan::PlanMode { Autopilot Copilot Supervisor }
    plan_state = model::plan::PlanState { Pending Running Paused Merging CreatingPr Completed Failed Canceled }
    relationship = model::job::Relationship { Subagent Fork }
    report_status = model::job::report::ReportStatus {
        Working Progress Blocked Completed NeedsReview Failed Rejected
    }
    run_result = model::train::test_run::RunResult {
        Running Passed Flaky Failed TimedOut SetupFailed Infrastructure Stopped Killed
    }
    severity = engine::doctor::Severity { Ok Warning Problem }
    stage = model::pull_request::Stage { Queued Working NeedsYou InReview ReadyToMerge Done }
    trial_result = model::job::trial::TrialResult { Untested Testing Passed Failed }
    verdict = model::rules::reviewers::Verdict { Approve RequestChanges }
}
