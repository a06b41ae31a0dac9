//! A second landing, after what people do to a branch.

use super::{COMMIT, sandbox};
use crate::sandbox::Fields;

#[test]
fn what_the_person_has_made_of_landed_work_stays_however_they_rewrite_the_branch() {
    let rewrites = [
        "git rebase -q --force-rebase START && git rm -q debug && git commit -qm tidy",
        "git rm -q debug && git commit -qm tidy && git reset -q --soft START && git commit -qm all",
        "git rm -q debug && git mv a b && git commit -qm tidy && git commit -q --amend -m reworded",
    ];
    for rewrite in rewrites {
        let sb = sandbox();
        let start = sb.git(["rev-parse", "main"]);
        sb.completed("a", &format!("echo a > a && echo debug > debug && {COMMIT}"));
        sb.land(&["a"], 0);
        sb.sh(&rewrite.replace("START", &start));
        let job = sb.job("a");
        assert_eq!((job.text("state"), job.text("revertedBy")), ("merged", ""), "{rewrite}");
        sb.goes_on("a", "echo more > more");
        sb.land(&["a"], 0);
        assert!(sb.has("main", "more") && !sb.has("main", "debug"), "{rewrite}");
    }
}

#[test]
fn reverted_work_comes_back_with_its_mend_and_deleted_work_only_when_the_person_says_so() {
    let sb = sandbox();
    for name in ["reverted", "deleted"] {
        sb.completed(name, &format!("echo {name} > {name} && {COMMIT}"));
        sb.land(&[name], 0);
    }
    sb.sh("git revert --no-edit -m 1 HEAD~ && git rm -q deleted && git commit -qm tidy");
    assert!(sb.git(["rev-parse", "HEAD~"]).starts_with(sb.job("reverted").text("revertedBy")));
    sb.mission(["land", "reverted"]).says("was reverted").says("git revert");

    sb.goes_on("reverted", "echo mend > mend");
    sb.land(&["reverted"], 0);
    assert!(sb.has("main", "reverted") && sb.has("main", "mend"));

    sb.goes_on("deleted", "echo more > more");
    sb.mission(["land", "deleted", "--wait"]).exits(3).says("it would bring back its earlier work");
    assert!(!sb.has("main", "more"));
    sb.land(&["deleted"], 0);
    assert!(sb.has("main", "deleted") && sb.has("main", "more"));
}

#[test]
fn what_came_from_the_upstream_is_not_the_jobs_and_a_symbolic_name_is_its_branch() {
    let sb = sandbox();
    sb.sh("git clone -q . ../origin && git remote add origin ../origin && git -C ../origin commit -q --allow-empty -m start");
    sb.sh(&format!("cd ../origin && echo theirs > theirs && {COMMIT}"));
    sb.sh("git symbolic-ref refs/heads/master refs/heads/main");
    let origin = sb.root.join("origin");
    sb.git(["remote", "set-url", "origin", origin.to_str().unwrap()]);
    sb.completed("a", &format!("git pull -q --rebase origin main && echo a > a && {COMMIT}"));
    assert!(sb.tries_to_land(&["a", "--into", "master"]));
    assert!(sb.has("main", "a") && !sb.has("main", "theirs"));
    assert_eq!(sb.git(["status", "--short"]), "");
}

#[test]
fn a_changelog_entry_stays_out_of_a_release_that_git_would_merge_it_into() {
    let sb = sandbox();
    let old = "- one\n- two\n- three\n- four\n";
    sb.commit("CHANGELOG.md", &format!("## Unreleased\n\n{old}"));
    sb.completed("a", "echo '- new' >> CHANGELOG.md");
    sb.commit("CHANGELOG.md", &format!("## Unreleased\n\n## 1.0\n\n{old}"));
    sb.land(&["a"], 0);
    assert_eq!(sb.read("CHANGELOG.md"), format!("## Unreleased\n\n- new\n\n## 1.0\n\n{old}"));
}

#[test]
fn a_lock_file_that_is_made_anew_keeps_the_jobs_change_of_version_or_stays_in_conflict() {
    let lock = |pins: &[(&str, u8)]| -> String {
        pins.iter().map(|(name, version)| format!("    {name} ({version}.0)\n")).collect()
    };
    let adds_c = r#"grep -q " c " lock || echo "    c (1.0)" >> lock"#;
    for (command, lands) in [(adds_c, true), ("echo '    b (9.0)' > lock", false)] {
        let sb = sandbox();
        sb.config(
            &serde_json::json!({"testCommand": "true", "resolve": [{"paths": ["lock"], "run": command}]})
                .to_string(),
        );
        sb.commit("lock", &lock(&[("b", 2)]));
        sb.completed("a", "sed -i s/2.0/1.0/ lock");
        sb.commit("lock", &lock(&[("b", 2), ("c", 1)]));
        assert_eq!(sb.tries_to_land(&["a"]), lands, "{command}");
        assert_eq!(sb.read("lock"), lock(&[("b", if lands { 1 } else { 2 }), ("c", 1)]));
    }
}

#[test]
fn a_job_whose_lines_were_edited_stays_merged_when_its_branch_becomes_a_second_parent() {
    let sb = sandbox();
    sb.git(["branch", "remote"]);
    sb.mission(["launch", "a", "echo first > a", "--land"]).ok();
    sb.await_state("a", "merged");
    sb.commit("a", "edited\n");
    sb.sh("git switch -q remote && git merge -q --no-ff --no-edit main && git switch -q main && git merge -q remote");
    assert_eq!(sb.job("a")["state"], "merged");
}

#[test]
fn reverting_a_job_that_landed_with_its_parent_leaves_the_parent_alone() {
    let sb = sandbox();
    for (name, base) in [("a", "main"), ("b", "mc/a")] {
        sb.mission(["launch", name, &format!("echo {name} > {name} && {COMMIT}"), "--base", base]).ok();
        sb.await_state(name, "completed");
    }
    assert!(sb.tries_to_land(&["b"]) && sb.tries_to_land(&["a"]));
    sb.mission(["revert", "b", "--wait"]).ok();
    assert_eq!([sb.job("a").text("revertedBy"), sb.job("b").text("revertedBy")], ["", "revert-b"]);
    sb.goes_on("a", "echo more >> a");
    sb.land(&["a"], 0);
    assert!(sb.read("a") == "a\nmore\n" && !sb.has("main", "b"));
}

#[test]
fn a_revert_that_is_reset_away_has_not_landed_and_has_reverted_nothing() {
    let sb = sandbox();
    sb.mission(["launch", "a", "echo a > a", "--land"]).ok();
    sb.await_state("a", "merged");
    sb.mission(["revert", "a", "--wait"]).ok();
    sb.git(["reset", "-q", "--hard", "HEAD~"]);
    assert_eq!([sb.job("a").text("revertedBy"), sb.job("revert-a").text("state")], ["", "completed"]);
}
