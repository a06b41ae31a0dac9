//! `answer`, through an agent's hook or its keys. Nothing but an answer ever allows.

use super::scripted::{Puppet, sandbox};
use crate::sandbox::{Fields, Running, Sandbox};

/// Its permission hook waits for the answer.
fn asking(sb: &Sandbox) -> (Puppet<'_>, Running) {
    let puppet = Puppet::launch_as(sb, "a", "hooked");
    let hook = puppet.permission("rm -r build").spawn();
    assert!(puppet.becomes("blocked").text("permissionRequest").contains("rm -r build"));
    (puppet, hook)
}

#[test]
fn a_waiting_hook_carries_the_answer_and_no_key_is_pressed() {
    for decision in ["allow", "deny"] {
        let sb = sandbox();
        let (puppet, hook) = asking(&sb);
        sb.mission(["answer", "a", decision]).ok();
        assert_eq!(hook.finish().json()["hookSpecificOutput"]["decision"]["behavior"], decision);
        puppet.becomes("working");
        assert_eq!(puppet.typed(), "");
        sb.mission(["answer", "a", decision]).refused("NO_PERMISSION_REQUEST");
    }
}

#[test]
fn a_waiting_hook_is_released_with_no_decision_when_the_person_answers_in_the_pane() {
    let sb = sandbox();
    let (puppet, hook) = asking(&sb);
    puppet.hooks(["Tool"]);
    assert_eq!(hook.finish().ok(), "");
}

#[test]
fn a_restart_allows_nothing_and_the_dialog_can_still_be_answered() {
    let sb = sandbox();
    let (puppet, hook) = asking(&sb);
    puppet.draw("Proceed?");
    sb.kill_daemon();
    assert_eq!(hook.finish().stdout, "");
    assert_eq!(puppet.now()["attention"], "permission_required");
    let answer = sb.spawn(["answer", "a", "deny"]);
    puppet.receives("n");
    puppet.draw("Busy");
    answer.finish().ok();
}

#[test]
fn of_two_requests_at_once_an_answer_decides_only_the_one_that_is_shown() {
    let sb = sandbox();
    let (puppet, first) = asking(&sb);
    let second = puppet.permission("rm -r src").spawn();
    sb.await_job("a", "permissionRequest", "Bash: rm -r src");
    sb.mission(["answer", "a", "allow"]).ok();
    assert!(second.finish().ok().contains("allow"));
    assert!(!first.stdout().contains("allow"));
}

#[test]
fn keys_are_pressed_only_while_the_dialog_is_in_view() {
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
}

#[test]
fn a_trust_dialog_says_what_to_do_and_is_never_answered_for_the_person() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    puppet.draw("Trust this folder?");
    assert_eq!(puppet.becomes("blocked")["attentionReason"], "Answer it yourself.");
    assert!(
        sb.mission(["answer", "a", "allow"]).refused("NO_PERMISSION_REQUEST").contains("mission attach a")
    );
    assert_eq!(puppet.typed(), "");
    puppet.draw("Ready");
    assert_eq!(puppet.becomes("idle")["attention"], "none");
}
