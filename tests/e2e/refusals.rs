//! A refusal changes nothing, a fault of the machine blames no agent, and what is suggested works.

use crate::sandbox::{Fields, Sandbox};

#[test]
fn a_refused_decision_does_not_replace_the_plans_environment() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let gate = sb.gate();
    sb.run_plan(format!(
        "jobs: [{{name: a, prompt: '{gate}; touch a'}}, {{name: b, prompt: echo $STRAY > b, dependsOn: a}}]"
    ));
    for decision in [&[][..], &["--retry", "a"], &["--repair", "a"], &["--skip", "nobody"]] {
        sb.mission_call(["plan", "approve"]).args(decision).env("STRAY", "1").run().exits(1);
    }

    gate.open();

    let branch = sb.await_plan("completed")["integrationBranch"].take();
    assert_eq!(sb.git(["show", &format!("{}:b", branch.as_str().unwrap())]), "");
}

#[test]
fn a_commit_that_the_machine_fails_spends_no_repair_round() {
    let faults = [
        "git config commit.gpgSign true; git config gpg.program false",
        "touch $(git rev-parse --git-path index.lock)",
    ];
    for fault in faults {
        let sb = Sandbox::new();
        sb.referee("true", "repair: 3");
        sb.mission(["launch", "api", &format!("touch api; {fault}"), "--land"]).ok();

        let next = sb.await_failure("api", "infrastructure")["next"].take();

        assert_eq!(sb.job("api")["attempt"], 1);
        sb.sh("git config commit.gpgSign false; rm -f .git/worktrees/api/index.lock");
        sb.sh(next[0].as_str().unwrap());
        sb.await_state("api", "merged");
    }
}

#[test]
fn a_message_does_not_set_a_finished_job_running_past_the_limit() {
    let sb = Sandbox::new();
    sb.config("maxJobs: 1");
    sb.completed("open", "mission report completed done; cat");
    sb.launch("busy", "cat");

    sb.mission(["send", "open", "more"]).refused("TOO_MANY_JOBS");

    assert!(!sb.mission(["capture", "open"]).ok().contains("more"));
}

#[test]
fn a_plan_whose_base_was_renamed_takes_the_new_name() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let gate = sb.gate();
    let plan = format!("finish: merge\njobs: [{{name: api, prompt: '{gate}; touch api'}}]");
    sb.run_plan(&plan);
    sb.git(["branch", "-m", "main", "trunk"]);
    gate.open();
    sb.await_plan("paused");

    sb.mission(["plan", "update", &sb.plan_file(format!("{plan}\nbaseBranch: trunk"))]).ok();

    assert_eq!(sb.await_plan("completed").text("baseBranch"), "trunk");
    assert!(sb.files("trunk").contains("api"));
}

#[test]
fn a_restore_is_promised_only_for_what_was_saved() {
    let sb = Sandbox::new();
    let job = sb.adds_file("api");
    sb.sh(&format!("rm -rf .git {}", job.text("worktree")));

    sb.mission(["cleanup", job.text("id")]).exits(0).says("nothing to save");
}
