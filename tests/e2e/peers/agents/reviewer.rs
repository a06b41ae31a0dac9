//! One real agent reviews another's work.

use super::bench::Bench;
use crate::sandbox::{Fields, eventually};

const REPORT: &str = r#"MCP<<mc_report {"status": "completed", "message": "all done"}>>"#;

#[test]
#[ignore = "needs scripts/test --peers"]
fn codex_requests_a_change_of_claude_code_and_approves_once_it_is_made() {
    let sb = Bench::with_agents(&["claude", "codex"], true);
    // The mock follows markers. These tell the author how to meet the request, and the reviewer what to answer.
    let mend = format!("RUN<<echo final > work.txt>> {REPORT}");
    let comments = serde_json::json!([{"path": "work.txt", "line": 1, "text": mend}]).to_string();
    let comments = comments.replace('<', "\\u003c").replace('>', "\\u003e");
    let request = format!(r#"MCP<<mc_review {{"verdict": "request_changes", "comments": {comments}}}>>"#);
    let approval = r#"MCP<<mc_review {"verdict": "approve", "message": "good now"}>>"#;
    sb.config("review: {by: codex}");

    sb.mission(["launch", "a", "--land"]).ok();
    sb.await_job("a", "activity", "idle");
    sb.mission(["send", "a", &format!("RUN<<echo draft > work.txt>> {REPORT}")]).ok();
    for (reviewer, verdict) in [("review-a", &*request), ("review-a-2", approval)] {
        sb.await_dialog("a", "work.txt");
        sb.mission(["answer", "a", "allow"]).ok();
        eventually("the reviewer starts", || sb.jobs().iter().any(|job| job["name"] == reviewer));
        if reviewer == "review-a" {
            sb.await_dialog(reviewer, "review mission's hooks");
            sb.trust_hooks(sb.job(reviewer).text("paneId"));
        }
        // Its task has no markers, so it ends a turn without a verdict, and one more after the reminder.
        eventually("the reviewer rests", || {
            let job = sb.job(reviewer);
            job["activity"] == "done" && job["attention"] == "input_required"
        });
        sb.mission(["send", reviewer, verdict]).ok();
        sb.await_state(reviewer, "completed");
    }
    assert_eq!(sb.await_state("a", "merged")["review"], "codex approved: good now");
    assert_eq!(sb.read("work.txt"), "final\n");
    let requests: String = sb.requests().iter().map(ToString::to_string).collect();
    assert!(requests.contains("Review the work of the job") && requests.contains("work.txt:1"));
}
