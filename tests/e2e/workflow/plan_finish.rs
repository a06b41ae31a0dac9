//! How a plan ends: as a pull request, or merged into its base.

use serde_json::json;

use super::{
    github::{GitHub, URL, flag},
    lead::{Lead, writer},
};
use crate::sandbox::Fields;

#[test]
fn a_plan_ends_as_one_tested_pull_request_that_lists_its_jobs_however_often_its_finish_fails() {
    let mc = Lead::new();
    let github = GitHub::new(&mc.sb);
    let hook =
        mc.sb.executable(github.origin.join("hooks/pre-receive"), "#!/bin/sh\necho closed today; exit 1\n");
    let jobs = json!([{"name": "schema", "prompt": "touch db; mission report completed 'Two tables'"}, writer("api")]);
    let paused = mc.run_plan(json!({"name": "feat: search", "jobs": jobs}), "paused");
    let branch = paused.text("integrationBranch");
    mc.ask("mc_plan_status").says("finish_failed").says("closed today");
    assert!(github.creations().is_empty());

    // A commit that is made by hand is tested before it is pushed.
    mc.sb.git(["switch", "-q", branch]);
    let tip = mc.sb.commit("untested", "x");

    // GitHub makes the pull request, and then the token expires.
    std::fs::remove_file(hook).unwrap();
    github.before("create", "touch open; echo 'HTTP 401' >&2; exit 1");
    github.before("list", "if [ -e open ]; then exit 1; fi");
    mc.ask("mc_plan_approve");
    mc.plan_rests("paused");
    mc.ask("mc_plan_status").says("finish_failed").says("HTTP 401");

    github.before("list", "");
    mc.ask("mc_plan_approve");
    let plan = mc.plan_rests("completed");
    assert_eq!((plan.text("prUrl"), github.tip(branch)), (URL, tip.clone()));
    assert_eq!(plan["testRuns"], paused["testRuns"].as_u64().unwrap() + 1);

    let [call] = &github.creations()[..] else { panic!("{:?}", github.calls()) };
    assert_eq!(
        ["--head", "--base", "--title"].map(|name| flag(call, name)),
        [branch, "main", "feat: search"]
    );
    for words in ["schema", "Two tables", "api", &format!("Passed on the tree of {tip}"), "test ! -e broken"]
    {
        assert!(flag(call, "--body").contains(words), "no {words} in {call:?}");
    }
}

#[test]
fn finishing_by_merge_lands_on_a_base_that_has_moved_only_if_the_tests_pass_there() {
    let mc = Lead::new();
    let gate = mc.sb.gate();
    let before = mc.footprint();
    mc.ok(
        "mc_plan",
        json!({"finish": "merge", "jobs": [{"name": "a", "prompt": format!("{gate}; touch a")}]}),
    );
    mc.sb.commit("meanwhile", "x");
    gate.open();
    mc.plan_rests("completed");
    assert_eq!(mc.files("main"), ["a", "meanwhile"]);
    mc.clean_all();
    assert_eq!(mc.footprint(), before);

    let gate = mc.sb.gate();
    let job = json!({"name": "a", "prompt": format!("{gate}; touch c")});
    mc.ok("mc_plan", json!({"finish": "merge", "testCommand": "! ls c b", "jobs": [job]}));
    let main = mc.sb.commit("b", "x");
    gate.open();
    assert_eq!(mc.plan_rests("paused")["checkpoints"][0]["failureKind"], "finish_failed");
    assert_eq!(mc.sb.git(["rev-parse", "main"]), main);
}
