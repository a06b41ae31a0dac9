//! A second agent that reviews each finished job.

use super::project;
use crate::sandbox::{Fields, Sandbox};

const AUTHOR: &str = r#"if [ -z "$MISSION_FEEDBACK" ]; then echo draft > a; else cp "$MISSION_FEEDBACK" ~/heard; echo final > a; fi"#;

/// The reviewer runs this script.
fn reviewed_by(script: &str, review: &str) -> Sandbox {
    let agent = "{command: [critic, '{promptFile}'], brief: true}";
    let sb = project(&format!("agents: {{critic: {agent}}}\nreview: {{by: critic, {review}}}"));
    sb.stand_in("critic", script);
    sb
}

#[test]
fn a_reviewer_sends_comments_back_and_then_approves_and_its_edits_go_nowhere() {
    let script = "cp \"$1\" ~/task; touch scribble
        grep -q final a && exec mission review --approve -m 'Good now'
        mission comment a:1 'Finish this' && mission review --request-changes";
    let sb = reviewed_by(script, "");
    sb.mission(["launch", "a", AUTHOR, "--land"]).ok();
    sb.mission(["wait", "a"]).exits(0);
    let job = sb.job("a");
    assert_eq!([&job["state"], &job["review"]], ["merged", "critic approved: Good now"]);
    assert!(sb.read("a") == "final\n" && !sb.exists("scribble"));
    assert!(sb.read(sb.home.join("heard")).contains("a:1\n    draft\nFinish this"));
    let task = sb.read(sb.home.join("task"));
    assert!(task.contains("> if [ -z") && task.contains("mc_review"), "{task}");

    let reviewer = sb.job("review-a-2");
    assert_eq!([&reviewer["parent"], &reviewer["baseCommit"]], [&job["id"], &job["pinnedCommit"]]);
    sb.mission(["land", "review-a-2", "--into", "main", "--accept"]).refused("WRONG_STATE");
    sb.mission(["cleanup", "a"]).ok();
    assert!(sb.jobs().is_empty());
}

#[test]
fn a_review_survives_a_restart_is_no_authors_to_give_and_ends_when_a_person_takes_over() {
    let sb = reviewed_by("echo reading; sleep 600", "");
    let author = sb.json(["launch", "a", "touch a", "--land"])["job"].take();
    sb.await_job("a", "review", "critic is reviewing it");
    sb.await_output("review-a", "reading");
    sb.kill_daemon();
    for words in [["review", "a", "--approve"], ["send", "review-a", "approve"]] {
        sb.mission_call(words).env("MISSION_JOB_ID", author.text("id")).run().refused("WORKER_LIMIT");
    }
    assert_eq!(sb.jobs().len(), 2);
    sb.mission(["land", "a", "--accept", "--wait"]).exits(0);
    sb.await_state("review-a", "canceled");
}
