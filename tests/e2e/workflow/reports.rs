//! What workers report, and how it shows in status, the overview and tmux.

use serde_json::json;

use super::lead::Lead;
use crate::sandbox::Fields;

#[test]
fn a_report_finds_its_own_job_and_shows_its_progress() {
    let mc = Lead::new();
    let worker = mc.worker("writer");
    worker.ok("mc_report", json!({"status": "working", "message": "Reading"})).says("writer is running");
    worker.ok(
        "mc_report",
        json!({"status": "progress", "message": "Half", "progress": 50, "artifacts": ["a.md"]}),
    );

    let status = mc.on("mc_status", "writer").says("Report: progress 50%: Half").says("Artifacts: a.md");
    let job = &status.json["job"];
    let report = &job["report"];
    assert_eq!((&report["jobId"], report.text("jobName")), (&job["id"], "writer"));
    assert!(report.text("timestamp").starts_with("20"));
    worker.refused(
        "mc_report",
        json!({"status": "progress", "message": "x", "progress": 101}),
        "BAD_REQUEST",
    );
    worker.refused("mc_report", json!({"status": "done", "message": "x"}), "BAD_REQUEST").says("completed");
    let done = json!({"status": "completed", "message": "All of it"});
    mc.refused("mc_report", done.clone(), "BAD_REQUEST").says("job");
    worker.ok("mc_report", done).says("writer is completed");
}

#[test]
fn whatever_needs_a_person_is_announced_in_tmux_and_in_the_overview() {
    let mc = Lead::new();
    let person = mc.sb.attach("person");
    mc.worker("stuck").ok("mc_report", json!({"status": "blocked", "message": "Which port?"}));
    assert!(person.shows("is waiting").contains("stuck"));

    let overview = mc.ask("mc_overview").says("Alerts:\n- stuck [blocked]: Which port?");
    overview.says("Suggested Actions:").says("1 job(s) blocked - run mc_attach for stuck");
    mc.ask("mc_attention").says("Which port?");
    mc.on("mc_wait", "stuck").says("stuck [running]");

    mc.worker("unsure").ok("mc_report", json!({"status": "needs_review", "message": "Check the SQL"}));
    assert!(person.shows("needs review").contains("unsure"));

    mc.on("mc_status", "unsure").says("Status: completed");
    let overview = mc.ask("mc_overview").says("- unsure [needs_review]: Check the SQL");
    overview.says("1 job(s) need review - run mc_diff");
    mc.on("mc_diff", "unsure").says("No changes.");

    mc.worker("quitter").ok("mc_report", json!({"status": "failed", "message": "No such API"}));
    assert!(person.shows("No such API").contains("quitter"));
    mc.ask("mc_overview").says("quitter [failed]");

    mc.run_plan(json!({"mode": "supervisor", "jobs": [{"name": "gated", "prompt": "touch a"}]}), "paused");
    person.shows("gated");
}
