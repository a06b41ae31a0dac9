//! A plan keeps moving, or says why it cannot.

use serde_json::json;

use crate::{sandbox::Fields, supervision::scripted::sandbox};

#[test]
fn a_starved_plan_says_so_and_an_update_gives_it_room() {
    let sb = sandbox();
    let jobs = json!([
        {"name": "asks", "prompt": "$ mission report blocked which"},
        {"name": "works", "prompt": "touch works", "agent": "shell"},
    ]);
    sb.run_plan(json!({"name": "p", "maxParallel": 1, "jobs": jobs}));
    sb.mission(["plan", "wait"]).exits(3).says("asks waits for an answer; set `maxWaiting: 2`");

    sb.mission(["plan", "update", &sb.plan_file(json!({"name": "p", "maxWaiting": 1, "jobs": jobs}))])
        .says("new settings");
    sb.await_state("works", "merged");
    let plan = sb.await_plan("paused");
    assert_eq!([&plan["maxParallel"], &plan["maxWaiting"]], [1, 1]);

    sb.mission(["send", "asks", "$ touch asks; mission report completed done", "--queue"]).ok();
    sb.await_plan("completed");
}

#[test]
fn an_update_reaches_jobs_that_have_started_and_names_what_cannot() {
    let sb = sandbox();
    let gate = sb.gate();
    let job = json!({"name": "a", "prompt": format!("{gate}\ntouch a; test -n \"$MISSION_FEEDBACK\""), "agent": "shell"});
    sb.run_plan(json!({"name": "p", "mode": "supervisor", "jobs": [job]}));
    gate.reached();

    let confined = sb.plan_file(
        json!({"name": "p", "sandbox": true, "agents": {"shell": {"sandboxArgs": ["x"]}}, "jobs": [job]}),
    );
    sb.mission(["plan", "update", &confined]).exits(1).says("outside a sandbox");
    let file = json!({"name": "p", "mode": "autopilot", "finish": "merge", "repair": 1, "placement": "window", "jobs": [job]});
    let reply = sb.json(["plan", "update", &sb.plan_file(file)]);
    assert_eq!(reply.list("warnings"), ["job \"a\" has started, and keeps its `placement`"]);
    gate.open();
    sb.await_plan("completed");
    assert!(sb.exists("a"));
}
