//! `JobService`.

use std::sync::Arc;

use tonic::Request;

use super::{
    Api, Reply, caller,
    convert::{self, parsed, word},
    given, within,
};
use crate::{
    clock,
    engine::{
        Engine,
        job::{cleanup::Selection, launch::Launch, merge::Merge},
    },
    model::{
        self,
        error::{Reason, Result},
        name::Name,
        settings::Setup,
        text,
        wait::Until,
    },
    proto::{job_service_server::JobService, *},
    refuse,
};

const DEFAULT_LINES: usize = 100;

/// The job as it is now, for a reply.
pub fn shown(engine: &Engine, job: &model::job::Job) -> Option<Job> {
    Some(convert::job(&engine.store.world(), job))
}

fn launch(request: LaunchRequest) -> Result<Launch> {
    Ok(Launch {
        name: Name::parse(&request.name)?,
        placement: parsed(request.placement().as_str_name()),
        mode: parsed(request.mode().as_str_name()).unwrap_or(model::settings::Mode::Vanilla),
        relationship: parsed(request.relationship().as_str_name())
            .unwrap_or(model::job::Relationship::Subagent),
        prompt: request.prompt,
        agent: given(request.agent),
        model: given(request.model),
        base: given(request.base),
        branch: given(request.branch),
        path: given(request.path).map(Into::into),
        plan_file: given(request.plan_file),
        setup: Setup {
            copy: request.copy_files,
            link: request.symlink_dirs,
            commands: request.commands,
            ..Setup::default()
        },
        touch_set: request.touch_set,
        auto: request.auto,
        fetch: request.fetch,
        land: request.land,
        repair: request.repair,
        label: request.label,
        request_id: request.request_id,
    })
}

fn selection(request: &CleanupRequest) -> Result<Selection> {
    let choices = [
        given(request.name.clone()).map(Selection::Named),
        request.all.then_some(Selection::All),
        request.merged.then_some(Selection::Merged),
        given(request.plan.clone()).map(Selection::Plan),
    ];
    let mut chosen = choices.into_iter().flatten();
    match (chosen.next(), chosen.next()) {
        (Some(_), Some(_)) => refuse!(BadRequest, "give only one of name, all, merged and plan"),
        (one, _) => Ok(one.unwrap_or(Selection::Named(String::new()))),
    }
}

#[tonic::async_trait]
impl JobService for Api {
    async fn launch(&self, request: Request<LaunchRequest>) -> Reply<JobReply> {
        let mut request = request.into_inner();
        let caller = caller(request.dir.clone(), request.caller.take());
        self.change(|engine| async move {
            Ok(JobReply { job: shown(engine, &*engine.launch(&caller, launch(request)?).await?) })
        })
        .await
    }

    async fn list_jobs(&self, request: Request<ListJobsRequest>) -> Reply<ListJobsReply> {
        let ListJobsRequest { dir, states } = request.into_inner();
        self.read(async {
            let scope = self.engine.scope(&dir).await?;
            let world = self.engine.fresh_world(scope.as_deref()).await;
            let jobs = world
                .jobs_in(scope.as_deref())
                .into_iter()
                .filter(|job| states.is_empty() || states.contains(&word!(job_state, job.state)));
            Ok(ListJobsReply { jobs: convert::jobs(&world, jobs) })
        })
        .await
    }

    async fn get_job(&self, request: Request<JobRequest>) -> Reply<JobReply> {
        let (request, engine) = (request.into_inner(), self.engine);
        self.read(async {
            let job = engine.find_job(&caller(request.dir, request.caller), &request.name).await?;
            let prompt = engine.store.prompt(job.id).await?;
            let job = engine.fresh_job(job).await?;
            Ok(JobReply { job: Some(convert::job_in_full(&engine.store.world(), &job, prompt)) })
        })
        .await
    }

    async fn capture(&self, request: Request<CaptureRequest>) -> Reply<CaptureReply> {
        let request = request.into_inner();
        self.read(async {
            let job = self.engine.find_job(&caller(request.dir, request.caller), &request.name).await?;
            let lines = if request.lines == 0 { DEFAULT_LINES } else { request.lines as usize };
            let seen = self.engine.capture(&job, lines, request.after).await?;
            Ok(CaptureReply {
                text: seen.text,
                next_seq: seen.next_seq,
                dropped: seen.dropped,
                truncated: seen.truncated,
                styled_screen: seen.styled,
            })
        })
        .await
    }

    async fn attach(&self, request: Request<JobRequest>) -> Reply<AttachReply> {
        let request = request.into_inner();
        self.read(async {
            let [readable, argv] =
                self.engine.attach(&caller(request.dir, request.caller), &request.name).await?;
            Ok(AttachReply { command: text::shell_line(readable), argv })
        })
        .await
    }

    async fn diff(&self, request: Request<DiffRequest>) -> Reply<DiffReply> {
        let request = request.into_inner();
        self.read(async {
            let job = self.engine.find_job(&caller(request.dir, request.caller), &request.name).await?;
            let diff = self.engine.diff(&job, request.stat, &request.paths).await?;
            Ok(DiffReply {
                diff: diff.text,
                truncated: diff.truncated,
                files_changed: diff.files,
                insertions: diff.insertions,
                deletions: diff.deletions,
            })
        })
        .await
    }

    async fn kill(&self, request: Request<KillRequest>) -> Reply<KillReply> {
        let request = request.into_inner();
        self.change(|engine| async move {
            let (job, already_stopped) =
                engine.kill(&caller(request.dir, request.caller), &request.name, request.force).await?;
            Ok(KillReply { job: shown(engine, &job), already_stopped })
        })
        .await
    }

    async fn cleanup(&self, request: Request<CleanupRequest>) -> Reply<CleanupReply> {
        let request = request.into_inner();
        self.change(|engine| async move {
            let (selection, caller) = (selection(&request)?, caller(request.dir, request.caller));
            if matches!(&selection, Selection::Named(name) if name.is_empty())
                && engine.find_job(&caller, "").await.is_err()
            {
                refuse!(BadRequest, "Must specify either name or all\nhint: `mission jobs` lists the jobs");
            }
            let done = engine.cleanup(&caller, selection, request.delete_branch).await?;
            Ok(CleanupReply {
                cleaned: done.cleaned,
                saved: done.saved,
                skipped: convert::refusals(done.skipped),
                kept_branches: convert::refusals(done.kept_branches),
            })
        })
        .await
    }

    async fn list_trash(&self, request: Request<ListTrashRequest>) -> Reply<ListTrashReply> {
        let entry = |entry: model::trash::TrashEntry| TrashEntry {
            id: entry.id.to_string(),
            name: entry.name.to_string(),
            cause: entry.cause.to_string(),
            r#ref: entry.reference(),
            branch: entry.branch.to_string(),
            saved_at: Some(convert::time(entry.saved)),
            expires_at: Some(convert::time(entry.expires())),
        };
        self.read(async {
            Ok(ListTrashReply {
                entries: self.engine.trash(&request.get_ref().dir).await?.into_iter().map(entry).collect(),
            })
        })
        .await
    }

    async fn restore(&self, request: Request<RestoreRequest>) -> Reply<RestoreReply> {
        let request = request.into_inner();
        self.change(|engine| async move {
            let new_name = given(request.new_name).as_deref().map(Name::parse).transpose()?;
            let (branch, job) =
                engine.restore(&caller(request.dir, request.caller), &request.name, new_name).await?;
            Ok(RestoreReply { job: job.and_then(|job| shown(engine, &job)), branch: branch.0 })
        })
        .await
    }

    async fn report(&self, request: Request<ReportRequest>) -> Reply<JobReply> {
        let request = request.into_inner();
        self.change(|engine| async move {
            let status = parsed(request.status().as_str_name())
                .ok_or_else(|| Reason::BadRequest.because("a report needs a status"))?;
            let ReportRequest { message, progress, artifacts, .. } = request;
            let report = model::report::Report { status, message, progress, artifacts, at: clock::now() };
            Ok(JobReply {
                job: shown(
                    engine,
                    &*engine.report(&caller(request.dir, request.caller), &request.name, report).await?,
                ),
            })
        })
        .await
    }

    async fn wait(&self, request: Request<WaitRequest>) -> Reply<WaitReply> {
        let request = request.into_inner();
        self.read(async {
            let (until, baseline) = (
                Until::parse(&request.until)?,
                given(request.after_baseline).map(|text| text.parse()).transpose()?,
            );
            let caller = caller(request.dir, request.caller);
            // Finding the repository is no part of the wait.
            self.engine.find_job(&caller, request.names.first().map_or("", String::as_str)).await?;
            let waited = within(
                request.timeout,
                self.engine.wait(&caller, &request.names, &until, request.any, baseline),
            )
            .await?;
            let (job, jobs) = (
                convert::job(&waited.world, &waited.last),
                convert::jobs(&waited.world, waited.jobs.iter().map(Arc::as_ref)),
            );
            Ok(WaitReply {
                outcome: waited.outcome,
                transition_seq: waited.seq,
                job: Some(job),
                jobs,
                ok: waited.ok,
            })
        })
        .await
    }

    async fn sync(&self, request: Request<SyncRequest>) -> Reply<SyncReply> {
        let request = request.into_inner();
        let (by_merge, from_origin) =
            (request.strategy() == sync_strategy::Enum::Merge, request.source() == sync_source::Enum::Origin);
        self.change(|engine| async move {
            let (job, already_up_to_date) = engine
                .sync(&caller(request.dir, request.caller), &request.name, by_merge, from_origin)
                .await?;
            Ok(SyncReply { job: shown(engine, &job), already_up_to_date })
        })
        .await
    }

    async fn merge(&self, request: Request<MergeRequest>) -> Reply<MergeReply> {
        let request = request.into_inner();
        let (strategy, accept, cleanup) =
            (parsed(request.strategy().as_str_name()), request.accept, request.cleanup);
        let merge =
            Merge { strategy, message: given(request.message), into: given(request.into), accept, cleanup };
        self.change(|engine| async move {
            let done = engine.merge(&caller(request.dir, request.caller), &request.name, merge).await?;
            Ok(MergeReply {
                job: shown(engine, &done.job),
                commit: done.landing.landed.0,
                into: done.landing.target.0,
                cleaned_up: cleanup && done.cleanup_error.is_none(),
                cleanup_error: convert::text(done.cleanup_error),
            })
        })
        .await
    }

    async fn open_pull_request(
        &self,
        request: Request<OpenPullRequestRequest>,
    ) -> Reply<OpenPullRequestReply> {
        let request = request.into_inner();
        self.change(|engine| async move {
            let caller = caller(request.dir, request.caller);
            let job = engine
                .open_pull_request(&caller, &request.name, &request.title, &request.body, request.draft)
                .await?;
            Ok(OpenPullRequestReply {
                job: shown(engine, &job),
                url: convert::text(job.pull_request.as_ref().map(|known| &known.url)),
            })
        })
        .await
    }

    async fn list_pull_requests(
        &self,
        request: Request<ListPullRequestsRequest>,
    ) -> Reply<ListPullRequestsReply> {
        let request = request.into_inner();
        self.read(async {
            let scope = self.engine.scope(&request.dir).await?;
            if request.refresh {
                self.engine
                    .refresh_pull_requests(&caller(request.dir, request.caller), scope.as_deref())
                    .await?;
            }
            let world = self.engine.store.world();
            let jobs = world
                .jobs_in(scope.as_deref())
                .into_iter()
                .filter(|job| world.pull_request_of(job).is_some());
            Ok(ListPullRequestsReply { jobs: convert::jobs(&world, jobs) })
        })
        .await
    }
}
