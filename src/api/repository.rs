//! `RepositoryService`.

use tonic::{Request, Response};

use super::{
    Api, Reply, caller,
    convert::{self, word},
};
use crate::{
    config,
    engine::doctor,
    proto::{repository_service_server::RepositoryService, *},
};

pub fn diagnosis(checks: Vec<doctor::Check>) -> DoctorReply {
    let ok = checks.iter().all(|check| check.severity != doctor::Severity::Problem);
    let check = |check: doctor::Check| Check {
        name: check.name.to_owned(),
        severity: word!(severity, check.severity),
        detail: check.detail,
        fix: check.fix,
    };
    DoctorReply { checks: checks.into_iter().map(check).collect(), ok }
}

#[tonic::async_trait]
impl RepositoryService for Api {
    async fn overview(&self, request: Request<OverviewRequest>) -> Reply<OverviewReply> {
        self.read(async {
            let scope = self.engine.scope(&request.get_ref().dir).await?;
            let (world, scope) = (self.engine.fresh_world(scope.as_deref()).await, scope.as_deref());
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

    async fn init(&self, request: Request<RepositoryRequest>) -> Reply<InitReply> {
        let request = request.into_inner();
        self.change(|engine| async move {
            let done = engine.init(&caller(request.dir, request.caller)).await?;
            let [written, kept] =
                [done.written, done.kept].map(|paths| paths.iter().map(|path| convert::path(path)).collect());
            Ok(InitReply {
                written,
                kept,
                test_command: done.test_command.unwrap_or_default(),
                agents: done.agents.into_iter().map(str::to_owned).collect(),
                toolchains: convert::toolchains(&done.toolchains),
            })
        })
        .await
    }

    async fn doctor(&self, request: Request<RepositoryRequest>) -> Reply<DoctorReply> {
        let request = request.into_inner();
        self.read(async { self.engine.doctor(&caller(request.dir, request.caller)).await.map(diagnosis) })
            .await
    }

    async fn doctor_tests(&self, request: Request<RepositoryRequest>) -> Reply<DoctorReply> {
        let request = request.into_inner();
        self.read(async {
            self.engine.doctor_tests(caller(request.dir, request.caller)).await.map(diagnosis)
        })
        .await
    }

    async fn schemas(&self, _: Request<SchemasRequest>) -> Reply<SchemasReply> {
        let [config, plan] = config::schemas();
        Ok(Response::new(SchemasReply { config, plan }))
    }
}
