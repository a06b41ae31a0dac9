//! What the dashboard reads from the daemon, as streams that stop when they are dropped.

use std::time::Duration;

use futures::{
    StreamExt, future,
    stream::{self, BoxStream},
};
use tokio::time::sleep;
use tonic::Status;

use super::{
    action::JobRef,
    preview::{Content, Source},
    sizes::Size,
    snapshot::Snapshot,
};
use crate::{
    client::Client,
    proto::{
        CaptureRequest, DiffRequest, EventsRequest, GetTrainsRequest, Job, OverviewRequest, TestLogRequest,
    },
};

/// After a read, further events gather for this long and cost one more.
const GATHER: Duration = Duration::from_millis(50);
const RECONNECT: Duration = Duration::from_secs(1);
/// No event marks a pane's output or an edit, so the one on show is read again.
const PANE_PACE: Duration = Duration::from_millis(250);
const DIFF_PACE: Duration = Duration::from_secs(3);
const LOG_KEPT: usize = 128 << 10;

/// The stream for whatever is wanted now.
pub struct Following<K, T> {
    open: fn(Client, K) -> BoxStream<'static, T>,
    current: Option<(K, BoxStream<'static, T>)>,
}

impl<K: Clone + PartialEq, T: 'static> Following<K, T> {
    pub fn new(open: fn(Client, K) -> BoxStream<'static, T>) -> Self {
        Self { open, current: None }
    }

    pub fn follow(&mut self, client: &Client, wanted: Option<K>) {
        if self.current.as_ref().map(|(key, _)| key) != wanted.as_ref() {
            self.current = wanted.map(|key| (key.clone(), (self.open)(client.clone(), key).fuse().boxed()));
        }
    }

    pub async fn next(&mut self) -> T {
        if let Some((_, stream)) = &mut self.current
            && let Some(item) = stream.next().await
        {
            return item;
        }
        future::pending().await
    }
}

pub async fn read(client: &Client, dir: &str) -> Result<Snapshot, Status> {
    let (overview, trains) = future::try_join(
        Client::persist(|| async { client.repository().overview(OverviewRequest { dir: dir.into() }).await }),
        Client::persist(|| async { client.train().get_trains(GetTrainsRequest { dir: dir.into() }).await }),
    )
    .await?;
    Ok(Snapshot::new(overview, trains))
}

/// The state of `dir` now, and after each burst of events. It carries on after any error.
pub fn snapshots(client: Client, dir: String) -> BoxStream<'static, Result<Snapshot, String>> {
    let request = EventsRequest { dir: dir.clone(), follow: true, from_now: true, ..Default::default() };
    let next = move |(events, pause): (Option<_>, Duration)| {
        let (client, dir, request) = (client.clone(), dir.clone(), request.clone());
        async move {
            sleep(pause).await;
            // A new subscription opens with a message of its own, so no change falls between it and the read.
            let mut events = events.unwrap_or_else(|| client.events(request).ready_chunks(4096).boxed());
            let snapshot = match events.next().await.map(|burst| burst.into_iter().find_map(Result::err)) {
                Some(None) => read(&client, &dir).await,
                Some(Some(status)) => Err(status),
                None => Err(Status::unavailable("the daemon ended the event stream")),
            };
            Some(match snapshot {
                Ok(snapshot) => (Ok(snapshot), (Some(events), GATHER)),
                Err(status) => (Err(status.message().to_owned()), (None, RECONNECT)),
            })
        }
    };
    stream::unfold((None, Duration::ZERO), next).boxed()
}

pub fn preview(client: Client, source: Source) -> BoxStream<'static, Content> {
    let caller = client.caller();
    match source {
        Source::Pane(JobRef { dir, id, .. }) => {
            let request = CaptureRequest { dir, caller, name: id, lines: 1, after: None };
            changes(PANE_PACE, Content::screen, move || {
                let (mut jobs, request) = (client.jobs(), request.clone());
                async move { Ok(jobs.capture(request).await?.into_inner().styled_screen) }
            })
        }
        Source::Diff(JobRef { dir, id, .. }) => {
            let request = DiffRequest { dir, caller, name: id, ..Default::default() };
            changes(DIFF_PACE, Content::diff, move || {
                let (mut jobs, request) = (client.jobs(), request.clone());
                async move { Ok(jobs.diff(request).await?.into_inner().diff) }
            })
        }
        Source::Log { dir, job, run, .. } => log(client, TestLogRequest { dir, caller, name: job, run }),
    }
}

/// Reads a text again and again, and yields it whenever it differs.
fn changes<F>(
    pace: Duration,
    show: fn(&str) -> Content,
    read: impl Fn() -> F + Clone + Send + 'static,
) -> BoxStream<'static, Content>
where
    F: Future<Output = Result<String, Status>> + Send,
{
    let next = move |last: Option<Result<String, String>>| {
        let read = read.clone();
        async move {
            loop {
                if last.is_some() {
                    sleep(pace).await;
                }
                let text = read().await.map_err(|status| status.message().to_owned());
                if last.as_ref() != Some(&text) {
                    return Some((text.as_deref().map_or_else(|why| Content::note(why), show), Some(text)));
                }
            }
        }
    };
    stream::unfold(None, next).boxed()
}

/// The end of a test log, each time that it grows.
fn log(client: Client, request: TestLogRequest) -> BoxStream<'static, Content> {
    let open = async move {
        match Client::persist(|| async { client.train().test_log(request.clone()).await }).await {
            Ok(chunks) => chunks.boxed(),
            Err(status) => stream::iter([Err(status)]).boxed(),
        }
    };
    let grow = |log: &mut String, chunks: Vec<Result<crate::proto::TextChunk, Status>>| {
        for chunk in chunks {
            log.push_str(
                &chunk.map_or_else(|status| format!("\n{}\n", status.message()), |chunk| chunk.text),
            );
        }
        log.drain(..log.ceil_char_boundary(log.len().saturating_sub(LOG_KEPT)));
        future::ready(Some(Content::screen(log)))
    };
    stream::once(open).flatten().ready_chunks(256).scan(String::new(), grow).boxed()
}

pub async fn measure(client: Client, job: Job) -> (Job, Option<Size>) {
    let (dir, name) = (job.repository.clone(), job.id.clone());
    let request = DiffRequest { dir, caller: client.caller(), name, stat: true, paths: Vec::new() };
    // The row then shows no size. The diff preview says why.
    let reply = client.jobs().diff(request).await.ok().map(tonic::Response::into_inner);
    (
        job,
        reply.map(|diff| Size { files: diff.files_changed, added: diff.insertions, removed: diff.deletions }),
    )
}
