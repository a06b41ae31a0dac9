//! Every way out of a worktree passes one gate, and a request takes effect whole or not at all.
//! The model's tests cross each objection with each kind of consent.

use serde_json::json;

use crate::{
    sandbox::{Fields, NO_BAD_FILE, Sandbox, first_and_repair},
    workflow::github::GitHub,
};

fn remote_branches(sb: &Sandbox, github: &GitHub) -> String {
    sb.git_in(&github.origin, ["for-each-ref", "--format=%(refname:short)"])
}

#[test]
fn no_way_out_takes_work_that_another_would_hold() {
    let cases = [
        ("touch work; echo KEY=1 > .env", "it adds .env"),
        ("touch work stray", "outside its touch set"),
        ("touch work; exit 1", "exited with status 1"),
        ("echo half > README.md; git stash -q; touch work", "in the stash"),
    ];
    for (script, objection) in cases {
        let sb = Sandbox::new();
        sb.referee("true", "review: {hold: all}");
        let github = GitHub::new(&sb);
        let main = sb.git(["rev-parse", "main"]);
        let ways = [&["pr"][..], &["merge"], &["land", "--wait"], &["land", "--pr", "--wait"]];
        for (number, way) in ways.into_iter().enumerate() {
            let name = format!("job{number}");
            sb.mission(["launch", &name, script, "--touch", "work", "--touch", ".env"]).ok();
            sb.await_job(&name, "activity", "exited");
            sb.mission(way.iter().copied().chain([name.as_str()])).says(objection);
        }
        let job = json!({"name": "planned", "prompt": script, "touchSet": ["work", ".env"]});
        sb.run_plan(json!({"finish": "merge", "jobs": [job]}));
        assert!(sb.await_plan("paused")["checkpoints"][0].text("message").contains(objection));

        assert_eq!((sb.git(["rev-parse", "main"]), remote_branches(&sb, &github).as_str()), (main, "main"));
        sb.mission(["land", "job3", "--pr", "--accept", "--wait"]).ok();
        assert!(sb.files(&github.tip("mc/job3")).contains("work"));
    }
}

#[test]
fn pr_pushes_no_conflict_markers() {
    let sb = Sandbox::new();
    sb.referee("true", "repair: 1");
    let github = GitHub::new(&sb);
    sb.completed("api", &first_and_repair("echo ours > shared", "git commit -qam careless"));
    sb.commit("shared", "theirs\n");
    sb.land(&["api"], 3);

    sb.mission(["pr", "api"]).refused("MERGE_CONFLICT");

    assert_eq!(remote_branches(&sb, &github), "main");
}

#[test]
fn a_refused_land_leaves_no_branch_and_no_request_for_any_of_its_jobs() {
    let sb = Sandbox::new();
    sb.referee("true", "landAs: pr");
    GitHub::new(&sb);
    sb.git(["branch", "unpublished"]);
    sb.adds_file("api");
    sb.mission(["launch", "web", "touch web", "--base", "unpublished"]).ok();
    sb.await_state("web", "completed");

    sb.mission(["land", "api", "web"]).refused("NO_TARGET");

    assert_eq!(
        (sb.git(["branch", "--list", "mc/pr-*"]).as_str(), &sb.job("api")["lands"]),
        ("", &json!(false))
    );
}

#[test]
fn a_named_branch_holds_for_one_request_whatever_job_has_that_branch() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    sb.mission(["launch", "first", "touch first", "--branch", "release", "--land"]).ok();
    sb.await_state("first", "merged");
    let gate = sb.gate();
    sb.launch("cancelled", &format!("{gate}; touch cancelled"));
    sb.mission(["land", "cancelled", "--into", "release"]).ok();
    sb.mission(["land", "cancelled", "--cancel"]).ok();
    gate.open();
    sb.await_state("cancelled", "completed");
    sb.adds_file("named");

    sb.land(&["cancelled"], 0);
    sb.mission(["land", "named", "--into", "release", "--wait"]).ok();

    let holds = |branch| ["cancelled", "named"].map(|file| sb.files(branch).contains(file));
    assert_eq!([holds("main"), holds("release")], [[true, false], [false, true]]);
    assert_eq!(sb.job("named")["targetBranch"], "release");
}

#[test]
fn a_revert_that_was_merged_or_meets_land_as_pr_is_recorded_where_the_work_landed() {
    let sb = Sandbox::new();
    sb.referee("test -e api", "landAs: pr");
    GitHub::new(&sb);
    sb.adds_file("api");
    sb.mission(["land", "api", "--local", "--wait"]).ok();
    sb.mission(["revert", "api", "--wait"]).exits(3);

    sb.mission(["merge", "revert-api"]).ok();

    assert!(!sb.files("main").contains("api"));
    sb.mission(["land", "api", "--local"]).exits(1).says("was reverted");
}

#[test]
fn later_work_of_a_finished_plans_job_goes_where_the_plan_went() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    sb.run_plan(json!({"finish": "merge", "jobs": [{"name": "api", "prompt": "touch api"}]}));
    sb.await_plan("completed");
    sb.sh_in(sb.worktree("api"), "touch more; git add -A; git commit -qm more");

    sb.land(&["api"], 0);

    assert!(sb.files("main").contains("more"));
}

#[test]
fn a_plan_pushes_no_branch_that_fails_its_own_tests() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let github = GitHub::new(&sb);
    let jobs = json!([{"name": "api", "prompt": "touch api"}]);
    let plan = sb.run_plan(json!({"mode": "supervisor", "testCommand": "test ! -e broken", "jobs": jobs}));
    sb.await_job("api", "status", "waiting");
    sb.mission(["plan", "approve"]).ok();
    sb.await_state("api", "merged");
    sb.mission(["launch", "other", "touch broken", "--base", plan.text("integrationBranch"), "--land"]).ok();
    sb.await_state("other", "merged");
    sb.mission(["plan", "approve"]).says("approve again");

    sb.mission(["plan", "approve"]).ok();

    assert_eq!(sb.await_plan("paused")["checkpoints"][0]["failureKind"], "finish_failed");
    assert_eq!(remote_branches(&sb, &github), "main");
}

#[test]
fn one_refused_approval_stops_no_other_and_the_error_names_both() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let job = |name| json!({"name": name, "prompt": format!("touch {name}"), "touchSet": ["elsewhere"]});
    sb.run_plan(json!({"jobs": [job("api"), job("web")]}));
    sb.await_plan("paused");
    sb.sh_in(sb.worktree("api"), "git switch -q --detach");

    sb.mission(["plan", "approve"]).exits(1).says("a detached HEAD").says("accepted the changes of \"web\"");

    sb.await_state("web", "merged");
}

#[test]
fn a_job_that_lands_together_with_its_parent_reaches_the_parents_target() {
    let sb = Sandbox::new();
    let (_, gate) = sb.busy_train("true", "");
    sb.completed("parent", "touch parent; git add -A; git commit -qm parent");
    sb.mission(["launch", "child", "touch child", "--base", "mc/parent"]).ok();
    sb.await_state("child", "completed");
    sb.mission(["land", "parent", "child"]).ok();
    assert_eq!(sb.job("child")["statusReason"], "waits for parent");

    gate.open();

    assert_eq!(sb.await_state("child", "merged")["targetBranch"], "main");
    assert!(sb.files("main").contains("child"));
}

#[test]
fn pr_pushes_neither_a_plans_job_nor_a_parents_work() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    let github = GitHub::new(&sb);
    sb.run_plan(json!({"mode": "supervisor", "jobs": [{"name": "planned", "prompt": "touch planned"}]}));
    sb.await_plan("paused");
    sb.completed("parent", "touch parent; git add -A; git commit -qm parent");
    sb.mission(["launch", "child", "touch child", "--base", "mc/parent"]).ok();
    sb.await_state("child", "completed");

    sb.mission(["pr", "planned"]).exits(1).says("is in the plan");
    sb.mission(["pr", "child"]).exits(1).says("mission pr parent");

    assert_eq!(remote_branches(&sb, &github), "main");
}

#[test]
fn a_cancelled_message_lands_in_no_commit_and_a_restored_request_keeps_its_branch() {
    let sb = Sandbox::new();
    sb.referee(NO_BAD_FILE, "");
    sb.git(["branch", "release"]);
    sb.completed("api", "touch api bad");
    sb.mission(["land", "api", "-m", "Wrong", "--wait"]).exits(3);
    sb.mission(["land", "api", "--cancel"]).ok();
    sb.mission(["land", "api", "--into", "release", "--wait"]).exits(3);
    sb.mission(["cleanup", "api"]).ok();
    sb.mission(["restore", "api"]).ok();
    sb.sh_in(sb.worktree("api"), "rm bad");

    sb.land(&["api"], 0);

    assert!(sb.files("release").contains("api") && !sb.git(["log", "release"]).contains("Wrong"));
}
