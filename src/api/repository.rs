//! `RepositoryService`.

use tonic::{Request, Response};

use super::{
    Api, Replies, Reply, convert,
    enums::ApiEnum,
    jobs::shown,
    request::{given, unpack},
    times,
};
use crate::{
    config,
    engine::{
        Operation,
        act::{ActionRequest, act},
        choices::choices,
        doctor,
        job::refresh::fresh_world,
        setup::init,
        summary::summary,
    },
    model::{Context, Owner, Reason, Result, refuse, view::action::ActionKind},
    proto::{repository_service_server::RepositoryService, *},
};

pub fn diagnosis(checks: Vec<doctor::Check>) -> DoctorReply {
    let ok = checks.iter().all(|check| check.severity != doctor::Severity::Problem);
    let check = |check: doctor::Check| Check {
        name: check.name.to_owned(),
        severity: check.severity.number(),
        detail: check.detail,
        fix: check.fix,
    };
    DoctorReply { checks: checks.into_iter().map(check).collect(), ok }
}

fn parse_action(action: Action, text: String, options: Vec<u32>) -> Result<ActionRequest> {
    let Some(kind) = super::enums::parse(action.kind)? else { refuse!(BadRequest, "an action needs a kind") };
    let subject = match given(action.job_id) {
        Some(id) => Owner::Job(id.parse().or_fail(Reason::BadRequest, "the action's `job_id`")?),
        None => Owner::Plan(action.plan_id.parse().or_fail(Reason::BadRequest, "the action's `plan_id`")?),
    };
    Ok(ActionRequest {
        kind,
        subject,
        text,
        options,
        request: given(action.request),
        commit: given(action.commit),
    })
}

#[tonic::async_trait]
impl RepositoryService for Api {
    async fn overview(&self, request: Request<OverviewRequest>) -> Reply<OverviewReply> {
        self.read(async {
            let scope = self.engine.repositories.scope(&request.get_ref().dir).await?;
            let scope = scope.as_deref();
            let world = fresh_world(self.engine, scope).await;
            let (suggested_actions, suggested_commands) =
                world.suggestions(scope).into_iter().map(|next| (next.with_tool, next.with_command)).unzip();
            Ok(OverviewReply {
                jobs: convert::jobs(&world, world.jobs_in(scope)),
                plans: world.plans_in(scope).into_iter().map(|plan| convert::plan(&world, plan)).collect(),
                alerts: world.alerts(scope),
                suggested_actions,
                suggested_commands,
                attention: convert::attention(&world, scope),
            })
        })
        .await
    }

    async fn summary(&self, request: Request<SummaryRequest>) -> Reply<SummaryReply> {
        let request = request.into_inner();
        self.read(async {
            let since = times::parse_duration(request.since, "`since`")?;
            Ok(super::summary::reply(&summary(self.engine, &request.dir, since, &request.plan).await?))
        })
        .await
    }

    type WatchStream = Replies<WatchReply>;

    async fn watch(&self, request: Request<WatchRequest>) -> Reply<Self::WatchStream> {
        self.read(async {
            let scope = self.engine.repositories.scope(&request.get_ref().dir).await?;
            Ok(self.stream(super::watch::updates(self.engine, scope)))
        })
        .await
    }

    async fn act(&self, request: Request<ActRequest>) -> Reply<ActReply> {
        let (caller, request) = unpack(request);
        // `act` asks for the permit that its action needs.
        self.to_the_end(|engine| async move {
            let action = parse_action(request.action.unwrap_or_default(), request.text, request.options)?;
            let subject = action.subject;
            let starts_agent =
                matches!(action.kind, ActionKind::Repair | ActionKind::Resume | ActionKind::Send);
            let text = act(engine, caller, action).await?;
            let job = match subject {
                Owner::Job(id) => engine.state.job(id).ok().and_then(|job| shown(engine, &job)),
                Owner::Plan(_) => None,
            };
            // A job that finds no room must not pass for one that runs.
            let queued = job.as_ref().and_then(Job::describe_queued).filter(|_| starts_agent);
            Ok(ActReply { text: queued.map_or(text, |why| format!("job {why}")), job })
        })
        .await
    }

    async fn choices(&self, request: Request<RepositoryRequest>) -> Reply<ChoicesReply> {
        let (caller, _) = unpack(request);
        self.read(async {
            let found = choices(self.engine, &caller).await?;
            let agents = found.agents.into_iter();
            let keys = found.dashboard_keys.into_iter();
            Ok(ChoicesReply {
                agents: agents
                    .map(|agent| AgentChoice { name: agent.name, models: Vec::from_iter(agent.models) })
                    .collect(),
                branches: found.branches.into_iter().map(|branch| branch.0).collect(),
                dashboard_keys: keys
                    .map(|own| DashboardKey { key: own.key.into(), run: own.run, window: own.window })
                    .collect(),
            })
        })
        .await
    }

    async fn init(&self, request: Request<RepositoryRequest>) -> Reply<InitReply> {
        self.change(request, Operation::Init, |engine, permit, _| async move {
            let done = init(engine, &permit).await?;
            Ok(InitReply {
                written: convert::paths(&done.written),
                kept: convert::paths(&done.kept),
                test_command: done.gate.commands().join(" && "),
                gate: Some(super::gate::gate(&done.gate)),
                agents: done.agents.into_iter().map(str::to_owned).collect(),
                toolchains: convert::toolchains(&done.toolchains),
            })
        })
        .await
    }

    async fn doctor(&self, request: Request<RepositoryRequest>) -> Reply<DoctorReply> {
        let (caller, _) = unpack(request);
        self.read(async { doctor::doctor(self.engine, &caller).await.map(diagnosis) }).await
    }

    async fn doctor_tests(&self, request: Request<RepositoryRequest>) -> Reply<DoctorReply> {
        let (caller, _) = unpack(request);
        self.read(async { doctor::doctor_tests(self.engine, caller).await.map(diagnosis) }).await
    }

    async fn schemas(&self, _: Request<SchemasRequest>) -> Reply<SchemasReply> {
        let [config, plan] = config::schemas();
        Ok(Response::new(SchemasReply { config, plan }))
    }
}
