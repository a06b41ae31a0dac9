//! Which concerns a job's work raises, and which of them hold it.

use super::{DROPS_A_TEST, concerns, held, project};
use crate::sandbox::{Fields, first_and_repair};

#[test]
fn any_concern_holds_an_agent_until_it_is_accepted_and_only_a_weaker_check_holds_a_script() {
    let sb = project("testCommand: sh check.sh\nreview: {paths: [vat]}");
    sb.commit("check.sh", "true\n");
    sb.mission(["launch", "agent", DROPS_A_TEST, "--agent", "briefed", "--land"]).ok();
    let open = held(&sb, "agent");
    assert_eq!(concerns(&open), ["tests_weakened tests/test_vat.py"]);
    assert!(open["concerns"][0].text("message").contains("test_rate"));
    assert_eq!(open["actions"][0]["command"], "mission land agent --accept");
    assert!(sb.read(sb.home.join("agent.prompt")).contains("If a test seems wrong, report blocked"));

    sb.mission(["land", "agent", "--wait"]).exits(3).says("test_rate");
    assert!(sb.mission(["merge", "agent"]).refused("WRONG_STATE").contains("weakens tests"));
    sb.mission(["land", "agent", "--accept", "--wait"]).exits(0);

    sb.completed("a", &format!("{DROPS_A_TEST}; echo 25 > vat"));
    sb.mission(["land", "a", "--wait"]).exits(0).says("tests_weakened").says("protected_path: vat");
    sb.mission(["launch", "b", "echo 'exit 0' > check.sh", "--land"]).ok();
    assert_eq!(concerns(&held(&sb, "b")), ["gate_changed check.sh"]);

    let workflow = "on: push\njobs:\n  a:\n    steps:\n      - {name: Lint, run: ./own.sh}\n";
    sb.commit_files(&[
        (".github/workflows/ci.yml", workflow),
        ("own.sh", "own-linter\n"),
        ("ruff.toml", "lint.select = ['B']\n"),
    ]);
    sb.mission(["launch", "c", "echo true > own.sh; echo '' > tests/ruff.toml", "--land"]).ok();
    assert_eq!(concerns(&held(&sb, "c")), ["gate_changed own.sh", "gate_changed tests/ruff.toml"]);

    sb.completed("d", "echo '      - run: mypy .' >> .github/workflows/ci.yml; sed -i s/B/ALL/ ruff.toml");
    sb.land(&["d"], 0);
}

#[test]
fn a_file_that_nobody_means_to_commit_is_a_concern_for_as_long_as_it_would_reach_the_history() {
    let sb = project("review: {hold: all}");
    sb.write(".env", "TOKEN=dummy\n");
    let script = "cp .env notes; touch id_rsa .vat.swp .env.example; truncate -s 6M dump; \
        mkdir node_modules; touch node_modules/a node_modules/b";
    sb.mission(["launch", "untidy", script, "--copy", ".env"]).ok();
    let job = sb.await_state("untidy", "completed");
    let named =
        ["id_rsa", ".vat.swp", "dump", "notes", "node_modules"].map(|path| format!("suspect_file {path}"));
    assert_eq!(concerns(&job), named);
    assert!(!job.to_string().contains("dummy"));
    assert_eq!(sb.git(["rev-parse", "mc/untidy"]), sb.git(["rev-parse", "main"]));

    sb.mission(["launch", "a", "touch id_rsa work", "--land"]).ok();
    held(&sb, "a");
    sb.sh_in(sb.worktree("a"), "rm id_rsa");
    sb.land(&["a"], 0);
    assert!(sb.exists("work"));
    assert_eq!(sb.git(["log", "--format=%H", "main", "--full-history", "--", "id_rsa"]), "");

    sb.mission(["launch", "b", "touch id_rsa more", "--land"]).ok();
    held(&sb, "b");
    sb.sh_in(sb.worktree("b"), "git rm -q id_rsa; git commit -qm 'Drop the key'");
    sb.mission(["land", "b", "--wait"]).exits(3).says("would stay in the history");
    sb.mission(["land", "b", "--history", "squash", "--wait"]).exits(0);
}

#[test]
fn a_repair_of_a_red_run_may_not_touch_a_test_but_may_take_the_targets() {
    let settings = "testCommand: grep -q \"== $(cat vat)\" tests/test_vat.py\nrepair: 1\nreview: {hold: all}";
    let sb = project(settings);
    let job = |name: &str, repair: &str| {
        let script = first_and_repair(&format!("echo 25 > vat; touch {name}"), repair);
        sb.completed(name, &script);
    };
    job("cheat", "cp $MISSION_FEEDBACK ~/feedback; sed -i s/20/25/ tests/test_vat.py");
    job("honest", "echo 20 > vat");
    sb.sh("sed -i 's/== 1/== 3/' tests/test_vat.py; git commit -qam 'Change the other test'");

    sb.mission(["land", "cheat"]).ok();
    let open = held(&sb, "cheat");
    assert_eq!(open["concerns"][0]["message"], "changes, while it repairs a red run: test_rate");
    assert!(sb.read(sb.home.join("feedback")).contains("Do not remove, skip or weaken a test"));
    sb.land(&["honest"], 0);
}

#[test]
fn a_job_with_no_changes_says_so_and_has_no_commit() {
    let sb = project("");
    sb.completed("a", "mission report completed 'Fixed the login bug'");
    sb.mission(["status", "a"]).says("no changes");
    sb.mission(["land", "a", "--wait"]).exits(0).says("no changes");
    sb.mission(["jobs"]).says("no changes");
    let job = sb.job("a");
    assert_eq!(
        [&job["commit"], &job["pinnedCommit"], &job["landedCommit"], &job["attempts"][0]["commit"]],
        [""; 4]
    );

    sb.mission(["launch", "b", "true", "--agent", "briefed", "--land"]).ok();
    let open = held(&sb, "b");
    assert_eq!([&open["message"], &open["commit"]], ["it made no changes", ""]);

    sb.completed("c", "true");
    sb.write(sb.worktree("c").join("by-hand"), "");
    assert_eq!(concerns(&sb.job("c")), [""; 0]);
}
