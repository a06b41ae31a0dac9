//! Every way out of a worktree passes one gate, and a request takes effect whole or not at all.
//! The model's tests cross each objection with each kind of consent.

use serde_json::json;

use crate::{
    sandbox::{Fields, NO_BAD_FILE, Sandbox},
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
fn a_branch_and_a_message_hold_for_one_request_which_a_cancel_ends_and_a_restore_does_not() {
    let sb = Sandbox::new();
    sb.referee(NO_BAD_FILE, "");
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
