//! Activity and attention, from hooks first and screens second.

use std::time::Duration;

use serde_json::json;

use super::scripted::{Puppet, as_job, sandbox};
use crate::sandbox::Fields;

#[test]
fn a_hook_with_bad_input_is_passed_over_in_silence_and_a_huge_one_counts() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    for input in [&b""[..], b"{", b"[]", b"\xff\xfe", br#"{"hook_event_name": 7}"#] {
        let output = as_job(&sb, &puppet.job, ["hook"]).stdin(input).run();
        // Agents take status 2 as an order to block.
        assert!(output.code != 2 && output.stdout.is_empty(), "{output:?}");
    }
    puppet.hooks(["Unheard-of"]);
    assert_eq!(puppet.now()["activity"], "unknown");

    puppet.hook_call(json!({"hook_event_name": "Tool", "tool_response": "x".repeat(20 << 20)})).run().ok();
    assert_eq!(puppet.now()["activity"], "working");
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
fn a_silent_worker_raises_a_warning_until_it_speaks() {
    let sb = sandbox();
    sb.config("silenceThreshold: 1m");
    let puppet = Puppet::launch(&sb, "a");
    puppet.hooks(["Prompt"]);
    sb.move_clock(Duration::from_mins(2));
    assert_eq!(sb.await_job("a", "attention", "warning")["activity"], "working");
    let baseline = puppet.now().text("waitBaseline").to_owned();
    puppet.draw("alive");
    sb.mission(["wait", "a", "--until", "none", "--after-baseline", &baseline]).ok();
}
