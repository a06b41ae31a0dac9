//! What a lead agent's hooks tell it, and what they tell us.

use serde_json::{Value, json};

use super::scripted::sandbox;
use crate::{
    sandbox::{Fields, Sandbox},
    workflow::bridge::Bridge,
};

/// The context that the hook adds, if any.
fn hook(sb: &Sandbox, payload: Value) -> String {
    let output = sb.mission_call(["hook", "--integrated"]).stdin(payload.to_string()).run();
    if output.ok().is_empty() {
        String::new()
    } else {
        output.json()["hookSpecificOutput"].text("additionalContext").to_owned()
    }
}

#[test]
fn a_lead_hears_of_its_jobs_at_the_start_after_compaction_and_when_they_change() {
    let sb = Sandbox::new();
    let start = json!({"hook_event_name": "SessionStart"});
    let prompt = json!({"hook_event_name": "UserPromptSubmit"});
    let gate = sb.gate();
    sb.launch("api", &format!("{gate}; mission report blocked 'which port?'; sleep 1000"));

    assert!(hook(&sb, start.clone()).contains("api [running]"));
    assert_eq!(hook(&sb, prompt.clone()), "");
    gate.open();
    sb.await_job("api", "attention", "input_required");
    assert!(hook(&sb, prompt).contains("api [blocked]: which port?"));
    assert!(hook(&sb, start).contains("api [running]"));
}

#[test]
fn workers_get_the_model_of_the_leads_latest_reply() {
    let sb = sandbox();
    sb.user_config("");
    sb.stand_in("claude", "sleep 1000");
    let lead = Bridge::spawn(sb.command("mission")).initialize("claude-code");
    let transcript = sb.root.join("transcript");
    let model_of = |name: &str| {
        lead.ok("mc_launch", json!({"name": name, "prompt": "x"}));
        sb.job(name)["model"].take()
    };
    sb.mission(["daemon", "start"]).ok();

    hook(&sb, json!({"hook_event_name": "SessionStart", "model": "small", "transcript_path": transcript}));
    assert_eq!(model_of("one"), "small");
    sb.write(
        &transcript,
        "{\"message\": {\"model\": \"large\"}}\n{\"message\": {\"model\": \"<synthetic>\"}}\n",
    );
    assert_eq!(model_of("two"), "large");
}
