//! `onIdle`: what follows a turn that ends without a report.

use super::scripted::{record, sandbox};

#[test]
fn an_autopilot_plan_reminds_its_agent_once_and_then_asks() {
    let sb = sandbox();
    sb.run_plan("jobs: [{name: a, prompt: think}]");
    assert_eq!(sb.await_job("a", "attention", "input_required")["state"], "running");
    let heard = record(&sb, "a", "heard");
    assert!(heard.len() == 2 && heard[1].contains("mc_report"), "{heard:?}");
}

#[test]
fn an_agent_that_reported_blocked_is_not_reminded() {
    let sb = sandbox();
    sb.run_plan("jobs: [{name: a, prompt: $ mission report blocked which}]");
    let job = sb.await_job("a", "activity", "done");
    assert_eq!((&job["attentionReason"], &job["queuedMessages"]), (&"which".into(), &0.into()));
    assert_eq!(record(&sb, "a", "heard").len(), 1);
}

#[test]
fn with_complete_an_idle_agents_work_lands_but_a_blocked_one_waits() {
    let sb = sandbox();
    sb.config("{onIdle: complete, idleThreshold: 300ms}");
    sb.launch("asks", "$ mission report blocked which");
    sb.await_job("asks", "activity", "done");
    sb.mission(["launch", "a", "$ echo x > x", "--land"]).ok();
    sb.await_state("a", "merged");
    assert_eq!((sb.read("x"), &sb.job("asks")["state"]), ("x\n".to_owned(), &"running".into()));
}

#[test]
fn a_launch_chooses_for_its_own_job_what_follows_an_idle_turn() {
    let sb = sandbox();
    sb.mission(["launch", "a", "think", "--on-idle", "complete", "--idle-threshold", "300ms"]).ok();
    sb.await_state("a", "completed");
    sb.mission(["launch", "b", "think", "--idle-threshold", "0s"]).exits(1).says("above zero");
}

#[test]
fn an_interactive_agent_that_is_quit_waits_for_review() {
    let sb = sandbox();
    sb.mission(["launch", "a", "$ echo x > x", "--land"]).ok();
    let job = sb.await_job("a", "activity", "done");
    sb.tmux(["send-keys", "-t", job["paneId"].as_str().unwrap(), "quit", "Enter"]);
    assert_eq!(sb.await_state("a", "completed")["needsReview"], true);
    sb.mission(["wait", "a"]).exits(3);
    assert!(!sb.exists("x"));
}
