//! What a generated client expects: typed plans, streams, pages, health and clear refusals.

use mission::proto::*;
use prost::Message;
use serde_json::json;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

use crate::sandbox::{Fields, Grpc, Sandbox};

fn launch(api: &Grpc, name: &str) -> LaunchRequest {
    let dir = api.dir.clone();
    LaunchRequest {
        dir,
        caller: api.caller.clone(),
        name: name.into(),
        prompt: "true".into(),
        ..Default::default()
    }
}

fn plan(api: &Grpc, spec: PlanSpec) -> PlanFileRequest {
    PlanFileRequest {
        dir: api.dir.clone(),
        caller: api.caller.clone(),
        spec: Some(spec),
        ..Default::default()
    }
}

fn job(name: &str, prompt: &str) -> JobSpec {
    JobSpec { name: Some(name.into()), prompt: Some(prompt.into()), ..Default::default() }
}

#[test]
fn a_typed_plan_runs_with_its_dependencies_and_touch_sets() {
    let sb = Sandbox::new();
    let api = sb.grpc();
    let spec = PlanSpec {
        test_command: Some(String::new()),
        test_timeout: Some(std::time::Duration::from_millis(90_500).into()),
        jobs: vec![
            // A text that reads like an enum's default stays text.
            JobSpec { label: Some("unspecified".into()), ..job("first", "echo '\u{85}' > a") },
            JobSpec {
                depends_on: vec!["first".into()],
                touch_set: vec!["b".into()],
                ..job("second", "cp a b; touch c")
            },
        ],
        ..Default::default()
    };

    api.call(api.plans().run_plan(plan(&api, spec)));

    assert_eq!(sb.await_failure("second", "touchset")["touchSetViolations"], json!(["c"]));
    assert_eq!(sb.read(sb.worktree("second").join("b")), "\u{85}\n");
    assert_eq!(sb.job("first").text("label"), "unspecified");
}

#[test]
fn a_request_that_cannot_be_meant_is_refused_and_creates_nothing() {
    let sb = Sandbox::new();
    let api = sb.grpc();
    let dir = || api.dir.clone();
    let first = LaunchRequest { request_id: "once".into(), ..launch(&api, "api") };
    let id = api.call(api.jobs().launch(first.clone())).job.unwrap().id;
    assert_eq!(api.call(api.jobs().launch(first.clone())).job.unwrap().id, id);
    assert_eq!(
        api.refusal(api.jobs().launch(LaunchRequest { name: "other".into(), ..first })),
        "ALREADY_EXISTS"
    );

    let past = Some(pbjson_types::Duration { seconds: -1, nanos: 0 });
    let one_job = PlanSpec { jobs: vec![job("a", "true")], ..Default::default() };
    let refusals = [
        api.refusal(api.jobs().launch(LaunchRequest { placement: 99, ..launch(&api, "b") })),
        api.refusal(api.jobs().list_jobs(ListJobsRequest { states: vec![99], ..Default::default() })),
        api.refusal(api.jobs().sync(SyncRequest {
            dir: dir(),
            name: "api".into(),
            strategy: 9,
            ..Default::default()
        })),
        api.refusal(api.jobs().merge(MergeRequest {
            dir: dir(),
            name: "api".into(),
            strategy: 9,
            ..Default::default()
        })),
        api.refusal(api.jobs().wait(WaitRequest {
            dir: dir(),
            names: vec![id],
            timeout: past,
            ..Default::default()
        })),
        api.refusal(api.plans().approve_plan(ApprovePlanRequest {
            dir: dir(),
            checkpoint: 9,
            ..Default::default()
        })),
        api.refusal(api.plans().run_plan(plan(&api, PlanSpec { finish: 9, ..one_job.clone() }))),
        api.refusal(
            api.plans().run_plan(PlanFileRequest { source: "jobs: []".into(), ..plan(&api, one_job) }),
        ),
        api.refusal(api.repository().act(ActRequest::default())),
    ];
    assert_eq!(refusals, ["BAD_REQUEST"; 9]);
    assert_eq!(sb.jobs().len(), 1);
}

#[test]
fn pages_add_up_to_the_whole_list() {
    let sb = Sandbox::new();
    let api = sb.grpc();
    for name in ["a", "b", "c"] {
        sb.adds_file(name);
    }
    macro_rules! check_pages {
        ($service:ident.$call:ident($request:ident).$items:ident, $name:ident) => {
            let page = |page_size, page_token| {
                let reply =
                    api.call(api.$service().$call($request { page_size, page_token, ..Default::default() }));
                (reply.$items.into_iter().map(|item| item.$name).collect::<Vec<_>>(), reply.next_page_token)
            };
            let (first, token) = page(2, String::new());
            let (rest, end) = page(2, token);
            assert_eq!((first.len(), rest.len()), (2, 1));
            assert_eq!(([first, rest].concat(), end), page(0, String::new()));
        };
    }
    check_pages!(jobs.list_jobs(ListJobsRequest).jobs, name);
    check_pages!(agents.list_attention(ListAttentionRequest).items, job_name);
    sb.mission(["cleanup", "--all"]).ok();
    check_pages!(jobs.list_trash(ListTrashRequest).entries, name);
}

#[test]
fn each_service_reports_its_health() {
    let sb = Sandbox::new();
    let api = sb.grpc();
    for name in ["Agent", "Daemon", "Event", "Job", "Plan", "Repository", "Train"] {
        let request = HealthCheckRequest { service: format!("mission.v1.{name}Service") };
        assert_eq!(
            api.call(HealthClient::new(api.channel.clone()).check(request)).status(),
            ServingStatus::Serving
        );
    }
}

#[test]
fn among_1000_jobs_one_jobs_change_is_sent_in_under_10_kb() {
    let sb = Sandbox::new();
    let api = sb.grpc();
    let jobs = (0..1000).map(|number| job(&format!("job-{number}"), "true")).collect();
    let mode = plan_mode::Enum::Copilot.into();
    api.call(api.plans().run_plan(plan(
        &api,
        PlanSpec { mode, test_command: Some("true".into()), jobs, ..Default::default() },
    )));
    let mut updates = api.call(api.repository().watch(WatchRequest { dir: api.dir.clone() }));
    let snapshot = api.next(&mut updates).unwrap();
    assert_eq!((snapshot.snapshot, snapshot.jobs.len(), snapshot.plans.len()), (true, 1000, 1));

    sb.mission(["plan", "approve", "--skip", "job-7"]).ok();

    let change = api.next(&mut updates).unwrap();
    let states: Vec<_> = change.jobs.iter().map(|job| (&*job.name, job.state())).collect();
    assert_eq!((change.snapshot, states), (false, vec![("job-7", job_state::Enum::Canceled)]));
    assert!(change.encoded_len() < 10_000, "{} bytes", change.encoded_len());
}

#[test]
fn a_screen_is_streamed_as_it_changes_until_its_job_is_cleaned_up() {
    let sb = Sandbox::new();
    let api = sb.grpc();
    let gate = sb.gate();
    sb.launch("api", &format!("echo one$((0+1)); {gate}; echo two$((1+1))"));
    let request = JobRequest { dir: api.dir.clone(), name: "api".into(), caller: None };
    let mut screens = api.call(api.jobs().watch_screen(request));

    while !api.next(&mut screens).unwrap().text.contains("one1") {}
    gate.open();
    while !api.next(&mut screens).unwrap().text.contains("two2") {}

    sb.await_state("api", "completed");
    sb.mission(["cleanup", "api"]).ok();
    while api.next(&mut screens).is_some() {}
}
