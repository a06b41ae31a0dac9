//! Commands on several jobs, or on all.

use serde_json::Value;

use crate::sandbox::{Fields, Sandbox};

fn statuses(sb: &Sandbox) -> Vec<String> {
    sb.jobs().iter().map(|job| format!("{} {}", job.text("name"), job.text("status"))).collect()
}

fn names(jobs: &[Value]) -> Vec<&str> {
    jobs.iter().map(|job| job.text("name")).collect()
}

#[test]
fn a_command_acts_on_the_jobs_that_are_named_or_on_all_even_if_that_is_none() {
    let sb = Sandbox::new();
    for command in ["kill", "cleanup", "land", "resume", "wait"] {
        assert!(!sb.mission([command, "--all"]).ok().is_empty(), "{command} said nothing");
    }
    sb.mission(["land", "--all", "--wait"]).ok();
    sb.mission(["land", "--all", "--cancel"]).ok();

    let gate = sb.gate().to_string();
    for name in ["a", "b", "c"] {
        sb.launch(name, &gate);
    }
    sb.adds_file("finished");
    sb.mission(["kill", "a", "nobody"]).refused("JOB_NOT_FOUND");
    sb.mission(["kill", "b", "c"]).exits(0).says("Stopped b, c");
    assert_eq!(statuses(&sb), ["a working", "b stopped", "c stopped", "finished done"]);

    sb.mission(["resume", "a", "b"]).exits(1).says("Resumed b").says("Skipped a");
    sb.mission(["cleanup", "b", "c"]).exits(1).says("Cleaned up c").says("Skipped b");
    assert_eq!(names(sb.json(["kill", "--all"]).list("jobs")), ["a", "b"]);
    assert_eq!(statuses(&sb), ["a stopped", "b stopped", "finished done"]);
    assert_eq!(names(sb.json(["jobs", "--status", "done"]).list("jobs")), ["finished"]);
}

#[test]
fn land_all_takes_finished_work_in_one_run_and_nothing_that_waits_for_a_review() {
    let sb = Sandbox::new();
    let referee = sb.referee("true", "");
    sb.launch("busy", &sb.gate().to_string());
    sb.completed("doubtful", "touch doubtful; mission report needs_review 'is this right?'");
    sb.launch("broken", "touch broken; exit 1");
    sb.await_state("broken", "failed");
    sb.adds_file("a");
    sb.adds_file("b");
    sb.git(["branch", "gone"]);
    sb.mission(["launch", "stray", "touch stray", "--base", "gone"]).ok();
    sb.await_state("stray", "completed");
    sb.git(["branch", "-D", "gone"]);

    let landed = sb.mission(["land", "--all", "--wait"]);
    landed.exits(0).says("Skipped doubtful").says("is this right?").says("Skipped stray");
    sb.mission(["cleanup", "stray"]).ok();

    assert_eq!(statuses(&sb), ["busy working", "doubtful waiting", "broken error", "a merged", "b merged"]);
    assert_eq!(referee.runs.count(), 1);
    let listed = sb.mission(["jobs"]).ok();
    let order: Vec<_> = listed.lines().skip(1).filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(order, ["broken", "doubtful", "busy", "a", "b"]);
}
