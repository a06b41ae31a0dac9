//! Repositories and worktrees that people move, delete or clone afresh.

use crate::sandbox::{Fields, Sandbox};

#[test]
fn a_fresh_clone_says_where_the_old_jobs_files_are() {
    let sb = Sandbox::new();
    let job = sb.adds_file("api");

    sb.sh_in(&sb.root, "git clone -q repo fresh; rm -rf repo; mv fresh repo");

    sb.mission(["jobs"]).says("its files are in");
    sb.mission(["doctor"]).says(job.text("worktree")).says("--forget");
    sb.mission(["cleanup", "api"]).refused("UNSAVED_WORK");
    sb.mission(["cleanup", "api", "--forget"]).ok();
    assert_eq!(sb.read(format!("{}/api", job.text("worktree"))), "api\n");
}

#[test]
fn jobs_and_the_trash_follow_a_moved_worktree_or_repository() {
    let mut sb = Sandbox::new();
    sb.referee("true", "");
    let job = sb.adds_file("api");

    sb.git(["worktree", "move", job.text("worktree"), "../moved"]);

    sb.mission(["diff", "api"]).says("+api");
    sb.land(&["api"], 0);
    sb.mission(["cleanup", "api"]).ok();
    assert!(!sb.exists("../moved"));

    sb.lands("old", "touch old");
    sb.mission(["cleanup", "old"]).ok();
    sb.adds_file("web");

    sb.sh("mv ../repo ../elsewhere");
    sb.repo = sb.root.join("elsewhere");

    sb.land(&["web"], 0);
    assert!(sb.exists("web"));
    sb.mission(["restore", "old"]).ok();
}

#[test]
fn a_deleted_worktree_cannot_be_resumed_and_its_commits_are_saved() {
    let sb = Sandbox::new();
    sb.launch("api", "git switch --detach; touch api; git add api; git commit -qm api; exit 1");
    std::fs::remove_dir_all(sb.await_state("api", "failed").text("worktree")).unwrap();

    sb.mission(["resume", "api"]).exits(1).says("is gone");
    sb.mission(["cleanup", "api"]).ok();
    sb.mission(["restore", "api"]).ok();

    assert!(sb.worktree("api").join("api").exists());
}
