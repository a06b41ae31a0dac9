//! Usage from hooks, and the caps on it.

use std::time::Duration;

use serde_json::json;

use super::{afterwards, usage};
use crate::{
    sandbox::Fields,
    supervision::scripted::{Puppet, as_job, sandbox},
};

#[test]
fn totals_count_once_and_what_is_unknown_shows_as_that() {
    let sb = sandbox();
    let script = format!(
        "$ {0}; {0}; {1}; touch a; mission report completed done",
        usage(100, 10, 0.1),
        usage(300, 30, 0.3)
    );
    sb.run_plan(json!({"jobs": [{"name": "a", "prompt": script}, {"name": "b", "prompt": "touch b", "agent": "shell"}]}));
    let plan = sb.await_plan("completed");
    let used = &sb.job("a")["attempts"][0]["usage"];
    assert_eq!(
        [&used["inputTokens"], &used["outputTokens"], &used["cost"]],
        [&json!("300"), &json!("30"), &json!(0.3)]
    );
    assert_eq!(plan["usage"]["text"], "at least 300 in, 30 out, at least $0.30");
    assert!(sb.job("b")["usage"].is_null());
    sb.mission(["status", "b"]).says("unknown");
}

#[test]
fn at_its_cap_an_agent_is_interrupted_and_only_a_person_raises_that() {
    let sb = sandbox();
    sb.config("{budget: {tokens: 100}, onIdle: complete, idleThreshold: 1ms}");
    let puppet = Puppet::launch(&sb, "a");
    puppet.hooks(["Prompt"]);
    puppet.hook_call(json!({"hook_event_name": "Any", "usage": {"output_tokens": 120}})).run().ok();
    puppet.receives("i");
    puppet.hooks(["Stop"]);
    let item = sb.json(["attention"])["items"][0].take();
    assert_eq!(item["reason"], "its budget is spent: 120 of 100 tokens");
    assert_eq!(item["actions"][0]["command"], "mission resume a --budget tokens=240");

    sb.mission(["send", "a", "more"]).exits(1).says("--budget");
    sb.mission(["resume", "a", "--budget", "tokens=110"]).exits(1).says("spent already");
    as_job(&sb, &puppet.job, ["resume", "--budget", "tokens=999"]).run().refused("WORKER_LIMIT");
    assert_eq!(puppet.now()["state"], "running");
    sb.mission(["resume", "a", "--budget", "tokens=240"]).ok();
    puppet.receives("Go on with your task");
}

#[test]
fn a_plan_or_a_job_that_runs_out_of_time_stops_with_its_work_until_its_budget_is_raised() {
    let sb = sandbox();
    afterwards(&sb, "a", "mission report completed done");
    sb.run_plan("{budget: {time: 10m}, jobs: [{name: a, prompt: '$ touch begun; sleep 1000'}]}");
    sb.await_job("a", "activity", "working");
    crate::sandbox::eventually("it has begun", || sb.worktree("a").join("begun").exists());
    sb.move_clock(Duration::from_mins(10));
    sb.mission(["plan", "wait"]).exits(3).says("its budget is spent");
    assert_eq!(sb.await_job("a", "activity", "exited")["state"], "running");
    assert!(sb.job("a")["actions"][0].text("command").starts_with("mission plan approve"));

    sb.mission(["plan", "approve", "--budget", "time=1h"]).ok();
    let plan = sb.await_plan("completed");
    assert!(sb.files(plan.text("integrationBranch")).contains("begun"));

    // A resume that is refused raises nothing.
    let gate = sb.gate();
    sb.mission(["launch", "api", &gate.to_string(), "--agent", "shell", "--budget", "time=1h"]).ok();
    gate.reached();
    sb.move_clock(Duration::from_hours(1));
    let before = sb.await_job("api", "activity", "exited");

    sb.mission(["resume", "api", "--budget", "time=9h", "--agent", "no-such-agent"]).exits(1);

    let job = sb.job("api");
    assert_eq!((&job["budget"], job.text("status")), (&before["budget"], "waiting"));
}
