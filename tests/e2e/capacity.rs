//! Starts wait their turn under the limits as the config has them now. The model's tests have the rule itself.

use serde_json::json;

use crate::sandbox::{Fields, Sandbox};

#[test]
fn without_room_a_message_is_refused_and_a_resume_waits_across_a_restart_until_there_is_more() {
    let sb = Sandbox::new();
    sb.write(".mission.yaml", "maxJobs: 1\n");
    let (starts, gate) = (sb.counter(), sb.gate());
    sb.completed("api", &starts.to_string());
    sb.completed("open", "mission report completed done; cat");
    sb.launch("busy", &gate.to_string());

    sb.mission(["send", "open", "more"]).refused("TOO_MANY_JOBS");
    assert!(!sb.mission(["capture", "open"]).ok().contains("more"));

    sb.mission(["resume", "api"]).ok();
    sb.kill_daemon();
    sb.await_job("api", "statusReason", "waits for room, as `maxJobs` is 1");
    sb.await_rest();
    assert_eq!((sb.job("api").text("status"), starts.count()), ("queued", 1));

    sb.write(".mission.yaml", "maxJobs: 2\n");
    starts.reaches(2);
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
