//! How the train tests: batches, speculation, bisection, verdicts and slots.

use serde_json::json;

use crate::sandbox::{Fields, NO_BAD_FILE, Sandbox, eventually, eventually_shows, is_alive};

#[test]
fn of_two_jobs_that_fail_only_together_the_second_is_ejected() {
    let sb = Sandbox::new();
    let referee = sb.referee("seq 1000; if [ -e a ] && [ -e b ]; then echo a and b clash; exit 1; fi", "");
    sb.adds_file("a");
    sb.adds_file("b");

    sb.land(&["a", "b"], 3);

    assert_eq!(sb.job("a")["state"], "merged");
    let failure = sb.await_failure("b", "test_failure");
    assert!(failure.text("logTail").ends_with("1000\na and b clash"), "{failure}");
    sb.mission(["train", "log", "b"]).says("\n1\n2\n").says("a and b clash");
    referee.approves(&sb, "main");
}

#[test]
fn a_free_slot_tests_on_top_of_a_running_test_and_makes_it_needless() {
    let sb = Sandbox::new();
    let (never, second) = (sb.gate(), sb.gate());
    let script = format!("if [ -e b ]; then {second}; else echo $$ > $TMPDIR/tester; {never}; fi");
    let referee = sb.referee(&script, "train: {slots: 2}");
    for (name, gate) in [("a", &never), ("b", &second)] {
        sb.adds_file(name);
        sb.mission(["land", name]).ok();
        gate.reached();
    }

    let train = sb.json(["train"])["trains"][0].take();
    assert_eq!((train.text("target"), &train["queue"]), ("main", &json!(["a", "b"])));
    let mut candidates: Vec<_> = train.list("slots").iter().map(|run| run["jobs"].to_string()).collect();
    candidates.sort_by_key(String::len);
    assert_eq!(candidates, [r#"["a"]"#, r#"["a","b"]"#]);

    second.open();
    sb.mission(["wait", "a", "b"]).ok();
    eventually("the needless run stops", || !is_alive(sb.read_pid("../tmp/tester")));
    referee.approves(&sb, "main");
}

#[test]
fn a_job_that_conflicts_with_one_under_test_waits_for_that_verdict() {
    for (ahead, fate) in [("bad", "merged"), ("good", "conflict")] {
        let sb = Sandbox::new();
        let gate = sb.gate();
        sb.referee(&format!("{gate}; {NO_BAD_FILE}"), "train: {slots: 2}");
        sb.completed("ahead", &format!("echo ahead > README.md; touch {ahead}"));
        sb.completed("behind", "echo behind > README.md");
        sb.mission(["land", "ahead", "behind"]).ok();
        gate.reached();
        assert_eq!(sb.job("behind")["state"], "ready_to_merge");

        gate.open();

        let checkpoint = sb.await_state("behind", fate)["checkpoint"].take();
        if fate == "conflict" {
            assert_eq!(checkpoint["conflictFiles"], json!(["README.md"]));
            assert_eq!(checkpoint["conflictsWith"], json!(["ahead"]));
        }
    }
}

#[test]
fn a_red_base_blames_nobody_and_a_job_that_mends_it_lands() {
    let sb = Sandbox::new();
    let referee = sb.referee(NO_BAD_FILE, "");
    sb.commit("bad", "");
    sb.adds_file("innocent");
    sb.land(&["innocent"], 3);
    assert!(sb.await_failure("innocent", "base_red").text("logTail").contains("found bad"));
    assert_eq!(sb.job("innocent")["state"], "ready_to_merge");

    sb.completed("fix", "rm bad");
    sb.mission(["land", "fix"]).ok();

    sb.await_state("innocent", "merged");
    referee.approves(&sb, "main");
}

#[test]
fn verdicts_are_remembered_by_tree_until_a_retry() {
    let sb = Sandbox::new();
    let referee = sb.referee(&format!("[ -e $TMPDIR/cured ] || {{ {NO_BAD_FILE}; }}"), "");
    sb.completed("one", "touch bad");
    sb.completed("twin", "touch bad");
    sb.land(&["one"], 3);
    let runs = referee.runs.count();
    sb.kill_daemon();

    sb.land(&["twin"], 3);
    assert!(sb.await_failure("twin", "test_failure").text("logTail").contains("found bad"));
    assert_eq!(referee.runs.count(), runs);

    sb.write("../tmp/cured", "");
    sb.land(&["twin"], 0);
    assert_eq!(referee.runs.count(), runs + 1);
}

#[test]
fn a_green_verdict_does_not_hold_for_another_command() {
    let sb = Sandbox::new();
    sb.git(["branch", "release"]);
    sb.user_config("agent: shell\ntestCommand: 'true'");
    sb.completed("lax", "touch bad");
    sb.user_config("agent: shell\ntestCommand: test ! -e bad");
    sb.mission(["launch", "strict", "touch bad", "--base", "release", "--land"]).ok();
    sb.await_failure("strict", "test_failure");
    sb.land(&["lax"], 0);

    sb.mission(["launch", "again", "touch bad", "--base", "release", "--land"]).ok();
    sb.await_failure("again", "test_failure");
}

#[test]
fn a_timeout_kills_the_whole_run_and_is_not_remembered() {
    let sb = Sandbox::new();
    let hang = "trap '' TERM; sleep 1000 & echo $! > $TMPDIR/child; wait";
    sb.config(&json!({"testTimeout": "5s", "testCommand": format!("if [ -e slow -a ! -e $TMPDIR/child ]; then {hang}; fi")}).to_string());
    sb.completed("one", "touch slow");
    sb.completed("twin", "touch slow");

    sb.land(&["one"], 3);

    assert!(sb.await_failure("one", "test_failure").text("message").contains("timed out"));
    eventually("the test's child ends", || !is_alive(sb.read_pid("../tmp/child")));
    sb.land(&["twin"], 0);
}

#[test]
fn a_retry_that_passes_is_recorded_as_a_flake() {
    let sb = Sandbox::new();
    let referee = sb.referee("! mkdir $TMPDIR/once", "train: {retries: 1}");
    sb.adds_file("api");
    sb.land(&["api"], 0);

    assert_eq!((referee.runs.count(), sb.verdicts()), (2, vec!["flaky".to_owned()]));
}

#[test]
fn each_run_starts_from_the_exact_tree_with_warm_build_output() {
    let sb = Sandbox::new();
    sb.commit(".gitignore", "build/\ndeps/\n");
    sb.write("deps/lib", "original\n");
    let script = "set -e; test ! -e litter; grep -q hello README.md; grep -q original deps/lib
        cat build/log > $TMPDIR/log; touch litter; echo spoilt | tee README.md > deps/lib";
    let setup = "worktreeSetup: {symlinkDirs: [deps], commands: ['mkdir -p build; echo set-up >> build/log']}\ntrain: {keep: [build]}";
    let referee = sb.referee(script, setup);
    for name in ["a", "b"] {
        sb.adds_file(name);
        sb.land(&[name], 0);
    }

    assert_eq!(sb.read("../tmp/log"), "set-up\nset-up\n");
    assert_eq!(sb.read("deps/lib"), "original\n");
    referee.approves(&sb, "main");
}

#[test]
fn tests_get_the_landers_environment_and_no_identity() {
    let sb = Sandbox::new();
    sb.referee("echo \"$TOKEN,$MISSION_JOB,$MISSION_SOCKET,${MISSION_PORT:+port}\" > $TMPDIR/seen", "");
    sb.adds_file("api");
    sb.mission_call(["land", "api", "--wait"]).env("TOKEN", "fresh").run().ok();

    assert_eq!(sb.read("../tmp/seen"), "fresh,,,port\n");
}

#[test]
fn the_log_of_a_running_test_is_followed_to_its_end() {
    let sb = Sandbox::new();
    let gate = sb.gate();
    sb.referee(&format!("echo compiling; {gate}; echo all good"), "");
    sb.adds_file("api");
    sb.mission(["land", "api"]).ok();
    gate.reached();

    let log = sb.spawn(["train", "log", "api"]);
    eventually_shows("compiling", || log.stdout());
    sb.mission(["train"]).says("api").says("main");
    gate.open();

    log.finish().exits(0).says("compiling\nall good");
}

#[test]
fn a_wrapper_that_fails_or_runs_nothing_holds_the_train_and_blames_no_job() {
    let sb = Sandbox::new();
    sb.stand_in("cluster", "echo cluster is down; exit 1");
    sb.referee("true", "train: {wrap: [cluster]}");
    sb.adds_file("api");
    sb.land(&["api"], 3);
    assert!(sb.await_failure("api", "infrastructure").text("logTail").contains("cluster is down"));
    assert_eq!(sb.job("api")["state"], "ready_to_merge");

    sb.stand_in("cluster", "true");
    sb.land(&["api"], 3);
    assert!(!sb.exists("api"));

    sb.stand_in("cluster", "exec \"$@\"");
    sb.land(&["api"], 0);
}

#[test]
fn a_copied_folder_does_not_bring_back_a_file_that_the_job_deleted() {
    let sb = Sandbox::new();
    sb.commit("config/shared", "tracked");
    sb.referee("cat config/local && test -e config/shared", "worktreeSetup: {copyFiles: [config]}");
    sb.write("config/local", "only in the checkout");
    sb.completed("prunes", "rm config/shared");

    sb.land(&["prunes"], 3);

    assert!(sb.await_failure("prunes", "test_failure").text("logTail").contains("only in the checkout"));
}
