//! `AgentService`.

use std::sync::Arc;

use tonic::Request;

use super::{
    Api, Reply, caller,
    convert::{self, word},
    given,
    jobs::shown,
};
use crate::{
    proto::{agent_service_server::AgentService, *},
    refuse,
};

#[tonic::async_trait]
impl AgentService for Api {
    async fn send(&self, request: Request<SendRequest>) -> Reply<SendReply> {
        let request = request.into_inner();
        self.change(|engine| async move {
            let sent = engine
                .send(&caller(request.dir, request.caller), &request.name, &request.text, request.queue)
                .await?;
            Ok(SendReply {
                job: shown(engine, &sent.job),
                queued: sent.queued,
                confirmed: sent.confirmed,
                wait_baseline: sent.baseline.to_string(),
            })
        })
        .await
    }

    async fn answer(&self, request: Request<AnswerRequest>) -> Reply<JobReply> {
        let request = request.into_inner();
        self.change(|engine| async move {
            let allow = match request.decision() {
                decision::Enum::Unspecified => refuse!(BadRequest, "the decision is allow or deny"),
                decision => decision == decision::Enum::Allow,
            };
            let job = engine
                .answer(
                    &caller(request.dir, request.caller),
                    &request.name,
                    allow,
                    given(request.request).as_deref(),
                )
                .await?;
            Ok(JobReply { job: shown(engine, &job) })
        })
        .await
    }

    async fn list_attention(&self, request: Request<ListAttentionRequest>) -> Reply<ListAttentionReply> {
        self.read(async {
            let scope = self.engine.scope(&request.get_ref().dir).await?;
            Ok(ListAttentionReply { items: convert::attention(&self.engine.store.world(), scope.as_deref()) })
        })
        .await
    }

    async fn seen(&self, request: Request<JobRequest>) -> Reply<JobReply> {
        let request = request.into_inner();
        self.change(|engine| async move {
            Ok(JobReply {
                job: shown(engine, &*engine.seen(&caller(request.dir, request.caller), &request.name).await?),
            })
        })
        .await
    }

    async fn explain(&self, request: Request<JobRequest>) -> Reply<ExplainReply> {
        let request = request.into_inner();
        self.read(async {
            let job = self.engine.find_job(&caller(request.dir, request.caller), &request.name).await?;
            let why = self.engine.explain(&job).await?;
            let rules = why.results.into_iter().map(|(rule, matched)| RuleResult {
                id: rule.id,
                state: rule.state.to_string(),
                region: rule.region.to_string(),
                priority: rule.priority,
                matched,
            });
            Ok(ExplainReply {
                activity: word!(activity, job.activity()),
                rules: rules.collect(),
                winner: why.winner.unwrap_or_default(),
                overruled_by_hooks: why.overruled_by_hooks,
                last_hook: convert::text(job.run.as_ref().and_then(|run| run.signals.last_hook.as_ref())),
                title: why.evidence.title,
                progress: why.evidence.progress,
                status: why.evidence.status,
            })
        })
        .await
    }

    async fn resume(&self, request: Request<ResumeRequest>) -> Reply<ResumeReply> {
        let request = request.into_inner();
        self.change(|engine| async move {
            let caller = caller(request.dir, request.caller);
            let (jobs, skipped) = match request.all {
                true if !request.name.is_empty() || request.repair => {
                    refuse!(BadRequest, "`all` goes with neither a name nor `repair`")
                }
                false if request.repair => {
                    (vec![engine.repair(&caller, &request.name, request.message).await?], Vec::new())
                }
                true => engine.resume_all(&caller, &request.message).await?,
                false => (vec![engine.resume(&caller, &request.name, &request.message).await?], Vec::new()),
            };
            Ok(ResumeReply {
                jobs: convert::jobs(&engine.store.world(), jobs.iter().map(Arc::as_ref)),
                skipped: convert::refusals(skipped),
            })
        })
        .await
    }

    async fn hook(&self, request: Request<HookRequest>) -> Reply<HookReply> {
        let request = request.into_inner();
        // As a wait: a permission hook that has gone must not be answered.
        self.read(async {
            Ok(HookReply {
                output: self
                    .engine
                    .hook(&caller(request.dir, request.caller), &request.payload, request.integrated)
                    .await?,
            })
        })
        .await
    }

    async fn integrate(&self, request: Request<IntegrateRequest>) -> Reply<IntegrateReply> {
        let request = request.into_inner();
        self.change(|engine| async move {
            let changed = engine
                .integrate(&caller(String::new(), request.caller), request.agent, request.remove)
                .await?;
            Ok(IntegrateReply { changed: changed.iter().map(|path| convert::path(path)).collect() })
        })
        .await
    }
}
