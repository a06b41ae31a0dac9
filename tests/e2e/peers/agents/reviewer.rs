//! One real agent reviews another's work.

use serde_json::{Value, json};

use super::{bench::Bench, call};
use crate::sandbox::{Fields, eventually};

/// The reviewer's task quotes the report, so the report tells the mock what to answer.
fn write_and_report(text: &str, verdict: Value) -> String {
    let report = json!({"status": "completed", "message": call("mc_review", verdict)});
    format!("RUN<<echo {text} > work.txt>> {}", call("mc_report", report))
}

#[test]
#[ignore = "needs scripts/test --peers"]
fn codex_requests_a_change_of_claude_code_and_approves_once_it_is_made() {
    let sb = Bench::with_agents(&["claude", "codex"], true);
    sb.config("review: {by: codex}");
    let mend = write_and_report("final", json!({"verdict": "approve", "message": "good now"}));
    let request =
        json!({"verdict": "request_changes", "comments": [{"path": "work.txt", "line": 1, "text": mend}]});

    sb.mission(["launch", "a", "--land"]).ok();
    sb.await_job("a", "activity", "idle");
    sb.mission(["send", "a", &write_and_report("draft", request)]).ok();
    sb.await_dialog("a", "echo draft");
    sb.mission(["answer", "a", "allow"]).ok();

    eventually("the reviewer starts", || sb.jobs().len() == 2);
    sb.await_dialog("review-a", "review mission's hooks");
    sb.mission(["wait", "a"]).exits(3).says("mission attach review-a");
    sb.trust_hooks(sb.job("review-a").text("paneId"));
    sb.await_dialog("a", "echo final");
    sb.mission(["answer", "a", "allow"]).ok();

    assert_eq!(sb.await_state("a", "merged")["review"], "codex approved: good now");
    assert_eq!(sb.read("work.txt"), "final\n");
    let requests: String = sb.requests().iter().map(ToString::to_string).collect();
    assert!(requests.contains("Review the work of the job") && requests.contains("work.txt:1"));
}
