//! The daemon: one for each home, started on demand, and outlived by its agents.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::sandbox::{Fields, MISSION, Sandbox, eventually, is_alive};

#[test]
fn a_home_has_one_daemon_from_its_start_to_its_stop() {
    let sb = Sandbox::new();
    assert_ne!(sb.mission(["daemon", "status"]).code, 0);
    assert!(!sb.socket().exists());

    sb.mission(["daemon", "start"]).ok();
    let status = sb.json(["daemon", "status"]);
    let pid = sb.daemon_pid();
    assert_eq!((&status["socket"], status.text("version")), (&json!(sb.socket()), mission::VERSION));

    sb.mission(["daemon", "stop"]).ok();
    eventually("the daemon ends", || !is_alive(pid));

    let first = sb.spawn(["daemon", "run"]);
    eventually("it listens", || sb.mission(["daemon", "status"]).code == 0);

    sb.mission(["daemon", "run"]).exits(1).says("already");
    assert_eq!(sb.daemon_pid(), first.pid());
}

#[test]
fn twenty_clients_at_once_make_one_daemon() {
    let sb = Sandbox::new();
    let clients: Vec<_> = (0..20).map(|_| sb.spawn(["daemon", "start", "--json"])).collect();
    for client in clients {
        assert_eq!(client.finish().exits(0).json()["pid"], sb.daemon_pid());
    }
}

#[test]
fn it_works_in_a_home_too_long_for_a_socket_path_and_in_the_xdg_folders() {
    let mut sb = Sandbox::new();
    sb.state = sb.root.join("long".repeat(40));
    sb.set_env("MISSION_HOME", sb.state.clone());
    sb.user_config("agent: shell");

    assert_eq!(sb.completed("api", "mission report completed heard")["report"]["message"], "heard");
    sb.mission(["daemon", "stop"]).ok();

    sb.env.remove("MISSION_HOME");
    sb.write(sb.home.join(".config/mission/config.yaml"), "agent: shell");

    let job = sb.completed("web", "mission report completed heard");
    assert!(job.text("worktree").starts_with(sb.home.join(".local/share/mission").to_str().unwrap()));
    assert!(sb.exists(sb.home.join(".local/state/mission/mission.db")));
}

#[test]
fn it_keeps_neither_its_starters_pipes_nor_its_folder() {
    let sb = Sandbox::new();
    // Each `cat` ends only once nobody holds its pipe.
    sb.sh("mission jobs 2>&1 3>&1 9>&1 | cat");
    sb.sh("mission launch api 'sleep 1000' 2>&1 3>&1 | cat");

    assert_eq!(fs::read_link(format!("/proc/{}/cwd", sb.daemon_pid())).unwrap().to_str(), Some("/"));
}

#[test]
fn other_users_can_reach_neither_the_socket_nor_the_state() {
    let sb = Sandbox::new();
    sb.sh("umask 0; chmod 777 \"$MISSION_HOME\"; mission launch api true");
    for path in [sb.state.clone(), sb.socket()] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn a_new_daemon_adopts_live_agents_and_collects_missed_exits() {
    let sb = Sandbox::new();
    let (early, late) = (sb.gate(), sb.gate());
    let missed = sb.launch("missed", &format!("{early}; echo last words; exit 5"));
    let vanished = sb.launch("vanished", &late.to_string());
    let alive = sb.launch("alive", &format!("echo before; {late}; echo after"));
    late.arrivals.reaches(2);
    let seen = sb.mission(["events", "--json"]).json_lines();

    sb.kill_daemon();
    early.open();
    sb.tmux(["kill-pane", "-t", vanished.text("paneId")]);
    eventually("the pane dies", || {
        sb.tmux(["display", "-p", "-t", missed.text("paneId"), "#{pane_dead}"]) == "1"
    });

    assert!(sb.await_failure("missed", "job_failed").text("logTail").contains("last words"));
    assert_eq!(sb.job("missed")["exitCode"], 5);
    sb.await_state("vanished", "failed");
    let adopted = sb.job("alive");
    assert_eq!(
        (adopted.text("state"), &adopted["paneId"], &adopted["id"]),
        ("running", &alive["paneId"], &alive["id"])
    );
    late.open();
    sb.await_state("alive", "completed");
    sb.mission(["capture", "alive"]).says("before\nafter");
    assert!(sb.mission(["events", "--json"]).json_lines().starts_with(&seen));
}

#[test]
fn a_plan_completes_after_sigkill_with_agents_running_and_a_test_in_flight() {
    let sb = Sandbox::new();
    let (agents, tests) = (sb.gate(), sb.gate());
    let referee = sb.referee(&format!("echo $$ > $TMPDIR/tester; {tests}"), "");
    let plan = sb.run_plan(json!({"jobs": [
        {"name": "quick", "prompt": "touch quick"},
        {"name": "slow", "prompt": format!("{agents}; touch slow")},
        {"name": "last", "prompt": "ls quick slow > last", "dependsOn": ["quick", "slow"]},
    ]}));
    agents.reached();
    tests.reached();
    let branch = plan.text("integrationBranch");
    let tester = sb.read_pid("../tmp/tester");

    sb.kill_daemon();

    eventually("the orphaned test ends", || !is_alive(tester));
    assert_eq!(sb.files(branch), sb.files("main"));
    tests.open();
    agents.open();
    sb.mission(["plan", "wait"]).ok();
    assert_eq!(sb.git(["show", &format!("{branch}:last")]), "quick\nslow");
    assert_eq!(agents.arrivals.count(), 1);
    referee.approves(&sb, branch);
}

#[test]
fn a_plan_goes_on_after_the_binary_is_replaced() {
    let sb = Sandbox::new();
    let install = || sb.sh(&format!("cp {MISSION} ../bin/new; mv ../bin/new ../bin/mission"));
    install();
    let gate = sb.gate();
    sb.referee("true", "");
    sb.run_plan(json!({"jobs": [
        {"name": "before", "prompt": format!("{gate}; touch before; mission report completed done")},
        {"name": "after", "prompt": "touch after; mission report completed done", "dependsOn": "before"},
    ]}));
    gate.reached();

    install();
    gate.open();

    sb.mission(["plan", "wait"]).ok();
    assert_eq!(sb.job("after")["report"]["message"], "done");
}

#[test]
fn a_daemon_of_another_version_is_named_with_the_way_out() {
    let sb = Sandbox::new();
    let gate = sb.gate();
    sb.launch("api", &gate.to_string());
    // This is where a running daemon says which version it is.
    sb.write(sb.state.join("daemon.lock"), "0.0.0-old");

    sb.mission(["jobs"]).says("0.0.0-old").says("mission daemon stop");
    sb.mission(["daemon", "stop"]).ok();

    assert_eq!(sb.job("api")["state"], "running");
    gate.open();
    sb.await_state("api", "completed");
}
