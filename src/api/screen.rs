//! A pane's screen, once or as it changes.

use std::{sync::Arc, time::Duration};

use futures::{Stream, stream};

use crate::{
    engine::{Engine, owners::panes::Redraws},
    model::{JobId, Result, World},
    proto::CaptureReply,
    screen::Capture,
};

/// The least time between two screens.
const PACE: Duration = Duration::from_millis(100);

pub fn reply(seen: Capture) -> CaptureReply {
    CaptureReply {
        text: seen.text,
        next_seq: seen.next_seq,
        dropped: seen.dropped,
        truncated: seen.truncated,
        styled_screen: seen.styled,
    }
}

/// The screen now, and then each different one, until the job is cleaned up.
pub fn changes(engine: &'static Engine, id: JobId, lines: usize) -> impl Stream<Item = Result<CaptureReply>> {
    stream::try_unfold(None, move |last: Option<CaptureReply>| async move {
        let next = next_screen(engine, id, lines, last.as_ref()).await?;
        Ok(next.map(|screen| (screen.clone(), Some(screen))))
    })
}

async fn next_screen(
    engine: &Engine,
    id: JobId,
    lines: usize,
    last: Option<&CaptureReply>,
) -> Result<Option<CaptureReply>> {
    loop {
        if last.is_some() {
            tokio::time::sleep(PACE).await;
        }
        let Ok(job) = engine.state.job(id) else { return Ok(None) };
        // Listening starts before the look, so that no change falls between the two.
        let mut redraws = job.run_id().map(|run| engine.panes.redraws(run));
        let screen = reply(engine.panes.capture(&job, lines, None).await?);
        if last != Some(&screen) {
            return Ok(Some(screen));
        }
        let has_changed = |world: &World| !world.jobs.get(&id).is_some_and(|now| Arc::ptr_eq(now, &job));
        tokio::select! {
            Some(()) = futures::future::OptionFuture::from(redraws.as_mut().map(Redraws::next)) => {}
            _ = engine.state.until(has_changed) => {}
        }
    }
}
