//! Taking an idle agent's work, and landings that are armed.

use serde_json::json;

use crate::{sandbox::Fields, supervision::scripted};

#[test]
fn an_armed_landing_is_shown_and_can_be_disarmed() {
    let sb = scripted::sandbox();
    scripted::idle_talker(&sb, "a");
    sb.mission(["land", "a"]).says("when it completes");
    sb.mission(["jobs"]).says("will land");
    sb.mission(["status", "a"]).says("mission land a --cancel");
    sb.mission(["send", "a", "$ touch experiment"]).says("It will land when it completes");
    sb.await_job("a", "activity", "done");

    sb.mission(["land", "a", "--cancel"]).ok();
    assert!(!sb.mission(["send", "a", "$ mission report completed done"]).ok().contains("land"));
    sb.mission(["wait", "a"]).exits(0);
    assert_eq!(sb.job("a")["state"], "completed");
    assert!(!sb.exists("experiment"));

    sb.mission(["launch", "b", "--land"]).says("it will land by itself on main").says("land b --cancel");
}

#[test]
fn what_was_read_of_an_idle_agent_is_taken_at_once_by_key_or_by_accept_but_is_not_its_finished_work() {
    let sb = scripted::sandbox();
    sb.launch("a", "$ touch made");
    sb.await_job("a", "activity", "done");
    let commit = sb.job("a").text("commit")[..10].to_owned();
    let dash = sb.terminal("mission dash", 100, 24);
    dash.shows("land it as it is");
    dash.keys(["L"]);
    let question = dash.shows("Uncommitted: made");
    assert!(question.contains(&commit), "{question}");
    dash.keys(["y"]);
    sb.await_state("a", "merged");

    sb.launch("alone", "$ touch alone");
    sb.await_job("alone", "activity", "done");
    sb.mission(["land", "alone", "--accept", "--wait"]).exits(0);
    assert!(sb.exists("alone"));

    sb.run_plan(
        json!({"onIdle": "ask", "finish": "merge", "jobs": [{"name": "member", "prompt": "$ touch member"}]}),
    );
    sb.await_job("member", "activity", "done");
    sb.mission(["land", "member"]).refused("WRONG_STATE");
    sb.mission(["land", "member", "--accept"]).ok();
    sb.await_plan("completed");
    assert!(sb.exists("member"));

    sb.launch("busy", "$ touch first");
    sb.await_job("busy", "uncommittedFiles", json!(["first"]));
    let gate = sb.gate();
    sb.mission(["send", "busy", &format!("$ touch second; mission report completed done; {gate}")]).ok();
    assert_eq!(sb.await_state("busy", "completed")["commit"], "");
    gate.open();
    sb.await_job("busy", "uncommittedFiles", json!(["first", "second"]));
}
