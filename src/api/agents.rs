//! `AgentService`.

use std::sync::Arc;

use tonic::Request;

use super::{
    Api, Reply, convert,
    enums::ApiEnum,
    jobs::shown,
    request::{caller, given},
};
use crate::{
    api::{enums::require_known, page::PageRequest},
    engine::{
        access::Operation,
        find::find_job,
        job::repair::repair,
        setup::integrate,
        supervise::{
            answer::answer,
            explain::explain,
            hook::{hook, seen},
            resume::{ResumeOptions, resume, resume_all},
            send::send,
        },
    },
    proto::{agent_service_server::AgentService, *},
    refuse,
};

#[tonic::async_trait]
impl AgentService for Api {
    async fn send(&self, request: Request<SendRequest>) -> Reply<SendReply> {
        let request = request.into_inner();
        self.change(caller(request.dir, request.caller), Operation::ControlJob, |engine, permit| async move {
            let sent = send(engine, &permit, &request.name, &request.text, request.queue).await?;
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
        self.change(caller(request.dir, request.caller), Operation::Answer, |engine, permit| async move {
            let allow = match require_known("decision", request.decision)? {
                decision::Enum::Unspecified => refuse!(BadRequest, "the decision is allow or deny"),
                decision => decision == decision::Enum::Allow,
            };
            let job =
                answer(engine, &permit, &request.name, allow, given(request.request).as_deref()).await?;
            Ok(JobReply { job: shown(engine, &job) })
        })
        .await
    }

    async fn list_attention(&self, request: Request<ListAttentionRequest>) -> Reply<ListAttentionReply> {
        let request = request.into_inner();
        self.read(async {
            let scope = self.engine.repositories.scope(&request.dir).await?;
            let items = convert::attention(&self.engine.store.world(), scope.as_deref());
            let wanted =
                PageRequest { list: "attention", size: request.page_size, token: &request.page_token };
            let page = wanted.take(items, |item| item.rank.clone())?;
            Ok(ListAttentionReply { items: page.items, next_page_token: page.next_token })
        })
        .await
    }

    async fn seen(&self, request: Request<JobRequest>) -> Reply<JobReply> {
        let request = request.into_inner();
        self.change(caller(request.dir, request.caller), Operation::ControlJob, |engine, permit| async move {
            let job = seen(engine, &permit, &request.name).await?;
            Ok(JobReply { job: shown(engine, &job) })
        })
        .await
    }

    async fn explain(&self, request: Request<JobRequest>) -> Reply<ExplainReply> {
        let request = request.into_inner();
        self.read(async {
            let job = find_job(self.engine, &caller(request.dir, request.caller), &request.name).await?;
            let why = explain(self.engine, &job).await?;
            let rules = why.results.into_iter().map(|(rule, matched)| RuleResult {
                id: rule.id,
                state: rule.state.to_string(),
                region: rule.region.to_string(),
                priority: rule.priority,
                matched,
            });
            Ok(ExplainReply {
                activity: job.activity().number(),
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
        self.change(caller(request.dir, request.caller), Operation::ControlJob, |engine, permit| async move {
            let options = ResumeOptions {
                message: request.message.clone(),
                agent: given(request.agent),
                budget: super::spending::parse_budget(request.budget)?,
            };
            if (request.all || request.repair) && (options.agent.is_some() || options.budget.is_set()) {
                refuse!(BadRequest, "`agent` and `budget` go with neither `all` nor `repair`");
            }
            let (jobs, skipped) = match request.all {
                true if !request.name.is_empty() || request.repair => {
                    refuse!(BadRequest, "`all` goes with neither a name nor `repair`")
                }
                true => resume_all(engine, &permit, &request.message).await?,
                false if request.repair => {
                    (vec![repair(engine, &permit, &request.name, request.message).await?], Vec::new())
                }
                false => (vec![resume(engine, &permit, &request.name, options).await?], Vec::new()),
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
            let caller = caller(request.dir, request.caller);
            let id = given(request.request_id);
            Ok(HookReply {
                output: hook(self.engine, &caller, &request.payload, request.integrated, id).await?,
            })
        })
        .await
    }

    async fn integrate(&self, request: Request<IntegrateRequest>) -> Reply<IntegrateReply> {
        let request = request.into_inner();
        self.change(
            caller(String::new(), request.caller),
            Operation::Integrate,
            |engine, permit| async move {
                let changed = integrate(engine, &permit, request.agent, request.remove).await?;
                Ok(IntegrateReply { changed: changed.iter().map(|path| convert::path(path)).collect() })
            },
        )
        .await
    }
}
