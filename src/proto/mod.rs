//! The code generated from proto/: messages, their JSON, and the clients and servers.

pub mod phrases;

#[allow(clippy::all, clippy::too_many_lines, reason = "generated code")]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/mission.v1.rs"));
    include!(concat!(env!("OUT_DIR"), "/mission.v1.serde.rs"));
}

pub use generated::*;

pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// The largest message that either side takes.
pub const MAX_MESSAGE: usize = 64 << 20;

/// A request that says in which folder it is made, and by whom.
pub trait HasCaller: Default {
    fn dir_and_caller(&mut self) -> (&mut String, &mut Option<Caller>);
}

macro_rules! have_caller {
    ($($request:ident)*) => {$(
        impl HasCaller for $request {
            fn dir_and_caller(&mut self) -> (&mut String, &mut Option<Caller>) {
                (&mut self.dir, &mut self.caller)
            }
        }
    )*};
}

have_caller! {
    ActRequest AddCommentRequest AnswerRequest ApprovePlanRequest CancelLandingRequest CaptureRequest
    CleanupRequest DeleteCommentsRequest DiffRequest DraftPlanRequest DropMessagesRequest GetReviewRequest
    HookRequest JobRequest KillRequest LandRequest LaunchRequest ListPullRequestsRequest MergeRequest
    OpenPullRequestRequest PlanFileRequest PlanRequest ReportRequest RepositoryRequest RestoreRequest
    ResumeRequest RevertRequest SendRequest SubmitReviewRequest SyncRequest TestLogRequest TestRequest
    WaitPlanRequest WaitRequest
}
