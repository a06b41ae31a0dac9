//! A job's prompt and its history of attempts.

use serde_json::json;

use crate::sandbox::{Fields, Sandbox};

#[test]
fn status_shows_the_prompt_and_every_attempt_after_a_restart_a_cleanup_and_a_restore() {
    let sb = Sandbox::new();
    sb.config("testCommand: test ! -e bad\nrepair: 1");
    let script = r#"if [ -z "$MISSION_FEEDBACK" ]; then touch api bad; said=first; else rm bad; said=second; fi
        mission report completed $said"#;
    sb.mission(["launch", "api", script, "--land"]).ok();
    sb.await_state("api", "merged");
    sb.kill_daemon();
    sb.mission(["cleanup", "api"]).ok();
    let cleaned = sb.json(["status", "api", "--cleaned"])["job"].take();
    assert_eq!([cleaned.text("prompt"), cleaned["attempts"][0]["report"].text("message")], [script, "first"]);
    assert_eq!((cleaned.text("worktree"), cleaned.list("actions").len()), ("", 0));
    sb.mission(["status", "other", "--cleaned"]).exits(1).says("not found in the trash");
    sb.mission(["restore", "api"]).ok();

    let job = sb.job("api");

    let story = job
        .list("attempts")
        .iter()
        .map(|one| json!([one["cause"], one["report"]["message"], one["failureKind"]]));
    assert_eq!(
        json!(story.collect::<Vec<_>>()),
        json!([["launch", "first", "test_failure"], ["repair", "second", "unspecified"]])
    );
    assert_eq!((job.text("prompt"), &job["attempts"][1]["commit"]), (script, &job["pinnedCommit"]));
    sb.mission(["status", "api"]).says("first; the tests failed");
    assert_eq!(sb.jobs()[0]["attempts"], json!([]));
}
