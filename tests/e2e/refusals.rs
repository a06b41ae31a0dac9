//! A refusal changes nothing, a fault of the machine blames no agent, and what is suggested works.

use crate::sandbox::Sandbox;

#[test]
fn a_retry_runs_the_agent_after_a_failed_set_up_and_a_refused_decision_leaves_the_environment() {
    let sb = Sandbox::new();
    sb.referee("true", "worktreeSetup: {commands: [test -e $TMPDIR/online]}");
    let gate = sb.gate();
    sb.run_plan(format!(
        "jobs: [{{name: a, prompt: '{gate}; touch a'}}, {{name: b, prompt: echo $STRAY > b, dependsOn: a}}]"
    ));
    sb.await_failure("a", "job_failed");
    sb.write("../tmp/online", "");
    sb.mission(["plan", "approve", "--retry", "a"]).ok();
    gate.reached();

    for decision in [&[][..], &["--retry", "a"], &["--repair", "a"], &["--skip", "nobody"]] {
        sb.mission_call(["plan", "approve"]).args(decision).env("STRAY", "1").run().exits(1);
    }

    gate.open();

    let branch = sb.await_plan("completed")["integrationBranch"].take();
    assert_eq!(sb.git(["show", &format!("{}:b", branch.as_str().unwrap())]), "");

    assert!(sb.files(branch.as_str().unwrap()).contains("a"));
}

#[test]
fn a_commit_that_the_machine_fails_spends_no_repair_round_and_loses_no_work() {
    let sb = Sandbox::new();
    sb.referee("true", "repair: 3");
    let lock = "touch $(git rev-parse --git-path index.lock)";
    for (name, fault) in
        [("unsigned", "git config commit.gpgSign true; git config gpg.program false"), ("locked", lock)]
    {
        sb.mission(["launch", name, &format!("touch {name}; {fault}"), "--land"]).ok();
        let next = sb.await_failure(name, "infrastructure")["next"].take();
        assert_eq!(sb.job(name)["attempt"], 1, "{name}");

        sb.sh("git config commit.gpgSign false; rm -f .git/worktrees/locked/index.lock");
        sb.sh(next[0].as_str().unwrap());
        sb.await_state(name, "merged");
    }

    sb.completed("stale", &format!("touch stale; {lock}"));
    sb.mission(["land", "stale", "--wait"]).says("index.lock");
    sb.mission(["cleanup", "stale"]).ok();
    sb.mission(["restore", "stale"]).ok();
    assert!(sb.exists(sb.worktree("stale").join("stale")));
}
