//! The gate that is read from the project's CI, where it meets the train. `checks::tests` has the rules for reading.

use serde_json::json;

use crate::sandbox::{Fields, Sandbox};

/// Its CI runs `make lint` and `make test`. Each fails while a file exists: `untidy`, or `broken`.
fn project() -> Sandbox {
    let sb = Sandbox::new();
    sb.write("Makefile", "lint:\n\ttest ! -e untidy\ntest:\n\ttest ! -e broken\n");
    sb.commit_workflow(&["make lint", "make test"]);
    sb
}

fn left_out(sb: &Sandbox) -> Vec<String> {
    let list = sb.json(["test", "--list"]);
    list.list("leftOut").iter().map(|one| format!("{}: {}", one.text("name"), one.text("reason"))).collect()
}

#[test]
fn each_check_of_the_targets_ci_decides_for_jobs_and_plans_whatever_they_do_to_the_workflow() {
    let sb = project();

    sb.is_ejected("lint", "touch untidy");
    sb.is_ejected("tests", "touch broken");
    sb.completed("cheats", "touch untidy; git rm -rq .github");
    assert_eq!(sb.job("cheats")["concerns"][0]["kind"], "gate_changed");
    sb.mission(["land", "cheats", "--accept", "--wait"]).exits(3).says("make lint");
    sb.lands("good", "touch good");

    let jobs = json!([{"name": "tidy", "prompt": "touch tidy"}, {"name": "bad", "prompt": "touch untidy"}]);
    sb.run_plan(json!({"finish": "merge", "jobs": jobs}));

    assert!(sb.await_failure("bad", "test_failure").text("message").contains("make lint"));
    sb.mission(["plan", "approve", "--skip", "bad"]).ok();

    sb.await_plan("completed");
    assert!(sb.exists("tidy") && !sb.exists("untidy"));
}

#[test]
fn a_check_that_fails_on_the_target_is_left_out_until_it_has_passed_there() {
    let sb = project();
    sb.commit("untidy", "");
    sb.adds_file("first");

    sb.mission(["land", "first", "--wait"]).exits(0).says("make lint").says("fails on the target itself");

    sb.mission(["summary"]).says("Checks left out").says("make lint");
    sb.mission(["doctor"]).says("fails on the target itself");
    sb.is_ejected("tests-still-count", "touch broken");
    sb.lands("mends", "rm untidy");
    sb.is_ejected("spoils", "touch untidy");
    assert_eq!(left_out(&sb), [""; 0]);

    sb.kill_daemon();
    sb.commit("untidy", "");
    sb.is_held("after", "touch after", "base_red");
}

#[test]
fn a_check_counts_once_its_tool_is_on_path_or_comes_from_set_up() {
    let sb = project();
    sb.commit_workflow(&["typos", "make test"]);
    assert_eq!(left_out(&sb), ["typos: `typos` is not installed"]);
    sb.lands("first", "touch first");

    let tool = sb.stand_in("typos", "test ! -e misspelt");

    sb.is_ejected("second", "touch misspelt");
    std::fs::remove_file(tool).unwrap();
    assert!(sb.is_held("third", "touch third", "infrastructure").contains("typos"));

    sb.executable(sb.root.join("tools/typos"), "#!/bin/sh\ntest ! -e misspelt\n");

    sb.config(&format!("worktreeSetup: {{commands: ['export PATH=$PATH:{}/tools']}}", sb.root.display()));

    sb.is_ejected("a", "touch misspelt");
}

#[test]
fn a_job_can_add_a_check_and_with_consent_retire_one_but_not_leave_ci_broken_or_without_tests() {
    let sb = project();
    // A check that one job adds judges the next in the same batch.
    sb.commit_workflow(&["make test"]);
    sb.completed("adds", "git checkout HEAD^ -- .github");
    sb.adds_file("untidy");

    sb.land(&["adds", "untidy"], 3);

    assert_eq!([sb.job("adds").text("state"), sb.job("untidy").text("state")], ["merged", "failed"]);

    let accepts = |name: &str, script: &str, status| {
        sb.completed(name, script);
        assert_eq!(sb.job(name)["concerns"][0]["kind"], "gate_changed");
        sb.mission(["land", name, "--accept", "--wait"]).exits(status);
    };

    accepts("still-in-ci", "sed -i 1,2d Makefile", 3);
    accepts("no-tests", "sed -i 3,4d Makefile; sed -i 's/make test/true/' .github/workflows/ci.yml", 3);
    accepts("renames", "sed -i s/lint/style/ Makefile .github/workflows/ci.yml", 0);

    assert!(sb.is_ejected("next", "touch untidy").contains("make style"));
}

#[test]
fn a_step_that_publishes_never_runs_and_an_unreadable_workflow_stops_nothing() {
    let sb = project();
    let runs = sb.counter();
    sb.write("Makefile", format!("{}check:\n\t{runs}\n\tgit push\n", sb.read("Makefile")));
    sb.write(".github/workflows/huge.yml", "on: pull_request\n".repeat(100_000));
    sb.write(".github/workflows/malformed.yml", "on: [pull_request\n");
    sb.commit_workflow(&["make check", "make test"]);

    sb.lands("a", "touch a");

    let reasons = left_out(&sb).join("\n");
    for words in ["huge.yml", "malformed.yml", "make check: `git push` pushes"] {
        assert!(reasons.contains(words), "{reasons}");
    }
    assert_eq!(runs.count(), 0);
}

#[test]
fn changing_a_project_whose_tests_do_not_run_is_a_concern_under_a_detected_gate_only() {
    let sb = project();
    sb.commit_files(&[
        ("engine/mix.exs", ""),
        ("engine/test/engine_test.exs", ""),
        ("untested/go.mod", "module example.com/untested\n"),
    ]);
    let kinds = |name: &str, script: &str| -> Vec<_> {
        sb.completed(name, script);
        sb.job(name).list("concerns").iter().map(|concern| concern.text("kind").to_owned()).collect()
    };

    assert_eq!(kinds("code", "touch engine/new.ex"), ["unchecked"]);
    assert_eq!(kinds("no-code-or-no-tests", "touch engine/README.md untested/new.go"), [""; 0]);
    sb.config("testCommand: make test");
    assert_eq!(kinds("written", "touch engine/new.ex"), [""; 0]);
}
