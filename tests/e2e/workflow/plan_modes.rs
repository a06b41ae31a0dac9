//! Where each mode stops for a person, and the ways to decide a failure.

use serde_json::{Value, json};

use super::lead::{Lead, writer};
use crate::sandbox::Fields;

#[track_caller]
fn only_checkpoint(plan: &Value) -> [&str; 3] {
    let [checkpoint] = plan.list("checkpoints") else { panic!("not one checkpoint: {plan:#}") };
    ["kind", "jobName", "failureKind"].map(|field| checkpoint.text(field))
}

#[test]
fn a_supervisor_plan_stops_before_each_merge_and_its_finish_and_asks_again_about_later_work() {
    let mc = Lead::new();
    let plan = mc.run_plan(json!({"mode": "supervisor", "finish": "merge", "jobs": [writer("a")]}), "paused");
    assert_eq!(only_checkpoint(&plan), ["pre_merge", "a", "unspecified"]);
    let (sb, branch) = (&mc.sb, plan.text("integrationBranch"));
    let open = &plan["checkpoints"][0];
    assert_eq!(open.text("commit"), sb.git(["rev-parse", "mc/a"]));
    assert_eq!(open["uncommittedFiles"], json!(["a"]));

    sb.write(sb.worktree("a").join("unseen"), "written later\n");
    sb.mission(["plan", "approve"]).says("waits for another approval").says("+written later");
    assert!(mc.files(branch).is_empty());
    mc.refused("mc_plan_approve", json!({"checkpoint": "pre_pr"}), "WRONG_STATE");

    mc.ok("mc_plan_approve", json!({"checkpoint": "pre_merge"}));
    assert_eq!(only_checkpoint(&mc.plan_rests("paused"))[0], "pre_pr");
    assert!(mc.files("main").is_empty());

    mc.sb.kill_daemon();
    assert_eq!(only_checkpoint(&mc.plan_rests("paused"))[0], "pre_pr");
    assert_eq!(sb.plan()["checkpoints"][0].text("commit"), sb.git(["rev-parse", branch]));

    sb.sh(&format!("git switch -q {branch}; touch late; git add late; git commit -qm late"));
    sb.git(["switch", "-q", "main"]);
    sb.mission(["plan", "approve"]).says("in late; approve again");
    assert_eq!(sb.plan()["state"], "paused");
    mc.ok("mc_plan_approve", json!({"checkpoint": "pre_pr"}));
    mc.plan_rests("completed");
    assert_eq!(mc.files("main"), ["a", "late", "unseen"]);
}

#[test]
fn a_failure_holds_only_its_dependants_until_it_is_skipped_even_across_a_crash() {
    let mc = Lead::new();
    let sb = &mc.sb;

    let plan = sb.run_plan(json!({"jobs": [
        {"name": "crashes", "prompt": "touch half; git add half; git commit -qm half; exit 1"},
        {"name": "child", "prompt": "touch child", "dependsOn": "crashes"},
        {"name": "free", "prompt": "touch free"},
    ]}));
    sb.mission(["plan", "wait"]).exits(3);
    let paused = sb.plan();
    assert_eq!(
        (paused.text("state"), Vec::from_iter(paused.list("jobs").iter().map(|job| job.text("state")))),
        ("paused", vec!["failed", "waiting_deps", "merged"])
    );
    let checkpoint = &paused["checkpoints"][0];
    assert_eq!(
        ["kind", "jobName", "failureKind"].map(|key| checkpoint.text(key)),
        ["on_error", "crashes", "job_failed"]
    );

    sb.kill_daemon();

    assert_eq!(sb.await_plan("paused")["checkpoints"], paused["checkpoints"]);
    sb.mission(["plan", "approve"]).exits(1);
    assert_eq!(sb.mission(["cleanup", "--all", "--json"]).json()["cleaned"], json!([]));
    sb.mission(["plan", "approve", "--skip", "crashes"]).ok();
    sb.await_plan("completed");
    assert!(!sb.files(plan.text("integrationBranch")).contains("half"));

    let jobs = json!([
        {"name": "bad", "prompt": "echo no luck; exit 1"},
        {"name": "after", "prompt": "touch after", "dependsOn": ["bad"]},
        writer("other"),
    ]);
    let plan = mc.run_plan(json!({"jobs": jobs}), "paused");
    assert_eq!(only_checkpoint(&plan), ["on_error", "bad", "job_failed"]);
    mc.ask("mc_plan_status").says("other [merged]").says("after [waiting_deps]").says("no luck");
    mc.ask("mc_attention").says("bad [error]").says("Holds up: 1 job");
    mc.refused("mc_plan_approve", json!({"relaunch": "bad"}), "WRONG_STATE").says("touch set");

    mc.ok("mc_plan_approve", json!({"skip": "bad"})).says("after [canceled]");
    assert_eq!(mc.files(mc.plan_rests("completed").text("integrationBranch")), ["other"]);
}

#[test]
fn a_red_test_cannot_be_approved_away_but_can_be_repaired() {
    for by_tool in [true, false] {
        let mc = Lead::new();
        let prompt = r#"if [ -n "$MISSION_FEEDBACK" ]; then rm broken; cp "$MISSION_FEEDBACK" told; else touch broken; fi"#;
        let plan = mc.run_plan(json!({"jobs": [{"name": "a", "prompt": prompt}]}), "paused");
        assert_eq!(only_checkpoint(&plan), ["on_error", "a", "test_failure"]);
        mc.refused("mc_plan_approve", json!({}), "WRONG_STATE");

        if by_tool {
            mc.ok("mc_plan_approve", json!({"repair": "a", "message": "Drop that file."}));
        } else {
            mc.sb.mission(["plan", "approve", "--repair", "a", "-m", "Drop that file."]).ok();
        }
        let branch = mc.plan_rests("completed").text("integrationBranch").to_owned();
        let told = mc.sb.git(["show", &format!("{branch}:told")]);
        assert!(told.contains("test_failure") && told.contains("Drop that file."), "{told}");
    }
}

#[test]
fn a_red_base_blames_no_job_and_a_sync_brings_in_the_fix() {
    for by_tool in [true, false] {
        let mc = Lead::new();
        mc.sb.commit("broken", "x");
        let plan = mc.run_plan(json!({"jobs": [writer("a")]}), "paused");
        assert_eq!(only_checkpoint(&plan), ["on_error", "", "base_red"]);

        mc.sb.sh("git rm -q broken; git commit -qm mended");
        if by_tool {
            mc.ok("mc_plan", json!({"action": "sync"}));
        } else {
            mc.sb.mission(["plan", "sync"]).ok();
        }
        mc.plan_reaches("completed");
        assert_eq!(mc.files(plan.text("integrationBranch")), ["a"]);
    }
}
