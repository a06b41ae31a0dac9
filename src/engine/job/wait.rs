//! Waits for jobs. Transitions are read from the journal, so one that is already over still counts.

use std::{collections::HashSet, sync::Arc};

use crate::{
    engine::{Caller, Engine, events::events_after, find::find_job},
    model::{
        Job, JobId, Result, World, refuse,
        view::{
            event::Kind,
            wait::{Baseline, Until},
        },
    },
};

pub struct Waited {
    pub world: Arc<World>,
    pub jobs: Vec<Arc<Job>>,
    /// The one that ended the wait.
    pub last: Arc<Job>,
    pub outcome: String,
    pub seq: u64,
    pub ok: bool,
}

/// The ids of the jobs that `wait --all` is about. It changes nothing, so a worker gets more than its children.
pub async fn open_jobs(engine: &Engine, caller: &Caller) -> Result<Vec<String>> {
    let git_dir = engine.repositories.repo(&caller.dir).await?.git_dir;
    let world = engine.state.world();
    let open = world.jobs_in(Some(&git_dir)).into_iter().filter(|job| !world.is_over(job));
    Ok(open.filter(|job| caller.job != Some(job.id)).map(|job| job.id.to_string()).collect())
}

pub async fn wait(
    engine: &Engine,
    caller: &Caller,
    names: &[String],
    until: &Until,
    any: bool,
    baseline: Option<Baseline>,
) -> Result<Waited> {
    let mut ids = Vec::new();
    for name in names.iter().map(String::as_str).chain(names.is_empty().then_some("")) {
        ids.push(find_job(engine, caller, name).await?.id);
    }
    let mut changes = engine.state.watch();
    let mut cursor = changes.borrow().seq;
    if let Some(baseline) = baseline {
        if ids != [baseline.job] || baseline.seq > cursor {
            refuse!(BadRequest, "a baseline is for the one job whose `waitBaseline` it was");
        }
        cursor = baseline.seq;
    }
    let mut waiting: HashSet<_> = ids.iter().copied().collect();
    let mut met = Vec::<(JobId, String, u64)>::new();
    let mut has_changed = baseline.is_none();
    loop {
        let world = changes.borrow_and_update().clone();
        while cursor < world.seq && !waiting.is_empty() {
            for event in events_after(engine, &mut cursor, world.seq).await? {
                let Some((id, name)) = event.job.as_ref().filter(|(id, _)| waiting.contains(id)) else {
                    continue;
                };
                if event.kind == Kind::JobReplaced && baseline.is_some() {
                    refuse!(
                        IdentityChanged,
                        "the process or session of \"{name}\" was replaced since that baseline"
                    );
                }
                has_changed = true;
                // With no baseline, `settled` is judged on the present.
                if let Some(outcome) =
                    until.named_at(&event).or(until.settled_at(&event).filter(|_| baseline.is_some()))
                {
                    waiting.remove(id);
                    met.push((*id, outcome, event.seq));
                }
            }
        }
        for id in ids.iter().filter(|id| waiting.contains(id)).copied().collect::<Vec<_>>() {
            let job = world.job(id)?;
            // Nothing more can happen to it without a person, whatever was hoped for.
            let hopeless = (has_changed && job.state().has_ended_badly() && job.agent.live_run().is_none())
                .then(|| job.state().to_string());
            let met_now = if baseline.is_none() { until.met_by(job, &world) } else { None };
            if let Some(outcome) = met_now.or(hopeless) {
                waiting.remove(&id);
                met.push((id, outcome, 0));
            }
        }
        if any {
            met.truncate(1);
        }
        if (any || waiting.is_empty())
            && let Some((last, outcome, seq)) = met.last().cloned()
        {
            let good = |(id, outcome, _): &(JobId, String, u64)| {
                world.jobs.get(id).is_some_and(|job| until.is_good(outcome, job, &world))
            };
            let jobs = ids.iter().filter_map(|id| world.jobs.get(id).cloned()).collect();
            return Ok(Waited {
                ok: met.iter().all(good),
                last: world.job(last)?.clone(),
                jobs,
                outcome,
                seq,
                world,
            });
        }
        #[expect(clippy::let_underscore_must_use, reason = "the store outlives every wait")]
        let _ = changes.changed().await;
    }
}
