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
