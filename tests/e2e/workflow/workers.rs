//! What a job's own agent may do through the tools.

use std::collections::BTreeSet;

use serde_json::json;

use super::{
    bridge::Bridge,
    github::GitHub,
    lead::{FOREVER, Lead, writer},
};
use crate::sandbox::Fields;

#[test]
fn a_worker_reads_other_jobs_but_is_neither_offered_nor_allowed_more() {
    let mc = Lead::new();
    GitHub::new(&mc.sb);
    mc.committed("sibling", "a", "a");
    mc.run_plan(json!({"mode": "copilot", "jobs": [writer("planned")]}), "pending");
    let worker = mc.worker("worker");
    let before = mc.footprint();

    worker.ok("mc_status", json!({})).says("Job: worker");
    worker.ok("mc_jobs", json!({})).says("sibling [completed]");
    worker.ok("mc_diff", json!({"name": "sibling"})).says("b/a");
    worker.ok("mc_plan_status", json!({})).says("pending");
    let forbidden = [
        ("mc_kill", json!({"name": "sibling"})),
        ("mc_cleanup", json!({"name": "sibling"})),
        ("mc_sync", json!({"name": "sibling"})),
        ("mc_resume", json!({"name": "sibling"})),
        ("mc_send", json!({"name": "sibling", "text": "stop"})),
        ("mc_pr", json!({"name": "sibling"})),
        ("mc_merge", json!({"name": "sibling"})),
        ("mc_merge", json!({"name": "worker"})),
        ("mc_land", json!({"names": ["worker"]})),
        ("mc_launch", json!({"name": "child", "prompt": "true", "land": true, "base": "main"})),
        ("mc_plan", json!({"jobs": [writer("b")]})),
        ("mc_plan_approve", json!({})),
        ("mc_plan_cancel", json!({})),
    ];
    for (tool, arguments) in forbidden {
        worker.refused(tool, arguments, "WORKER_LIMIT");
    }
    assert_eq!(worker.ok("mc_cleanup", json!({"all": true})).json["cleaned"], json!([]));
    assert_eq!(mc.footprint(), before);

    let tools = |bridge: &Bridge| -> BTreeSet<_> {
        let listed = bridge.request("tools/list", json!({}));
        listed["result"].list("tools").iter().map(|tool| tool.text("name").to_owned()).collect()
    };
    let hidden: Vec<_> = tools(&mc).difference(&tools(&worker)).cloned().collect();
    let expected =
        ["mc_land", "mc_merge", "mc_plan", "mc_plan_approve", "mc_plan_cancel", "mc_restore", "mc_revert"];
    assert_eq!(hidden, expected);
}

#[test]
fn a_worker_controls_its_descendants_but_not_its_parent() {
    let mc = Lead::new();
    let parent = mc.worker("parent");
    parent.ok(
        "mc_launch",
        json!({"name": "child", "prompt": mc.worker_prompt("child"), "relationship": "fork"}),
    );
    let child = mc.bridge_of("child");
    child.ok("mc_launch", json!({"name": "grandchild", "prompt": FOREVER}));

    let [first, second, third] = ["parent", "child", "grandchild"].map(|name| mc.job(name));
    assert_eq!([&second["parent"], &second["relationship"]], [&first["id"], &json!("fork")]);
    assert_eq!([&third["parent"], &third["root"]], [&second["id"], &first["id"]]);
    child.refused("mc_kill", json!({"name": "parent"}), "WORKER_LIMIT");
    parent.ok("mc_kill", json!({"name": "grandchild"})).says("Status: stopped");
    parent.ok("mc_cleanup", json!({"name": "grandchild"}));
}
