//! Taking a landed job back out.

use serde_json::json;

use super::{commits, last_message};
use crate::sandbox::Sandbox;
use crate::workflow::github::GitHub;

#[test]
fn a_revert_takes_out_every_landing_in_any_style_and_after_a_cleanup() {
    for style in ["merge", "squash", "rebase"] {
        let sb = Sandbox::new();
        sb.commit("CHANGES", "top\n");
        let referee = sb.referee("true", &format!("train: {{history: {style}}}"));
        sb.completed("api", &format!("{}; {}", commits("api", "Add api"), commits("CHANGES", "Note it")));
        sb.completed("web", "touch web; echo web >> CHANGES");
        sb.land(&["api", "web"], 0);
        sb.write(sb.worktree("api").join("more"), "");
        sb.land(&["api"], 0);
        sb.mission(["cleanup", "api", "--delete-branch"]).ok();

        sb.mission(["revert", "api", "--wait"]).ok();

        assert_eq!(sb.sh("ls | xargs; cat CHANGES"), "CHANGES README.md web\ntop\nweb", "{style}");
        assert!(last_message(&sb).starts_with("Revert \"Add api\"\n\nThis reverts commit"), "{style}");
        referee.approves(&sb, "main");
        assert!(sb.mission(["revert", "api"]).refused("NOTHING_TO_MERGE").contains("none of the work"));
    }
}

#[test]
fn a_reverted_job_says_so_and_comes_back_by_a_revert_of_the_revert() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    sb.adds_file("api");
    assert!(sb.mission(["revert", "api"]).refused("WRONG_STATE").contains("has not landed"));
    sb.mission(["merge", "api"]).ok();

    sb.mission(["revert", "api", "--wait"]).ok();

    sb.mission(["jobs"]).says("reverted by revert-api");
    assert!(sb.mission(["land", "api"]).refused("WRONG_STATE").contains("mission revert revert-api"));
    sb.mission(["revert", "revert-api", "--wait"]).ok();
    assert!(sb.exists("api"));
    assert_eq!(sb.job("api")["revertedBy"], "");
}

#[test]
fn a_revert_that_conflicts_or_breaks_the_tests_moves_nothing_until_it_is_merged_where_the_work_landed() {
    let sb = Sandbox::new();
    sb.referee("test ! -e web || test -e api", "landAs: pr");
    GitHub::new(&sb);
    for (name, work) in [("api", "touch api"), ("web", "echo one > web"), ("later", "echo two > web")] {
        sb.completed(name, work);
        sb.mission(["land", name, "--local", "--wait"]).ok();
    }
    let tip = sb.git(["rev-parse", "main"]);

    assert!(sb.mission(["revert", "web"]).refused("MERGE_CONFLICT").contains("in web"));
    sb.mission(["revert", "api", "--wait"]).exits(3);

    assert_eq!(sb.git(["rev-parse", "main"]), tip);
    assert_eq!(sb.job("api")["revertedBy"], "");

    sb.mission(["merge", "revert-api"]).ok();
    assert!(!sb.files("main").contains("api"));
    sb.mission(["land", "api", "--local"]).exits(1).says("was reverted");
}

#[test]
fn later_work_and_a_revert_of_a_plans_job_go_to_the_branch_that_the_plan_merged_into() {
    let sb = Sandbox::new();
    sb.referee("true", "train: {history: squash}");
    let jobs = json!([{"name": "api", "prompt": "touch api"}, {"name": "web", "prompt": "touch web"}]);
    sb.run_plan(json!({"name": "p", "finish": "merge", "jobs": jobs}));
    sb.await_plan("completed");

    sb.sh_in(sb.worktree("web"), "touch more; git add -A; git commit -qm more");
    sb.land(&["web"], 0);
    assert!(sb.files("main").contains("more"));

    sb.mission(["cleanup", "--all", "--delete-branch"]).ok();

    sb.mission(["revert", "api", "--wait"]).ok();

    assert_eq!(sb.sh("ls | xargs"), "README.md more web");
}
