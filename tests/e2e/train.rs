//! How the train tests: batches, speculation, bisection, verdicts and slots.

use serde_json::json;

use crate::sandbox::{Fields, NO_BAD_FILE, Sandbox, eventually, is_alive};

#[test]
fn of_two_jobs_that_fail_only_together_the_second_is_ejected_with_the_start_and_end_of_its_log() {
    let sb = Sandbox::new();
    let clash = "yes $(seq 100) | head -n 100000; seq 1000; echo a and b clash; exit 1";
    let referee = sb.referee(&format!("echo start; if [ -e a ] && [ -e b ]; then {clash}; fi"), "");
    sb.adds_file("a");
    sb.adds_file("b");

    sb.land(&["a", "b"], 3);

    assert_eq!(sb.job("a")["state"], "merged");
    let failure = sb.await_failure("b", "test_failure");
    assert!(failure.text("logTail").ends_with("1000\na and b clash"), "{failure}");
    let log = sb.mission(["train", "log", "b"]).ok();
    assert!(log.len() < 5 << 20, "{} bytes", log.len());
    for words in ["start\n", "left out", "\n1\n2\n", "a and b clash"] {
        assert!(log.contains(words), "the log lacks {words:?}");
    }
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
fn a_base_that_was_never_green_points_to_the_proof() {
    let sb = Sandbox::new();
    sb.config("testCommand: 'false'");
    sb.git(["reset", "--soft", &sb.git(["commit-tree", "-m", "Start", "HEAD^{tree}"])]);

    assert!(sb.is_held("innocent", "touch a", "base_red").contains("mission doctor --tests"));
}

#[test]
fn a_red_base_blames_nobody_until_it_is_mended() {
    let sb = Sandbox::new();
    let referee = sb.referee(NO_BAD_FILE, "");
    sb.commit("bad", "");
    sb.adds_file("innocent");
    sb.land(&["innocent"], 3);
    let hold = sb.await_failure("innocent", "base_red");
    assert!(hold.text("logTail").contains("found bad"), "{hold}");

    assert_eq!(sb.job("innocent")["state"], "ready_to_merge");

    sb.completed("fix", "rm bad");
    sb.mission(["land", "fix"]).ok();

    sb.await_state("innocent", "merged");

    sb.commit("bad-again", "");
    assert!(!sb.is_held("second", "touch second", "base_red").contains("doctor"));
    sb.sh("git rm -q bad-again; git commit -qm mended");
    sb.await_state("second", "merged");
    referee.approves(&sb, "main");
}

#[test]
fn a_pass_counts_only_for_its_own_command() {
    let sb = Sandbox::new();
    sb.git(["branch", "release"]);
    sb.user_config("agent: shell\ntestCommand: 'true'");
    sb.lands("lax", "touch risky");
    sb.user_config("agent: shell\ntestCommand: test ! -e risky");

    sb.mission(["launch", "strict", "touch risky", "--base", "release", "--land"]).ok();

    sb.await_failure("strict", "test_failure");
}

#[test]
fn a_pass_is_remembered_across_a_restart() {
    let sb = Sandbox::new();
    let referee = sb.referee("true", "");
    sb.git(["branch", "release"]);
    sb.lands("one", "touch same");
    sb.kill_daemon();

    sb.mission(["launch", "twin", "touch same", "--base", "release", "--land"]).ok();

    sb.await_state("twin", "merged");
    assert_eq!(referee.runs.count(), 1);
}

#[test]
fn a_timeout_kills_the_whole_run_and_ejects_a_job_with_which_it_repeats() {
    let sb = Sandbox::new();
    let hang =
        "[ -e $TMPDIR/child ] && exec sleep 1000; trap '' TERM; sleep 1000 & echo $! > $TMPDIR/child; wait";
    sb.config(
        &json!({"testTimeout": "5s", "testCommand": format!("if [ -e slow ]; then {hang}; fi")}).to_string(),
    );
    sb.completed("one", "touch slow");

    sb.land(&["one"], 3);

    assert!(sb.await_failure("one", "test_failure").text("message").contains("timed out"));
    eventually("the test's child ends", || !is_alive(sb.read_pid("../tmp/child")));
}

#[test]
fn each_run_starts_from_the_exact_tree_with_warm_output_and_the_landers_environment() {
    let sb = Sandbox::new();
    sb.commit(".gitignore", "build/\ndeps/\n");
    sb.write("deps/lib", "original\n");
    let script = "set -e; test ! -e litter; grep -q hello README.md; grep -q original deps/lib
        cat build/log > $TMPDIR/log; touch litter; echo spoilt | tee README.md > deps/lib";
    let setup = "worktreeSetup: {symlinkDirs: [deps], commands: ['mkdir -p build; echo set-up >> build/log']}\ntrain: {keep: [build]}";
    let seen = r#"echo "$TOKEN,$MISSION_JOB,$MISSION_SOCKET,${MISSION_PORT:+port}" > $TMPDIR/seen"#;
    let referee = sb.referee(&format!("{seen}; {script}"), setup);
    for name in ["a", "b"] {
        sb.adds_file(name);
        sb.mission_call(["land", name, "--wait"]).env("TOKEN", "fresh").run().ok();
        assert_eq!(sb.read("../tmp/seen"), "fresh,,,port\n", "{name}");
    }

    assert_eq!(sb.read("../tmp/log"), "set-up\nset-up\n");
    assert_eq!(sb.read("deps/lib"), "original\n");
    referee.approves(&sb, "main");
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
