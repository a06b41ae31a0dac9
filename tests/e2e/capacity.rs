//! Starts wait their turn under the limits as the config has them now. The model's tests have the rule itself.

use std::time::Duration;

use serde_json::json;

use crate::sandbox::{Fields, Sandbox};

#[test]
fn a_resume_waits_for_room_across_a_restart_and_starts_when_the_config_gives_more() {
    let sb = Sandbox::new();
    sb.write(".mission.yaml", "maxJobs: 1\n");
    let (starts, gate) = (sb.counter(), sb.gate());
    sb.completed("api", &starts.to_string());
    sb.launch("busy", &gate.to_string());

    sb.mission(["resume", "api"]).ok();
    sb.kill_daemon();
    sb.await_job("api", "statusReason", "waits for room, as `maxJobs` is 1");
    sb.await_rest();
    assert_eq!((sb.job("api").text("status"), starts.count()), ("queued", 1));

    sb.write(".mission.yaml", "maxJobs: 2\n");
    starts.reaches(2);
}

#[test]
fn a_refused_resume_raises_no_budget() {
    let sb = Sandbox::new();
    let gate = sb.gate();
    sb.mission(["launch", "api", &gate.to_string(), "--budget", "time=1h"]).ok();
    gate.reached();
    sb.move_clock(Duration::from_hours(1));
    let before = sb.await_job("api", "activity", "exited");

    sb.mission(["resume", "api", "--budget", "time=9h", "--agent", "no-such-agent"]).exits(1);

    let job = sb.job("api");
    assert_eq!((&job["budget"], job.text("status")), (&before["budget"], "waiting"));
}

#[test]
fn the_queues_of_one_repository_share_its_slots() {
    let sb = Sandbox::new();
    let (referee, gate) = sb.busy_train("true", "");
    sb.run_plan(json!({"jobs": [{"name": "api", "prompt": "touch api"}]}));
    sb.await_state("api", "ready_to_merge");
    sb.await_rest();
    assert_eq!(referee.runs.count(), 1);

    gate.open();

    sb.await_plan("completed");
}
