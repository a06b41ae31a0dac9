//! Where commit messages come from, and the hooks that judge them.

use super::{commits, last_message, subjects};
use crate::sandbox::{Fields, Sandbox, first_and_repair};

fn squashing(settings: &str) -> Sandbox {
    let sb = Sandbox::new();
    sb.referee("test ! -e broken", &format!("train: {{history: squash}}\n{settings}"));
    sb
}

fn wants_a_type(sb: &Sandbox) {
    let check = r#"head -n 1 "$1" | grep -q '^fix: ' || { echo it has no type; exit 1; }"#;
    sb.executable(".git/hooks/commit-msg", &format!("#!/bin/sh\n{check}\n"));
}

#[test]
fn a_message_comes_from_the_person_else_the_commits_else_the_report() {
    let sb = squashing("");
    let report = "mission report completed 'What I did.' --title 'The title'";
    sb.lands("named", "touch named");
    sb.lands("said", "touch said; mission report completed 'What I did.'");
    sb.lands("titled", &format!("touch titled; {report}"));
    assert_eq!(last_message(&sb), "The title\n\nWhat I did.\n\nMission-Job: titled");
    sb.lands("committed", &format!("{}; touch leftover; {report}", commits("committed", "My commit")));
    sb.completed("told", "touch told; git add told; git commit -qs -m Mine -m 'Fixes #12'");
    sb.mission(["land", "told", "--wait", "-m", "-- The person's"]).ok();

    assert_eq!(subjects(&sb), ["named", "What I did.", "The title", "My commit", "-- The person's"]);
    let trailers = "Signed-off-by: Tester <tester@example.invalid>\nMission-Job: told";
    assert_eq!(last_message(&sb), format!("-- The person's\n\nFixes #12\n\n{trailers}"));
}

#[test]
fn a_refused_message_costs_no_test_run_and_a_repair_can_mend_it() {
    let sb = squashing("");
    wants_a_type(&sb);
    let unchecked = "touch $MISSION_JOB; git add .; git commit -qm sloppy --no-verify";
    for style in ["merge", "squash", "rebase"] {
        sb.completed(style, unchecked);
        sb.mission(["land", style, "--history", style, "--wait"]).exits(3).says("commit-msg hook refused");
        assert_eq!(sb.job(style)["checkpoint"]["logTail"], "it has no type");
    }
    assert!(sb.verdicts().is_empty());

    let mend = "mission report completed Reworded --title \"fix: $MISSION_JOB\"";
    for (name, work) in [("committed", unchecked), ("loose", "touch loose")] {
        sb.json(["launch", name, &first_and_repair(work, mend), "--land", "--repair", "1"]);
        sb.await_state(name, "merged");
    }
    assert_eq!(subjects(&sb), ["fix: committed", "fix: loose"]);
}

#[test]
fn what_a_hook_changes_in_a_commit_lands() {
    let sb = squashing("");
    sb.executable(".git/hooks/commit-msg", "#!/bin/sh\necho 'Change-Id: I1' >> \"$1\"\n");

    sb.lands("api", "touch api; git add .; git commit -qm mine --no-verify");

    assert_eq!(last_message(&sb), "mine\n\nMission-Job: api\nChange-Id: I1");

    let format = "grep -q untidy code || exit 0; sed -i s/untidy/tidy/ code; exit 1";
    sb.executable(".git/hooks/pre-commit", &format!("#!/bin/sh\n{format}\n"));
    sb.lands("code", "echo untidy > code");
    assert_eq!(sb.read("code"), "tidy\n");

    let tries = sb.counter();
    sb.executable(".git/hooks/pre-commit", &format!("#!/bin/sh\n{tries}; echo again >> code; exit 1\n"));
    assert_eq!(sb.judged("web", "touch web").text("state"), "failed");
    assert_eq!(tries.count(), 2);

    // A hook at a relative path sees both the commit of what was left, and the train's merge.
    let calls = sb.counter();
    sb.executable(".hooks/commit-msg", &format!("#!/bin/sh\n{calls}; echo 'Checked: yes' >> \"$1\""));
    sb.sh("git add .hooks; git commit -qm hooks --no-verify");

    sb.git(["config", "core.hooksPath", ".hooks"]);
    sb.adds_file("merged");
    sb.mission(["land", "merged", "--history", "merge", "--wait"]).ok();

    assert_eq!(calls.count(), 2);
    assert!(["main", "main^2"].iter().all(|commit| sb.git(["log", "-1", commit]).contains("Checked: yes")));
}
