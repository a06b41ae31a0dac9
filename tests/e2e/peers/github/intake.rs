//! Work that comes in from issues and pull requests.

use serde_json::{Value, json};

use super::Hub;
use crate::sandbox::Fields;

fn issue(number: u32, title: &str, blockers: &[(u32, &str)]) -> Value {
    let blocker = |(number, state): &(u32, &str)| json!({"number": number, "state": state, "url": format!("https://ghe.test/acme/app/issues/{number}")});
    let comment = |login: &str, association: &str| json!({"author": {"login": login}, "authorAssociation": association, "body": format!("A word of {login}'s")});
    json!({
        "number": number, "title": title, "body": "one: \"two\"\r\n\r\n# three", "labels": [{"name": "search"}],
        "blockedBy": blockers.iter().map(blocker).collect::<Vec<_>>(),
        "comments": [comment("owner", "OWNER"), comment("stranger", "NONE")],
    })
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn issues_become_a_plan_that_runs_in_the_order_of_their_blockers() {
    let hub = Hub::new("");
    let blockers = [(15, "OPEN"), (3, "CLOSED"), (4, "OPEN")];
    hub.script(json!({"issues": [issue(12, "The UI", &blockers), issue(15, "The API", &[])]}));
    let draft = hub.mission(["plan", "draft", "--issues", "12,15"]);
    let source = draft.says("blocked by https://ghe.test/acme/app/issues/4").ok();
    assert_eq!(hub.mission(["plan", "draft", "--label", "search"]).ok(), source);

    hub.agent_does("touch \"$MISSION_JOB\"");
    assert_eq!(hub.run_plan(source)["jobs"][0]["dependsOn"], json!(["15-api"]));
    hub.await_plan("completed");
    assert!(hub.pull(1).text("body").contains("Closes #12\nCloses #15"));
    let told = hub.told();
    assert!(
        told.contains("> # three") && told.contains("of owner's") && !told.contains("stranger"),
        "{told}"
    );

    hub.mission(["launch", "--issue", "12", "--agent", "shell"]).exits(1).says("as a script");
    hub.mission(["launch", "--issue", "99"]).exits(1).says("Could not resolve");
    hub.mission(["plan", "draft", "--label", "none"]).refused("NOT_FOUND");
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn a_job_on_a_pull_request_adds_to_its_branch_also_in_a_fork() {
    let hub = Hub::new("");
    hub.fork("friend");
    hub.others_commit("acme", "fix", "theirs");
    hub.others_commit("friend", "main", "theirs");
    hub.script(json!({"pulls": {"1": {"head": "acme:fix"}, "2": {"head": "friend:main"}}}));
    hub.agent_does("cp theirs mine");

    for (number, owner, branch, own) in
        [("1", "acme", "fix", "fix"), ("2", "friend", "main", "mc/pr-2-theirs")]
    {
        let job = hub.json(["launch", "--pr", number, "--land"])["job"].take();
        assert_eq!(job["branch"], own);
        hub.await_job(job.text("name"), "proposed", true);
        let log = hub.git_in(hub.dir.join(owner).join("app.git"), ["log", "-2", "--format=%s", branch]);
        assert_eq!(log, format!("{}\nWrite theirs", job.text("name")));
    }
}
