//! What a hook does with input that it cannot use. The model's tests have the rules of activity.

use serde_json::json;

use super::scripted::{Puppet, as_job, sandbox};

#[test]
fn a_hook_passes_over_bad_input_in_silence_and_a_huge_one_counts() {
    let sb = sandbox();
    let hook = |args: &[&str], job: &str| {
        let output = sb.mission_call(args).env("MISSION_JOB_ID", job).stdin("not json").run();
        assert_eq!((output.code, output.text()), (0, String::new()), "{args:?}");
    };
    hook(&["hook", "--integrated"], "");
    hook(&["hook", "--from-a-newer-version"], "");
    assert!(!sb.exists(sb.socket()), "a hook outside a job started the daemon");
    hook(&["hook"], "no-such-job");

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
