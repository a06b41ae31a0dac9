//! Finds the job or plan that a request names.

use std::sync::Arc;

use crate::{
    engine::{Caller, Engine},
    model::{Job, Plan, Reason, Result},
};

/// By name or id. With neither: the caller's own job, or the one whose worktree it is in.
pub async fn find_job(engine: &Engine, caller: &Caller, name: &str) -> Result<Arc<Job>> {
    if name.is_empty()
        && let Some(own) = caller.worker(engine.state)
    {
        return Ok(own);
    }
    let place = match engine.repositories.place(&caller.dir).await {
        Ok(place) => place,
        Err(error) => return name.parse().ok().and_then(|id| engine.state.job(id).ok()).ok_or(error),
    };
    if !name.is_empty() {
        return engine.state.world().find_job(&place.git_dir, name).cloned();
    }
    let nameless =
        Reason::BadRequest.because("no job is named, and this is neither a job nor inside a job's worktree");
    engine.repositories.job_at(&place).ok_or(nameless.hint("give its name; `mission jobs` lists them"))
}

pub async fn find_plan(engine: &Engine, caller: &Caller, name: &str) -> Result<Option<Arc<Plan>>> {
    let world = engine.state.world();
    // An id is enough, wherever the caller is.
    if let Some(plan) = name.parse().ok().and_then(|id| world.plans.get(&id)) {
        return Ok(Some(plan.clone()));
    }
    let place = engine.repositories.place(&caller.dir).await?;
    world.find_plan(&place.git_dir, name)?.map(|plan| world.plan(plan.id).cloned()).transpose()
}

/// The plan that a command for jobs is about: one that has this name or id, if no job has.
pub async fn plan_in_place_of_job(engine: &Engine, caller: &Caller, name: &str) -> Option<Arc<Plan>> {
    if name.is_empty() || find_job(engine, caller, name).await.is_ok() {
        return None;
    }
    find_plan(engine, caller, name).await.ok().flatten()
}

pub async fn require_plan(engine: &Engine, caller: &Caller, name: &str) -> Result<Arc<Plan>> {
    let none = Reason::PlanNotFound.because("No active plan").hint("start one with `mission plan run FILE`");
    find_plan(engine, caller, name).await?.ok_or(none)
}

pub async fn require_live_plan(engine: &Engine, caller: &Caller, name: &str) -> Result<Arc<Plan>> {
    let plan = require_plan(engine, caller, name).await?;
    plan.require_live()?;
    Ok(plan)
}
