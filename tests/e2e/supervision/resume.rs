//! `resume`: the agent's own session goes on in the same worktree.

use super::scripted::{Puppet, record, sandbox};
use crate::sandbox::{Fields, Signal, eventually, is_alive, signal};

#[test]
fn a_killed_agent_goes_on_in_its_session_and_worktree_with_its_message_given_or_typed() {
    let sb = sandbox();
    let set_ups = sb.counter();
    sb.mission(["launch", "a", "$ echo kept > draft", "--model", "big", "--run", &set_ups.to_string()]).ok();
    let before = sb.await_job("a", "activity", "done");
    sb.mission(["resume", "a"]).refused("JOB_RUNNING");
    sb.mission(["kill", "a"]).ok();
    sb.mission(["resume", "a", "-m", "$ cat draft"]).ok();
    let after = sb.await_job("a", "lastMessage", "kept");
    assert_eq!((&after["worktree"], &after["attempt"], set_ups.count()), (&before["worktree"], &2.into(), 1));
    let args = format!("--resume {} --model big -- $ cat draft", before.text("agentSession"));
    assert_eq!(record(&sb, "a", "args")[1], args);
    assert_eq!(sb.tmux_sessions(), ["mc-a"]);

    // For this agent the message is typed, once its history shows.
    sb.config("agents: {puppet: {typesOnResume: true, resumedWhen: ^History}}");
    let puppet = Puppet::launch(&sb, "b");
    puppet.session("one");
    puppet.hooks(["Prompt", "Stop"]);
    sb.mission(["kill", "b"]).ok();
    sb.mission(["resume", "b", "-m", "go on"]).ok();
    puppet.session("one");
    puppet.draw("Ready");
    puppet.becomes("idle");
    assert_eq!(puppet.typed(), "");

    puppet.print("History\r\n");

    puppet.receives("go on");
}

#[test]
fn all_that_a_reboot_or_a_dead_tmux_server_took_comes_back_and_its_plan_goes_on() {
    let sb = sandbox();
    for name in ["alone", "killed"] {
        sb.launch(name, "think");
        sb.await_job(name, "activity", "done");
    }
    sb.mission(["kill", "killed"]).ok();
    sb.launch("finished", "$ mission report completed done");
    sb.await_state("finished", "completed");
    sb.run_plan(
        "{onIdle: ask, finish: merge, jobs: [{name: first, prompt: $ echo 1 > first}, \
         {name: second, dependsOn: [first], agent: shell, prompt: cp first second}]}",
    );
    sb.await_job("first", "activity", "done");

    sb.kill_daemon();
    let processes = sb.tmux(["list-panes", "-a", "-F", "#{pid} #{pane_pid}"]);
    let mut pids: Vec<u32> = processes.split_whitespace().map(|pid| pid.parse().unwrap()).collect();
    pids.sort();
    pids.dedup();
    // Stopped first, so that none sees another die.
    for last in [Signal::STOP, Signal::KILL] {
        pids.iter().rev().for_each(|pid| signal(*pid, last));
    }
    eventually("all is down", || !pids.iter().any(|pid| is_alive(*pid)));

    let resumed = sb.json(["resume", "--all", "-m", "$ mission report completed back"]);
    let names: Vec<_> = resumed.list("jobs").iter().map(|job| job.text("name")).collect();
    assert_eq!(names, ["alone", "first"]);
    sb.await_state("alone", "completed");
    sb.await_plan("completed");
    assert_eq!(sb.read("second"), "1\n");
    assert_eq!([&sb.job("killed")["state"], &sb.job("finished")["state"]], ["stopped", "completed"]);

    // A new server gets no session name that may have been saved.
    sb.launch("a", "think");
    sb.await_job("a", "activity", "done");
    sb.tmux(["kill-server"]);
    sb.await_state("a", "failed");
    assert_eq!(sb.json(["resume", "--all", "-m", "$ echo back"]).list("jobs").len(), 1);
    sb.await_job("a", "lastMessage", "back");
    assert!(sb.tmux_sessions().concat().starts_with("mc-a-"));
}
