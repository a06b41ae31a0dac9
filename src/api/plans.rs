//! `PlanService`.

use std::time::Duration;

use futures::{FutureExt, stream};
use tonic::Request;

use super::{
    Api, Replies, Reply, caller,
    convert::{self, parsed},
    expiry, given, within,
};
use crate::{
    engine::{
        Caller, Engine,
        plan::{approve::Decision, draft::PlanFile},
    },
    model::{error::Result, id::PlanId, world::World},
    proto::{
        ApprovePlanRequest, Plan, PlanFileRequest, PlanReply, PlanRequest, WaitPlanRequest,
        plan_service_server::PlanService,
    },
    refuse,
};

/// A watcher gets the whole plan each time, so the larger it is, the less often.
const PACE_PER_JOB: Duration = Duration::from_micros(500);

fn shown(world: &World, id: PlanId) -> Result<PlanReply> {
    Ok(PlanReply { plan: Some(convert::plan(world, world.plan(id)?)), ..PlanReply::default() })
}

fn done(engine: &Engine, id: PlanId, message: String, warnings: Vec<String>) -> Result<PlanReply> {
    Ok(PlanReply { message, warnings, ..shown(&engine.store.world(), id)? })
}

fn file(request: Request<PlanFileRequest>) -> (Caller, PlanFile) {
    let PlanFileRequest { dir, caller: who, source, path, auto, request_id } = request.into_inner();
    (caller(dir, who), PlanFile { source, path: given(path).map(Into::into), auto, request_id })
}

fn decision(request: &ApprovePlanRequest) -> Result<Decision> {
    let repair =
        |touch_set_only| move |job| Decision::Repair { job, note: request.message.clone(), touch_set_only };
    let choices = [
        given(request.retry.clone()).map(Decision::Retry),
        given(request.relaunch.clone()).map(repair(true)),
        given(request.repair.clone()).map(repair(false)),
        given(request.skip.clone()).map(Decision::Skip),
    ];
    let mut chosen = choices.into_iter().flatten();
    match (chosen.next(), chosen.next()) {
        (Some(_), Some(_)) => refuse!(BadRequest, "give only one of retry, relaunch, repair and skip"),
        (Some(one), None) => Ok(one),
        (None, _) => Ok(Decision::Approve {
            kind: parsed(request.checkpoint().as_str_name()),
            job: given(request.job.clone()),
        }),
    }
}

fn rests(world: &World, id: PlanId) -> bool {
    world.plans.get(&id).is_none_or(|plan| plan.state.is_at_rest())
}

#[tonic::async_trait]
impl PlanService for Api {
    async fn check_plan(&self, request: Request<PlanFileRequest>) -> Reply<PlanReply> {
        let (caller, file) = file(request);
        self.read(async {
            let (world, id, warnings) = self.engine.check_plan(&caller, &file).await?;
            // Each run gets an id and a branch of its own.
            let plan = convert::plan(&world, world.plan(id)?);
            Ok(PlanReply {
                plan: Some(Plan { id: String::new(), integration_branch: String::new(), ..plan }),
                warnings,
                message: String::new(),
            })
        })
        .await
    }

    async fn run_plan(&self, request: Request<PlanFileRequest>) -> Reply<PlanReply> {
        let (caller, file) = file(request);
        self.change(|engine| async move {
            let (id, warnings) = engine.run_plan(&caller, &file).await?;
            done(engine, id, String::new(), warnings)
        })
        .await
    }

    async fn update_plan(&self, request: Request<PlanFileRequest>) -> Reply<PlanReply> {
        let (caller, file) = file(request);
        self.change(|engine| async move {
            let (id, message, warnings) = engine.update_plan(&caller, &file).await?;
            done(engine, id, message, warnings)
        })
        .await
    }

    async fn get_plan(&self, request: Request<PlanRequest>) -> Reply<PlanReply> {
        let request = request.into_inner();
        self.read(async {
            match self.engine.find_plan(&caller(request.dir, request.caller), &request.plan).await? {
                Some(plan) => shown(&*self.engine.fresh_world(Some(&plan.repo.git_dir)).await, plan.id),
                None => Ok(PlanReply::default()),
            }
        })
        .await
    }

    async fn wait_plan(&self, request: Request<WaitPlanRequest>) -> Reply<PlanReply> {
        let request = request.into_inner();
        self.read(async {
            let id = self.engine.require_plan(&caller(request.dir, request.caller), &request.plan).await?.id;
            within(request.timeout, async {
                shown(&*self.engine.store.until(|world| rests(world, id)).await, id)
            })
            .await
        })
        .await
    }

    type WatchPlanStream = Replies<PlanReply>;

    async fn watch_plan(&self, request: Request<WaitPlanRequest>) -> Reply<Self::WatchPlanStream> {
        let (request, store) = (request.into_inner(), &self.engine.store);
        self.read(async {
            let plan = self.engine.require_plan(&caller(request.dir, request.caller), &request.plan).await?;
            let (id, pace, expiry) = (plan.id, PACE_PER_JOB * convert::count(plan.jobs.len()), expiry(request.timeout).boxed().shared());
            let next = move |last: Option<std::sync::Arc<World>>| {
                let expiry = expiry.clone();
                async move {
                    let world = match last {
                        None => store.world(),
                        Some(last) if rests(&last, id) => return Ok(None),
                        Some(last) => tokio::select! {
                            biased;
                            world = store.until(|world| rests(world, id)) => world,
                            error = expiry => return Err(error),
                            world = tokio::time::sleep(pace).then(|()| store.until(|world| world.seq > last.seq)) => world,
                        },
                    };
                    Ok(Some((shown(&world, id)?, Some(world))))
                }
            };
            Ok(self.stream(stream::try_unfold(None, next)))
        })
        .await
    }

    async fn approve_plan(&self, request: Request<ApprovePlanRequest>) -> Reply<PlanReply> {
        let request = request.into_inner();
        self.change(|engine| async move {
            let decision = decision(&request)?;
            let (id, message) =
                engine.approve_plan(&caller(request.dir, request.caller), &request.plan, decision).await?;
            done(engine, id, message, Vec::new())
        })
        .await
    }

    async fn sync_plan(&self, request: Request<PlanRequest>) -> Reply<PlanReply> {
        let request = request.into_inner();
        self.change(|engine| async move {
            let (id, message) = engine.sync_plan(&caller(request.dir, request.caller), &request.plan).await?;
            done(engine, id, message, Vec::new())
        })
        .await
    }

    async fn cancel_plan(&self, request: Request<PlanRequest>) -> Reply<PlanReply> {
        let request = request.into_inner();
        self.change(|engine| async move {
            let id = engine.cancel_plan(&caller(request.dir, request.caller), &request.plan).await?;
            done(engine, id, String::new(), Vec::new())
        })
        .await
    }
}
