//! Carries reads, waits and streams across a restart of the daemon.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use futures::{Stream, stream};
use tonic::{Code, Response, Status, Streaming};

use super::{Client, reason};
use crate::proto::{Event, EventsRequest, PlanReply, WaitPlanRequest, WaitReply, WaitRequest};

/// Failures in a row, each straight after the last, before we give up.
const ATTEMPTS: u32 = 20;
const PAUSE: Duration = Duration::from_millis(50);

/// Makes a request safe to repeat when the daemon restarts under it.
pub fn request_id() -> String {
    format!("{:032x}", fastrand::u128(..))
}

/// Starts the clock. The function gives what is left, for a wait that must be asked again.
pub fn countdown(timeout: Option<Duration>) -> impl Fn() -> Option<pbjson_types::Duration> {
    // The longest google.protobuf.Duration.
    const LONGEST: Duration = Duration::from_secs(315_576_000_000);
    let started = Instant::now();
    let asked = AtomicBool::new(false);
    move || {
        // The first request carries the user's own figure, which a timeout's message repeats.
        let spent = if asked.swap(true, Ordering::Relaxed) { started.elapsed() } else { Duration::ZERO };
        timeout.map(|timeout| timeout.min(LONGEST).saturating_sub(spent).into())
    }
}

/// Gives up on a daemon that has not answered a little after `timeout`, as one that is stopped never will.
pub async fn within<T>(timeout: Duration, request: impl Future<Output = T>) -> Result<T, Status> {
    const GRACE: Duration = Duration::from_secs(3);
    tokio::time::timeout(timeout.saturating_add(GRACE), request).await.map_err(|_| {
        let waited = humantime::format_duration(timeout);
        Status::deadline_exceeded(format!("timed out after {waited}, with no answer from the daemon"))
    })
}

impl Client {
    /// Whether the daemon went away, rather than refused.
    pub fn is_interruption(status: &Status) -> bool {
        match reason(status) {
            Some(reason) => reason == "SHUTTING_DOWN",
            None => {
                matches!(status.code(), Code::Unavailable | Code::Unknown | Code::Cancelled | Code::Internal)
            }
        }
    }

    /// Repeats a call that was interrupted. For reads, waits and requests with a request id only.
    pub async fn persist<T, F>(mut call: impl FnMut() -> F) -> Result<T, Status>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let mut failures = 0;
        loop {
            let started = Instant::now();
            match call().await {
                Err(status) if Self::is_interruption(&status) && failures < ATTEMPTS => {
                    failures = if started.elapsed() > Duration::from_secs(1) { 0 } else { failures + 1 };
                    tokio::time::sleep(PAUSE).await;
                }
                outcome => return outcome.map(Response::into_inner),
            }
        }
    }

    /// Waits for jobs. The deadline stays the same if the daemon restarts meanwhile.
    pub async fn wait(&self, request: WaitRequest, timeout: Option<Duration>) -> Result<WaitReply, Status> {
        let left = countdown(timeout);
        Self::persist(|| async { self.jobs().wait(WaitRequest { timeout: left(), ..request.clone() }).await })
            .await
    }

    /// The same for a plan.
    pub async fn wait_plan(&self, plan: &str, timeout: Option<Duration>) -> Result<PlanReply, Status> {
        let left = countdown(timeout);
        let request = || WaitPlanRequest { plan: plan.to_owned(), timeout: left(), ..self.request() };
        Self::persist(|| async { self.plans().wait_plan(request()).await }).await
    }

    /// The events asked for, with no gap or duplicate if the daemon restarts meanwhile.
    pub fn events(&self, request: EventsRequest) -> impl Stream<Item = Result<Event, Status>> + Send + use<> {
        let reader = EventReader { client: self.clone(), request, stream: None, resumed: false };
        stream::try_unfold(reader, |mut reader| async {
            Ok(reader.next().await?.map(|event| (event, reader)))
        })
    }
}

struct EventReader {
    client: Client,
    request: EventsRequest,
    stream: Option<Streaming<Event>>,
    resumed: bool,
}

impl EventReader {
    async fn next(&mut self) -> Result<Option<Event>, Status> {
        loop {
            let stream = match &mut self.stream {
                Some(stream) => stream,
                empty => {
                    let client = &self.client;
                    let request = &self.request;
                    empty.insert(
                        Client::persist(|| async { client.journal().events(request.clone()).await }).await?,
                    )
                }
            };
            match stream.message().await {
                Ok(Some(event)) => {
                    let repeats_coverage =
                        self.resumed && event.coverage() == crate::proto::coverage::Enum::Complete;
                    self.request.after = Some(event.seq);
                    self.request.from_now = false;
                    self.resumed = true;
                    if !repeats_coverage {
                        return Ok(Some(event));
                    }
                }
                Err(status) if Client::is_interruption(&status) => self.stream = None,
                end => return end,
            }
        }
    }
}
