//! Bringing the target's new commits into a job.

use serde_json::json;

use super::{github::GitHub, lead::Lead};

#[test]
fn a_rebase_replays_the_job_a_merge_keeps_its_commits_and_a_conflict_changes_nothing() {
    let mc = Lead::new();
    for (strategy, merges) in [("rebase", "0"), ("merge", "1")] {
        mc.committed(strategy, "own", "work");
        let sync = || mc.ok("mc_sync", json!({"name": strategy, "strategy": strategy}));
        sync().says("already up to date");

        let main = mc.sb.commit(&format!("before-{strategy}"), "news");
        sync().says("Synced");
        assert_eq!(mc.sb.read(mc.worktree(strategy).join(format!("before-{strategy}"))), "news");
        assert_eq!(mc.sb.git(["rev-list", "--count", "--merges", &format!("main..mc/{strategy}")]), merges);
        assert_eq!(mc.sb.git(["rev-parse", "main"]), main);
        mc.ok("mc_diff", json!({"name": strategy, "stat": true})).says("1 file changed").omits("before-");
    }

    mc.committed("job", "README.md", "ours");
    mc.sb.commit("README.md", "theirs");
    let look = || mc.sb.sh_in(mc.worktree("job"), "git rev-parse HEAD; git status; cat README.md");
    let before = look();
    for strategy in ["rebase", "merge"] {
        mc.refused("mc_sync", json!({"name": "job", "strategy": strategy}), "MERGE_CONFLICT")
            .says("README.md");
        assert_eq!(look(), before);
    }
}

#[test]
fn a_sync_brings_in_its_source_and_keeps_all_of_the_jobs_work() {
    let mc = Lead::new();
    mc.committed("job", "own", "work");
    GitHub::new(&mc.sb).push_file("upstream");
    mc.on("mc_sync", "job").says("already up to date");
    mc.ok("mc_sync", json!({"name": "job", "source": "origin"})).says("Synced");
    assert_eq!(mc.files("mc/job"), ["own", "upstream"]);
    assert!(mc.files("main").is_empty());
    mc.on("mc_diff", "job").says("b/own").omits("upstream");

    mc.committed("loose", "own", "work");
    let worktree = mc.worktree("loose");
    mc.sb.sh_in(&worktree, "echo edited > own; echo new > untracked");
    mc.sb.commit("news", "x");
    mc.on("mc_sync", "loose");
    assert_eq!(mc.sb.sh_in(&worktree, "cat own untracked news"), "edited\nnew\nx");

    mc.committed("staged", "own", "work");
    mc.sb.git(["branch", "staging"]);
    mc.sb.mission(["merge", "staged", "--into", "staging"]).ok();
    mc.sb.commit("news", "y");
    mc.on("mc_sync", "staged").says("Synced");
    assert_eq!(mc.files("mc/staged"), ["news", "own"]);
}
