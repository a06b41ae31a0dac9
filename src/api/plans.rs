//! `PlanService`.

use std::time::Duration;

use futures::{FutureExt, stream};
use tonic::Request;

use super::{
    Api, Replies, Reply, convert,
    request::{Timeout, at_most_one, file_keys, given, request_key, unpack},
};
use crate::{
    config::{JobFile, PlanSource},
    engine::{
        Engine, Operation, Permit,
        find::{find_plan, require_plan},
        job::refresh::fresh_world,
        plan::{
            approve::{Decision, approve_plan},
            cancel::cancel_plan,
            draft,
            run::{check_plan, run_plan},
            sync::sync_plan,
            update::update_plan,
            write::{Written, collect_plan, plan_from_issues, start_planner},
        },
        review::printed::note_checkpoints,
    },
    model::{PlanId, Result, World, refuse},
    proto::{
        ApprovePlanRequest, DraftPlanReply, DraftPlanRequest, Plan, PlanFileRequest, PlanReply, PlanRequest,
        WaitPlanRequest, plan_service_server::PlanService,
    },
};

/// A watcher gets the whole plan each time, so the larger it is, the less often.
const PACE_PER_JOB: Duration = Duration::from_micros(500);

fn shown(world: &World, id: PlanId) -> Result<PlanReply> {
    Ok(PlanReply { plan: Some(convert::plan(world, world.plan(id)?)), ..PlanReply::default() })
}

/// For a reply that is printed with the plan's checkpoints.
async fn printed(engine: &Engine, world: &World, id: PlanId) -> Result<PlanReply> {
    note_checkpoints(engine, world, &world.plan(id)?.jobs).await;
    shown(world, id)
}

fn done(engine: &Engine, id: PlanId, message: String, warnings: Vec<String>) -> Result<PlanReply> {
    Ok(PlanReply { message, warnings, ..shown(&engine.state.world(), id)? })
}

/// `request` must be without its caller.
fn parse_file(request: PlanFileRequest) -> Result<draft::PlanRequest> {
    let key = request_key(&request.request_id, &request);
    let source = match &request.spec {
        Some(_) if !request.source.is_empty() => refuse!(BadRequest, "give `source` or `spec`, not both"),
        Some(spec) => PlanSource::Typed(file_keys(spec)?.into()),
        None => PlanSource::Yaml(request.source),
    };
    Ok(draft::PlanRequest {
        source,
        path: given(request.path).map(Into::into),
        auto: request.auto,
        sandbox: request.sandbox,
        follow: request.follow,
        key,
    })
}

fn decision(request: &ApprovePlanRequest) -> Result<Decision> {
    let note = || request.message.clone();
    let kind = super::enums::parse(request.checkpoint)?;
    let budget = super::spending::parse_budget(request.budget)?;
    let choices = [
        budget.is_set().then_some(Decision::Budget(budget)),
        given(request.retry.clone()).map(Decision::Retry),
        given(request.relaunch.clone()).map(|job| Decision::Relaunch { job, note: note() }),
        given(request.repair.clone()).map(|job| Decision::Repair { job, note: note() }),
        given(request.skip.clone()).map(Decision::Skip),
    ];
    let chosen = at_most_one(choices, "retry, relaunch, repair, skip and budget")?;
    Ok(chosen.unwrap_or_else(|| Decision::Approve {
        kind,
        job: given(request.job.clone()),
        commit: given(request.commit.clone()),
    }))
}

async fn start_drafting(
    engine: &'static Engine,
    permit: Permit,
    request: DraftPlanRequest,
) -> Result<DraftPlanReply> {
    let file = JobFile { agent: given(request.agent), model: given(request.model), ..JobFile::default() };
    let job = start_planner(engine, &permit, &request.goal, file, request.auto).await?;
    Ok(DraftPlanReply { job: super::jobs::shown(engine, &job), ..DraftPlanReply::default() })
}

fn is_at_rest(world: &World, id: PlanId) -> bool {
    world.plans.get(&id).is_none_or(|plan| plan.state.is_at_rest())
}

#[tonic::async_trait]
impl PlanService for Api {
    async fn draft_plan(&self, request: Request<DraftPlanRequest>) -> Reply<DraftPlanReply> {
        let DraftPlanRequest { issues, label, goal, job, .. } = request.get_ref();
        let has_issues = !issues.is_empty() || !label.is_empty();
        let has_goal = !goal.is_empty();
        let has_job = !job.is_empty();
        if has_goal && !has_issues && !has_job {
            return self.change(request, Operation::StartPlan, start_drafting).await;
        }
        // The others end with their client, so that a job whose plan nobody receives still has it.
        let (caller, request) = unpack(request);
        self.read(async {
            let permit = Permit::request(self.engine, caller, Operation::StartPlan)?;
            let label = given(request.label);
            let Written { source, warnings } = match (has_issues, has_goal, has_job) {
                (true, false, false) => {
                    plan_from_issues(self.engine, &permit, &request.issues, label.as_deref()).await?
                }
                (false, false, true) => collect_plan(self.engine, &permit, &request.job).await?,
                _ => refuse!(BadRequest, "give either issues or a label, or a goal, or a job"),
            };
            Ok(DraftPlanReply { source, warnings, job: None })
        })
        .await
    }

    async fn check_plan(&self, request: Request<PlanFileRequest>) -> Reply<PlanReply> {
        let (caller, request) = unpack(request);
        self.read(async {
            let (world, id, warnings) = check_plan(self.engine, &caller, &parse_file(request)?).await?;
            let plan = convert::plan(&world, world.plan(id)?);
            // Each run gets an id and a branch of its own.
            let plan = Plan { id: String::new(), integration_branch: String::new(), ..plan };
            Ok(PlanReply { plan: Some(plan), warnings, message: String::new() })
        })
        .await
    }

    async fn run_plan(&self, request: Request<PlanFileRequest>) -> Reply<PlanReply> {
        self.change(request, Operation::StartPlan, |engine, permit, request| async move {
            let (id, warnings) = run_plan(engine, &permit, &parse_file(request)?).await?;
            done(engine, id, String::new(), warnings)
        })
        .await
    }

    async fn update_plan(&self, request: Request<PlanFileRequest>) -> Reply<PlanReply> {
        self.change(request, Operation::ChangePlan, |engine, permit, request| async move {
            let (id, message, warnings) = update_plan(engine, &permit, &parse_file(request)?).await?;
            done(engine, id, message, warnings)
        })
        .await
    }

    async fn get_plan(&self, request: Request<PlanRequest>) -> Reply<PlanReply> {
        let (caller, request) = unpack(request);
        self.read(async {
            match find_plan(self.engine, &caller, &request.plan).await? {
                Some(plan) => {
                    printed(self.engine, &*fresh_world(self.engine, Some(&plan.repo.git_dir)).await, plan.id)
                        .await
                }
                None => Ok(PlanReply::default()),
            }
        })
        .await
    }

    async fn wait_plan(&self, request: Request<WaitPlanRequest>) -> Reply<PlanReply> {
        let (caller, request) = unpack(request);
        self.read(async {
            let id = require_plan(self.engine, &caller, &request.plan).await?.id;
            let _loan = self.engine.state.lend_room(caller.job).await?;
            Timeout::parse(request.timeout)?
                .bound(async {
                    printed(self.engine, &*self.engine.state.until(|world| is_at_rest(world, id)).await, id)
                        .await
                })
                .await
        })
        .await
    }

    type WatchPlanStream = Replies<PlanReply>;

    async fn watch_plan(&self, request: Request<WaitPlanRequest>) -> Reply<Self::WatchPlanStream> {
        let (caller, request) = unpack(request);
        let (engine, store) = (self.engine, self.engine.state);
        self.read(async {
            let plan = require_plan(self.engine, &caller, &request.plan).await?;
            let id = plan.id;
            let pace = PACE_PER_JOB * convert::count(plan.jobs.len());
            let expiry = Timeout::parse(request.timeout)?.expiry().boxed().shared();
            let next = move |last: Option<std::sync::Arc<World>>| {
                let expiry = expiry.clone();
                async move {
                    let world = match last {
                        None => store.world(),
                        Some(last) if is_at_rest(&last, id) => return Ok(None),
                        Some(last) => tokio::select! {
                            biased;
                            world = store.until(|world| is_at_rest(world, id)) => world,
                            error = expiry => return Err(error),
                            world = tokio::time::sleep(pace).then(|()| store.until(|world| world.seq > last.seq)) => world,
                        },
                    };
                    let reply = if is_at_rest(&world, id) { printed(engine, &world, id).await } else { shown(&world, id) };
Ok(Some((reply?, Some(world))))
                }
            };
            Ok(self.stream(stream::try_unfold(None, next)))
        })
        .await
    }

    async fn approve_plan(&self, request: Request<ApprovePlanRequest>) -> Reply<PlanReply> {
        self.change(request, Operation::DecideForPlan, |engine, permit, request| async move {
            let (id, message) = approve_plan(engine, &permit, &request.plan, decision(&request)?).await?;
            done(engine, id, message, Vec::new())
        })
        .await
    }

    async fn sync_plan(&self, request: Request<PlanRequest>) -> Reply<PlanReply> {
        self.change(request, Operation::SyncPlan, |engine, permit, request| async move {
            let (id, message) = sync_plan(engine, &permit, &request.plan).await?;
            done(engine, id, message, Vec::new())
        })
        .await
    }

    async fn cancel_plan(&self, request: Request<PlanRequest>) -> Reply<PlanReply> {
        self.change(request, Operation::CancelPlan, |engine, permit, request| async move {
            let id = cancel_plan(engine, &permit, &request.plan).await?;
            done(engine, id, String::new(), Vec::new())
        })
        .await
    }
}
