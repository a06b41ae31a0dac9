//! A plan's result is read, landed and reverted as a job is.

use serde_json::json;

use super::sandbox;
use crate::sandbox::{Fields, Sandbox};

fn with_result() -> (Sandbox, String) {
    let sb = sandbox();
    let jobs = json!([{"name": "a", "prompt": "echo a > a"}, {"name": "b", "prompt": "echo b > b"}]);
    sb.run_plan(json!({"name": "night", "finish": "branch", "testCommand": "test ! -e red", "jobs": jobs}));
    let branch = sb.await_plan("completed").text("integrationBranch").to_owned();
    (sb, branch)
}

#[test]
fn a_result_calls_for_attention_and_is_tested_on_the_base_as_that_is_now() {
    let (sb, branch) = with_result();
    assert!(branch.contains("night"), "{branch}");
    sb.mission(["attention"]).says("waits to be landed");
    sb.mission(["summary"]).says("0 of 2");
    sb.mission(["diff", "night"]).says("+a").says("+b");
    sb.mission(["review", "night"]).says("night: ").says("+a").says("+b");

    sb.commit("red", "");
    sb.mission(["land", "night", "--wait"]).exits(3);
    sb.mission(["land", "night", "--cancel"]).ok();
    sb.await_plan("completed");
    sb.sh("git rm -q red && git commit -qm mend");
    assert!(!sb.has("main", "a") && sb.tries_to_land(&["night"]));
    sb.mission(["summary"]).says("2 of 2");
    assert!(!sb.mission(["attention"]).ok().contains("night"));

    sb.mission(["revert", "night", "--wait"]).ok();
    assert!(!sb.has("main", "a") && !sb.has("main", "b"));
    sb.mission(["land", "night"]).says("was reverted");
}

#[test]
fn the_jobs_of_a_plan_that_the_person_has_merged_go_by_that_branch_until_it_is_reset() {
    let (sb, branch) = with_result();
    let start = sb.git(["rev-parse", "main"]);
    sb.git(["merge", "-q", &branch]);
    sb.mission(["revert", "a", "--wait"]).ok();
    sb.goes_on("b", "echo later > later");
    sb.land(&["b"], 0);
    assert!(!sb.has("main", "a") && sb.has("main", "later"));

    sb.git(["reset", "-q", "--hard", &start]);
    assert_eq!(sb.job("a")["state"], "completed");
    sb.mission(["attention"]).says("waits to be landed");
    assert!(sb.tries_to_land(&["night"]) && sb.has("main", "a"));
    assert_eq!(sb.job("a")["state"], "merged");
}

#[test]
fn a_job_whose_lines_its_plan_has_rewritten_stays_merged_and_does_not_bring_them_back() {
    let sb = sandbox();
    sb.config("{testCommand: 'true', train: {history: squash}}");
    sb.run_plan(json!({"name": "night", "finish": "branch", "jobs": [
        {"name": "a", "prompt": "echo draft > draft"},
        {"name": "b", "prompt": "echo final > draft", "dependsOn": ["a"]},
    ]}));
    sb.await_plan("completed");
    assert!(sb.tries_to_land(&["night"]));
    assert_eq!(sb.job("a")["state"], "merged");
    sb.goes_on("a", "echo later > later");
    sb.land(&["a"], 0);
    assert_eq!([sb.read("later"), sb.read("draft")], ["later\n", "final\n"]);
}

#[test]
fn into_is_for_one_landing_and_a_revert_takes_out_what_its_jobs_have_landed_since() {
    let (sb, _) = with_result();
    sb.git(["branch", "release"]);
    assert!(
        sb.tries_to_land(&["night", "--into", "release"]) && sb.has("release", "a") && !sb.has("main", "a")
    );
    assert!(sb.tries_to_land(&["night"]) && sb.has("main", "a"));
    sb.goes_on("b", "echo more >> b");
    sb.land(&["b"], 0);
    sb.mission(["revert", "night", "--wait"]).ok();
    assert!(!sb.has("main", "a") && !sb.has("main", "b"));
    assert_eq!(sb.git(["log", "-1", "--format=%s"]), "Revert \"night\"");
}
