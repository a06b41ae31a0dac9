//! Lineage, and what a worker may do.

use super::scripted::{Puppet, as_job, idle_talker, record, sandbox};
use crate::sandbox::eventually_shows;

#[test]
fn a_job_launched_from_a_job_records_its_parent_and_root_and_wakes_its_parent_when_it_fails() {
    let sb = sandbox();
    let root =
        sb.json(["launch", "root", "$ mission launch child --label helper", "--model", "big"])["job"].take();
    sb.await_job("root", "activity", "done");
    let child = sb.job("child");
    as_job(&sb, &child, ["launch", "grandchild", "--relationship", "fork"]).run().ok();
    let grandchild = sb.job("grandchild");
    assert_eq!([&child["parent"], &child["root"], &grandchild["root"]], [&root["id"]; 3]);
    assert_eq!(grandchild["parent"], child["id"]);
    assert_eq!(
        [&child["label"], &child["relationship"], &grandchild["relationship"]],
        ["helper", "subagent", "fork"]
    );
    assert_eq!([&root["parent"], &grandchild["model"]], ["", "big"]);

    let gate = sb.gate();
    as_job(&sb, &root, ["launch", "doomed", &format!("{gate}; exit 1"), "--agent", "shell"]).run().ok();
    gate.reached();
    gate.open();
    eventually_shows("job doomed is failed", || record(&sb, "root", "heard").join("\n"));
}

#[test]
fn a_worker_controls_its_children_and_nothing_else() {
    let sb = sandbox();
    let worker = idle_talker(&sb, "worker");
    let other = Puppet::launch(&sb, "other");
    other.hooks(["Start"]);
    let run = |line: &str| as_job(&sb, &worker, []).args(line.split(' ')).run();
    for allowed in
        ["launch child", "wait child --until idle", "send child hello", "kill child", "resume child"]
    {
        run(allowed).ok();
    }
    for allowed in ["jobs", "status other", "capture other", "diff other", "attention", "explain other"] {
        run(allowed).ok();
    }
    let plan = format!("plan run {}", sb.plan_file("jobs: [{name: x, prompt: x}]"));
    let limited =
        ["send other hi", "kill other", "resume other", "cleanup other", "seen other", "merge child"];
    for refused in
        limited.into_iter().chain(["land child", "answer child allow", "answer worker allow", &plan])
    {
        run(refused).refused("WORKER_LIMIT");
    }
    assert_eq!(other.typed(), "");
}
