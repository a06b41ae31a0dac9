//! `doctor --tests`, and work that a faulty gate holds.

use crate::sandbox::{Fields, Sandbox, eventually, is_alive};

const MAKEFILE: &str = "build:\n\tmkdir -p out && cp app.sh out/\ntest:\n\tsh out/app.sh\n";

/// A project whose detected command, `make test`, runs what `make build` left in the checkout.
fn needs_a_build() -> Sandbox {
    let sb = Sandbox::new();
    sb.commit_files(&[(".gitignore", "out/\n"), ("app.sh", "true\n"), ("Makefile", MAKEFILE)]);
    sb.sh("make build test");
    sb
}

#[test]
fn a_gate_is_proven_only_in_a_cold_slot_and_what_that_lacks_is_named() {
    let sb = needs_a_build();
    sb.config("worktreeSetup: {copyFiles: out}");

    sb.mission(["doctor", "--tests"])
        .exits(1)
        .says("does not test this tree")
        .says("make build && make test");

    sb.sh("git reset -q --hard HEAD~");
    let gate = sb.check("gate", &["--tests"]);
    assert!(gate.text("detail").contains("needs set-up") && gate["severity"] == "problem", "{gate:#}");
    assert!(gate.text("fix").ends_with("`testCommand: make build && make test`"), "{gate:#}");

    sb.config("testCommand: make build && make test");

    sb.mission(["doctor", "--tests"])
        .exits(0)
        .says("green in a cold slot, and red with 1 source file broken");
    assert_eq!((sb.worktree_count(), sb.verdicts().len()), (1, 0));
    assert_eq!(sb.git(["status", "--porcelain"]), "");

    // A warm slot has this ignored file.
    let config = "testCommand: $MAKE_IT; test -e .env\ntrain: {keep: .env}";
    sb.commit_files(&[(".gitignore", "out/\n.env\n"), (".env", ""), (".mission.yaml", config)]);
    sb.adds_file("api");
    sb.mission_call(["land", "api", "--wait"]).env("MAKE_IT", "touch .env").run().ok();

    let gate = sb.check("gate", &["--tests"]);

    assert!(gate.text("fix").contains("lacks your checkout's .env"), "{gate:#}");
}

#[test]
fn an_interrupted_proof_ends_its_tests_and_removes_its_slot() {
    let sb = Sandbox::new();
    let gate = sb.gate();
    sb.config(&format!("testCommand: echo $$ > $TMPDIR/tester; {gate}"));
    let doctor = sb.spawn(["doctor", "--tests"]);
    gate.reached();

    drop(doctor);

    eventually("the tests end", || !is_alive(sb.read_pid("../tmp/tester")));
    eventually("the slot goes", || sb.worktree_count() == 1);
}

#[test]
fn held_work_takes_the_mended_settings() {
    let sb = needs_a_build();
    sb.is_held("api", "touch api", "base_red");
    let plan = "jobs: [{name: planned, prompt: touch planned}]";
    sb.run_plan(plan);
    sb.await_plan("paused");

    sb.write(".mission.yaml", "testCommand: make build test");

    sb.land(&["api"], 0);
    sb.mission(["plan", "update", &sb.plan_file(plan)]).ok();
    sb.mission(["plan", "approve"]).ok();
    sb.await_plan("completed");
}
