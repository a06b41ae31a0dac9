//! Subscriptions to the journal. Replay and live events are read the same way, so they cannot overlap.

use std::{path::PathBuf, sync::Arc};

use globset::{Glob, GlobSet};
use tokio::sync::watch;

use super::Engine;
use crate::model::{Context, PlanId, Reason, Result, World, refuse, view::event::Event, words};

words! {
    pub enum Coverage { Complete, CursorAhead, HistoryLost, Unavailable }
}

pub struct Filter {
    git_dir: Option<PathBuf>,
    kinds: GlobSet,
    plan: Option<PlanId>,
    jobs: Vec<String>,
}

impl Filter {
    fn passes(&self, event: &Event) -> bool {
        let named =
            |wanted: &String| event.jobs().any(|(id, name)| wanted == name || *wanted == id.to_string());
        self.git_dir.as_ref().is_none_or(|dir| *dir == event.git_dir)
            && (self.kinds.is_empty() || self.kinds.is_match(event.kind.to_string()))
            && (self.plan.is_none() || self.plan == event.plan)
            && (self.jobs.is_empty() || self.jobs.iter().any(named))
    }
}

pub struct Subscription {
    engine: &'static Engine,
    changes: watch::Receiver<Arc<World>>,
    filter: Filter,
    cursor: u64,
    /// `None` follows for ever.
    end: Option<u64>,
}

impl Subscription {
    /// The next events in order. Empty at the end.
    pub async fn next(&mut self) -> Result<Vec<Event>> {
        while self.end.is_none_or(|end| self.cursor < end) {
            let cursor = self.cursor;
            let latest =
                self.changes.wait_for(|world| world.seq > cursor).await.map_or(cursor, |world| world.seq);
            let mut events = events_after(self.engine, &mut self.cursor, self.end.unwrap_or(latest)).await?;
            events.retain(|event| self.filter.passes(event));
            if !events.is_empty() {
                return Ok(events);
            }
        }
        Ok(Vec::new())
    }
}

pub async fn filter(
    engine: &Engine,
    dir: &str,
    kinds: &[String],
    plan: &str,
    jobs: Vec<String>,
) -> Result<Filter> {
    let git_dir = engine.repositories.scope(dir).await?;
    let globs = kinds.iter().map(|kind| Glob::new(kind)).collect::<Result<Vec<_>, _>>();
    let kinds = globs.and_then(GlobSet::new).or_fail(Reason::BadRequest, "bad kind")?;
    let world = engine.state.world();
    let named = world.plans_in(git_dir.as_deref()).into_iter().rfind(|known| *known.name == *plan);
    let plan = match named.map(|plan| plan.id).or(plan.parse().ok()) {
        None if !plan.is_empty() => refuse!(PlanNotFound, "plan {plan:?} not found"),
        found => found,
    };
    Ok(Filter { git_dir, kinds, plan, jobs })
}

pub async fn coverage(engine: &Engine, cursor: u64) -> Coverage {
    let latest = engine.state.world().seq;
    match engine.state.journal_start().await {
        _ if cursor > latest => Coverage::CursorAhead,
        Ok(start) if cursor < start => Coverage::HistoryLost,
        Ok(_) if engine.state.journal_is_whole(cursor, latest).await.unwrap_or(false) => Coverage::Complete,
        _ => Coverage::Unavailable,
    }
}

pub fn subscribe(engine: &'static Engine, filter: Filter, cursor: u64, follow: bool) -> Subscription {
    let end = (!follow).then(|| engine.state.world().seq);
    Subscription { engine, changes: engine.state.watch(), filter, cursor, end }
}

/// One page of events, and the cursor moved past it.
pub(super) async fn events_after(engine: &Engine, cursor: &mut u64, limit: u64) -> Result<Vec<Event>> {
    let Some(events) = engine.state.events(*cursor, limit).await? else {
        let error = Reason::ReaderLagged.because(format!("the events after {cursor} are no longer retained"));
        return Err(error.hint("read the current state, and go on from there"));
    };
    *cursor = events.last().map_or(*cursor, |event| event.seq);
    Ok(events)
}
