//! Reports: their limits, their retries, and their race with the end of the turn.

use super::scripted::{Puppet, as_job, sandbox};
use crate::sandbox::Fields;

#[test]
fn an_identical_final_report_changes_nothing_from_any_caller_at_once_or_after_a_restart() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    let args = ["report", "completed", "all done", "--artifact", "README.md"];
    for retry in [(); 8].map(|()| as_job(&sb, &puppet.job, args).spawn()) {
        retry.finish().ok();
    }
    let accepted = puppet.now();
    sb.kill_daemon();
    as_job(&sb, &puppet.job, args).run().ok();
    sb.mission_call(args).dir(puppet.job.text("worktree")).run().ok();
    for field in ["report", "state", "stateSince", "attempt"] {
        assert_eq!(puppet.now()[field], accepted[field]);
    }
    let events = sb.mission(["--json", "events", "--kind", "job.report", "--kind", "job.state"]).json_lines();
    assert_eq!(events.iter().filter(|event| event["value"] == "completed").count(), 2);
}

#[test]
fn a_different_report_in_the_same_attempt_is_refused() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    let report = |more: &[&str]| as_job(&sb, &puppet.job, ["report"]).args(more).run();
    report(&["completed", "done"]).ok();
    for other in [
        &["completed", "other"][..],
        &["failed", "done"],
        &["completed", "done", "--artifact", "x"],
        &["working", "x"],
    ] {
        report(other).refused("ALREADY_REPORTED");
    }
    assert_eq!(puppet.now()["report"]["message"], "done");
}

#[test]
fn a_job_that_ended_unreported_takes_no_report() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    sb.mission(["kill", "a"]).ok();
    as_job(&sb, &puppet.job, ["report", "completed", "late"]).run().refused("WRONG_STATE");
}

#[test]
fn each_status_moves_the_job_as_it_should() {
    let sb = sandbox();
    for (status, state, attention) in [
        ("working", "running", "none"),
        ("blocked", "running", "input_required"),
        ("completed", "completed", "unread"),
        ("needs_review", "completed", "input_required"),
        ("failed", "failed", "error"),
        ("rejected", "failed", "error"),
    ] {
        let puppet = Puppet::launch(&sb, status);
        as_job(&sb, &puppet.job, ["report", status, "because"]).run().ok();
        assert_eq!([&puppet.now()["state"], &puppet.now()["attention"]], [state, attention], "{status}");
    }
}

#[test]
fn the_limits_on_a_report_are_exact() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    let report = |bytes, artifacts| {
        as_job(&sb, &puppet.job, ["report", "working", &"x".repeat(bytes)])
            .args(vec!["--artifact=f"; artifacts])
            .run()
    };
    for (bytes, artifacts) in [(0, 0), (8193, 0), (1, 33)] {
        report(bytes, artifacts).refused("BAD_REQUEST");
    }
    report(8192, 32).ok();
}

#[test]
fn a_report_wins_over_the_end_of_the_turn_in_either_order() {
    let sb = sandbox();
    for (name, before, after) in [("early", "Tool", "Stop"), ("late", "Stop", "Stop")] {
        let puppet = Puppet::launch(&sb, name);
        puppet.hooks(["Prompt", before]);
        as_job(&sb, &puppet.job, ["report", "completed", "done"]).run().ok();
        puppet.hooks([after]);
        assert_eq!([&puppet.now()["state"], &puppet.now()["attention"]], ["completed", "unread"]);
    }
}

#[test]
fn a_commit_made_just_after_the_report_lands_too() {
    let sb = sandbox();
    sb.config("autoCommit: false");
    let gate = sb.gate();
    let turn =
        format!("$ mission report completed done; {gate}; echo x > late; git add late; git commit -qm late");
    sb.mission(["launch", "a", &turn, "--land"]).ok();
    gate.reached();
    assert_eq!(sb.job("a")["state"], "completed");
    gate.open();
    sb.await_state("a", "merged");
    assert_eq!(sb.git(["show", "main:late"]), "x");
    sb.await_job("a", "activity", "exited");
}
