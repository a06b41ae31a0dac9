//! `pr.merge`, against a forge that would let a red or disputed pull request through.

use serde_json::{Value, json};

use super::{
    Hub, commit_script,
    following::{await_round, launch},
    review, thread,
};
use crate::sandbox::{Fields, eventually, eventually_shows};

const MERGE: &str = "pr: {merge: true, interval: 1s}";

/// Its base asks for no approval.
fn set(hub: &Hub, mut script: Value) {
    script["rules"]["approval"] = false.into();
    hub.script(script);
}

fn hub_with(script: Value) -> Hub {
    let hub = Hub::new(MERGE);
    set(&hub, script);
    hub
}

#[track_caller]
fn calls_the_person(hub: &Hub, words: &str) {
    eventually_shows(words, || hub.mission(["attention"]).text());
    assert_eq!(hub.merges(), [Value::Null; 0]);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_queued_run_is_waited_for_and_a_skipped_one_is_missed() {
    let hub = hub_with(json!({"ci": 5}));
    launch(
        &hub,
        "if [ -e ci-red ]; then git mv ci-red file; git commit -qm 'Mend [skip ci]'; else touch ci-red; fi",
    );
    await_round(&hub, "api", 1);
    calls_the_person(&hub, "lacks checks that ran on an earlier commit: CI / test");

    hub.mission(["pr", "api", "--follow"]).ok();
    hub.await_state("api", "merged");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn only_the_reviewer_lifts_an_objection() {
    let mut point = thread(1, "owner", true, "Say please.");
    let request = review("owner", "CHANGES_REQUESTED", "Not like this.");
    let hub = hub_with(json!({"pulls": {"1": {"reviews": [request], "reviewThreads": [point]}}}));
    launch(&hub, "echo more >> file");
    calls_the_person(&hub, "waits for owner to lift their request for changes");
    let [answer] = &hub.changes("addPullRequestReviewThreadReply")[..] else { panic!("not one answer") };
    assert!(answer.text("body").contains(&hub.upstream(["rev-parse", "mc/api"])), "{answer}");
    assert_eq!(hub.changes("requestReviews")[0]["userIds"], json!(["owner"]));

    let reviews = [request, review("owner", "APPROVED", "Fine, though I would not have.")];
    set(&hub, json!({"pulls": {"1": {"reviews": reviews, "reviewThreads": [point]}}}));
    calls_the_person(&hub, "has an open thread");

    point["isResolved"] = true.into();
    set(&hub, json!({"pulls": {"1": {"reviews": reviews, "reviewThreads": [point]}}}));
    assert_eq!(hub.await_state("api", "merged")["attempt"], 2);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn what_others_push_is_tested_and_passes_the_review_gate() {
    let hub = hub_with(json!({"ci": 1000}));
    launch(&hub, "touch file; rm -f bad");
    await_round(&hub, "api", 0);
    hub.others_commit("acme", "mc/api", "bad");
    hub.others_commit("acme", "mc/api", ".mission.yaml");
    set(&hub, json!({}));
    calls_the_person(&hub, "has commits by others, with concerns");

    hub.upstream(["branch", "-f", "mc/api", "mc/api~"]);
    calls_the_person(&hub, "undoes work in bad");
    hub.mission(["land", "api", "--accept"]).ok();
    hub.await_state("api", "merged");
    assert!(hub.told().contains("found bad"));
    assert_eq!(hub.upstream(["ls-tree", "--name-only", "main"]), ".mission.yaml\nREADME.md\nfile");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_base_that_moves_after_the_last_poll_is_tested_again() {
    let test = "[ -e file ] && [ -e ~/armed ] && mv ~/armed ~/../github/after-poll; ! ls file clash";
    let hub = Hub::testing(test, MERGE);
    set(&hub, json!({"ci": 1000}));
    launch(&hub, "if [ -e clash ]; then mv file other; else touch file; fi");
    await_round(&hub, "api", 0);
    hub.others_commit("acme", "main", "harmless");
    hub.write(hub.home.join("armed"), commit_script("acme", "main", "clash"));
    set(&hub, json!({}));

    hub.await_state("api", "merged");
    assert_eq!(hub.upstream(["diff", "--name-only", "main~", "main"]), "other");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn the_rules_of_the_base_are_met_or_named() {
    let hub = hub_with(json!({"ci": "unapproved"}));
    launch(&hub, "touch file");
    calls_the_person(&hub, "awaits a maintainer's approval");
    set(&hub, json!({"rules": {"checks": ["test", "licence"]}}));
    calls_the_person(&hub, "a required check that has not reported (licence)");

    hub.others_commit("acme", "main", "newer");
    set(&hub, json!({"rules": {"upToDate": true, "styles": ["MERGE"]}}));
    hub.await_state("api", "merged");
    assert_eq!([hub.changes("updatePullRequestBranch").len(), hub.changes("mergePullRequest").len()], [1, 1]);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn the_merge_queue_is_left_for_an_objection_and_a_drop_out_gets_a_round() {
    let hub = hub_with(json!({"rules": {"queue": "stuck"}}));
    launch(&hub, r#"echo more >> file; touch queue-red; ! grep -q 'merge queue' ~/told || rm queue-red"#);
    eventually_shows("is in the merge queue", || hub.mission(["prs"]).text());
    let pulls = json!({"1": {"reviews": [review("owner", "COMMENTED", "One more line.")]}});
    set(&hub, json!({"rules": {"queue": "stuck"}, "pulls": pulls}));
    await_round(&hub, "api", 1);
    assert_eq!(hub.changes("dequeuePullRequest").len(), 1);

    set(&hub, json!({"rules": {"queue": true}, "pulls": pulls}));
    hub.await_state("api", "merged");
    assert!(hub.told().contains("> FAILED tests/test_ci.py"));
    assert_eq!(hub.upstream(["diff", "--name-only", "main~", "main"]), "file");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_weak_token_is_used_as_far_as_it_goes() {
    let hub = hub_with(json!({"token": "bare"}));
    launch(&hub, "if [ -e ci-red ]; then mv ci-red file; else touch ci-red; fi");
    calls_the_person(&hub, "the permission Actions");
    set(&hub, json!({"token": "actions"}));
    hub.await_state("api", "merged");
    assert_eq!(hub.upstream(["diff", "--name-only", "main~", "main"]), "file");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn after_a_merge_its_successor_starts_and_a_revert_is_a_pull_request() {
    let hub = Hub::new("landAs: pr\npr: {follow: true, merge: true, interval: 1s}");
    set(&hub, json!({"ci": "none", "outages": 11}));
    hub.agent_does(r#"seen=$(ls); echo "$seen" > "$MISSION_JOB""#);
    hub.mission(["launch", "api", "Work.", "--land"]).ok();
    hub.mission(["launch", "client", "Work.", "--after", "api", "--land"]).ok();
    hub.await_state("client", "merged");
    assert_eq!(hub.upstream(["show", "main:client"]), "README.md\napi");

    hub.mission(["revert", "api"]).ok();
    eventually("the revert merges", || hub.merges().len() == 3);
    assert_eq!(hub.upstream(["diff", "--name-status", "main~", "main"]), "D\tapi");
    eventually("the checkout follows", || !hub.exists("api") && hub.exists("client"));
    assert!(!hub.exists(hub.dir.join("pull-4.json")));
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn work_for_a_pull_request_starts_from_the_upstream_and_other_work_says_so() {
    let hub = Hub::new("");
    hub.others_commit("acme", "main", "newer");
    hub.git(["fetch", "-q"]);
    hub.agent_does("touch file");
    hub.mission(["launch", "local", "Work."]).says("main is 1 commit behind origin/main").ok();
    hub.mission(["launch", "remote", "Work.", "--follow"]).ok();
    assert_eq!(["local", "remote"].map(|name| hub.exists(hub.worktree(name).join("newer"))), [false, true]);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn ours_enter_the_merge_queue_one_at_a_time() {
    let hub = Hub::testing("! ls one two", "pr: {merge: true, interval: 1s, rounds: 0}");
    set(&hub, json!({"rules": {"queue": "stuck"}}));
    hub.agent_does(r#"touch "$MISSION_JOB""#);
    for name in ["one", "two"] {
        hub.mission(["launch", name, "Work.", "--follow"]).ok();
        await_round(&hub, name, 0);
    }
    eventually_shows("is in the merge queue", || hub.mission(["prs"]).text());
    hub.await_polls(4);

    set(&hub, json!({"rules": {"queue": true}}));
    eventually_shows("no round is left", || hub.mission(["attention"]).text());
    assert_eq!(hub.changes("enqueuePullRequest").len(), 1);
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn what_pr_has_pushed_is_the_jobs_own_to_mend_and_is_not_pushed_again_once_reverted() {
    let hub = hub_with(json!({}));
    hub.agent_does("if [ -e ci-red ]; then rm ci-red; else touch file ci-red; fi");
    hub.completed("api", "Work.");
    hub.mission(["pr", "api"]).ok();
    hub.await_state("api", "merged");
    assert_eq!(hub.upstream(["diff", "--name-only", "main~", "main"]), "file");

    hub.mission(["revert", "api"]).ok();
    hub.await_state("revert-api", "merged");
    hub.mission(["pr", "api"]).exits(1).says("was reverted by revert-api");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_restored_job_can_have_its_pull_request_followed_and_a_reverted_plan_shows_that() {
    let hub = Hub::new("pr: {interval: 1s}");
    set(&hub, json!({}));
    hub.agent_does(r#"touch "$MISSION_JOB""#);
    hub.completed("api", "Work.");
    hub.mission(["land", "api", "--follow", "--wait"]).ok();
    hub.mission(["cleanup", "api"]).says("no longer follows").ok();
    hub.mission(["restore", "api"]).ok();
    hub.user_config(
        "{agent: worker, agents: {worker: {command: [worker, '{promptFile}']}}, pr: {merge: true}}",
    );
    hub.mission(["pr", "api", "--follow"]).ok();
    hub.await_state("api", "merged");

    let plan = hub.plan_file(json!({"name": "search", "jobs": [{"name": "a", "prompt": "Work."}]}));
    hub.mission(["plan", "run", &plan, "--wait"]).ok();
    eventually("the plan merges", || hub.exists("a"));
    hub.mission(["revert", "search"]).ok();
    hub.await_state("revert-search", "merged");
    assert_eq!(hub.job("a")["revertedBy"], "revert-search");
}
