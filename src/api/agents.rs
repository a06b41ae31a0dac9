//! `AgentService`.

use std::sync::Arc;

use tonic::Request;

use super::{
    Api, Reply, convert,
    enums::{ApiEnum, require_known},
    jobs::{job_reply, shown},
    page::PageRequest,
    request::{caller, given, jobs, unpack},
};
use crate::{
    engine::{
        Operation, Permit,
        find::find_job,
        job::batch::Jobs,
        review::printed::note_checkpoints,
        setup::integrate,
        supervise::{
            answer::answer,
            explain::explain,
            hook::{hook, seen},
            resume::{ResumeOptions, resume_all, resume_named},
            send::{drop_messages, send},
        },
    },
    model::{agent::dialog::Answer, refuse},
    proto::{agent_service_server::AgentService, *},
};

#[tonic::async_trait]
impl AgentService for Api {
    async fn send(&self, request: Request<SendRequest>) -> Reply<SendReply> {
        self.change(request, Operation::ControlJob, |engine, permit, request| async move {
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

    async fn drop_messages(&self, request: Request<DropMessagesRequest>) -> Reply<JobReply> {
        self.change(request, Operation::ControlJob, |engine, permit, request| async move {
            let number = (request.number > 0).then_some(request.number as usize);
            let job = drop_messages(engine, &permit, &request.name, number).await?;
            Ok(job_reply(engine, &job))
        })
        .await
    }

    async fn answer(&self, request: Request<AnswerRequest>) -> Reply<JobReply> {
        self.change(request, Operation::Answer, |engine, permit, request| async move {
            let said = match require_known("decision", request.decision)? {
                decision::Enum::Unspecified => {
                    refuse!(BadRequest, "the decision is allow, always, deny or reply")
                }
                decision::Enum::Reply => Answer::Reply { options: request.options, own_words: request.text },
                _ if !request.options.is_empty() => refuse!(BadRequest, "options go only with a reply"),
                decision::Enum::Deny => Answer::Deny { reason: request.text },
                _ if !request.text.is_empty() => {
                    refuse!(BadRequest, "text goes only with a denial or a reply")
                }
                decision::Enum::Allow => Answer::Allow,
                decision::Enum::Always => Answer::AllowAlways,
            };
            let job = answer(engine, &permit, &request.name, said, given(request.request).as_deref()).await?;
            Ok(job_reply(engine, &job))
        })
        .await
    }

    async fn list_attention(&self, request: Request<ListAttentionRequest>) -> Reply<ListAttentionReply> {
        let request = request.into_inner();
        self.read(async {
            let scope = self.engine.repositories.scope(&request.dir).await?;
            let world = self.engine.state.world();
            let items = convert::attention(&world, scope.as_deref());
            let wanted =
                PageRequest { list: "attention", size: request.page_size, token: &request.page_token };
            let (items, next_page_token) = wanted.take(items, |item| item.rank.clone())?;
            let ids: Vec<_> = items.iter().filter_map(|item| item.job_id.parse().ok()).collect();
            note_checkpoints(self.engine, &world, &ids).await;
            Ok(ListAttentionReply { items, next_page_token })
        })
        .await
    }

    async fn seen(&self, request: Request<JobRequest>) -> Reply<JobReply> {
        self.change(request, Operation::ControlJob, |engine, permit, request| async move {
            let job = seen(engine, &permit, &request.name).await?;
            Ok(job_reply(engine, &job))
        })
        .await
    }

    async fn explain(&self, request: Request<JobRequest>) -> Reply<ExplainReply> {
        let (caller, request) = unpack(request);
        self.read(async {
            let job = find_job(self.engine, &caller, &request.name).await?;
            let why = explain(self.engine, &job).await?;
            let rules = why.results.into_iter().map(|(rule, matched)| RuleResult {
                id: rule.id,
                state: rule.state.to_string(),
                region: rule.region.to_string(),
                priority: rule.priority,
                matched,
            });
            Ok(ExplainReply {
                activity: job.agent.activity().number(),
                rules: rules.collect(),
                winner: why.winner.unwrap_or_default(),
                overruled_by_hooks: why.overruled_by_hooks,
                last_hook: convert::text(job.agent.run().and_then(|run| run.signals.last_hook.as_ref())),
                title: why.evidence.title,
                progress: why.evidence.progress,
                status: why.evidence.status,
            })
        })
        .await
    }

    async fn resume(&self, request: Request<ResumeRequest>) -> Reply<ResumeReply> {
        self.change(request, Operation::ControlJob, |engine, permit, request| async move {
            let options = ResumeOptions {
                message: request.message.clone(),
                agent: given(request.agent),
                budget: super::spending::parse_budget(request.budget)?,
            };
            if (request.all || request.repair) && (options.agent.is_some() || options.budget.is_set()) {
                refuse!(BadRequest, "`agent` and `budget` go with neither `all` nor `repair`");
            }
            let resumed = match jobs(request.name, request.names, request.all)? {
                Jobs::All if request.repair => refuse!(BadRequest, "`repair` is for jobs that you name"),
                Jobs::All => resume_all(engine, &permit, &request.message).await?,
                Jobs::Named(names) => resume_named(engine, &permit, names, options, request.repair).await?,
            };
            Ok(ResumeReply {
                jobs: convert::jobs(&engine.state.world(), resumed.done.iter().map(Arc::as_ref)),
                skipped: convert::refusals(resumed.skipped),
            })
        })
        .await
    }

    async fn hook(&self, request: Request<HookRequest>) -> Reply<HookReply> {
        let (caller, request) = unpack(request);
        // It ends with its client, as a permission hook that has gone must not be answered.
        self.read(async {
            let id = given(request.request_id);
            Ok(HookReply {
                output: hook(self.engine, &caller, &request.payload, request.integrated, id, &self.stopping)
                    .await?,
            })
        })
        .await
    }

    async fn integrate(&self, request: Request<IntegrateRequest>) -> Reply<IntegrateReply> {
        let request = request.into_inner();
        self.to_the_end(|engine| async move {
            let permit =
                Permit::request(engine, caller(String::new(), request.caller), Operation::Integrate)?;
            let changed = integrate(engine, &permit, request.agent, request.remove).await?;
            Ok(IntegrateReply { changed: convert::paths(&changed) })
        })
        .await
    }
}
