//! An approval is of one commit.

use serde_json::json;

use super::{DROPS_A_TEST, held, project};
use crate::sandbox::Fields;

#[test]
fn a_waiver_lasts_for_its_commit_and_no_other() {
    let sb = project("testCommand: test -e ~/green\nreview: {hold: all}");
    sb.write(sb.home.join("green"), "");
    sb.mission(["launch", "a", DROPS_A_TEST, "--land"]).ok();
    held(&sb, "a");
    sb.write(sb.worktree("a").join("unseen"), "");
    sb.mission(["land", "a", "--accept", "--wait"]).exits(3).says("has changed since").says("unseen");

    sb.sh("rm ~/green");
    sb.mission(["land", "a", "--accept", "--wait"]).exits(3).says("no job is to blame");

    sb.write(sb.home.join("green"), "");
    sb.mission(["land", "a", "--wait"]).exits(0);

    sb.mission(["resume", "a"]).ok();
    sb.await_state("a", "completed");
    sb.mission(["land", "a", "--wait"]).exits(3).says("test_other");
}

#[test]
fn an_approval_covers_what_was_read_and_nothing_else() {
    let sb = project("review: {hold: all}");
    sb.completed("b", DROPS_A_TEST);
    sb.mission(["review", "b", "--approve"]).says("not queued").says("test_rate");

    sb.completed("c", "touch a");
    sb.mission(["review", "c"]).ok();
    sb.sh_in(
        sb.worktree("c"),
        "touch id_rsa; git add -A; git commit -qm key; git rm -q id_rsa; git commit -qm gone",
    );
    sb.mission(["land", "c", "--accept", "--wait"]).exits(3).says("in id_rsa");

    sb.completed("a", DROPS_A_TEST);
    sb.mission(["review", "a"]).says("Concerns").says("-def test_rate");
    sb.write(sb.worktree("a").join("unseen"), "written later\n");
    sb.mission(["review", "a", "--approve"]).says("not queued").says("+written later");
    let news = sb.mission(["review", "a", "--since-last"]).ok();
    assert!(news.contains("+written later") && !news.contains("-def test_rate"), "{news}");
    sb.mission(["review", "a", "--approve"]).ok();
    sb.await_state("a", "merged");
}

#[test]
fn a_request_may_name_the_commit_that_it_is_for() {
    let sb = project("");
    let job = sb.completed("a", "touch a");
    sb.mission(["land", "a", "--commit", "main"]).refused("BAD_REQUEST");
    sb.mission(["land", "a", "--commit", job.text("commit"), "--wait"]).exits(0).says("uncommitted");

    let job = sb.completed("b", "touch b");
    assert_eq!(job["actions"][0]["commit"], job["commit"]);
    sb.write(sb.worktree("b").join("unseen"), "");
    sb.mission(["land", "b", "--commit", &job.text("commit")[..10], "--wait"]).exits(3).says("unseen");

    let jobs = json!([{"name": "c", "prompt": DROPS_A_TEST}, {"name": "d", "prompt": "touch id_rsa"}]);
    sb.run_plan(json!({"review": {"hold": "all"}, "jobs": jobs}));
    let [first, second] = ["c", "d"].map(|name| held(&sb, name));
    sb.mission(["plan", "approve", "--commit", first.text("commit")]).says("though it weakens tests");
    assert_eq!(held(&sb, "d"), second);
}
