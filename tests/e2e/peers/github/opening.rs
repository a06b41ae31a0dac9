//! Opening the right pull request, and reading its state.

use serde_json::json;

use super::Hub;
use crate::sandbox::Fields;

fn completes(hub: &Hub, name: &str) {
    hub.agent_does("touch \"$MISSION_JOB\"");
    hub.completed(name, "Work.");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn from_a_fork_it_opens_on_the_project_and_takes_no_strangers_for_its_own() {
    let hub = Hub::new("");
    hub.fork("me");
    hub.fork("stranger");
    hub.sh("git remote rename origin upstream; git remote add origin git@ghe.test:me/app.git");
    hub.others_commit("acme", "main", "news");
    hub.others_commit("stranger", "mc/tested", "theirs");
    hub.script(json!({"pulls": {"1": {"head": "stranger:mc/tested"}}}));
    completes(&hub, "tested");
    completes(&hub, "plain");

    hub.mission(["land", "tested", "--pr", "--wait"]).says("acme/app/pull/2").ok();
    hub.mission(["pr", "plain", "--draft"]).says("acme/app/pull/3").ok();

    assert_eq!([2, 3].map(|number| hub.pull(number)["headRepositoryOwner"]["login"].take()), ["me", "me"]);
    assert!(hub.files("origin/mc/tested").contains("news"));
    assert_eq!(hub.upstream(["branch", "--list", "mc/*"]), "");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_strangers_pull_request_from_a_branch_of_the_same_name_is_not_adopted() {
    let hub = Hub::new("");
    hub.fork("stranger");
    hub.others_commit("stranger", "mc/api", "theirs");
    hub.script(json!({"pulls": {"1": {"head": "stranger:mc/api"}}}));
    completes(&hub, "api");
    hub.mission(["pr", "api"]).says("/pull/2").ok();
    hub.mission(["land", "api", "--pr", "--wait"]).says("/pull/2").ok();
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn only_a_checks_latest_run_counts_and_hooks_are_no_obstacle() {
    let hub = Hub::new("");
    completes(&hub, "api");
    hub.mission(["pr", "api"]).ok();
    let run = |id: u32, conclusion: &str| json!({"databaseId": id, "conclusion": conclusion});
    let on_push =
        json!({"conclusion": "FAILURE", "databaseId": 1, "checkSuite": {"workflowRun": {"event": "push"}}});
    let cases = [
        (json!([run(2, "SUCCESS"), run(1, "CANCELLED")]), "CLEAN", "ready_to_merge"),
        (json!([run(1, "SUCCESS"), run(2, "FAILURE")]), "CLEAN", "needs_you"),
        (json!([on_push, run(2, "SUCCESS")]), "CLEAN", "needs_you"),
        (json!([run(1, "SUCCESS")]), "HAS_HOOKS", "ready_to_merge"),
    ];
    for (checks, merge_state, stage) in cases {
        let facts = json!({"checks": checks, "mergeStateStatus": merge_state, "reviewDecision": null});
        hub.script(json!({"pulls": {"1": facts}}));
        assert_eq!(hub.json(["prs", "--refresh"])["jobs"][0].text("stage"), stage, "{facts}");
    }
}
