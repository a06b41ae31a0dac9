//! What a job must be like to enter the train: its touch set, and the state of its worktree.

use serde_json::{Value, json};

use crate::sandbox::{Fields, Sandbox};

/// Runs a plan of one job, `api`, until it rests.
fn run(sb: &Sandbox, prompt: &str, touch_set: &[&str]) -> Value {
    let plan =
        json!({"testCommand": "true", "jobs": [{"name": "api", "prompt": prompt, "touchSet": touch_set}]});
    sb.mission(["plan", "run", &sb.plan_file(plan), "--wait", "--json"]).json()["plan"].take()
}

/// The job fails with this evidence, and no approval gets it in.
#[track_caller]
fn cannot_pin(sb: &Sandbox, prompt: &str, evidence: &str) {
    let plan = run(sb, prompt, &[]);
    assert!(plan["checkpoints"][0].text("message").contains(evidence), "{plan:#}");
    sb.mission(["plan", "approve", "--job", "api"]).exits(1);
    assert_eq!(sb.git(["rev-parse", plan.text("integrationBranch")]), sb.git(["rev-parse", "main"]));
}

#[test]
fn a_touch_set_covers_renames_deletions_and_modes_and_can_be_accepted() {
    let sb = Sandbox::new();
    sb.sh("mkdir src; seq 50 | tee moved deleted > mode; touch src/keep; git add -A; git commit -qm more");
    let work = "git mv moved src/; rm deleted; chmod +x mode; mkdir -p src/gen docs/deep
        touch src/café.txt src/gen/out docs/ok.md docs/deep/no.md";
    let patterns = ["src", "!src/gen/**", "docs/*.md"];

    let plan = run(&sb, work, &patterns);

    let checkpoint = &plan["checkpoints"][0];
    assert_eq!(checkpoint["failureKind"], "touchset");
    assert_eq!(
        checkpoint["touchSetViolations"],
        json!(["deleted", "docs/deep/no.md", "mode", "moved", "src/gen/out"])
    );
    assert_eq!(checkpoint["touchSetPatterns"], json!(patterns));
    sb.mission(["plan", "approve"]).ok();
    sb.await_plan("completed");
    assert!(sb.files(plan.text("integrationBranch")).contains("src/café.txt"));
}

#[test]
fn what_changes_after_the_pin_does_not_land() {
    let sb = Sandbox::new();
    let (referee, tests) = sb.busy_train("true", "");
    sb.sh_in(sb.worktree("first"), "touch late; git add late; git commit -qm late");
    tests.open();

    sb.mission(["wait", "first"]).ok();
    assert!(sb.exists("first") && !sb.exists("late"));
    sb.await_state("first", "needs_rebase");

    sb.land(&["first"], 0);
    assert!(sb.exists("late"));
    referee.approves(&sb, "main");
}

#[test]
fn work_that_cannot_be_taken_as_it_is_fails_with_the_evidence() {
    let diverge = "git switch -qc other; echo theirs > README.md; git commit -qam theirs; git switch -q main";
    let unfinished =
        |operation| format!("echo ours > README.md; git commit -qam ours; git {operation} other; true");
    let commit = "touch api; git add api; git commit -qm api";
    let stash =
        "echo a > README.md; git stash -q; echo b > README.md; git commit -qam b; git stash pop; true";
    let refusing_hook =
        r"cd .git/hooks; printf '#!/bin/sh\necho lint failed; exit 1' > pre-commit; chmod +x pre-commit";
    let cases = [
        ("", format!("git switch -qc aside; {commit}"), "aside"),
        ("", format!("git switch -q --detach; {commit}"), "detached"),
        (diverge, unfinished("rebase"), "rebase"),
        (diverge, unfinished("merge"), "merge"),
        (diverge, unfinished("cherry-pick"), "cherry-pick"),
        ("", stash.into(), "README.md"),
        ("", "touch api; git init -q inner; touch inner/work".into(), "inner"),
        ("echo 'autoCommit: false' > .mission.yaml", format!("{commit}; touch rest"), "uncommitted"),
        (
            "echo secret > .env; echo 'worktreeSetup: {copyFiles: [.env]}' > .mission.yaml",
            "git add .env; git commit -qm oops; git rm -q .env; touch api; git commit -qm undo".into(),
            ".env",
        ),
        (refusing_hook, "touch api".into(), "lint failed"),
    ];
    for (set_up, work, evidence) in cases {
        eprintln!("with `{work}`");
        let sb = Sandbox::new();
        sb.sh(set_up);
        cannot_pin(&sb, &work, evidence);
        assert_eq!(sb.exists(sb.worktree("api").join("api")), work.contains("touch api"));
    }
}
