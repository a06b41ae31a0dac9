//! The model's jobs and plans as messages.

use std::{
    cmp::Reverse,
    path::{Path, PathBuf},
};

use super::{
    enums::ApiEnum,
    page::{ascending, descending},
    spending,
    times::time,
};
use crate::{
    engine::Skipped,
    model::{
        Blocker, Detected, Dialog, DialogKind, FailureKind, Job, JobId, JobState, LandAs, Plan, PullRequest,
        World,
        concerns::concern::Concern,
        job::{Attempt, report::Report, review::Submission},
        rules::{blocker::Limit, checkpoint::Checkpoint, radar::is_on_radar, reviewers::review_requests},
        usage::Total,
        view::{
            action::{Action, Subject, next_commands},
            attention::Item,
            offers::Offers,
            wait::Baseline,
        },
    },
    proto,
    system::clock,
    toolchain,
};

/// Keeps a reply within what clients take, whatever a job has changed.
const MAX_FILES: usize = 1000;

/// A listing names this many of each job's uncommitted files.
const MAX_UNCOMMITTED: usize = 20;

/// And this many characters of each queued message.
const MAX_QUEUED_CHARS: usize = 2000;

pub fn path(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

pub fn paths(paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|one| path(one)).collect()
}

/// Empty for `None`.
pub fn text(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn count(number: usize) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

pub fn files(paths: &[String]) -> Vec<String> {
    paths.iter().take(MAX_FILES).cloned().collect()
}

/// A job that is gone is left out.
pub fn names(world: &World, ids: &[JobId]) -> Vec<String> {
    ids.iter().filter_map(|id| world.jobs.get(id)).map(|job| job.name.to_string()).collect()
}

pub fn refusals(skipped: Vec<Skipped>) -> Vec<proto::Refusal> {
    let convert = |Skipped { name, error }| proto::Refusal {
        name,
        reason: error.reason.to_string(),
        message: error.to_string(),
    };
    skipped.into_iter().map(convert).collect()
}

pub fn job(world: &World, job: &Job) -> proto::Job {
    job_with(&world.offers(), job)
}

/// It shows the job as this world has it, if it does, as the wait baseline is this world's too.
fn job_with(offers: &Offers, job: &Job) -> proto::Job {
    let job = offers.world.jobs.get(&job.id).map_or(job, AsRef::as_ref);
    proto::Job { actions: actions(&offers.for_job(job)), ..job_without_actions(offers, job) }
}

#[expect(clippy::too_many_lines, reason = "it has one line for each field of the message")]
pub fn job_without_actions(offers: &Offers, job: &Job) -> proto::Job {
    let world = offers.world;
    let spec = &job.spec;
    let workspace = job.workspace.as_ref();
    let run = job.agent.run();
    let notice = world.attention_of(job);
    let lineage = spec.lineage.as_ref();
    let submission = job.submission();
    let uncommitted = submission.map_or(&[][..], |work| &work.uncommitted);
    let blocker = world.blocker(job, &offers.capacity);
    let parked = offers.capacity.wait_of(job);
    let landing = job.work.landing();
    let merged_into = landing.filter(|_| job.state() == JobState::Merged).map(|landing| &landing.target);
    let permission = job.agent.dialog().filter(|dialog| dialog.kind == DialogKind::Permission);
    let queue =
        job.agent.sent_messages().map(|message| message.text.chars().take(MAX_QUEUED_CHARS).collect());
    let findings = world.findings_about(job).filter(|_| is_on_radar(job));
    let land_as = match job.work.proposal() {
        Some(_) => LandAs::Pr,
        None => job.work.request().map_or(spec.settings.land_as, |request| request.land_as),
    };
    let unless_no_changes = |commit| if job.has_no_changes() { String::new() } else { text(commit) };
    proto::Job {
        id: job.id.to_string(),
        name: job.name.to_string(),
        state: job.state().number(),
        activity: job.agent.activity().number(),
        attention: notice.as_ref().map_or(0, |notice| notice.level.number()),
        attention_reason: text(notice.map(|notice| notice.reason)),
        branch: text(workspace.map(|own| &own.branch)),
        worktree: text(workspace.filter(|_| !job.is_worktree_removed()).map(|own| own.path.display())),
        tmux_target: text(job.agent.pane().map(|pane| &pane.target)),
        pane_id: text(job.agent.pane().map(|pane| &pane.id)),
        tmux_socket: path(&job.terminal.socket),
        exit_code: run.and_then(|run| run.exit.as_ref()?.code()),
        wait_baseline: Baseline { job: job.id, seq: world.seq }.to_string(),
        repository: path(&job.repo.checkout),
        agent: spec.agent.name.clone(),
        model: text(spec.options.model.as_ref()),
        mode: spec.options.mode.number(),
        placement: spec.settings.placement.number(),
        auto: spec.settings.auto,
        label: spec.options.label.clone(),
        plan_id: text(job.plan()),
        depends_on: names(world, job.depends_on())
            .into_iter()
            .chain(job.backlog.after().iter().map(|other| other.name.to_string()))
            .collect(),
        asleep: job.agent.is_asleep(),
        priority: job.member.as_ref().map_or(0, |member| member.priority),
        touch_set: spec.options.touch_set.clone(),
        base_commit: text(workspace.map(|own| &own.base)),
        target_branch: text(merged_into.or(job.target())),
        land_as: land_as.number(),
        proposed: world.is_proposed(job),
        issue: spec.options.issue.unwrap_or_default(),
        pinned_commit: unless_no_changes(
            job.ticket().map(|ticket| &ticket.commit).or(landing.map(|landing| &landing.taken)),
        ),
        landed_commit: unless_no_changes(landing.map(|landing| &landing.landed)),
        concerns: submission.map(|work| concerns(&work.concerns)).unwrap_or_default(),
        commit: text(submission.and_then(Submission::own_commit)),
        uncommitted_files: uncommitted.iter().take(MAX_UNCOMMITTED).cloned().collect(),
        uncommitted_count: count(uncommitted.len()),
        lands: job.work.request().is_some() && world.live_plan_of(job).is_none(),
        parked_until: parked.as_ref().map(|(until, _)| time(*until)),
        parked_reason: text(parked.map(|(_, reason)| reason)),
        usage: job.attempts.usage().map(spending::usage),
        quotas: spending::quotas(job.spending.meter()),
        budget: spending::budget(job.spending.budget()),
        sandbox: spec.settings.unattended.sandbox,
        fallback: spec.settings.unattended.fallback.clone(),
        reviews: text(job.role.reviews()),
        review: text(world.review_status(job)),
        draft_comments: count(job.work.review().drafts.len()),
        resolved: files(&landing.map(|landing| landing.resolved()).unwrap_or_default()),
        left_out: super::gate::left_out(landing.into_iter().flat_map(|landing| landing.left_out())),
        reverted_by: landing.and_then(|landing| landing.reverter()).unwrap_or_default(),
        repair_waits_for: if let Some(Blocker::Limit(Limit::Repair(other))) = &blocker {
            other.name.to_string()
        } else {
            String::new()
        },
        status_reason: text(blocker.map(|blocker| blocker.describe(clock::now()))),
        attempt: job.attempts.number(),
        repairs: job.work.repairs(),
        report: job.attempts.report().map(|said| report(job, said)),
        needs_review: !review_requests(job).is_empty(),
        checkpoint: job.checkpoint().or(job.hold()).map(|open| checkpoint(offers, &open, world.plan_of(job))),
        port: job.agent.port().unwrap_or_default().into(),
        parent: text(lineage.map(|lineage| lineage.parent)),
        root: text(lineage.map(|lineage| lineage.root)),
        relationship: lineage.map_or(0, |lineage| lineage.relationship.number()),
        agent_session: text(run.and_then(|run| run.signals.session.as_ref())),
        last_message: text(run.map(|run| &run.signals.last_message)),
        permission_request: text(permission.map(|dialog| &dialog.text)),
        queued_messages: count(job.agent.outbox().len()),
        queue: queue.collect(),
        dialog: job.agent.dialog().map(dialog),
        status: world.status(job).number(),
        workdir: text(spec.options.workdir.as_ref()),
        pull_request: world.pull_request_of(job).map(pull_request),
        stage: world.stage(job, clock::now()).number(),
        radar: findings.map(|finding| finding.describe(job.id, world)).collect(),
        created_at: Some(time(job.created)),
        started_at: run.map(|run| time(run.started)),
        state_since: Some(time(job.state_since)),
        toolchains: toolchains(&toolchain::unless_provided(
            &spec.settings.setup.toolchains,
            workspace.map_or(&[], |own| &own.provided),
        )),
        warnings: workspace.map(|own| own.warnings.clone()).unwrap_or_default(),
        trial: trial(world, job),
        ..proto::Job::default()
    }
}

fn trial(world: &World, job: &Job) -> Option<proto::Trial> {
    let result = world.trial_result(job)?;
    let account = job.trial().filter(|trial| trial.result == result).map(|trial| &trial.account);
    Some(proto::Trial { result: result.number(), message: text(account) })
}

/// With what is too large for a listing.
pub fn job_in_full(world: &World, own: &Job, prompt: String) -> proto::Job {
    let own = world.jobs.get(&own.id).map_or(own, AsRef::as_ref);
    let attempts = own.attempts.iter().map(|one| attempt(own, one)).collect();
    proto::Job { prompt, attempts, ..job(world, own) }
}

/// For a job that is in the trash. It has no pane or worktree, and takes no action.
pub fn cleaned_job(world: &World, job: &Job, prompt: String) -> proto::Job {
    let mut full = job_in_full(world, job, prompt);
    full.worktree.clear();
    full.tmux_target.clear();
    full.pane_id.clear();
    full.actions.clear();
    if let Some(open) = &mut full.checkpoint {
        open.actions.clear();
        open.next.clear();
    }
    full
}

fn dialog(open: &Dialog) -> proto::Dialog {
    let question = open.question();
    let options = question.iter().flat_map(|question| &question.options).map(|option| proto::DialogOption {
        label: option.label.clone(),
        description: option.description.clone(),
    });
    proto::Dialog {
        text: open.prompt().to_owned(),
        diff: open.details.diff.clone(),
        always: text(open.details.always.as_ref().map(|offer| &offer.grants)),
        options: options.collect(),
        multiple: question.is_some_and(|question| question.multiple),
        questions_left: count(open.questions_left()),
    }
}

fn actions(offered: &[Action]) -> Vec<proto::Action> {
    let convert = |action: &Action| {
        let (job, plan) = match action.subject {
            Subject::Job(job, plan) => (Some(job), plan),
            Subject::Plan(plan) => (None, Some(plan)),
        };
        proto::Action {
            kind: action.kind.number(),
            label: action.label().to_owned(),
            command: action.command(),
            job_id: text(job.map(|job| job.id)),
            plan_id: text(plan.map(|plan| plan.id)),
            request: text(action.request()),
            read_only: action.kind.is_read_only(),
            needs_text: action.kind.needs_text(),
            resumes: action.resumes(),
            commit: text(action.commit()),
            accepts: action.accepts(),
        }
    };
    offered.iter().map(convert).collect()
}

fn attempt(job: &Job, attempt: &Attempt) -> proto::Attempt {
    let has_work = attempt.number < job.attempts.number() || !job.has_no_changes();
    proto::Attempt {
        number: attempt.number,
        usage: Total::of([attempt.usage]).map(spending::usage),
        limits: attempt.limits,
        faults: attempt.faults,
        cause: attempt.cause.number(),
        agent: attempt.agent.clone(),
        model: text(attempt.model.as_ref()),
        started_at: Some(time(attempt.started)),
        ended_at: attempt.ended.map(time),
        report: attempt.report.as_ref().map(|said| report(job, said)),
        failure_kind: attempt.failure.as_ref().map_or(0, |failure| failure.kind.number()),
        failure: text(attempt.failure.as_ref().map(|failure| &failure.message)),
        commit: text(attempt.commit.as_ref().filter(|_| has_work)),
    }
}

fn report(job: &Job, report: &Report) -> proto::Report {
    proto::Report {
        title: text(report.title.as_ref()),
        status: report.status.number(),
        message: report.message.clone(),
        progress: report.progress,
        artifacts: report.artifacts.clone(),
        timestamp: Some(time(report.at)),
        job_id: job.id.to_string(),
        job_name: job.name.to_string(),
    }
}

pub fn jobs<'a>(world: &World, jobs: impl IntoIterator<Item = &'a Job>) -> Vec<proto::Job> {
    let offers = world.offers();
    jobs.into_iter().map(|job| job_with(&offers, job)).collect()
}

pub fn concerns(found: &[Concern]) -> Vec<proto::Concern> {
    let convert = |one: &Concern| proto::Concern {
        kind: one.kind.number(),
        path: one.path.clone(),
        message: one.message.clone(),
    };
    found.iter().map(convert).collect()
}

pub fn toolchains(detected: &[Detected]) -> Vec<proto::Toolchain> {
    let convert = |one: &Detected| proto::Toolchain {
        name: one.name.clone(),
        dir: one.dir.clone(),
        install: text(one.install.as_ref()),
    };
    detected.iter().map(convert).collect()
}

fn checkpoint(offers: &Offers, open: &Checkpoint, plan: Option<&Plan>) -> proto::Checkpoint {
    let offered = offers.for_checkpoint(open, plan);
    let touchset = open.failure.filter(|failure| failure.kind == FailureKind::Touchset);
    let conflict = open.failure.filter(|failure| failure.kind != FailureKind::Touchset);
    let strayed = touchset.and(open.job);
    let submission = open.commit.and(open.job).and_then(Job::submission);
    proto::Checkpoint {
        commit: text(submission.map_or(open.commit, Submission::own_commit)),
        uncommitted_files: submission.map(|work| files(&work.uncommitted)).unwrap_or_default(),
        concerns: submission.map(|work| concerns(&work.concerns)).unwrap_or_default(),
        difference: text(submission.and_then(|work| Some(&work.difference.as_ref()?.patch))),
        kind: open.kind.number(),
        job_name: text(open.job.map(|job| &job.name)),
        failure_kind: open.failure.map_or(0, |failure| failure.kind.number()),
        message: open.message.to_owned(),
        touch_set_violations: touchset.map(|failure| files(&failure.files)).unwrap_or_default(),
        touch_set_patterns: strayed.map(|job| job.spec.options.touch_set.clone()).unwrap_or_default(),
        conflict_files: conflict.map(|failure| files(&failure.files)).unwrap_or_default(),
        conflicts_with: open.failure.map(|failure| failure.collides_with.clone()).unwrap_or_default(),
        log_tail: text(open.failure.map(|failure| &failure.log_tail)),
        failed_tests: open.failure.map(|failure| failure.tests.clone()).unwrap_or_default(),
        next: next_commands(&offered),
        actions: actions(&offered),
    }
}

fn pull_request(known: &PullRequest) -> proto::PullRequest {
    let facts = known.facts.as_ref().map(|(facts, _)| facts);
    let following = known.following.as_ref();
    let withheld = following.iter().flat_map(|following| &following.withheld);
    proto::PullRequest {
        followed: following.is_some(),
        rounds: following.map_or(0, |following| following.rounds),
        max_rounds: following.map_or(0, |following| following.settings.rounds),
        waits: text(following.and_then(|following| following.wait.as_ref()).filter(|_| known.is_open())),
        withheld_comments: withheld.map(|comment| comment.describe()).collect(),
        url: known.url.clone(),
        state: text(facts.map(|facts| &facts.words.state)),
        head: text(facts.map(|facts| &facts.head)),
        draft: facts.is_some_and(|facts| facts.draft),
        mergeable: text(facts.map(|facts| &facts.words.mergeable)),
        merge_state: text(facts.map(|facts| &facts.words.merge_state)),
        checks: text(facts.map(|facts| facts.checks)),
        review: text(facts.map(|facts| &facts.words.review)),
        status: text(facts.map(|facts| facts.status)),
        mergeability: text(facts.map(|facts| facts.mergeability)),
        approval: text(facts.map(|facts| facts.approval)),
        approved: facts.is_some_and(|facts| facts.words.review == "APPROVED"),
        refreshed_at: known.facts.as_ref().map(|(_, at)| time(*at)),
        error: text(known.error.as_ref()),
        remark: text(facts.and_then(|facts| facts.remark.as_ref())),
        ready_until: known.ready_until().map(time),
    }
}

pub fn plan(world: &World, plan: &Plan) -> proto::Plan {
    let offers = world.offers();
    let open = world.checkpoints(plan);
    let checkpoints = open.iter().map(|open| checkpoint(&offers, open, Some(plan))).collect();
    proto::Plan { jobs: jobs(world, world.jobs_of(plan)), checkpoints, ..plan_without_jobs(world, plan) }
}

/// It has only the checkpoint that belongs to no job.
pub fn plan_without_jobs(world: &World, plan: &Plan) -> proto::Plan {
    let offers = world.offers();
    let recipe = &plan.settings.recipe;
    let own_checkpoint = world.own_checkpoint(plan).map(|open| checkpoint(&offers, &open, Some(plan)));
    let asks = |job: &Job| {
        !job.settings().auto && !job.settings().unattended.sandbox && !job.spec.agent.auto_args.is_empty()
    };
    proto::Plan {
        id: plan.id.to_string(),
        name: plan.name.to_string(),
        state: plan.state.number(),
        mode: plan.mode.number(),
        finish: plan.finish.number(),
        base_branch: text(plan.base_branch.as_ref()),
        integration_branch: plan.branch.to_string(),
        jobs: Vec::new(),
        checkpoints: Vec::from_iter(own_checkpoint),
        actions: actions(&offers.for_plan(plan)),
        test_command: recipe.command_line(),
        test_command_detected: recipe.written().is_none(),
        max_parallel: count(plan.settings.max_parallel),
        max_waiting: count(plan.settings.unattended.max_waiting),
        usage: world.usage_of(plan).map(spending::usage),
        budget: spending::budget(plan.budget_use.budget),
        standstill: text(world.standstill(plan)),
        asks_permissions: world.jobs_of(plan).any(asks),
        test_runs: plan.test_runs,
        pr_url: text(plan.pull_request.as_ref()),
        error: text(plan.failure.as_ref().filter(|_| !plan.state.is_live()).map(|failure| &failure.message)),
        repository: path(&plan.repo.checkout),
        created_at: Some(time(plan.created)),
        toolchains: toolchains(&plan.settings.setup.toolchains),
    }
}

pub fn attention(world: &World, git_dir: Option<&Path>) -> Vec<proto::AttentionItem> {
    let offers = world.offers();
    world.attention(git_dir).into_iter().map(|item| attention_item(&offers, item)).collect()
}

pub fn attention_as_json(world: &World, item: &Item) -> serde_json::Value {
    let holds_up = item.job.map_or(item.holds_up, |job| world.dependants(job).len());
    let item = Item { notice: item.notice.clone(), holds_up, ..*item };
    serde_json::json!(attention_item(&world.offers(), item))
}

fn attention_item(offers: &Offers, item: Item) -> proto::AttentionItem {
    let offered = offers.for_item(&item);
    let repo = item.job.map(|job| &job.repo).or(item.plan.map(|plan| &plan.repo));
    let (Reverse((level, holds_up, since)), serial) = item.rank();
    let rank = [
        descending(level as u64),
        descending(holds_up as u64),
        descending(since.0 as u64),
        ascending(serial),
    ];
    proto::AttentionItem {
        attention: item.notice.level.number(),
        job_name: text(item.job.map(|job| &job.name)),
        job_id: text(item.job.map(|job| job.id)),
        plan_id: text(item.plan.map(|plan| plan.id)),
        holds_up: count(item.holds_up),
        since: Some(time(item.notice.since)),
        repository: text(repo.map(|repo| repo.checkout.display())),
        next: next_commands(&offered),
        actions: actions(&offered),
        rank: rank.concat(),
        status: item.status(offers.world).number(),
        dialog: item.job.and_then(|job| job.agent.dialog()).map(dialog),
        reason: item.notice.reason,
    }
}
