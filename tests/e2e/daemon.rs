//! The daemon: one for each home, started on demand, and outlived by its agents.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::sandbox::{Fields, MISSION, Sandbox, eventually, is_alive};

#[test]
fn a_home_has_one_daemon_from_its_start_to_its_stop_or_the_homes_deletion() {
    let sb = Sandbox::new();
    assert_ne!(sb.mission(["daemon", "status"]).code, 0);
    assert!(!sb.socket().exists());

    let clients: Vec<_> = (0..20).map(|_| sb.spawn(["daemon", "start", "--json"])).collect();
    for client in clients {
        assert_eq!(client.finish().exits(0).json()["pid"], sb.daemon_pid());
    }
    let status = sb.json(["daemon", "status"]);
    let pid = sb.daemon_pid();
    assert_eq!((&status["socket"], status.text("version")), (&json!(sb.socket()), mission::VERSION));

    sb.mission(["daemon", "stop"]).ok();
    eventually("the daemon ends", || !is_alive(pid));

    let first = sb.spawn(["daemon", "run"]);
    eventually("it listens", || sb.mission(["daemon", "status"]).code == 0);

    sb.mission(["daemon", "run"]).exits(1).says("already");
    assert_eq!(sb.daemon_pid(), first.pid());

    sb.sh("mv ../state ../old-state; mission daemon start; rm -r ../old-state");
    eventually("the old daemon ends", || !is_alive(first.pid()));
    assert_ne!(sb.daemon_pid(), first.pid());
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
fn it_keeps_neither_the_pipes_the_folder_nor_the_umask_of_its_starter() {
    let sb = Sandbox::new();
    // Each `cat` ends only once nobody holds its pipe.
    sb.sh("umask 0; chmod 777 \"$MISSION_HOME\"; mission jobs 2>&1 3>&1 9>&1 | cat");
    sb.sh("mission launch api 'sleep 1000' 2>&1 3>&1 | cat");

    assert_eq!(fs::read_link(format!("/proc/{}/cwd", sb.daemon_pid())).unwrap().to_str(), Some("/"));

    for path in [sb.state.clone(), sb.socket()] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "others can reach {path:?}");
    }

    // Landed files get the umask of whoever asked.
    sb.referee("true", "");
    sb.sh("mission daemon stop; umask 077; mission daemon start");
    sb.sh("umask 002; mission launch web 'touch web' --land; mission wait web --until merged");
    assert!(sb.sh("ls -l web").starts_with("-rw-rw-r--"));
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
fn a_plan_completes_after_sigkill_amid_agents_and_a_test_and_after_the_binary_is_replaced() {
    let sb = Sandbox::new();
    let install = || sb.sh(&format!("cp {MISSION} ../bin/new; mv ../bin/new ../bin/mission"));
    install();

    let (agents, tests) = (sb.gate(), sb.gate());
    let referee = sb.referee(&format!("echo $$ > $TMPDIR/tester; {tests}"), "");
    let plan = sb.run_plan(json!({"jobs": [
        {"name": "quick", "prompt": "touch quick"},
        {"name": "slow", "prompt": format!("{agents}; touch slow; mission report completed done")},
        {"name": "last", "prompt": "ls quick slow > last; mission report completed done", "dependsOn": ["quick", "slow"]},
    ]}));
    agents.reached();
    tests.reached();
    let branch = plan.text("integrationBranch");
    let tester = sb.read_pid("../tmp/tester");

    sb.kill_daemon();

    eventually("the orphaned test ends", || !is_alive(tester));
    assert_eq!(sb.files(branch), sb.files("main"));
    // The new daemon loses its program while it runs.
    sb.mission(["daemon", "start"]).ok();
    install();
    tests.open();
    agents.open();
    sb.mission(["plan", "wait"]).ok();
    assert_eq!(sb.git(["show", &format!("{branch}:last")]), "quick\nslow");
    assert_eq!(agents.arrivals.count(), 1);
    assert_eq!(sb.job("last")["report"]["message"], "done");
    referee.approves(&sb, branch);
}

#[test]
fn a_daemon_of_another_version_or_without_its_program_is_named_with_the_way_out() {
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

    sb.mission(["daemon", "stop"]).ok();
    sb.referee("true", "");
    sb.sh(&format!("cp {MISSION} ../old; ../old daemon start"));
    sb.adds_file("web");
    sb.sh("rm ../old");

    sb.mission(["land", "web", "--wait"]).exits(3).says("mission daemon stop");
    sb.mission(["doctor"]).exits(1).says("mission daemon stop");

    sb.mission(["daemon", "stop"]).ok();
    sb.land(&["web"], 0);
}
