//! A daemon that dies or runs out of something, and the ways of macOS.

use std::os::unix::net::UnixStream;

use crate::sandbox::{Fields, Sandbox, eventually};

#[test]
fn a_plan_goes_on_after_the_daemons_death_and_a_panes_death_starts_none_that_was_stopped() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let (first, second) = (sb.gate(), sb.gate());
    sb.run_plan(serde_json::json!({"name": "p", "jobs": [
        {"name": "first", "prompt": format!("{first}; touch first")},
        {"name": "second", "prompt": format!("{second}; touch second"), "dependsOn": ["first"]},
    ]}));
    first.reached();
    crate::sandbox::signal(sb.daemon_pid(), crate::sandbox::Signal::KILL);
    first.open();
    second.reached();

    sb.await_rest();
    let pane = sb.job("second").text("paneId").to_owned();
    let marker = sb.tmux(["show", "-pv", "-t", &pane, "@mission-job"]);
    sb.mission(["daemon", "stop"]).ok();
    second.open();
    eventually("the runner ends", || sb.tmux(["display", "-p", "-t", &pane, "#{pane_dead}"]) == "1");
    sb.mission(["tmux", "died", &marker]).ok();
    sb.mission(["daemon", "status"]).exits(1);
}

#[test]
fn the_pane_died_hook_brings_back_a_daemon_that_dies_before_it_answers() {
    let sb = Sandbox::new();
    sb.mission(["daemon", "start"]).ok();
    sb.kill_daemon();
    // Like a dying daemon, this takes connections, and is gone before it has answered any.
    let socket = sb.state.join("mission.sock");
    std::fs::remove_file(&socket).unwrap();
    let dying = std::os::unix::net::UnixListener::bind(socket).unwrap();

    let _hook = sb.spawn(["tmux", "died", "0123456789ab-1"]);
    // The first connection only checks that something listens, and the second carries the call.
    let connections = [(); 2].map(|()| dying.accept().unwrap());
    drop(dying);
    drop(connections);

    eventually("a new daemon runs", || {
        sb.sh("mission daemon status >/dev/null 2>&1 && echo up || echo down") == "up"
    });
}

#[test]
fn an_exit_status_survives_a_daemon_without_descriptors() {
    let sb = Sandbox::new();
    let gate = sb.gate();
    sb.launch("api", &gate.to_string());
    gate.reached();
    // Work that is still going on would free a descriptor later, and the exit could be read with that.
    sb.await_rest();
    let daemon = sb.daemon_pid();
    sb.sh(&format!("prlimit --pid {daemon} --nofile=64:"));
    let idle: Vec<_> = (0..80).map(|_| UnixStream::connect(sb.socket()).unwrap()).collect();
    eventually("none is left", || sb.exists(format!("/proc/{daemon}/fd/63")));

    gate.open();
    eventually("the daemon tries to read the exit", || {
        sb.read(sb.state.join("daemon.log"))
            .lines()
            .any(|line| line.contains("Watch") && line.contains("open files"))
    });
    drop(idle);

    assert_eq!(sb.await_state("api", "completed")["exitCode"], 0);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn an_exit_status_survives_a_full_disk_and_a_cleanup_works_on_one() {
    let sb = Sandbox::new();
    let script = r#"
        mount -t tmpfs -o size=24m,mode=700 tmpfs "$MISSION_HOME"
        fill() { cat /dev/zero > "$MISSION_HOME/filling" || :; }
        mission launch api --agent shell 'echo work > file; touch ~/ready; until [ -e ~/go ]; do sleep 0.05; done'
        until [ -e ~/ready ] && [ -e "$MISSION_HOME/reserve" ]; do sleep 0.05; done
        fill
        touch ~/go
        until tmux capture-pane -p -t mc-api: | grep -q 'keeps trying'; do sleep 0.05; done
        rm "$MISSION_HOME/filling"
        mission wait api --until completed
        fill
        mission cleanup api
    "#;

    sb.run("unshare", ["--mount", "--map-root-user", "sh", "-ec", script]).ok();

    assert_eq!(sb.sh("git show $(git for-each-ref --format='%(refname)' refs/mission/trash):file"), "work");
}

#[test]
fn the_ways_of_macos_see_edits_in_new_folders_and_a_killed_pane() {
    let mut sb = Sandbox::new();
    sb.set_env("MISSION_LIKE_MACOS", "1");
    sb.sh("ulimit -Sn 256; mission daemon start");
    assert!(sb.sh(&format!("prlimit --pid {} -n -o SOFT --noheadings", sb.daemon_pid())).trim() != "256");
    for name in ["one", "two"] {
        sb.launch(name, "sleep 1000");
    }
    sb.mission(["radar"]).says("No conflicts");

    for name in ["one", "two"] {
        sb.write(sb.worktree(name).join("new/deep/file"), name);
    }
    eventually("the radar warns", || sb.job("one")["radar"].to_string().contains("new/deep/file"));

    sb.tmux(["kill-pane", "-t", sb.job("two").text("paneId")]);
    sb.await_state("two", "failed");
}
