//! Holds jobs and plans in each of their states, and reads that state through the tools.

use serde_json::json;

use super::{github::GitHub, lead::Lead};
use crate::sandbox::{Fields, eventually_shows};

#[test]
fn a_plan_and_its_jobs_pass_through_every_state_on_the_way_to_a_pull_request() {
    let mc = Lead::new();
    let [first, second, tests, gh] = [(); 4].map(|()| mc.sb.gate());
    GitHub::new(&mc.sb).before("create", &gh.to_string());
    let jobs = json!([
        {"name": "first", "prompt": format!("{first}; touch first"), "priority": 1},
        {"name": "second", "prompt": format!("{second}; touch second")},
    ]);
    let plan = json!({"mode": "copilot", "maxParallel": 1, "testCommand": tests.to_string(), "jobs": jobs});
    mc.run_plan(plan, "pending");

    mc.ask("mc_plan_status").says("pending, awaiting approval");
    mc.sb.await_rest();
    assert!(mc.sb.tmux_sessions().is_empty());
    mc.ask("mc_plan_approve").says("Status: running");
    first.reached();
    mc.refused("mc_plan_approve", json!({}), "WRONG_STATE").says("Nothing to approve");
    mc.ask("mc_plan_status").says("Status: running").says("first [running]").says("second [queued]");

    first.open();
    tests.reached();
    mc.reaches("first", "merging");
    // Only now, or its work might be committed sooner and be tested first.
    second.open();
    mc.plan_reaches("merging");

    tests.open();
    gh.reached();
    mc.ask("mc_plan_status").says("Status: creating_pr").says("first [merged]").says("second [merged]");
    gh.open();
    mc.plan_rests("completed");
}

#[test]
fn while_one_job_is_tested_its_log_is_followed_and_the_next_is_ready_to_merge() {
    let mc = Lead::new();
    let tests = mc.sb.gate();
    mc.sb.config(&format!("testCommand: echo compiling; {tests}; echo all good\ntrain: {{batch: 1}}\n"));
    mc.committed("first", "a", "a");
    mc.committed("second", "b", "b");
    mc.ok("mc_land", json!({"names": ["first", "second"], "wait": true, "timeout": "10ms"})).says("Queued");
    tests.reached();
    mc.ask("mc_jobs").says("first [merging]").says("second [ready_to_merge]");
    mc.sb.mission(["train"]).says("first").says("main");
    let log = mc.sb.spawn(["train", "log", "first"]);
    eventually_shows("compiling", || log.stdout());

    tests.open();
    log.finish().exits(0).says("compiling\nall good");
    mc.ok("mc_wait", json!({"names": ["first", "second"]})).says("first [merged]").says("second [merged]");
    assert_eq!(mc.sb.git(["rev-list", "--count", "--first-parent", "--merges", "main"]), "2");
}

#[test]
fn a_job_in_conflict_pauses_its_plan_and_merges_after_a_fix_by_hand() {
    let mc = Lead::new();
    let [early, late] = [(); 2].map(|()| mc.sb.gate());
    let jobs = json!([
        {"name": "early", "prompt": format!("{early}; echo early > README.md")},
        {"name": "late", "prompt": format!("{late}; echo late > README.md")},
    ]);
    mc.ok("mc_plan", json!({"jobs": jobs}));
    late.reached();
    early.open();
    mc.reaches("early", "merged");
    late.open();
    let branch = mc.plan_rests("paused").text("integrationBranch").to_owned();
    let status = mc.ask("mc_plan_status").says("late [conflict]").says("Conflicting files: README.md");
    status.says("Conflicts with: early");
    mc.refused("mc_plan_approve", json!({}), "WRONG_STATE");

    mc.sb.sh_in(mc.worktree("late"), &format!("git merge -q -X ours --no-edit {branch}"));
    mc.ok("mc_plan_approve", json!({"retry": "late"}));
    mc.plan_rests("completed");
    assert_eq!(mc.sb.git(["show", &format!("{branch}:README.md")]), "late");
}
