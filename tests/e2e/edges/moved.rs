//! Repositories and worktrees that people move, delete or clone afresh.

use crate::sandbox::{Fields, Sandbox};

#[test]
fn without_its_repository_a_job_keeps_its_files_and_is_promised_no_restore() {
    let sb = Sandbox::new();
    let job = sb.adds_file("api");

    sb.sh_in(&sb.root, "git clone -q repo fresh; rm -rf repo; mv fresh repo");

    sb.mission(["jobs"]).says("its files are in");
    sb.mission(["doctor"]).says(job.text("worktree")).says("--forget");
    sb.mission(["cleanup", "api"]).refused("UNSAVED_WORK");
    sb.mission(["cleanup", "api", "--forget"]).ok();
    assert_eq!(sb.read(format!("{}/api", job.text("worktree"))), "api\n");

    let job = sb.adds_file("web");
    sb.sh(&format!("rm -rf .git {}", job.text("worktree")));

    sb.mission(["cleanup", job.text("id")]).exits(0).says("nothing to save");
}

#[test]
fn jobs_and_the_trash_follow_a_moved_worktree_branch_or_repository() {
    let mut sb = Sandbox::new();
    sb.referee("true", "");
    let job = sb.adds_file("api");

    sb.git(["worktree", "move", job.text("worktree"), "../moved"]);

    sb.mission(["diff", "api"]).says("+api");
    sb.land(&["api"], 0);
    sb.mission(["cleanup", "api"]).ok();
    assert!(!sb.exists("../moved"));

    sb.lands("old", "git branch -m feature/old; touch old");
    assert!(sb.exists("old"));
    assert_eq!(sb.job("old")["branch"], "feature/old");
    sb.mission(["cleanup", "old"]).ok();
    sb.adds_file("web");

    sb.sh("mv ../repo ../elsewhere");
    sb.repo = sb.root.join("elsewhere");

    sb.land(&["web"], 0);
    assert!(sb.exists("web"));
    sb.mission(["restore", "old"]).ok();
}
