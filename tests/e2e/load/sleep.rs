//! Agents that are closed while they rest, and woken in their sessions.

use std::time::Duration;

use serde_json::Value;

use crate::{
    sandbox::{Fields, Sandbox, Signal, eventually, eventually_shows, is_alive, signal},
    supervision::scripted::{self, record},
};

const LONG_REST: Duration = Duration::from_mins(31);

/// Launches a talker that runs this in its first turn, and waits until that has ended.
fn resting(sb: &Sandbox, name: &str, script: &str) -> Value {
    sb.launch(name, &format!("$ {script}"));
    sb.await_job(name, "activity", "done")
}

fn put_to_sleep(sb: &Sandbox, name: &str) -> Value {
    eventually("it sleeps", || {
        sb.move_clock(LONG_REST);
        sb.job(name)["asleep"] == true
    });
    sb.job(name)
}

#[test]
fn an_agent_that_rests_is_closed_and_a_message_or_a_visit_brings_back_its_session() {
    let sb = scripted::sandbox();
    let before = resting(&sb, "api", "echo $$ > ~/pid; echo Which port?");
    sb.move_clock(Duration::from_mins(29));
    assert_eq!(sb.job("api")["asleep"], false);
    let asleep = put_to_sleep(&sb, "api");
    assert!(!is_alive(sb.read_pid(sb.home.join("pid"))));
    for field in ["state", "status", "activity", "statusReason"] {
        assert_eq!(asleep[field], before[field]);
    }

    sb.kill_daemon();
    assert_eq!(sb.json(["send", "api", "$ echo thanks"])["confirmed"], true);
    sb.await_job("api", "lastMessage", "thanks");
    put_to_sleep(&sb, "api");
    sb.mission(["attach", "api", "--print"]).ok();
    assert_eq!(sb.await_job("api", "activity", "idle")["statusReason"], "thanks");
    let resumed = format!("--resume {}", before.text("agentSession"));
    assert_eq!(record(&sb, "api", "args")[1..], [format!("{resumed} -- $ echo thanks"), resumed]);
}

#[test]
fn a_finished_agent_sleeps_soon_when_memory_is_short_and_is_woken_by_a_review_and_lands() {
    let sb = scripted::sandbox();
    resting(&sb, "api", "touch api; mission report completed done");
    sb.set_free_memory(900);
    sb.move_clock(Duration::from_secs(15));
    assert_eq!(sb.await_job("api", "asleep", true)["status"], "done");

    sb.write(
        sb.home.join("api.next"),
        "git mv api better || mv api better; mission report completed renamed",
    );
    sb.mission(["review", "api", "--request-changes", "-m", "rename it"]).ok();
    eventually("it has mended that", || sb.job("api")["report"]["message"] == "renamed");
    put_to_sleep(&sb, "api");
    sb.land(&["api"], 0);
    assert!(sb.exists("better"));
    sb.await_job("api", "paneId", "");
}

#[test]
fn an_agent_stays_open_while_it_has_a_draft_a_viewer_or_a_command_in_the_background() {
    let sb = scripted::sandbox();
    sb.config("worktreeSetup: {commands: ['sleep 600 &']}");
    let typed_in = resting(&sb, "typed", "true");
    let viewed = resting(&sb, "viewed", "true");
    resting(&sb, "serving", "sleep 600 > /dev/null & echo $! > ~/server");
    sb.tmux(["send-keys", "-t", typed_in.text("paneId"), "half a thought"]);
    eventually_shows("half a thought", || sb.mission(["capture", "typed"]).ok());
    let terminal = sb.attach(viewed.text("tmuxTarget"));
    terminal.shows("said:");
    sb.move_clock(LONG_REST);
    assert!(sb.jobs().iter().all(|job| job["asleep"] == false));

    sb.tmux(["send-keys", "-t", typed_in.text("paneId"), "C-u"]);
    sb.tmux(["detach-client", "-s", viewed.text("tmuxTarget")]);
    signal(sb.read_pid(sb.home.join("server")), Signal::KILL);
    for name in ["typed", "viewed", "serving"] {
        put_to_sleep(&sb, name);
    }
}
