//! Limits and errors, from the hooks of a custom agent.

use std::time::Duration;

use serde_json::json;

use super::{activities, afterwards, limit};
use crate::{
    sandbox::Fields,
    supervision::scripted::{Puppet, sandbox},
};

const FINISH: &str = "echo whole > work; mission report completed done";

#[test]
fn a_limited_job_is_woken_by_a_person_or_at_the_reset_across_a_restart_and_half_of_it_never_lands() {
    let sb = sandbox();
    for name in ["woken", "killed"] {
        afterwards(&sb, name, FINISH);
        sb.launch(
            name,
            r#"$ tell Limit "\"resets_at\":$(($(date +%s) + 7259)),\"message\":\"5-hour limit\"""#,
        );
        let job = sb.await_job(name, "activity", "parked");
        assert_eq!(
            [&job["state"], &job["attention"], &job["actions"][0]["kind"]],
            ["running", "none", "resume"]
        );
        assert!(job["parkedUntil"].is_string());
    }
    sb.mission(["jobs"]).says("goes on in 2h 0m, after a usage limit: 5-hour limit");

    sb.mission(["kill", "killed"]).ok();
    assert_eq!(sb.json(["resume", "--all"]).list("jobs").len(), 1);
    sb.await_state("woken", "completed");
    assert!(sb.job("killed")["parkedUntil"].is_null());

    sb.config("{onIdle: complete, idleThreshold: 100ms}");
    afterwards(&sb, "a", FINISH);
    sb.mission(["launch", "a", &format!("$ echo half > work; {}", limit(600)), "--land"]).ok();
    sb.mission(["wait", "a", "--until", "parked"]).ok();
    sb.kill_daemon();
    sb.mission(["daemon", "start"]).ok();
    sb.move_clock(Duration::from_mins(9));
    assert_eq!([&sb.job("a")["state"], &sb.job("a")["activity"]], ["running", "parked"]);
    sb.move_clock(Duration::from_mins(2));

    let job = sb.await_state("a", "merged");
    assert_eq!((sb.read("work"), &job["attempts"][0]["limits"]), ("whole\n".to_owned(), &json!(1)));
    assert_eq!(activities(&sb, "a")[..4], ["idle", "working", "parked", "working"]);
}

#[test]
fn an_agent_that_goes_on_by_itself_is_left_alone_unless_it_loops() {
    let sb = sandbox();
    sb.config("backOff: 1s");

    let [patient, plain] = ["patient", "plain"].map(|name| Puppet::launch(&sb, name));
    patient.draw("Waiting");
    for puppet in [&patient, &plain] {
        puppet.hooks(["Prompt", "Limit"]);
    }
    sb.move_clock(Duration::from_mins(1));
    plain.receives("Go on with your task");
    assert_eq!(patient.typed(), "");
    patient.hooks(["Prompt"]);
    assert!(patient.becomes("working")["parkedUntil"].is_null());

    sb.launch("a", &format!("$ while :; do {}; tell Prompt; done", limit(600)));
    let job = sb.await_state("a", "failed");
    assert!(job["checkpoint"].text("message").contains("kept retrying"));
}

#[test]
fn a_long_silence_raises_a_warning_or_ends_a_turn_that_has_work_in_the_background() {
    let sb = sandbox();
    let pause = json!({"hook_event_name": "Stop", "background_tasks": [{"status": "running"}]});
    let waiting = Puppet::launch(&sb, "waiting");
    sb.config("silenceThreshold: 1m");
    let outlasted = Puppet::launch(&sb, "outlasted");
    let silent = Puppet::launch(&sb, "silent");
    silent.hooks(["Prompt"]);
    for puppet in [&waiting, &outlasted] {
        puppet.hooks(["Prompt"]);
        puppet.hook_call(pause.clone()).run().ok();
    }
    sb.move_clock(Duration::from_mins(2));
    outlasted.becomes("done");
    assert_eq!(waiting.now()["activity"], "working");
    sb.mission(["send", "waiting", "hello", "--queue"]).ok();
    waiting.receives("hello");

    assert_eq!(sb.await_job("silent", "attention", "warning")["activity"], "working");
    let baseline = silent.now().text("waitBaseline").to_owned();
    silent.draw("alive");
    sb.mission(["wait", "silent", "--until", "none", "--after-baseline", &baseline]).ok();
}

#[test]
fn a_bell_or_a_notification_calls_a_person_for_an_agent_without_hooks() {
    let sb = sandbox();
    let calls = [
        ("\x07", "it rang the bell"),
        ("\x1b]9;Pick one\x07", "Pick one"),
        ("\x1b]777;notify;Aider;ready\x07", "Aider: ready"),
    ];
    let puppet = Puppet::launch(&sb, "a");
    for (sequence, reason) in calls {
        puppet.print(sequence);
        assert_eq!(sb.await_job("a", "attentionReason", reason)["attention"], "input_required");
        sb.mission(["seen", "a"]).ok();
    }
    let gate = sb.gate();
    sb.mission(["launch", "script", &format!("printf '\\a'; {gate}"), "--agent", "shell"]).ok();
    sb.await_job("script", "attention", "input_required");
}
