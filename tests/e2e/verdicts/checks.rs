//! A gate of the user's own checks, and `mission test`.

use serde_json::json;

use crate::sandbox::{Fields, Sandbox, first_and_repair};

/// The names of the checks that a log shows, in their order.
fn checks_in(log: &str) -> Vec<&str> {
    log.lines().filter_map(|line| line.strip_prefix("mission: check: ")).collect()
}

#[test]
fn a_failure_its_evidence_and_the_log_name_the_check() {
    let sb = Sandbox::new();
    sb.config(
        "checks: [{name: spelling, run: '! grep -rn teh notes'}, {name: later, run: 'true'}]\nrepair: 1",
    );
    sb.commit("notes", "the\n");
    let evidence = sb.root.join("evidence");
    let repair = format!("cp \"$MISSION_FEEDBACK\" {}; echo teh again >> notes", evidence.display());

    let log = sb.is_ejected("typo", &first_and_repair("echo teh >> notes", &repair));

    assert_eq!(checks_in(&log).last(), Some(&"spelling"));
    assert!(sb.job("typo")["checkpoint"].text("message").contains("\"spelling\""));
    let evidence = sb.read(evidence);
    assert!(evidence.contains("spelling") && evidence.contains("2:teh"), "{evidence}");
}

#[test]
fn a_run_has_the_checks_that_its_paths_call_for_each_in_its_own_place_with_the_quickest_first() {
    let sb = Sandbox::new();
    sb.config("checks: [{name: all, run: 'true'}, {name: web, run: test ! -e broken, paths: [web]}]");
    assert_eq!(checks_in(&sb.lands("elsewhere", "touch elsewhere")), ["all"]);
    sb.completed("page", "mkdir web; touch web/page");
    sb.adds_file("last");

    sb.land(&["page", "last"], 0);

    assert!(checks_in(&sb.mission(["train", "log", "last"]).ok()).contains(&"web"));

    sb.config("checks: [{name: slow, run: sleep 2}, {name: quick, run: 'true'}]");

    assert_eq!(checks_in(&sb.lands("a", "touch a")), ["slow", "quick"]);
    assert_eq!(checks_in(&sb.lands("b", "touch b")), ["quick", "slow"]);

    // Each runs in its folder, under the wrapper, as in CI, and sees no file of another.
    let probe = r#"test "$CI $WRAPPED" = "true yes" && test ! -e ../made && touch ../made && test -e"#;
    let checks =
        ["api", "web"].map(|dir| json!({"name": dir, "dir": dir, "run": format!("{probe} {dir}.txt")}));
    sb.commit_files(&[("api/api.txt", ""), ("web/web.txt", "")]);
    sb.config(&json!({"checks": checks, "train": {"wrap": ["env", "WRAPPED=yes"]}}).to_string());

    assert_eq!(checks_in(&sb.lands("c", "touch c")), ["api", "web"]);
}

#[test]
fn test_runs_the_last_commit_and_its_list_runs_nothing() {
    let sb = Sandbox::new();
    let runs = sb.counter();
    sb.commit("web/page", "");
    sb.config(
        &json!({"checks": [{"name": "web", "dir": "web", "run": format!("{runs}; test ! -e broken")}]})
            .to_string(),
    );

    let list = sb.json(["test", "--list"]);
    let command = format!("{runs}; test ! -e broken");
    let check = json!({"name": "web", "dir": "web", "command": command, "source": ".mission.yaml"});
    assert_eq!((list, runs.count()), (json!({"checks": [check], "leftOut": []}), 0));

    sb.write("web/broken", "");
    sb.mission(["test"]).exits(0).says("passed").says("is green");
    sb.commit("web/broken", "");
    sb.mission(["test"]).exits(1).says("failed").says("\"web\"");
    assert_eq!(runs.count(), 2);
}

#[test]
fn work_that_depends_on_its_own_worktree_is_red_and_a_mention_of_it_is_not() {
    let sb = Sandbox::new();
    sb.commit("tests/old", "true\n");
    sb.config("testCommand: cat tests/* | sh -e && test ! -L link -o -e link");

    sb.is_ejected("reads", r#"touch answer; echo "test -e $PWD/answer" > tests/new"#);
    sb.is_ejected("links", r#"ln -s "$PWD/tests/old" link"#);
    sb.lands("mentions", r#"echo "Written in $PWD" > notes"#);

    assert!(sb.read("notes").contains(sb.worktree("mentions").to_str().unwrap()));
}
