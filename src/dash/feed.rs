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
};
use crate::{
    client::{Client, once, persist},
    proto::{
        CaptureReply, DiffRequest, Job, JobRequest, ListJobsRequest, TestLogRequest, TextChunk, WatchReply,
        WatchRequest,
    },
};

const RECONNECT: Duration = Duration::from_secs(1);
/// No event marks an edit, so the diff on show is read again.
const DIFF_PACE: Duration = Duration::from_secs(3);
const LOG_KEPT: usize = 128 << 10;

/// The stream for whatever is wanted now.
pub struct Feed<K, T> {
    open: fn(Client, K) -> BoxStream<'static, T>,
    current: Option<(K, BoxStream<'static, T>)>,
}

impl<K: Clone + PartialEq, T: 'static> Feed<K, T> {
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

/// Fails unless the client's folder is in a repository.
pub async fn check_repository(client: &Client) -> Result<(), Status> {
    let request = ListJobsRequest { dir: client.dir.clone(), page_size: 1, ..Default::default() };
    persist!(client, jobs.list_jobs(request)).map(drop)
}

/// The state of `dir`, and then its changes. After any error it starts again with a snapshot.
pub fn updates(client: Client, dir: String) -> BoxStream<'static, Result<WatchReply, String>> {
    reconnecting(move || {
        let client = client.clone();
        let request = WatchRequest { dir: dir.clone() };
        async move { persist!(client, repository.watch(request)) }
    })
}

/// Opens a stream, and opens it again after a pause whenever it fails or ends.
fn reconnecting<T, F>(open: impl Fn() -> F + Send + 'static) -> BoxStream<'static, Result<T, String>>
where
    T: Send + 'static,
    F: Future<Output = Result<tonic::Streaming<T>, Status>> + Send + 'static,
{
    let pauses = stream::iter([Duration::ZERO]).chain(stream::repeat(RECONNECT));
    let tries = pauses.then(move |pause| {
        let opening = open();
        async move {
            sleep(pause).await;
            items_or_error(opening.await)
        }
    });
    tries.flatten().map(|item| item.map_err(|status| status.message().to_owned())).boxed()
}

/// A stream that could not be opened has its error as its only item.
fn items_or_error<T: Send + 'static>(
    opened: Result<tonic::Streaming<T>, Status>,
) -> BoxStream<'static, Result<T, Status>> {
    match opened {
        Ok(items) => items.boxed(),
        Err(status) => stream::iter([Err(status)]).boxed(),
    }
}

pub fn preview(client: Client, source: Source) -> BoxStream<'static, Content> {
    let caller = client.caller();
    match source {
        Source::Pane(JobRef { dir, id, .. }) => {
            let request = JobRequest { dir, caller, name: id };
            let screens = reconnecting(move || {
                let mut jobs = client.jobs();
                let request = request.clone();
                async move { Ok(jobs.watch_screen(request).await?.into_inner()) }
            });
            let show = |screen: Result<CaptureReply, String>| match screen {
                Ok(screen) => Content::screen(&screen.styled_screen),
                Err(why) => Content::note(&why),
            };
            screens.map(show).boxed()
        }
        Source::Diff(JobRef { dir, id, .. }) => {
            diff(client, DiffRequest { dir, caller, name: id, ..Default::default() })
        }
        Source::Log { dir, job, run, .. } => log(client, TestLogRequest { dir, caller, name: job, run }),
    }
}

/// Reads a job's diff again and again, and yields it whenever it differs.
fn diff(client: Client, request: DiffRequest) -> BoxStream<'static, Content> {
    let next = move |last: Option<Result<String, String>>| {
        let mut jobs = client.jobs();
        let request = request.clone();
        async move {
            loop {
                if last.is_some() {
                    sleep(DIFF_PACE).await;
                }
                let reply = jobs.diff(request.clone()).await;
                let patch =
                    reply.map(|reply| reply.into_inner().diff).map_err(|status| status.message().to_owned());
                if last.as_ref() != Some(&patch) {
                    let content = match &patch {
                        Ok(patch) => Content::diff(patch),
                        Err(why) => Content::note(why),
                    };
                    return Some((content, Some(patch)));
                }
            }
        }
    };
    stream::unfold(None, next).boxed()
}

/// The end of a test log, each time that it grows.
fn log(client: Client, request: TestLogRequest) -> BoxStream<'static, Content> {
    let open = async move { items_or_error(persist!(client, train.test_log(request))) };
    let grow = |log: &mut String, chunks: Vec<Result<TextChunk, Status>>| {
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
    let dir = job.repository.clone();
    let request = DiffRequest { dir, name: job.id.clone(), stat: true, ..client.request() };
    // After a failure the row shows no size. The diff preview says why.
    let reply = once!(client, jobs.diff(request)).ok();
    let size =
        reply.map(|diff| Size { files: diff.files_changed, added: diff.insertions, removed: diff.deletions });
    (job, size)
}
