//! Tests of the rules that span jobs and plans, on worlds that are built by hand.

mod answers;
mod backlog;
mod blockers;
mod budgets;
mod capacity;
mod commit_messages;
mod concerns;
mod gate;
mod jobs;
mod machine;
mod messages;
mod offers;
mod overview;
mod parking;
mod permits;
mod plans;
mod pressure;
mod prompts;
mod radar;
mod reading;
mod reports;
mod reviewers;
mod sleep;
mod summary;
mod turns;
mod waits;

use std::{sync::Arc, time::Duration};

use super::{
    concerns::concern::{Concern, ConcernKind},
    job::{
        Membership, Pane,
        report::{Report, ReportStatus},
        review::{Submission, Version, record_inspection},
    },
    rules::queue::QueueEntry,
    settings::{Checks, MergeStrategy, Placement},
};
use crate::model::{
    Agent, Attention, Branch, CommitId, Exit, Failure, FailureKind, Finish, Hook, Integration, Job, JobId,
    JobState, Limits, Mode, Name, OnIdle, OwnWork, Owner, PaneId, Phase, Plan, PlanId, PlanMode, PlanState,
    PrePr, QueueId, Reason, Recipe, Repo, RequestKey, Result, Role, Settings, Setup, Spec, Terminal, Ticket,
    Time, TreeId, Workspace, World,
    job::JobOptions,
    rules::{apply_rules, gate::CheckedWork, reviewers::assign_reviewer},
};

const NOW: Time = Time(1);

fn settings() -> Settings {
    let minute = Duration::from_mins(1);
    Settings {
        placement: Placement::Session,
        auto: false,
        auto_commit: true,
        auto_cleanup: false,
        trial: None,
        merge_strategy: MergeStrategy::Squash,
        max_parallel: 2,
        max_jobs: None,
        spares: 0,
        repair: 0,
        serialize_overlaps: false,
        on_idle: OnIdle::Ask,
        idle_threshold: minute,
        silence: minute,
        radar: true,
        history: Default::default(),
        resolve: Vec::new(),
        commit_message: None,
        review: Default::default(),
        unattended: Default::default(),
        land_as: Default::default(),
        pr: Default::default(),
        radar_tells: false,
        setup: Setup::default(),
        recipe: Recipe {
            checks: Checks::Detected { at_start: vec!["true".to_owned()] },
            timeout: minute,
            setup: Setup::default(),
            wrap: Vec::new(),
            is_confined: false,
            slots: 1,
            batch: 32,
            retries: 0,
            keep: None,
        },
    }
}

fn repo() -> Repo {
    Repo { git_dir: "/repo/.git".into(), checkout: "/repo".into() }
}

fn terminal() -> Terminal {
    Terminal { socket: "/tmux".into(), beside: None }
}

fn queue_id() -> QueueId {
    QueueId { git_dir: repo().git_dir, target: Branch("target".into()) }
}

fn id(number: u64) -> JobId {
    JobId::from_bits(number)
}

fn plan_id() -> PlanId {
    PlanId::from_bits(1)
}

/// The job `jN`, which has a worktree and has not started.
fn job(number: u64, settings: Settings) -> Job {
    let spec = Spec {
        agent: Arc::new(Agent { name: "shell".into(), ..Agent::default() }),
        reviewer: None,
        fallback: Vec::new(),
        options: JobOptions {
            issue: None,
            workdir: None,
            model: None,
            mode: Mode::Vanilla,
            plan_file: None,
            touch_set: Vec::new(),
            label: String::new(),
        },
        settings,
        lineage: None,
        request: RequestKey::default(),
    };
    let workspace = Workspace {
        path: format!("/worktrees/{number}").into(),
        branch: Branch(format!("mc/{number}")),
        adopted: false,
        base: CommitId("base".into()),
        first_base: CommitId("base".into()),
        former_targets: Vec::new(),
        former_branches: Vec::new(),
        stashes: Vec::new(),
        target: Some(queue_id().target),
        provided: Vec::new(),
        virtualenvs: Vec::new(),
        services: Vec::new(),
        warnings: Vec::new(),
        is_marked: true,
        ready: true,
        carried: None,
        removal: Default::default(),
    };
    let name = Name::parse(&format!("j{number}")).unwrap();
    let mut job = Job::new(id(number), name, repo(), terminal(), spec, Role::Author, NOW);
    job.workspace = Some(workspace);
    job
}

fn open_pane(job: &mut Job) {
    let pane = Pane { id: PaneId("%1".into()), pid: 1, target: String::new() };
    job.agent.run.as_mut().unwrap().pane = Some(pane);
}

fn running(settings: Settings) -> Job {
    let mut job = job(0, settings);
    job.begin_attempt(NOW);
    open_pane(&mut job);
    job
}

/// It has read the repository's config, which sets no limit.
fn empty_world() -> World {
    World { limits: [(repo().git_dir, Limits::default())].into(), ..World::default() }
}

fn world_of(job: Job) -> World {
    let mut world = empty_world();
    world.add_jobs(vec![job]).unwrap();
    world
}

/// A running plan whose job N depends on the jobs in `needs[N]`.
fn planned(needs: &[&[u64]], mode: PlanMode, settings: Settings) -> World {
    let member = |(number, needs): (u64, &&[u64])| {
        let depends_on = needs.iter().copied().map(id).collect();
        let place = Membership {
            plan: plan_id(),
            plan_name: "plan".into(),
            depends_on,
            priority: 0,
            chain: 1,
            excludes: Vec::new(),
        };
        let mut job = job(number, settings.clone());
        job.member = Some(place);
        job
    };
    let jobs: Vec<_> = (0..).zip(needs).map(member).collect();
    let plan = Plan {
        id: plan_id(),
        serial: 0,
        name: Name::parse("plan").unwrap(),
        repo: repo(),
        terminal: terminal(),
        mode,
        finish: Finish::Branch,
        settings,
        base_branch: None,
        base_commit: CommitId("base".into()),
        synced: Vec::new(),
        tip: None,
        branch: queue_id().target,
        integration: Integration::Made,
        landing: None,
        looked_at: None,
        finish_before_landing: None,
        jobs: jobs.iter().map(|job| job.id).collect(),
        request: RequestKey::default(),
        created: NOW,
        state: PlanState::Running,
        state_since: NOW,
        pre_pr: PrePr::NotReached,
        failure: None,
        ticket: None,
        sync_failure: None,
        retried: None,
        test_runs: 0,
        tested: None,
        pr_attempted: false,
        pull_request: None,
        budget_use: Default::default(),
    };
    let mut world = empty_world();
    world.add_jobs(jobs).unwrap();
    world.plans.insert(plan.id, Arc::new(plan));
    apply_rules(&mut world, NOW);
    world
}

fn report(status: ReportStatus, message: &str) -> Report {
    Report { status, message: message.into(), title: None, progress: None, artifacts: Vec::new(), at: NOW }
}

fn failure(kind: FailureKind) -> Failure {
    Failure::new(kind, kind)
}

fn enqueue(world: &mut World, job: JobId, now: Time) -> Result<()> {
    let commit = CommitId(format!("{job}-{}", now.0));
    let place = world.next_place();
    let ticket = Ticket::new(queue_id().target, commit, place, now);
    let job = world.job_mut(job)?;
    job.attempts.note(|attempt| attempt.commit = Some(ticket.commit.clone()));
    job.enter(Phase::InTrain { ticket, is_under_test: false }, now)
}

fn checked(commit: &str, changes_settings: bool) -> CheckedWork {
    let gate = Concern::new(ConcernKind::GateChanged, ".mission.yaml", "changes it");
    let commit = CommitId(commit.into());
    let version =
        Version { commit: commit.clone(), tree: TreeId(commit.to_string()), base: CommitId("base".into()) };
    let submission =
        Submission { concerns: Vec::from_iter(changes_settings.then_some(gate)), ..Submission::of(version) };
    CheckedWork {
        own: OwnWork::new(commit, Vec::new()),
        taken_out_by: None,
        approval: Default::default(),
        messages: Default::default(),
        doubts: Vec::new(),
        strays: Vec::new(),
        submission,
    }
}

fn entry(world: &World, job: JobId) -> Option<QueueEntry> {
    world.entries(&queue_id()).into_iter().find(|entry| entry.owner == Owner::Job(job))
}

/// The running job exits well, and is queued.
fn queue_up(world: &mut World, number: u64) -> QueueEntry {
    world.job_mut(id(number)).unwrap().exited(Exit::Code(0), true, "", NOW).unwrap();
    enqueue(world, id(number), NOW).unwrap();
    entry(world, id(number)).unwrap()
}

fn merge(world: &mut World, number: u64) {
    let entry = queue_up(world, number);
    world.land(&entry, CommitId("landed".into()), None, NOW).unwrap();
    apply_rules(world, NOW);
}

fn states(world: &World) -> Vec<JobState> {
    world.jobs_in(None).iter().map(|job| job.state()).collect()
}

fn plan_state(world: &World) -> PlanState {
    world.plans[&plan_id()].state
}

fn edit(world: &mut World, number: u64) -> &mut Job {
    world.job_mut(id(number)).unwrap()
}

/// The job's agent exits with this status, and the rules run.
fn exit(world: &mut World, number: u64, code: i32) {
    edit(world, number).exited(Exit::Code(code), true, "", NOW).unwrap();
    apply_rules(world, NOW);
}

fn blocker_of(world: &World, number: u64) -> Option<String> {
    Some(world.blocker(&world.jobs[&id(number)], &world.capacity())?.describe(NOW))
}

/// The job's state, and the level of attention that it asks for.
fn standing(job: &Job) -> (JobState, Attention) {
    (job.state(), world_of(job.clone()).attention_level(job))
}

fn fire(job: &mut Job, hooks: &[Hook]) {
    hooks.iter().for_each(|hook| job.apply_hook("hook", *hook, "last word".into(), NOW));
}

fn reason<T>(result: Result<T>) -> Option<Reason> {
    result.err().map(|error| error.reason)
}

/// Job 0 has finished, and job 9 is its reviewer.
fn add_reviewer(world: &mut World) {
    let author = edit(world, 0);
    Arc::make_mut(&mut author.spec).settings.review.by = Some("critic".into());
    author.exited(Exit::Code(0), true, "", NOW).unwrap();
    record_inspection(author, Some(checked("work", false).submission));
    assign_reviewer(author, TreeId("work".into()), Ok(id(9)), NOW);
    world.add_jobs(vec![Job { role: Role::Reviewer(id(0)), ..job(9, settings()) }]).unwrap();
}

fn launched_by(world: &mut World, child: u64, parent: u64) {
    let lineage =
        crate::model::job::Lineage { parent: id(parent), root: id(0), relationship: Default::default() };
    spec(edit(world, child)).lineage = Some(lineage);
}

fn spec(job: &mut Job) -> &mut Spec {
    Arc::make_mut(&mut job.spec)
}

fn agent(job: &mut Job) -> &mut Agent {
    Arc::make_mut(&mut spec(job).agent)
}

/// A running job whose agent has made this report.
fn reporting(status: ReportStatus, message: &str) -> Job {
    let mut job = running(settings());
    job.take_report(report(status, message), "").unwrap();
    job
}

#[track_caller]
fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "no {words:?} in\n{text}");
}
