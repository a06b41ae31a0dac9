//! A job that strays from its touch set, and the three ways on.

use serde_json::json;

use super::lead::Lead;
use crate::sandbox::{Fields, first_and_repair};

const STRAY: &str = "touch allowed.txt rogue.txt";

#[test]
fn a_violation_pauses_the_plan_with_the_evidence_until_it_is_accepted_or_mended() {
    let mc = Lead::new();
    let jobs = json!([
        {"name": "job", "prompt": STRAY, "touchSet": ["allowed.txt"]},
        {"name": "next", "prompt": "touch fine.txt wild.txt", "touchSet": ["fine.txt"], "dependsOn": ["job"]},
    ]);
    let plan = mc.run_plan(json!({"mode": "supervisor", "jobs": jobs}), "paused");
    let branch = plan.text("integrationBranch");
    let status = mc.ask("mc_plan_status").says("on_error").says("Outside the touch set: rogue.txt");
    let checkpoint = &status.json["plan"]["checkpoints"][0];
    assert_eq!((checkpoint.text("failureKind"), checkpoint.text("jobName")), ("touchset", "job"));
    assert_eq!(checkpoint["touchSetViolations"], json!(["rogue.txt"]));
    assert_eq!(checkpoint["touchSetPatterns"], json!(["allowed.txt"]));
    mc.ask("mc_jobs").says("job [failed]");
    assert!(mc.files(branch).is_empty());

    mc.ok("mc_plan_approve", json!({"checkpoint": "on_error"}));
    mc.reaches("job", "merged");
    assert_eq!(mc.files(branch), ["allowed.txt", "rogue.txt"]);

    mc.reaches("next", "failed");
    let both = json!({"checkpoint": "on_error", "retry": "next", "relaunch": "next"});
    mc.refused("mc_plan_approve", both, "BAD_REQUEST").says("retry").says("relaunch");
    let retry = json!({"checkpoint": "on_error", "retry": "next"});
    mc.refused("mc_plan_approve", retry.clone(), "TOUCH_SET_VIOLATED").says("wild.txt");
    mc.ask("mc_plan_status").says("Status: paused").says("on_error");

    mc.sb.sh_in(mc.worktree("next"), "git rm -q wild.txt; git commit -qm 'Keep to the touch set'");
    mc.ok("mc_plan_approve", retry);
    // No checkpoint has shown the mended commit yet.
    mc.ask("mc_plan_status").says("pre_merge");
    mc.ask("mc_plan_approve");
    mc.reaches("next", "merged");
    assert_eq!(mc.files(branch), ["allowed.txt", "fine.txt", "rogue.txt"]);
}

#[test]
fn relaunching_hands_the_violation_to_the_agent_in_the_same_worktree() {
    let mc = Lead::new();
    let gate = mc.sb.gate();
    let mend = format!("cat \"$MISSION_FEEDBACK\"; {gate}; rm rogue.txt");
    let job = json!({"name": "job", "prompt": first_and_repair(STRAY, &mend), "touchSet": ["allowed.txt"]});
    let plan = mc.run_plan(json!({"mode": "supervisor", "jobs": [job]}), "paused");
    let worktree = mc.worktree("job");

    mc.ok("mc_plan_approve", json!({"checkpoint": "on_error", "relaunch": "job"}));
    mc.shows("job", "Outside the touch set:\nrogue.txt");
    mc.ask("mc_jobs").says("job [running]");
    assert_eq!((mc.sb.tmux_sessions(), mc.worktree("job")), (vec!["mc-job".to_owned()], worktree));

    gate.open();
    mc.plan_rests("paused");
    mc.ok("mc_plan_approve", json!({"job": "job"}));
    mc.reaches("job", "merged");
    assert_eq!(mc.files(plan.text("integrationBranch")), ["allowed.txt"]);
}
