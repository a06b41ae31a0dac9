//! `EventService`.

use futures::{StreamExt, TryStreamExt, stream};
use tonic::Request;

use super::{Api, Replies, Reply, convert, enums::ApiEnum, times};
use crate::{
    engine::events::{Coverage, coverage, filter, subscribe},
    model::{self, Error},
    proto::{Event, EventsRequest, event_service_server::EventService},
    system::clock,
};

fn event(event: model::view::event::Event) -> Event {
    Event {
        seq: event.seq,
        time: Some(times::time(event.time)),
        kind: event.kind.to_string(),
        repository: convert::path(&event.checkout),
        plan_id: convert::text(event.plan),
        job_id: convert::text(event.job.as_ref().map(|(id, _)| id)),
        job_name: convert::text(event.job.map(|(_, name)| name)),
        value: event.value,
        message: event.message,
        coverage: None,
    }
}

#[tonic::async_trait]
impl EventService for Api {
    type EventsStream = Replies<Event>;

    async fn events(&self, request: Request<EventsRequest>) -> Reply<Self::EventsStream> {
        let request = request.into_inner();
        let engine = self.engine;
        self.read(async {
            let filter = filter(engine, &request.dir, &request.kinds, &request.plan, request.jobs).await?;
            let (cursor, coverage) =
                match request.after.or(request.from_now.then(|| engine.state.world().seq)) {
                    Some(cursor) => (cursor, Some(coverage(engine, cursor).await)),
                    None => (engine.state.journal_start().await?, None),
                };
            let declaration = coverage.map(|coverage| Event {
                seq: cursor,
                time: Some(times::time(clock::now())),
                kind: "coverage".to_owned(),
                value: coverage.to_string(),
                coverage: Some(coverage.number()),
                ..Event::default()
            });
            let subscription = coverage
                .is_none_or(|coverage| coverage == Coverage::Complete)
                .then(|| subscribe(engine, filter, cursor, request.follow));
            let pages = stream::try_unfold(subscription, |subscription| async {
                let Some(mut subscription) = subscription else { return Ok::<_, Error>(None) };
                let page = subscription.next().await?;
                Ok((!page.is_empty()).then(|| (stream::iter(page).map(event).map(Ok), Some(subscription))))
            });
            Ok(self.stream(stream::iter(declaration).map(Ok).chain(pages.try_flatten())))
        })
        .await
    }
}
