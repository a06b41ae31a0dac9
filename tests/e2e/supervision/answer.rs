//! `answer`, through an agent's hook or its keys. Nothing but an answer ever allows.

use std::time::Duration;

use serde_json::json;

use super::scripted::{Puppet, sandbox};
use crate::sandbox::{Fields, Running, Sandbox, eventually};

/// Fires a permission hook, which waits for the answer.
fn asks(sb: &Sandbox, puppet: &Puppet, command: &str) -> Running {
    let hook = puppet.permission(command).spawn();
    assert_eq!(sb.await_job("a", "permissionRequest", format!("Bash: {command}"))["activity"], "blocked");
    hook
}

#[test]
fn a_waiting_hook_carries_the_answer_to_its_own_request_and_no_other_and_no_key_is_pressed() {
    let sb = sandbox();
    let puppet = Puppet::launch_as(&sb, "a", "hooked");
    for decision in ["allow", "deny"] {
        let hook = asks(&sb, &puppet, "rm -r build");
        sb.mission(["attention"]).says("rm -r build").says("mission answer a allow");
        sb.mission(["answer", "a", decision]).ok();
        assert_eq!(hook.finish().json()["hookSpecificOutput"]["decision"]["behavior"], decision);
        puppet.becomes("working");
        sb.mission(["answer", "a", decision]).refused("NO_PERMISSION_REQUEST");
    }

    let overtaken = asks(&sb, &puppet, "rm -r build");
    puppet.hooks(["Tool"]);
    assert_eq!(overtaken.finish().ok(), "");

    let first = asks(&sb, &puppet, "rm -r build");
    let second = asks(&sb, &puppet, "rm -r src");
    sb.mission(["answer", "a", "allow"]).ok();
    assert!(second.finish().ok().contains("allow"));
    assert!(!first.stdout().contains("allow"));

    // A dialog that outlasts the answer is not taken for that request.
    let _hook = asks(&sb, &puppet, "make");
    puppet.draw("Proceed with another command?");
    sb.outwait(sb.spawn(["answer", "a", "allow"])).refused("AGENT_BUSY");
    assert_eq!(puppet.now()["permissionRequest"], "Proceed with another command?");
    sb.mission(["answer", "a", "allow", "--request", "Bash: make"]).refused("NO_PERMISSION_REQUEST");
    assert_eq!(puppet.typed(), "");
}

#[test]
fn a_restart_allows_nothing_and_the_answer_goes_by_the_hook_or_once_that_is_gone_by_keys() {
    let sb = sandbox();
    let puppet = Puppet::launch_as(&sb, "a", "hooked");
    let hook = asks(&sb, &puppet, "rm -r build");
    sb.kill_daemon();
    assert_eq!(puppet.now()["attention"], "permission_required");
    // It is refused until the hook has found the new daemon.
    eventually("the answer is taken", || sb.mission(["answer", "a", "deny"]).code == 0);
    assert_eq!(hook.finish().json()["hookSpecificOutput"]["decision"]["behavior"], "deny");

    let hook = asks(&sb, &puppet, "rm -r src");
    puppet.draw("Proceed?");
    sb.mission(["daemon", "stop"]).ok();
    assert_eq!(hook.finish().stdout, "");
    let answer = sb.spawn(["answer", "a", "deny"]);
    puppet.receives("n");
    puppet.draw("Busy");
    answer.finish().ok();
}

#[test]
fn each_answer_presses_its_key_and_only_while_the_dialog_is_in_view() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    puppet.draw("Busy");
    puppet.permission("make").run().ok();
    sb.mission(["answer", "a", "allow"]).refused("NO_PERMISSION_REQUEST");
    assert_eq!(puppet.typed(), "");
    puppet.draw("Proceed?");
    let answers = [(); 2].map(|()| sb.spawn(["answer", "a", "allow"]));
    puppet.receives("y");
    puppet.draw("Busy again");
    assert_eq!(answers.map(|answer| answer.finish().code).iter().sum::<i32>(), 1);
    assert_eq!(puppet.typed(), "y");

    puppet.draw("Proceed?");
    puppet.becomes("blocked");
    sb.mission(["answer", "a", "always"]).exits(1).says("only be allowed once");

    puppet.draw("Proceed? 1. Once 2. Always for make");
    eventually("the offer is read", || puppet.now()["dialog"]["always"] == "Always for make");
    let answer = sb.spawn(["answer", "a", "always"]);
    puppet.receives("2");
    puppet.draw("Busy");
    answer.finish().ok();

    puppet.draw("Proceed again?");
    puppet.becomes("blocked");
    let answer = sb.spawn(["answer", "a", "deny", "-m", "use staging"]);
    puppet.receives("2n");
    puppet.draw("Ready");
    answer.finish().ok();
    puppet.receives("and says: use staging");
}

#[test]
fn questions_are_shown_with_their_options_and_answered_one_at_a_time() {
    let sb = sandbox();
    let puppet = Puppet::launch_as(&sb, "a", "hooked");
    let hook = puppet.questions(&[("Colour?", false), ("Trim?", false)]).spawn();
    let job = puppet.becomes("blocked");
    assert!(job.list("actions").iter().all(|action| action["kind"] != "send"), "{job:#}");
    sb.mission(["attention"]).says("a: waiting").says("2  Blue: cool").says("mission answer a NUMBER");

    sb.mission(["answer", "a", "allow"]).refused("NO_PERMISSION_REQUEST");
    sb.mission(["answer", "a", "3"]).exits(1).says("no option 3");
    sb.mission(["answer", "a", "2"]).exits(0).says("Trim?");
    sb.mission(["answer", "a", "1", "--request", "Colour?"]).exits(1).says("something else");
    sb.mission(["answer", "a", "-m", "none at all"]).ok();

    let decision = hook.finish().json()["hookSpecificOutput"]["decision"].take();
    assert_eq!(decision["updatedInput"]["answers"], json!({"Colour?": "Blue", "Trim?": "none at all"}));
    assert_eq!(puppet.typed(), "");
}

#[test]
fn queued_messages_can_be_read_and_dropped_and_one_meant_for_a_dialog_reopens_nothing() {
    let sb = sandbox();
    let puppet = Puppet::launch_as(&sb, "a", "hooked");
    puppet.hooks(["Prompt"]);
    for message in ["first", "second"] {
        sb.mission(["send", "a", message, "--queue"]).ok();
    }
    sb.mission(["status", "a"]).says("1. first\n  2. second");
    sb.mission(["send", "a", "--drop", "3"]).refused("NOT_FOUND");
    assert_eq!(sb.json(["send", "a", "--drop", "1"])["job"]["queue"], json!(["second"]));
    sb.mission(["send", "a", "--drop"]).says("no queued messages");

    let _hook = puppet.permission("make").spawn();
    puppet.becomes("blocked");
    sb.mission(["send", "a", "yes", "--queue"]).ok();
    sb.mission(["answer", "a", "allow"]).ok();
    sb.mission(["report", "completed", "done", "--job", "a"]).ok();
    puppet.hooks(["Stop"]);

    let job = puppet.now();
    assert_eq!((job.text("state"), &job["queue"]), ("completed", &json!([])));
    assert!(job.text("attentionReason").ends_with("queued at a dialog: yes"), "{job:#}");
    assert_eq!(puppet.typed(), "");
}

#[test]
fn a_request_that_an_agent_with_auto_answers_by_itself_calls_nobody() {
    let sb = sandbox();
    sb.user_config(&format!("{}\nauto: true\n", sb.read(sb.state.join("config.yaml"))));
    let puppet = Puppet::launch_as(&sb, "a", "hooked");
    let mut passing = puppet.permission("ls").spawn();
    eventually("its hook ends", || {
        puppet.hooks(["Tool"]);
        sb.move_clock(Duration::from_secs(1));
        !passing.is_running()
    });
    assert_eq!(sb.mission(["events", "--json", "--kind", "job.attention"]).json_lines().len(), 0);

    let _lasting = puppet.permission("make deploy").spawn();
    eventually("it calls a person", || {
        sb.move_clock(Duration::from_secs(5));
        puppet.now()["permissionRequest"] == "Bash: make deploy"
    });
}
