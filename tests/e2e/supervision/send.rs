//! `send`: its gate, its queue, and what reaches the terminal.

use std::time::Duration;

use super::scripted::{Puppet, idle_talker, pasted, record, sandbox};
use crate::sandbox::{Fields, eventually};

#[test]
fn an_agent_at_rest_or_a_script_that_asks_takes_a_message_and_a_fast_turn_is_not_missed() {
    let sb = sandbox();
    idle_talker(&sb, "a");
    for word in ["one", "two"] {
        let sent = sb.json(["send", "a", &format!("$ echo {word}")]);
        assert_eq!([&sent["confirmed"], &sent["queued"]], [true, false]);
        let turn = sb.json(["wait", "a", "--until", "done", "--after-baseline", sent.text("waitBaseline")]);
        assert_eq!(turn["job"]["lastMessage"], word);
    }

    let job = sb.job("a");
    sb.tmux(["copy-mode", "-t", job.text("paneId")]);
    assert_eq!(sb.json(["send", "a", "hello"])["confirmed"], true);

    sb.launch("b", "$ mission report completed first");
    sb.await_job("b", "activity", "done");
    let sent = sb.json(["send", "b", "one more thing"]);
    assert_eq!((sent["job"].text("state"), &sent["job"]["attempt"]), ("running", &2.into()));
    assert!(sb.await_job("b", "attention", "input_required")["report"].is_null());

    let asks = "printf 'Name of the file '; read -r name; touch $name";
    sb.mission(["launch", "script", asks, "--agent", "shell"]).ok();
    sb.await_output("script", "Name of");

    sb.mission(["send", "script", "chosen"]).ok();

    sb.await_state("script", "completed");
    assert!(sb.worktree("script").join("chosen").exists());
}

#[test]
fn nothing_is_typed_if_the_message_is_empty_or_too_large_or_the_agent_cannot_take_it() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    let send = || sb.mission(["send", "a", "hello"]);
    send().refused("AGENT_NOT_READY");
    puppet.hooks(["Start"]);
    sb.mission(["send", "a", " \n\x07"]).refused("BAD_REQUEST");
    sb.mission_call(["send", "a", "-"]).stdin("x".repeat((1 << 20) + 1)).run().refused("TOO_LARGE");
    puppet.hooks(["Prompt"]);
    send().refused("AGENT_BUSY");
    puppet.hooks(["Ask"]);
    send().refused("AGENT_BUSY");
    puppet.hooks(["Stop"]);
    puppet.print("Proceed?\r\n");
    let pane = puppet.job.text("paneId");
    eventually("tmux shows the dialog", || sb.tmux(["capture-pane", "-p", "-t", pane]).contains("Proceed?"));
    send().refused("AGENT_BUSY");
    assert_eq!(puppet.typed(), "");
    sb.mission(["kill", "a"]).ok();
    send().refused("PANE_EXITED");
}

#[test]
fn enter_submits_a_message_to_an_agent_that_reads_it_late() {
    let sb = sandbox();
    sb.stand_in("talker", "tell Start; read -r text; read -r second_enter; tell Prompt; read -r never");
    idle_talker(&sb, "a");
    assert_eq!(sb.json(["send", "a", "hello"])["confirmed"], true);

    // The agent waits until the paste has arrived, and then lets a second pass before it reads.
    let slow = r#"stty raw -echo; printf '\033[?2004h'
hook() { echo "{\"hook_event_name\": \"$1\"}" | mission hook; }
take() { dd bs=4096 count=1 status=none > "$HOME/$1"; }
hook Start
bash -c 'until read -t 0; do sleep 0.05; done'; sleep 1
take first; echo drawn; take second; hook Prompt; sleep 1000"#;
    sb.stand_in("talker", slow);
    idle_talker(&sb, "b");

    assert_eq!(sb.json(["send", "b", "hello"])["confirmed"], true);

    assert_eq!(sb.sh(r#"cat "$HOME/first""#), "\x1b[200~hello\x1b[201~");
}

#[test]
fn each_message_is_one_paste_of_one_sender_and_a_start_that_is_not_seen_is_not_claimed() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    puppet.hooks(["Start"]);
    let senders = [(); 4].map(|()| sb.spawn(["send", "a", "hello"]));
    puppet.receives(&pasted("hello"));
    puppet.hooks(["Prompt"]);
    let outputs = senders.map(|sender| sender.finish());
    assert_eq!(outputs.iter().filter(|output| output.text().contains("AGENT_BUSY")).count(), 3);
    assert_eq!(puppet.typed(), pasted("hello"));

    puppet.hooks(["Stop"]);
    let send = sb.spawn(["--json", "send", "a", "é #{pane_id};\nsecond\x1b[201~\x03 $(line)"]);
    let inert = pasted("é #{pane_id};\rsecond $(line)");
    puppet.receives(&inert);
    assert_eq!(sb.outwait(send).json()["confirmed"], false);
    assert_eq!(puppet.typed(), pasted("hello") + &inert);
}

#[test]
fn a_turns_end_and_queued_messages_outlast_a_restart_and_a_report_and_each_gets_one_turn() {
    let sb = sandbox();
    let gate = sb.gate();
    sb.launch("a", &format!("$ {gate}; echo over"));
    gate.reached();
    sb.kill_daemon();
    gate.open();
    assert_eq!(sb.await_job("a", "activity", "done")["lastMessage"], "over");

    let gate = sb.gate();
    sb.mission(["send", "a", &format!("$ {gate}")]).ok();
    gate.reached();
    for word in ["one", "two"] {
        assert_eq!(sb.json(["send", "a", word, "--queue"])["queued"], true);
    }
    sb.kill_daemon();
    assert_eq!(sb.job("a")["queuedMessages"], 2);
    gate.open();
    assert_eq!(sb.await_job("a", "attention", "input_required")["queuedMessages"], 0);
    assert_eq!(record(&sb, "a", "heard")[2..], ["one", "two"]);

    let gate = sb.gate();
    sb.mission(["send", "a", &format!("$ {gate}; mission report completed first")]).ok();
    gate.reached();
    sb.mission(["send", "a", "$ mission report completed second", "--queue"]).ok();
    gate.open();
    eventually("the second report", || sb.job("a")["report"]["message"] == "second");
    assert_eq!(sb.job("a")["attempt"], 2);
}

#[test]
fn a_queued_message_waits_while_a_person_types() {
    let sb = sandbox();
    let puppet = Puppet::launch(&sb, "a");
    puppet.hooks(["Prompt"]);
    sb.mission(["send", "a", "queued", "--queue"]).ok();
    let person = sb.attach("mc-a");
    person.type_text("x");
    puppet.receives("x");
    puppet.hooks(["Stop"]);
    sb.await_rest();
    assert_eq!((puppet.now()["queuedMessages"].take(), puppet.typed()), (1.into(), "x".into()));

    sb.move_clock(Duration::from_secs(11));
    puppet.receives(&pasted("queued"));
}
