//! What a lead agent's hooks tell it.

use serde_json::{Value, json};

use crate::sandbox::{Fields, Sandbox};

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
