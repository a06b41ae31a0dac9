//! Reading a job's work, and sending comments back.

use serde_json::json;

use super::project;
use crate::sandbox::Fields;

const HEEDS: &str = r#"if [ -z "$MISSION_FEEDBACK" ]; then echo 'rate = 25' > vat; else cp "$MISSION_FEEDBACK" ~/heard; touch more; fi"#;

#[test]
fn comments_are_on_lines_that_the_review_showed_survive_a_restart_and_go_back_as_one_round() {
    let sb = project("");
    sb.completed("a", HEEDS);
    assert!(sb.mission(["comment", "a", "vat:2", "x"]).refused("BAD_REQUEST").contains("vat has 1 line"));
    sb.mission(["comment", "a", "vat:0", "x"]).refused("BAD_REQUEST");
    sb.mission(["comment", "a", "vat:1", " "]).refused("BAD_REQUEST");
    sb.mission(["comment", "a", "vat:1", &"x".repeat(5000)]).refused("BAD_REQUEST");
    for path in ["missing:1", "tests:1", "../vat:1", "/etc/passwd:1", ":1"] {
        sb.mission(["comment", "a", path, "x"]).refused("NOT_FOUND");
    }
    sb.mission(["comment", "a", "vat", "x"]).exits(2).says("PATH:LINE");
    assert_eq!(sb.job("a")["draftComments"], 0);

    sb.mission(["review", "a", "--request-changes"]).refused("BAD_REQUEST");
    sb.mission(["comment", "a", "vat:1", "Why 25?"]).says("rate = 25");
    sb.mission(["comment", "a", "vat:1", "This was right", "--old"]).ok();
    sb.mission_call(["comment", "./tests/test_vat.py:2", "never mind"]).dir(sb.worktree("a")).run().ok();
    sb.mission(["comment", "a", "tests/test_vat.py:2", "--delete"]).says("2 comments");
    sb.kill_daemon();

    sb.mission(["review", "a"]).says("Why 25?");
    sb.mission(["review", "a", "--request-changes", "-m", "Two things"]).says("2 comments");
    let job = sb.await_state("a", "completed");
    assert_eq!([&job["attempt"], &job["repairs"], &job["draftComments"]], [2, 0, 0]);
    let heard = sb.read(sb.home.join("heard"));
    let review = "Two things\n\nvat:1\n    rate = 25\nWhy 25?\n\nvat:1 (a line that you removed)\n    20\nThis was right";
    assert!(heard.contains(review), "{heard}");

    sb.mission(["review", "a"]).ok();
    sb.write(sb.worktree("a").join("vat"), "inserted\nrate = 25\n");
    assert_eq!(sb.json(["comment", "a", "vat:1", "Why?"])["comments"][0]["code"], "rate = 25");
}

#[test]
fn a_review_lists_exactly_the_jobs_own_changes() {
    let sb = project("");
    sb.completed("a", HEEDS);
    assert!(sb.json(["review", "a"])["news"].is_null());
    sb.commit("theirs", "x");
    sb.mission(["sync", "a"]).ok();
    sb.write(sb.worktree("a").join("mine"), "x\n");
    let review = sb.json(["review", "a"]);
    let paths =
        |patch: &str| review[patch].list("files").iter().map(|file| file.text("path")).collect::<Vec<_>>();
    assert_eq!((paths("news"), paths("patch")), (vec!["mine"], vec!["mine", "vat"]));

    let script = r#"printf '\0' > 'a bin'; rm README.md; ln -s vat README.md; mv tests/test_vat.py tests/test_tax.py
        printf 'diff --git a/x b/x\n@@ -1 +1 @@\r\n' > 'é"x'; chmod +x vat"#;
    sb.completed("b", script);
    let review = sb.json(["review", "b"]);
    let files = review["patch"].list("files");
    let listed: Vec<_> =
        files.iter().map(|file| format!("{} {}", file.text("status"), file.text("path"))).collect();
    assert_eq!(listed, ["T README.md", "A a bin", "R tests/test_tax.py", "M vat", "A é\"x"]);
    assert!(files[1]["notes"][0].as_str().unwrap().starts_with("Binary"));
    assert_eq!(files[4]["hunks"][0]["lines"], json!(["+diff --git a/x b/x", "+@@ -1 +1 @@"]));
}

#[test]
fn a_diff_and_a_review_outlive_the_landing_and_the_cleanup() {
    let sb = project("train: {history: squash}");
    sb.write(".env", "secret\n");
    sb.completed("landed", "echo one >> \"notes-$(ls | wc -l)\"");
    sb.mission(["launch", "dropped", "echo two > draft; echo more >> .env", "--copy", ".env"]).ok();
    sb.await_state("dropped", "completed");
    sb.land(&["landed"], 0);
    sb.commit("theirs", "x");
    sb.mission(["resume", "landed"]).ok();
    sb.await_state("landed", "completed");
    sb.land(&["landed"], 0);

    let patch = sb.mission(["diff", "landed"]).ok();
    assert!(patch.matches("+one").count() == 2 && !patch.contains("theirs"), "{patch}");
    sb.mission(["cleanup", "--all", "--delete-branch"]).ok();
    assert_eq!(sb.mission(["diff", "landed"]).ok(), patch);
    sb.mission(["review", "landed"]).says("+one");
    let patch = sb.mission(["diff", "dropped"]).ok();
    assert!(patch.contains("+two") && !patch.contains("secret"), "{patch}");
    sb.mission(["diff", "unknown"]).refused("JOB_NOT_FOUND");
}
