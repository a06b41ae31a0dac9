//! `JobService`.

use std::sync::Arc;

use tonic::Request;

use super::{
    Api, Replies, Reply, convert, enums,
    page::{PageRequest, ascending, descending},
    request::{Timeout, at_most_one, file_keys, given, jobs, request_key, unpack},
    screen, times,
};
use crate::{
    config::JobFile,
    engine::{
        Engine, Operation,
        find::find_job,
        job::{
            attach::attach,
            batch::Jobs,
            cleanup::{CleanupOptions, Selection, cleanup},
            enter::enter,
            kill::kill_many,
            launch_notes::launch_with_notes,
            launch_options::LaunchOptions,
            refresh::{fresh_job, fresh_world},
            report::report,
            sync::{SyncOptions, sync},
            trash::{cleaned_job, restore, trash},
            wait::{open_jobs, wait},
        },
        landing::{
            merge::{MergeOptions, merge},
            pr::{OpenOptions, open_pull_request},
        },
        owners::panes::Force,
        pull_request::poll::refresh_pull_requests,
        review::{
            inspect::inspected,
            printed::{note_checkpoints, note_printed},
            show::{diff, printable_prompt},
        },
        supervise::lead::note_shown,
    },
    model::{self, Name, Owner, Reason, Result, Role, Setup, refuse, text, view::wait::Until},
    proto::{job_service_server::JobService, *},
    system::clock,
};

const DEFAULT_LINES: usize = 100;

/// The job as it is now, for a reply.
pub fn shown(engine: &Engine, job: &model::job::Job) -> Option<Job> {
    Some(convert::job(&engine.state.world(), job))
}

pub fn job_reply(engine: &Engine, job: &model::job::Job) -> JobReply {
    JobReply { job: shown(engine, job), notes: Vec::new() }
}

/// `request` must be without its caller.
fn parse_launch(request: LaunchRequest) -> Result<LaunchOptions> {
    let relationship = enums::parse(request.relationship)?;
    let mut keys = file_keys(&request)?;
    keys.retain(|_, value| value != "");
    Ok(LaunchOptions {
        request: request_key(&request.request_id, &request),
        job: JobFile::from_request(keys)?,
        relationship: relationship.unwrap_or(model::job::Relationship::Subagent),
        base: given(request.base),
        branch: given(request.branch),
        after: request.after,
        starts_at: None,
        path: given(request.path).map(Into::into),
        setup: Setup {
            copy: request.copy_files,
            link: request.symlink_dirs,
            commands: request.commands,
            ..Setup::default()
        },
        derives_name: request.derive_name,
        with_changes: request.with_changes,
        auto: request.auto,
        role: Role::Author,
        fetch: request.fetch,
        land: request.land,
        land_as: enums::parse(request.land_as)?,
        follow: request.follow,
        pull_request: request.pull_request,
    })
}

fn selection(request: &CleanupRequest) -> Result<Selection> {
    let names: Vec<_> = given(request.name.clone()).into_iter().chain(request.names.clone()).collect();
    let choices = [
        (!names.is_empty()).then_some(Selection::Named(names)),
        request.all.then_some(Selection::All),
        request.merged.then_some(Selection::Merged),
        given(request.plan.clone()).map(Selection::Plan),
    ];
    let chosen = at_most_one(choices, "name, all, merged and plan")?;
    // An empty name stands for the job that the caller is in.
    Ok(chosen.unwrap_or(Selection::Named(vec![String::new()])))
}

fn trash_entry(entry: model::job::trash::TrashEntry) -> TrashEntry {
    TrashEntry {
        id: entry.id.to_string(),
        name: entry.name.to_string(),
        cause: entry.cause.to_string(),
        r#ref: entry.reference(),
        branch: entry.branch.to_string(),
        saved_at: Some(times::time(entry.saved)),
        expires_at: Some(times::time(entry.expires())),
    }
}

#[tonic::async_trait]
impl JobService for Api {
    async fn launch(&self, request: Request<LaunchRequest>) -> Reply<JobReply> {
        self.change(request, Operation::Launch, |engine, permit, request| async move {
            let (job, notes) = launch_with_notes(engine, &permit, parse_launch(request)?).await?;
            Ok(JobReply { job: shown(engine, &job), notes })
        })
        .await
    }

    async fn list_jobs(&self, request: Request<ListJobsRequest>) -> Reply<ListJobsReply> {
        let request = request.into_inner();
        self.read(async {
            let states = request.states.into_iter().map(enums::parse).collect::<Result<Vec<_>>>()?;
            let scope = self.engine.repositories.scope(&request.dir).await?;
            let world = fresh_world(self.engine, scope.as_deref()).await;
            let mut jobs = world.jobs_in(scope.as_deref());
            jobs.retain(|job| states.is_empty() || states.contains(&Some(job.state())));
            let statuses = request.statuses.into_iter().map(enums::parse).collect::<Result<Vec<_>>>()?;
            jobs.retain(|job| statuses.is_empty() || statuses.contains(&Some(world.status(job))));
            let wanted = PageRequest { list: "jobs", size: request.page_size, token: &request.page_token };
            let (page, next_page_token) = wanted.take(jobs, |job| ascending(job.serial))?;
            let jobs = if request.without_actions {
                let offers = world.offers();
                page.iter().map(|job| convert::job_without_actions(&offers, job)).collect()
            } else {
                convert::jobs(&world, page)
            };
            Ok(ListJobsReply { jobs, next_page_token })
        })
        .await
    }

    async fn get_job(&self, request: Request<JobRequest>) -> Reply<JobReply> {
        let (caller, request) = unpack(request);
        let engine = self.engine;
        self.read(async {
            let job = find_job(engine, &caller, &request.name).await?;
            note_shown(engine, &caller, &[Owner::Job(job.id)]);
            let prompt = printable_prompt(engine, &job).await?;
            let job = inspected(engine, fresh_job(engine, job).await?).await?;
            if caller.job != Some(job.id) {
                note_printed(engine, std::slice::from_ref(&job)).await;
            }
            let job = Some(convert::job_in_full(&engine.state.world(), &job, prompt));
            Ok(JobReply { job, notes: Vec::new() })
        })
        .await
    }

    async fn get_cleaned_job(&self, request: Request<JobRequest>) -> Reply<JobReply> {
        let (caller, request) = unpack(request);
        self.read(async {
            let (job, prompt) = cleaned_job(self.engine, &caller, &request.name).await?;
            let job = Some(convert::cleaned_job(&self.engine.state.world(), &job, prompt));
            Ok(JobReply { job, notes: Vec::new() })
        })
        .await
    }

    async fn capture(&self, request: Request<CaptureRequest>) -> Reply<CaptureReply> {
        let (caller, request) = unpack(request);
        self.read(async {
            let job = find_job(self.engine, &caller, &request.name).await?;
            let lines = if request.lines == 0 { DEFAULT_LINES } else { request.lines as usize };
            self.engine.panes.capture(&job, lines, request.after).await.map(screen::reply)
        })
        .await
    }

    type WatchScreenStream = Replies<CaptureReply>;

    async fn watch_screen(&self, request: Request<JobRequest>) -> Reply<Self::WatchScreenStream> {
        let (caller, request) = unpack(request);
        self.read(async {
            let job = find_job(self.engine, &caller, &request.name).await?;
            Ok(self.stream(screen::changes(self.engine, job.id, DEFAULT_LINES)))
        })
        .await
    }

    async fn attach(&self, request: Request<JobRequest>) -> Reply<AttachReply> {
        let (caller, request) = unpack(request);
        self.read(async {
            let command = attach(self.engine, &caller, &request.name).await?;
            Ok(AttachReply {
                command: text::shell_line(command.readable),
                argv: command.exact,
                pane_id: command.pane.to_string(),
            })
        })
        .await
    }

    async fn enter(&self, request: Request<JobRequest>) -> Reply<EnterReply> {
        let (caller, request) = unpack(request);
        self.read(async {
            let entrance = enter(self.engine, &caller, &request.name).await?;
            Ok(EnterReply { worktree: convert::path(&entrance.worktree), argv: entrance.argv })
        })
        .await
    }

    async fn diff(&self, request: Request<DiffRequest>) -> Reply<DiffReply> {
        let (caller, request) = unpack(request);
        self.read(async {
            let diff = diff(self.engine, &caller, &request.name, request.stat, &request.paths).await?;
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
        self.change(request, Operation::ControlJob, |engine, permit, request| async move {
            let which = jobs(request.name, request.names, request.all)?;
            let force = if request.force { Force::AtOnce } else { Force::Gently };
            let killed = kill_many(engine, &permit, which, force).await?;
            let jobs = convert::jobs(&engine.state.world(), killed.done.iter().map(|one| &*one.job));
            let had_stopped = killed.done.iter().filter(|one| one.had_stopped);
            Ok(KillReply {
                job: jobs.first().cloned(),
                already_stopped: killed.done.first().is_some_and(|one| one.had_stopped),
                had_stopped: had_stopped.map(|one| one.job.name.to_string()).collect(),
                jobs,
                skipped: convert::refusals(killed.skipped),
            })
        })
        .await
    }

    async fn cleanup(&self, request: Request<CleanupRequest>) -> Reply<CleanupReply> {
        self.change(request, Operation::ControlJob, |engine, permit, request| async move {
            let selection = selection(&request)?;
            if matches!(&selection, Selection::Named(names) if names == &[""])
                && find_job(engine, &permit, "").await.is_err()
            {
                let error = Reason::BadRequest.because("Must specify either name or all");
                return Err(error.hint("`mission jobs` lists the jobs"));
            }
            if request.forget && (request.delete_branch || !matches!(selection, Selection::Named(_))) {
                refuse!(BadRequest, "`forget` is for jobs that you name, and deletes no branch");
            }
            let options = CleanupOptions { delete_branch: request.delete_branch, forget: request.forget };
            let done = cleanup(engine, &permit, selection, options).await?;
            Ok(CleanupReply {
                cleaned: done.cleaned,
                saved: done.saved,
                notes: done.notes,
                skipped: convert::refusals(done.skipped),
                kept_branches: convert::refusals(done.kept_branches),
            })
        })
        .await
    }

    async fn list_trash(&self, request: Request<ListTrashRequest>) -> Reply<ListTrashReply> {
        let request = request.into_inner();
        self.read(async {
            let key = |entry: &model::job::trash::TrashEntry| {
                format!("{}{}", descending(entry.saved.0 as u64), entry.id)
            };
            let mut entries = trash(self.engine, &request.dir).await?;
            entries.sort_by_cached_key(key);
            let wanted = PageRequest { list: "trash", size: request.page_size, token: &request.page_token };
            let (page, next_page_token) = wanted.take(entries, key)?;
            Ok(ListTrashReply { entries: page.into_iter().map(trash_entry).collect(), next_page_token })
        })
        .await
    }

    async fn restore(&self, request: Request<RestoreRequest>) -> Reply<RestoreReply> {
        self.change(request, Operation::Restore, |engine, permit, request| async move {
            let new_name = given(request.new_name).as_deref().map(Name::parse).transpose()?;
            let (branch, job) = restore(engine, &permit, &request.name, new_name).await?;
            Ok(RestoreReply { job: job.and_then(|job| shown(engine, &job)), branch: branch.0 })
        })
        .await
    }

    async fn report(&self, request: Request<ReportRequest>) -> Reply<JobReply> {
        self.change(request, Operation::ControlJob, |engine, permit, request| async move {
            let ReportRequest { name, status, message, title, progress, artifacts, .. } = request;
            let Some(status) = enums::parse(status)? else { refuse!(BadRequest, "a report needs a status") };
            let title = given(title.trim().to_owned());
            let said =
                model::job::report::Report { status, message, title, progress, artifacts, at: clock::now() };
            let job = report(engine, &permit, &name, said).await?;
            Ok(job_reply(engine, &job))
        })
        .await
    }

    async fn wait(&self, request: Request<WaitRequest>) -> Reply<WaitReply> {
        let (caller, request) = unpack(request);
        self.read(async {
            let until = Until::parse(&request.until)?;
            let baseline = given(request.after_baseline).map(|text| text.parse()).transpose()?;
            let timeout = Timeout::parse(request.timeout)?;
            let names = match jobs(String::new(), request.names, request.all)? {
                Jobs::Named(names) => names,
                Jobs::All => open_jobs(self.engine, &caller).await?,
            };
            if request.all && names.is_empty() {
                return Ok(WaitReply { ok: true, ..WaitReply::default() });
            }
            // A first look finds the repository, so that the time for that does not count against the timeout.
            find_job(self.engine, &caller, names.first().map_or("", String::as_str)).await?;
            let _loan = self.engine.state.lend_room(caller.job).await?;
            let waited =
                timeout.bound(wait(self.engine, &caller, &names, &until, request.any, baseline)).await?;
            let shown: Vec<_> = waited.jobs.iter().map(|job| Owner::Job(job.id)).collect();
            note_shown(self.engine, &caller, &shown);
            let ids: Vec<_> = waited.jobs.iter().map(|job| job.id).collect();
            note_checkpoints(self.engine, &waited.world, &ids).await;
            Ok(WaitReply {
                job: Some(convert::job(&waited.world, &waited.last)),
                jobs: convert::jobs(&waited.world, waited.jobs.iter().map(Arc::as_ref)),
                outcome: waited.outcome,
                transition_seq: waited.seq,
                ok: waited.ok,
            })
        })
        .await
    }

    async fn sync(&self, request: Request<SyncRequest>) -> Reply<SyncReply> {
        self.change(request, Operation::ControlJob, |engine, permit, request| async move {
            let options = SyncOptions {
                by_merge: sync_strategy::Enum::Merge == enums::require_known("strategy", request.strategy)?,
                from_origin: sync_source::Enum::Origin == enums::require_known("source", request.source)?,
            };
            let synced = sync(engine, &permit, &request.name, options).await?;
            Ok(SyncReply { job: shown(engine, &synced.job), already_up_to_date: synced.was_up_to_date })
        })
        .await
    }

    async fn merge(&self, request: Request<MergeRequest>) -> Reply<MergeReply> {
        self.change(request, Operation::Merge, |engine, permit, request| async move {
            let asked = MergeOptions {
                strategy: enums::parse(request.strategy)?,
                message: given(request.message),
                into: given(request.into),
                accept: request.accept,
                cleanup: request.cleanup,
            };
            let done = merge(engine, &permit, &request.name, asked).await?;
            Ok(MergeReply {
                job: shown(engine, &done.job),
                commit: done.landing.landed.0,
                into: done.landing.target.0,
                cleaned_up: request.cleanup && done.cleanup_error.is_none(),
                cleanup_error: convert::text(done.cleanup_error),
            })
        })
        .await
    }

    async fn open_pull_request(
        &self,
        request: Request<OpenPullRequestRequest>,
    ) -> Reply<OpenPullRequestReply> {
        self.change(request, Operation::ControlJob, |engine, permit, request| async move {
            let OpenPullRequestRequest { name, title, body, draft, follow, .. } = request;
            let options = OpenOptions { title: given(title), body: given(body), draft, follow };
            let opened = open_pull_request(engine, &permit, &name, options).await?;
            let world = engine.state.world();
            Ok(OpenPullRequestReply {
                job: shown(engine, &opened.job),
                url: convert::text(world.pull_request_of(&opened.job).map(|known| &known.url)),
                warnings: opened.warnings,
            })
        })
        .await
    }

    async fn list_pull_requests(
        &self,
        request: Request<ListPullRequestsRequest>,
    ) -> Reply<ListPullRequestsReply> {
        let (caller, request) = unpack(request);
        self.read(async {
            let scope = self.engine.repositories.scope(&request.dir).await?;
            if request.refresh {
                refresh_pull_requests(self.engine, &caller, scope.as_deref()).await?;
            }
            let world = self.engine.state.world();
            let mut jobs = world.jobs_in(scope.as_deref());
            jobs.retain(|job| world.pull_request_of(job).is_some());
            let wanted = PageRequest { list: "pulls", size: request.page_size, token: &request.page_token };
            let (page, next_page_token) = wanted.take(jobs, |job| ascending(job.serial))?;
            Ok(ListPullRequestsReply { jobs: convert::jobs(&world, page), next_page_token })
        })
        .await
    }
}
