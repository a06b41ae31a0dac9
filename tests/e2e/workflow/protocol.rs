//! The bridge itself: its handshake, and all that must not take it down.

use serde_json::json;

use super::{
    bridge::Bridge,
    lead::{FOREVER, Lead},
};
use crate::sandbox::{Fields, Sandbox, eventually_some, project};

#[test]
fn the_bridge_serves_any_client_in_any_folder() {
    let sb = Sandbox::new();
    let bridge = Bridge::spawn(sb.command("mission"));
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    for params in [json!({}), json!({"_meta": meta})] {
        assert_eq!(bridge.request("server/discover", params)["error"]["code"], -32601);
    }
    bridge.write_line(r#"{"jsonrpc":"2.0","id":99,"result":{}}"#);
    bridge.initialize("tests").ok("mc_jobs", json!({})).says("No jobs found.");

    // Agents get text alone, as structured content would hide it.
    let bridge = Bridge::spawn(sb.command("mission")).initialize("claude-code");
    assert!(bridge.ok("mc_jobs", json!({})).says("No jobs found.").json.is_null());

    let mut mission = sb.command("mission");
    mission.current_dir(&sb.home);
    let bridge = Bridge::spawn(mission).initialize("tests");
    bridge.refused("mc_launch", json!({"name": "a", "prompt": "true"}), "NOT_A_REPOSITORY");
}

#[test]
fn the_manual_lists_every_tool_with_its_parameters() {
    let mc = Lead::new();
    let manual = mc.sb.read(project("docs/mcp.md"));
    let listed = mc.request("tools/list", json!({}));
    let tools = listed["result"].list("tools");
    assert_eq!(manual.lines().filter(|line| line.starts_with("| `mc_")).count(), tools.len());
    for tool in tools {
        let name = tool.text("name");
        let row = manual.lines().find(|line| line.starts_with(&format!("| `{name}`"))).expect(name);
        for parameter in tool["inputSchema"]["properties"].as_object().unwrap().keys() {
            assert!(row.contains(&format!("`{parameter}`")), "docs/mcp.md lacks {parameter} of {name}");
        }
    }
}

#[test]
fn malformed_lines_and_calls_get_errors_and_the_bridge_goes_on() {
    let mc = Lead::new();
    for line in [&b"not json"[..], b"{\"jsonrpc\":", b"\xff\xfe", b"[]", b"{}", b"", &[b'['; 100_000]] {
        mc.write_line(line);
    }
    assert_eq!(mc.request("no/such", json!({}))["error"]["code"], -32601);
    assert_eq!(mc.request("tools/call", json!({"name": 7}))["error"]["code"], -32602);
    let unknown = mc.request("tools/call", json!({"name": "mc_lunch"}));
    assert!(unknown["error"].text("message").ends_with("the nearest is mc_launch"));
    let huge = json!({"name": "mc_launch", "arguments": {"name": "a", "prompt": "x".repeat(17 << 20)}});
    assert_eq!(mc.request("tools/call", huge)["error"]["code"], -32600);

    mc.refused("mc_launch", json!({"prompt": "true"}), "BAD_REQUEST").says("missing field `name`");
    mc.refused("mc_capture", json!({"name": "a", "lines": "many"}), "BAD_REQUEST")
        .says("lines: invalid type");
    mc.refused("mc_cleanup", json!({"delete_branch": true}), "BAD_REQUEST").says("`deleteBranch`");
    mc.refused("mc_jobs", json!({"status": "busy"}), "BAD_REQUEST").says("running");
    mc.refused("mc_wait", json!({"name": "a", "timeout": 30}), "BAD_REQUEST").says("with a unit");
    mc.ok("mc_jobs", json!({"status": null})).says("No jobs found.");
}

#[test]
fn a_wait_lasts_until_its_job_its_time_or_its_client_ends() {
    let mc = Lead::new();
    let gate = mc.sb.gate();
    mc.launch("slow", &gate.to_string());
    let [cancelled, kept] = [(); 2].map(|()| mc.begin("mc_wait", json!({"name": "slow"})));
    mc.ask("mc_jobs").says("slow [running]");
    mc.notify("notifications/cancelled", json!({"requestId": cancelled}));
    mc.refused("mc_wait", json!({"name": "slow", "timeout": "10ms"}), "TIMEOUT");
    gate.open();
    mc.finish(kept).ok().says("slow reached completed");

    let gate = mc.sb.gate();
    mc.launch("next", &gate.to_string());
    let wait = mc.begin("mc_wait", json!({"name": "next"}));
    mc.ask("mc_jobs");
    mc.sb.kill_daemon();
    mc.launch("later", FOREVER);
    gate.open();
    mc.finish(wait).ok().says("next reached completed");

    mc.sb.mission(["daemon", "stop"]).ok();
    mc.on("mc_kill", "later").says("Status: stopped");

    mc.launch("last", FOREVER);
    let mut bridge = Bridge::spawn(mc.sb.command("mission")).initialize("tests");
    bridge.begin("mc_wait", json!({"name": "last"}));
    drop(bridge.child.stdin.take());
    assert!(eventually_some("the bridge ends", || bridge.child.try_wait().unwrap()).success());
}
