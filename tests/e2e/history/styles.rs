//! Merge, squash and rebase.

use serde_json::json;

use super::{commits, subjects};
use crate::sandbox::{Fields, Sandbox, first_and_repair};

#[test]
fn each_style_lands_the_tested_tree_and_then_only_new_work() {
    let styles = [
        ("merge", "one|two|Merge branch 'mc/api'|web|Merge branch 'mc/web'|more|Merge branch 'mc/api'"),
        ("squash", "one|web|more"),
        ("rebase", "one|two|web|more"),
    ];
    for (style, expected) in styles {
        let sb = Sandbox::new();
        let referee = sb.referee("true", &format!("train: {{history: {style}}}"));
        sb.completed("api", &format!("{}; {}", commits("api", "one"), commits("api", "two")));
        sb.completed("web", &commits("web", "web"));

        sb.land(&["api", "web"], 0);
        sb.sh_in(sb.worktree("api"), "echo more >> api; git commit -qam more");
        sb.land(&["api"], 0);

        assert_eq!(subjects(&sb).join("|"), expected);
        assert_eq!(sb.read("api"), "api\napi\nmore\n");
        referee.approves(&sb, "main");
    }
}

#[test]
fn a_queued_job_takes_another_style_or_leaves_the_queue_even_under_test() {
    let sb = Sandbox::new();
    let (_, gate) = sb.busy_train("true", "");
    sb.completed("api", &format!("{}; {}", commits("api", "one"), commits("api", "two")));
    sb.mission(["land", "api"]).ok();

    sb.mission(["land", "api", "--history", "squash", "-m", "Both"]).ok();
    assert_eq!(sb.json(["land", "first", "--cancel"]).list("jobs")[0]["state"], "completed");
    gate.open();

    sb.await_state("api", "merged");
    assert_eq!(subjects(&sb), ["Both"]);
    assert!(!sb.exists("first"));
    assert!(sb.mission(["land", "api", "--cancel"]).refused("WRONG_STATE").contains("mission revert"));
}

#[test]
fn a_target_stays_linear_through_repairs_and_a_plans_finish() {
    for style in ["squash", "rebase"] {
        let sb = Sandbox::new();
        sb.commit("shared", "");
        sb.referee("true", &format!("train: {{history: {style}}}"));
        let gate = sb.gate();
        let job = |name: &str| {
            let mend = "sed -i '/^[<=>]\\{7\\}/d' shared; mission report completed 'Mended it'";
            let work = format!("{gate}; {}", commits("shared", name));
            json!({"name": name, "prompt": first_and_repair(&work, mend)})
        };
        sb.run_plan(json!({"name": "p", "finish": "merge", "repair": 1, "jobs": [job("a"), job("b")]}));
        gate.arrivals.reaches(2);
        sb.commit("mine", "");
        gate.open();

        sb.await_plan("completed");

        let mut landed = subjects(&sb);
        landed.sort();
        assert_eq!(landed, ["Write mine", "a", "b"], "{style}");
        assert_eq!(sb.sh("sort shared"), "a\nb");
    }
}

#[test]
fn a_batch_of_squashes_that_landed_unrecorded_is_known_to_the_next_daemon() {
    let sb = Sandbox::new();
    sb.referee("true", "train: {history: squash}");
    let parent = sb.completed("api", &commits("shared", "one"));
    sb.json([
        "launch",
        "web",
        "echo other > shared",
        "--base",
        &sb.git(["rev-parse", parent.text("branch")]),
    ]);
    sb.await_state("web", "completed");
    let die = format!("[ $1 = committed ] && grep -q refs/heads/main && kill -9 {}; exit 0", sb.daemon_pid());
    sb.executable(".git/hooks/reference-transaction", &format!("#!/bin/sh\n{die}\n"));

    let _ = sb.mission(["land", "api", "web", "--into", "main"]);

    sb.await_state("api", "merged");
    sb.await_state("web", "merged");
    assert_eq!(subjects(&sb), ["one", "web"]);
}
