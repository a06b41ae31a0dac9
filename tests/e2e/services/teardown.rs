//! What a set-up starts is torn down, however its run or job ends.

use serde_json::json;

use crate::sandbox::{Sandbox, eventually, is_alive};

/// Each set-up leaves a file in `~/up` that is named after its Compose project, and the teardown removes it.
fn with_containers(test_command: &str) -> Sandbox {
    let sb = Sandbox::new();
    sb.sh("mkdir ~/up");
    let setup = json!({
        "commands": ["export MARK=~/up/$COMPOSE_PROJECT_NAME", "touch $MARK; echo $COMPOSE_PROJECT_NAME >> ~/names"],
        "teardown": "rm $MARK",
    });
    sb.user_config(
        &json!({"agent": "shell", "worktreeSetup": setup, "testCommand": test_command}).to_string(),
    );
    sb
}

fn containers(sb: &Sandbox) -> usize {
    sb.sh("ls ~/up").lines().count()
}

#[test]
fn each_job_and_slot_has_a_compose_project_of_its_own_which_is_torn_down() {
    let sb = with_containers("true");
    for repo in [sb.repo.clone(), sb.init_repo("other")] {
        sb.sh_in(&repo, "mission launch a 'touch a'; mission wait a; mission land a --wait");
    }
    assert_eq!(sb.sh("sort -u ~/names").lines().count(), 4);
    eventually("only the jobs' are left", || containers(&sb) == 2);

    sb.mission(["cleanup", "a"]).ok();

    assert_eq!(containers(&sb), 1);
}

#[test]
fn a_run_is_torn_down_after_a_cancel_and_after_a_crash_of_the_daemon() {
    let sb = with_containers("hold");
    let gate = sb.gate();
    let cleaned = sb.counter();
    sb.stand_in("hold", &format!("trap 'sleep 0.5; {cleaned}; exit 1' TERM; {gate}"));
    sb.adds_file("a");

    sb.mission(["land", "a"]).ok();
    gate.reached();
    sb.mission(["land", "a", "--cancel"]).ok();
    eventually("the run is torn down", || containers(&sb) == 1);
    assert_eq!(cleaned.count(), 1);

    sb.mission(["land", "a"]).ok();
    gate.arrivals.reaches(2);
    sb.kill_daemon();
    eventually("the run is torn down", || containers(&sb) == 1);
    assert_eq!(cleaned.count(), 2);
}

#[test]
fn a_run_is_torn_down_after_a_timeout() {
    let sb = with_containers("test ! -e a || sleep 1000");
    sb.config("testTimeout: 2s");

    assert_ne!(sb.judged("a", "touch a")["state"], "merged");

    eventually("the runs are torn down", || containers(&sb) == 1);
}

#[test]
fn a_teardown_that_fails_is_named_and_keeps_nothing() {
    let sb = Sandbox::new();
    sb.config(
        "{worktreeSetup: {teardown: ['echo no engine >&2; false', touch ~/second]}, testCommand: 'true'}",
    );
    sb.lands("a", "touch a");
    eventually("the run is torn down", || sb.exists(sb.home.join("second")));
    sb.sh("rm ~/second");

    sb.mission(["cleanup", "a"]).exits(0).says("no engine");

    assert!(sb.exists(sb.home.join("second")) && sb.jobs().is_empty());
}

#[test]
fn resume_brings_back_what_the_set_up_started_and_repeats_nothing_else() {
    let sb = Sandbox::new();
    let (installs, gate) = (sb.counter(), sb.gate());
    let commands = [&installs.to_string(), "sleep 1000 >/dev/null 2>&1 & echo $! > ~/server"];
    sb.config(&json!({"worktreeSetup": {"commands": commands}}).to_string());
    sb.launch("a", &gate.to_string());
    gate.reached();
    let first = sb.read_pid(sb.home.join("server"));

    sb.mission(["kill", "a"]).ok();
    sb.mission(["resume", "a"]).ok();

    gate.arrivals.reaches(2);
    assert!(!is_alive(first) && is_alive(sb.read_pid(sb.home.join("server"))));
    assert_eq!(installs.count(), 1);
}
