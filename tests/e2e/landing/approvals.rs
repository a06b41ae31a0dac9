//! An approval covers what was shown, and one commit.

use super::{COMMIT, sandbox};
use crate::sandbox::{Fields, first_and_repair};

#[test]
fn accept_waives_a_concern_once_it_was_printed_or_its_commit_is_named() {
    let sb = sandbox();
    for name in ["landed", "merged", "named"] {
        sb.completed(name, "true");
        sb.await_rest();
        sb.goes_on(name, &format!("echo PASSWORD=made-up-{name} > {name}.env"));
    }
    for (verb, name) in [("land", "landed"), ("merge", "merged")] {
        sb.mission([verb, name, "--accept"]).says(&format!("{name}.env"));
        sb.await_rest();
        assert!(!sb.has("main", &format!("{name}.env")));
        sb.mission([verb, name, "--accept"]).ok();
        sb.await_state(name, "merged");
    }
    assert!(sb.tries_to_land(&["named", "--accept", "--commit", &sb.git(["rev-parse", "mc/named"])]));
}

#[test]
fn a_repair_of_approved_work_needs_a_new_approval() {
    let sb = sandbox();
    sb.config("{testCommand: 'test ! -e red', repair: 1}");
    sb.completed(
        "a",
        &first_and_repair(&format!("touch red a; {COMMIT}"), &format!("rm red; touch unseen; {COMMIT}")),
    );
    assert!(!sb.tries_to_land(&["a", "--commit", &sb.git(["rev-parse", "mc/a"])]));
    let job = sb.job("a");
    assert!(job["checkpoint"].text("message").contains("unseen"), "{job:#}");
    sb.land(&["a"], 0);
    assert!(sb.has("main", "unseen"));
}
