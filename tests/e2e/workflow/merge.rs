//! Taking jobs' work one at a time: each strategy, overlaps, conflicts, and landing with tests.

use serde_json::json;

use super::lead::{FOREVER, Lead};
use crate::sandbox::Fields;

fn with_shared_file() -> Lead {
    let mc = Lead::new();
    mc.sb.commit("shared", "1\n2\n3\n4\n5\n");
    mc
}

#[test]
fn each_strategy_brings_the_work_in_its_own_way() {
    let mc = Lead::new();
    let before = mc.footprint();
    let start = mc.sb.git(["rev-parse", "HEAD"]);
    mc.launch("job", FOREVER);
    mc.sb.sh_in(mc.worktree("job"), "for f in a b; do echo $f > $f; git add $f; git commit -qm $f; done");
    mc.on("mc_kill", "job");

    let merged = mc.ok("mc_merge", json!({"name": "job", "message": "Add both"})).says("No tests were run");
    assert_eq!(merged.json["commit"], mc.sb.git(["rev-parse", "HEAD"]));
    assert_eq!(mc.sb.git(["log", "-1", "--format=%P %s"]), format!("{start} Add both"));
    assert_eq!(mc.sb.sh("cat a b; git status -s"), "a\nb");
    assert_eq!(mc.job("job")["state"], "merged");
    mc.refused("mc_merge", json!({"name": "job"}), "NOTHING_TO_MERGE");

    mc.sb.git(["reset", "--hard", &start]);
    mc.ok("mc_cleanup", json!({"name": "job", "deleteBranch": true}));
    assert_eq!(mc.footprint(), before);

    mc.committed("first", "a", "a");
    mc.committed("second", "b", "b");
    let merge = |name: &str| json!({"name": name, "strategy": "ff-only"});
    mc.ok("mc_merge", merge("first"));
    mc.refused("mc_merge", merge("second"), "WRONG_STATE").says("sync");
    assert_eq!(mc.sb.git(["rev-parse", "main"]), mc.sb.git(["rev-parse", "mc/first"]));

    mc.on("mc_sync", "second");
    mc.ok("mc_merge", merge("second"));
    assert_eq!(mc.sb.git(["rev-parse", "main"]), mc.sb.git(["rev-parse", "mc/second"]));

    mc.sb.config("mergeStrategy: merge\n");
    mc.committed("third", "c", "c");
    let parents = mc.sb.git(["rev-parse", "main", "mc/third"]);
    mc.on("mc_merge", "third");
    assert_eq!(mc.sb.git(["rev-parse", "main^1", "main^2"]), parents);
}

#[test]
fn cleanup_follows_a_merge_and_its_failure_is_reported_apart() {
    let mc = Lead::new();
    let before = mc.footprint();
    mc.committed("tidy", "a", "a");
    mc.ok("mc_merge", json!({"name": "tidy", "cleanup": true})).says("The job is cleaned up");
    assert_eq!(mc.footprint(), before);

    let job = mc.committed("visited", "b", "b");
    let gate = mc.sb.gate();
    mc.sb.tmux(["new-session", "-d", "-s", "person", "-c", job.text("worktree"), &gate.to_string()]);
    gate.reached();
    let merged = mc.ok("mc_merge", json!({"name": "visited", "cleanup": true})).says("clean-up failed");
    assert_eq!(merged.json["cleanedUp"], false);
    assert_eq!(mc.files("main"), ["a", "b"]);
    assert_eq!(mc.job("visited")["state"], "merged");
}

#[test]
fn a_merge_takes_the_work_that_has_not_landed_to_its_branch_and_commits_it_unless_told_not_to() {
    let mc = Lead::new();
    mc.committed("job", "a", "one");
    mc.on("mc_merge", "job");
    mc.sb.sh_in(mc.worktree("job"), "printf two > a; git commit -qam again");
    mc.on("mc_merge", "job");
    assert_eq!(mc.sb.read("a"), "two");

    mc.completed("loose", "echo z > z");
    mc.on("mc_merge", "loose");
    assert_eq!(mc.files("main"), ["a", "z"]);

    mc.sb.config("autoCommit: false\n");
    mc.completed("strict", "echo b > b; git add b; git commit -qm b; echo c > c");
    mc.refused("mc_merge", json!({"name": "strict"}), "CANNOT_PIN").says("uncommitted");
    assert_eq!(mc.files("main"), ["a", "z"]);

    mc.sb.sh("git branch release; git checkout -q --detach");
    mc.committed("adrift", "d", "d");
    mc.refused("mc_merge", json!({"name": "adrift"}), "NO_TARGET").says("into");
    mc.ok("mc_merge", json!({"name": "adrift", "into": "release"})).says("into release");
    assert_eq!(mc.files("release"), ["a", "d", "z"]);
    assert_eq!(mc.files("main"), ["a", "z"]);
}

#[test]
fn jobs_on_one_file_merge_unless_they_change_one_line() {
    let mc = with_shared_file();
    let jobs = [
        ("docs", "echo help >> README.md"),
        ("fix", "sed -i s/2/fixed/ shared"),
        ("cache", "sed -i s/4/cached/ shared"),
    ];
    for (name, prompt) in jobs {
        mc.completed(name, prompt);
    }
    mc.ask("mc_radar").says("No conflicts");
    for (name, _) in jobs {
        mc.on("mc_merge", name);
    }
    assert_eq!(mc.sb.sh("cat shared README.md"), "1\nfixed\n3\ncached\n5\nhello\nhelp");

    mc.sb.commit("shared", "1\n2\n3\n4\n5\n");
    mc.completed("left", "sed -i s/2/left/ shared");
    mc.completed("right", "sed -i s/2/right/ shared");
    mc.ask("mc_radar").says("left and right conflict in shared");
    mc.on("mc_merge", "left");
    for strategy in ["squash", "merge"] {
        mc.refused("mc_merge", json!({"name": "right", "strategy": strategy}), "MERGE_CONFLICT")
            .says("shared");
        assert_eq!(mc.sb.sh("git status -s; cat shared"), "1\nleft\n3\n4\n5");
    }
}

#[test]
fn landing_merges_what_passes_and_shows_the_evidence_against_the_rest() {
    let mc = Lead::new();
    mc.committed("good", "a", "a");
    mc.committed("bad", "broken", "b");
    let landed = mc.ok("mc_land", json!({"names": ["good", "bad"], "wait": true}));
    landed.says("Not every job has landed").says("good [merged]").says("bad [failed]").says("test_failure");
    assert_eq!(mc.files("main"), ["a"]);
    mc.ok("mc_cleanup", json!({"merged": true})).says("Cleaned up: good").omits("bad");

    mc.ok("mc_launch", json!({"name": "solo", "prompt": "touch solo", "land": true, "touchSet": ["solo"]}));
    mc.on("mc_wait", "solo").says("solo reached merged");
    assert_eq!(mc.files("main"), ["a", "solo"]);
}
