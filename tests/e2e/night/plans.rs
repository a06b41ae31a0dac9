//! A plan keeps moving, or says why it cannot.

use serde_json::json;

use crate::{sandbox::Fields, supervision::scripted::sandbox};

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
