//! `mission test NAME`, and the trials that finished jobs get by themselves.

use crate::sandbox::{Fields, NO_BAD_FILE, Sandbox, first_and_repair};

fn tests_of(sb: &Sandbox, name: &str) -> String {
    sb.job(name)["trial"].text("result").to_owned()
}

fn finishes_with_auto(sb: &Sandbox, name: &str, script: &str) {
    sb.mission(["launch", name, script, "--auto"]).ok();
    sb.mission(["wait", name]).ok();
}

#[test]
fn a_trial_moves_nothing_and_its_verdict_serves_the_landing() {
    let sb = Sandbox::new();
    let referee = sb.referee("test -e later", "");
    sb.adds_file("good");
    let tip = sb.commit("later", "");
    assert_eq!(tests_of(&sb, "good"), "untested");

    sb.mission(["test", "good"]).says(&format!("good: passed on main at {}", &tip[..10])).ok();

    assert_eq!(sb.git(["rev-parse", "main"]), tip);
    assert_eq!(sb.git_in(sb.worktree("good"), ["status", "--porcelain"]), "?? good");
    sb.mission(["jobs"]).says("passed");
    sb.land(&["good"], 0);
    assert_eq!(referee.runs.count(), 1);
    sb.mission(["test", "good"]).refused("WRONG_STATE");
}

#[test]
fn a_pass_that_leaves_a_check_out_serves_the_landing_too() {
    let sb = Sandbox::new();
    let runs = sb.counter();
    sb.stand_in("ruff", "false");
    sb.stand_in("pytest", &runs.to_string());
    sb.commit_workflow(&["ruff check", "pytest"]);
    sb.adds_file("good");
    sb.mission(["test", "good"]).says("left out").ok();
    let before = runs.count();

    sb.land(&["good"], 0);

    assert_eq!(runs.count(), before);
}

#[test]
fn a_red_trial_exits_1_and_one_that_passes_later_clears_the_failure() {
    let sb = Sandbox::new();
    sb.referee(NO_BAD_FILE, "");
    sb.adds_file("bad");

    sb.mission(["test", "bad"]).says("found bad").exits(1);

    sb.await_failure("bad", "test_failure");
    assert_eq!(tests_of(&sb, "bad"), "failed");
    sb.sh_in(sb.worktree("bad"), "mv bad good");
    sb.mission(["test", "bad"]).ok();
    assert_eq!((sb.job("bad").text("state"), &*tests_of(&sb, "bad")), ("completed", "passed"));
}

#[test]
fn a_job_with_auto_is_tried_and_repaired_before_a_wait_ends() {
    let sb = Sandbox::new();
    sb.referee(NO_BAD_FILE, "repair: 1");
    let tip = sb.git(["rev-parse", "main"]);

    finishes_with_auto(&sb, "job", &first_and_repair("touch bad", "git mv bad good"));

    assert_eq!((&*tests_of(&sb, "job"), &sb.job("job")["repairs"]), ("passed", &1.into()));
    assert_eq!(sb.git(["rev-parse", "main"]), tip);
}

#[test]
fn only_code_that_the_user_has_allowed_is_tried_unasked() {
    let sb = Sandbox::new();
    let referee = sb.referee("true", "review: {hold: all}");
    sb.adds_file("asks");
    finishes_with_auto(&sb, "cheats", "echo 'testTimeout: 1h' >> .mission.yaml");
    sb.user_config("{agent: shell, trial: never}");
    finishes_with_auto(&sb, "never", "touch never");
    sb.await_rest();
    assert_eq!(["asks", "cheats", "never"].map(|name| tests_of(&sb, name)), ["untested"; 3]);
    assert_eq!(referee.runs.count(), 0);

    sb.user_config("{agent: shell, trial: always}");
    sb.adds_file("always");
    sb.mission(["wait", "always"]).ok();
    assert_eq!(tests_of(&sb, "always"), "passed");

    sb.write(".mission.yaml", "trial: always\n");
    sb.mission(["launch", "refused", "true"]).says("only in your own config").refused("BAD_CONFIG");
}

#[test]
fn a_red_target_leaves_a_job_untested() {
    let sb = Sandbox::new();
    sb.referee("false", "repair: 1");

    finishes_with_auto(&sb, "job", "touch good");

    assert_eq!((&*tests_of(&sb, "job"), &sb.job("job")["repairs"]), ("untested", &0.into()));
    sb.mission(["test", "job"]).says("no job is to blame").exits(1);
}

#[test]
fn a_landing_takes_the_slot_of_a_trial_which_then_goes_on_also_after_a_crash() {
    let sb = Sandbox::new();
    let gate = sb.gate();
    sb.referee(&format!("if [ -e slow ]; then {gate}; fi"), "");
    sb.adds_file("urgent");
    sb.mission(["launch", "slow", "touch slow", "--auto"]).ok();
    gate.reached();
    assert_eq!(tests_of(&sb, "slow"), "testing");

    sb.land(&["urgent"], 0);

    gate.arrivals.reaches(2);
    sb.kill_daemon();
    gate.open();
    sb.mission(["wait", "slow"]).says(&format!("passed on main at {}", &sb.git(["rev-parse", "main"])[..10]));
}

#[test]
fn a_job_that_is_landed_during_its_trial_keeps_that_run() {
    let sb = Sandbox::new();
    let gate = sb.gate();
    let referee = sb.referee(&gate.to_string(), "");
    sb.mission(["launch", "job", "touch good", "--auto"]).ok();
    gate.reached();

    sb.mission(["land", "job"]).ok();
    sb.await_rest();
    gate.open();

    sb.await_state("job", "merged");
    assert_eq!(referee.runs.count(), 1);
}

#[test]
fn a_pass_lapses_when_a_person_edits_the_work() {
    let sb = Sandbox::new();
    let referee = sb.referee("true", "");
    finishes_with_auto(&sb, "job", "touch good");

    sb.sh_in(sb.worktree("job"), "touch more");

    crate::sandbox::eventually("the pass lapses", || tests_of(&sb, "job") == "untested");
    sb.await_rest();
    assert_eq!(referee.runs.count(), 1);
}
