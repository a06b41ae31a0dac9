//! Opening a job's pull request, and how ready `gh` says that it is.

use serde_json::{Value, json};

use super::{
    github::{GitHub, URL, check_run, flag, reply, rollup},
    lead::Lead,
};
use crate::sandbox::Fields;

fn opened(mc: &Lead) -> GitHub<'_> {
    let github = GitHub::new(&mc.sb);
    mc.committed("job", "a", "a");
    mc.on("mc_pr", "job").says(URL);
    github
}

#[track_caller]
fn refreshed(mc: &Lead) -> Value {
    mc.ok("mc_prs", json!({"refresh": true})).json["jobs"][0].take()
}

#[test]
fn a_pull_request_has_the_text_that_is_given_or_else_the_report_and_the_template() {
    let mc = Lead::new();
    mc.sb.commit(".github/PULL_REQUEST_TEMPLATE.md", "## Checklist\n");
    let github = GitHub::new(&mc.sb);
    mc.ask("mc_prs").says("No pull requests.");
    mc.completed("job", "touch loose; mission report completed 'Added a file'");
    mc.on("mc_pr", "job").says(URL);

    assert!(mc.files(&github.tip("mc/job")).contains(&"loose".to_owned()));
    let call = &github.creations()[0];
    assert_eq!(
        ["--head", "--base", "--title"].map(|name| flag(call, name)),
        ["mc/job", "main", "Added a file"]
    );
    assert!(flag(call, "--body").contains("Added a file") && flag(call, "--body").contains("## Checklist"));
    assert!(!call.contains(&"--draft".to_owned()));

    std::fs::remove_file(mc.sb.root.join("gh/open")).unwrap();
    mc.committed("other", "a", "a");
    let title = "--web $(date) \"x\"";
    let body = "one\n`two`";
    mc.ok("mc_pr", json!({"name": "other", "title": title, "body": body, "draft": true}));
    let call = &github.creations()[1];
    assert_eq!([flag(call, "--title"), flag(call, "--body")], [title, body]);
    assert!(call.contains(&"--draft".to_owned()));
}

#[test]
fn a_push_goes_where_gits_would_carries_nothing_unpushed_and_replaces_only_our_own_commits() {
    let mc = Lead::new();
    let github = opened(&mc);
    let unpushed = mc.sb.commit("news", "x");
    mc.on("mc_sync", "job");
    let pushed = github.tip("mc/job");
    mc.sb.mission(["pr", "job"]).exits(1).says("would publish 1 commit of yours").says(&unpushed[..10]);
    let plan = mc.sb.plan_file(json!({"jobs": [{"name": "b", "prompt": "true"}]}));
    mc.sb.mission(["plan", "check", &plan]).says("would publish");
    assert_eq!(github.tip("mc/job"), pushed);
    mc.sb.git(["push", "-q"]);
    mc.on("mc_pr", "job").says(URL);
    assert_eq!(github.tip("mc/job"), mc.sb.git(["rev-parse", "mc/job"]));
    assert_eq!(github.creations().len(), 1);

    mc.sb.sh("git clone -qb mc/job ../origin.git ../other; cd ../other; git commit -qm theirs --allow-empty; git push -q");
    let theirs = github.tip("mc/job");
    mc.sb.git(["fetch", "-q"]);
    mc.sb.git_in(mc.worktree("job"), ["commit", "-qm", "ours", "--allow-empty"]);
    mc.refused("mc_pr", json!({"name": "job"}), "GIT_FAILED");
    assert_eq!(github.tip("mc/job"), theirs);

    mc.sb.sh("git init -q --bare ../fork.git; git remote add fork ../fork.git; rm ../gh/open");
    mc.sb.git(["config", "remote.pushDefault", "fork"]);
    mc.committed("forked", "b", "b");
    mc.on("mc_pr", "forked").says(URL);
    assert_eq!(
        ["origin", "fork"].map(|remote| mc.sb.git(["ls-remote", remote, "mc/forked"]).is_empty()),
        [true, false]
    );
}

#[test]
fn pr_names_what_stops_it_and_pushes_neither_a_plans_job_nor_a_parents_work() {
    let mc = Lead::new();
    let github = GitHub::new(&mc.sb);
    let sb = &mc.sb;
    sb.run_plan(json!({"mode": "supervisor", "jobs": [{"name": "planned", "prompt": "touch planned"}]}));
    sb.await_plan("paused");
    mc.committed("job", "a", "a");
    sb.mission(["launch", "child", "touch child", "--base", "mc/job"]).ok();
    sb.await_state("child", "completed");

    sb.mission(["pr", "planned"]).exits(1).says("is in the plan");
    sb.mission(["pr", "child"]).exits(1).says("mission pr job");
    assert_eq!(sb.git_in(&github.origin, ["for-each-ref", "--format=%(refname:short)"]), "main");

    github.before("create", "echo 'please run: gh auth login' >&2; exit 4");
    mc.refused("mc_pr", json!({"name": "job"}), "GH_FAILED").says("gh auth login");
    mc.sb.git(["remote", "remove", "origin"]);
    mc.refused("mc_pr", json!({"name": "job"}), "GIT_FAILED").says("origin");
    assert!(mc.job("job")["pullRequest"].is_null());
}

#[test]
fn the_stage_follows_what_gh_has_last_said_of_the_present_head() {
    let mc = Lead::new();
    let github = opened(&mc);
    let faults = [
        ("echo '<html>'; exit", "malformed"),
        (r#"echo '{"data":{"repository":{"n7":{"state":"OPEN"}}}}'; exit"#, "malformed"),
        ("echo 'HTTP 503' >&2; exit 1", "HTTP 503"),
    ];
    for (script, words) in faults {
        github.before("graphql", "");
        assert_eq!(refreshed(&mc)["stage"], "ready_to_merge");
        github.before("graphql", script);
        let listed =
            mc.ok("mc_prs", json!({"refresh": true})).says("job [in_review]").says("checks: passing");
        listed.says("refresh failed").says(words);
    }

    github.before("graphql", "");
    assert_eq!(refreshed(&mc)["stage"], "ready_to_merge");

    // Nothing is known of the new head while GitHub has not answered.
    let gate = mc.sb.gate();
    github.before("graphql", &gate.to_string());
    mc.sb.git_in(mc.worktree("job"), ["commit", "-qm", "more", "--allow-empty"]);
    mc.on("mc_pr", "job");
    assert_eq!(mc.job("job")["stage"], "in_review");

    let head = github.tip("mc/job");
    github
        .set_facts(json!({"headRefOid": head, "statusCheckRollup": rollup(json!([check_run(Value::Null)]))}));
    gate.open();
    let job = refreshed(&mc);
    assert_eq!([job.text("stage"), job["pullRequest"].text("head")], ["in_review", &head]);

    let cases = [
        (json!({}), "ready_to_merge"),
        (json!({"statusCheckRollup": null, "reviewDecision": ""}), "ready_to_merge"),
        (json!({"isDraft": true}), "in_review"),
        (json!({"mergeable": "UNKNOWN"}), "in_review"),
        (json!({"mergeStateStatus": "BLOCKED"}), "in_review"),
        (json!({"reviewDecision": "REVIEW_REQUIRED"}), "in_review"),
        (json!({"mergeable": "CONFLICTING", "mergeStateStatus": "DIRTY"}), "needs_you"),
        (json!({"reviewDecision": "CHANGES_REQUESTED"}), "needs_you"),
        (json!({"statusCheckRollup": rollup(json!([check_run("FAILURE")]))}), "needs_you"),
        (json!({"state": "MERGED"}), "done"),
    ];
    for (changes, stage) in cases {
        github.set_facts(changes.clone());
        assert_eq!(refreshed(&mc)["stage"], stage, "{changes}");
        mc.ask("mc_jobs").says(&format!("pull request: {stage}"));
        mc.on("mc_status", "job").says(&format!("Pull request: [{stage}] {URL}"));
    }
}

#[test]
fn a_late_reply_never_replaces_a_newer_one() {
    let mc = Lead::new();
    let github = opened(&mc);
    refreshed(&mc);
    let gate = mc.sb.gate();
    github.before("graphql", &format!("{gate}; echo '{}'; exit", reply(json!({}))));
    let slow = mc.begin("mc_prs", json!({"refresh": true}));
    gate.reached();

    github.set_facts(json!({"mergeable": "CONFLICTING"}));
    github.before("graphql", "");
    assert_eq!(refreshed(&mc)["stage"], "needs_you");
    gate.open();
    mc.finish(slow).ok().says("job [needs_you]");
}
