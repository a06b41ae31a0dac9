//! Activity and attention, from hooks first and screens second.

use serde_json::json;

use super::scripted::{Puppet, as_job, sandbox};
use crate::sandbox::Fields;

#[test]
fn hooks_move_the_activity_and_an_unreported_turn_asks_for_input() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    assert_eq!(puppet.now()["activity"], "unknown");
    for (hook, activity, attention) in [
        ("Start", "idle", "none"),
        ("Prompt", "working", "none"),
        ("Ask", "blocked", "input_required"),
        ("Tool", "working", "none"),
        ("Unheard-of", "working", "none"),
        ("Stop", "done", "input_required"),
        ("Prompt", "working", "none"),
        ("Fail", "failed", "error"),
        ("Stop", "failed", "error"),
    ] {
        puppet.hooks([hook]);
        let job = puppet.now();
        assert_eq!(
            [&job["state"], &job["activity"], &job["attention"]],
            ["running", activity, attention],
            "{hook}"
        );
    }
    assert!(puppet.now().text("attentionReason").contains("my last word"));
}

#[test]
fn a_hook_with_bad_input_never_disturbs_its_agent() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    for input in [&b""[..], b"{", b"[]", b"\xff\xfe", br#"{"hook_event_name": 7}"#] {
        let output = as_job(&sb, &puppet.job, ["hook"]).stdin(input).run();
        // Agents take status 2 as an order to block.
        assert!(output.code != 2 && output.stdout.is_empty(), "{output:?}");
    }
    assert_eq!(puppet.now()["activity"], "unknown");
}

#[test]
fn a_hook_counts_however_large_the_tool_output_that_it_carries() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    puppet.hook_call(json!({"hook_event_name": "Tool", "tool_response": "x".repeat(20 << 20)})).run().ok();
    assert_eq!(puppet.now()["activity"], "working");
}

#[test]
fn the_screen_ends_a_turn_whose_end_no_hook_reports() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    puppet.hooks(["Start", "Prompt"]);
    puppet.draw("Proceed?");
    assert_eq!(puppet.becomes("blocked")["attention"], "permission_required");
    puppet.draw("Ready");
    assert_eq!(puppet.becomes("done")["attention"], "input_required");
}

#[test]
fn a_turn_that_ends_while_the_daemon_is_down_is_not_left_working() {
    let sb = sandbox();
    let gate = sb.gate();
    sb.launch("a", &format!("$ {gate}; echo over"));
    gate.reached();
    sb.kill_daemon();
    gate.open();
    assert_eq!(sb.await_job("a", "activity", "done")["lastMessage"], "over");
}

#[test]
fn attention_ranks_by_level_then_newest_and_seen_leaves_open_decisions() {
    let sb = sandbox();
    let [older, failed, dialog, newer, _quiet] =
        ["older", "failed", "dialog", "newer", "quiet"].map(|name| Puppet::launch(&sb, name));
    older.hooks(["Prompt", "Stop"]);
    failed.hooks(["Prompt", "Fail"]);
    dialog.permission("rm -r build").run().ok();
    newer.hooks(["Prompt", "Stop"]);
    sb.mission(["launch", "finished", "true", "--agent", "shell"]).ok();
    sb.await_state("finished", "completed");
    let names = || -> Vec<String> {
        sb.json(["attention"]).list("items").iter().map(|item| item.text("jobName").to_owned()).collect()
    };
    assert_eq!(names(), ["failed", "dialog", "newer", "older", "finished"]);
    sb.mission(["attention"]).says("rm -r build").says("mission answer dialog allow");
    for name in names() {
        sb.mission(["seen", &name]).ok();
    }
    assert_eq!(names(), ["dialog"]);
}

#[test]
fn a_silent_worker_raises_a_warning_until_it_speaks() {
    let sb = sandbox();
    sb.config("silenceThreshold: 1s");
    let puppet = Puppet::launch(&sb, "a");
    puppet.hooks(["Prompt"]);
    assert_eq!(sb.await_job("a", "attention", "warning")["activity"], "working");
    let baseline = puppet.now().text("waitBaseline").to_owned();
    puppet.draw("alive");
    sb.mission(["wait", "a", "--until", "none", "--after-baseline", &baseline]).ok();
}
