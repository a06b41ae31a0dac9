//! Nothing in the environment leads back to the checkout, and what set-up exports lasts.

use serde_json::json;

use crate::sandbox::{Fields, Sandbox};

const CHECKS_ITS_OWN_TREE: &str = "#!/bin/sh\ncd \"$(dirname \"$0\")/..\" && test ! -e broken\n";

fn with_checks(config: &str) -> Sandbox {
    let sb = Sandbox::new();
    sb.commit_files(&[("bin/run-checks", CHECKS_ITS_OWN_TREE), (".mission.yaml", config)]);
    sb
}

#[test]
fn a_search_path_in_the_checkout_means_the_worktree_however_it_is_spelled() {
    for (folder, checkout) in [("repo/bin", "repo"), ("alias/bin", "repo"), ("repo/bin", "linked")] {
        eprintln!("with {folder}, from {checkout}");
        let mut sb = with_checks("testCommand: run-checks");
        sb.sh("ln -s repo ../alias; git worktree add -q ../linked");
        sb.prepend_path(sb.root.join(folder));
        sb.repo = sb.root.join(checkout);
        sb.is_ejected("bad", "touch broken; ! run-checks");
        sb.lands("good", "touch good");
    }
}

#[test]
fn a_path_into_the_checkout_means_the_slot_and_a_link_into_it_holds_the_train_with_the_fix() {
    let sb = with_checks("");
    let bin = sb.repo.join("bin").display().to_string();
    let exported =
        json!({"testCommand": "run-checks", "worktreeSetup": {"commands": format!("PATH={bin}:$PATH")}});
    sb.config(&exported.to_string());
    sb.is_ejected("first", "touch broken");

    sb.config(&format!("testCommand: {bin}/run-checks"));
    sb.is_ejected("second", "touch broken");
    sb.lands("good", "touch good");

    sb.config("testCommand: run-checks");
    sb.use_program("run-checks", sb.repo.join("bin/run-checks"));

    let why = sb.is_held("api", "touch broken", "infrastructure");

    assert!(why.contains("`run-checks` is a link to") && why.contains("by its path in the project"), "{why}");
    assert_eq!(sb.check("gate", &["--tests"])["fix"], "name it in `testCommand` by its path in the project");
}

#[test]
fn each_worktree_and_slot_gets_a_build_folder_of_its_own() {
    let mut sb = Sandbox::new();
    sb.set_env("CARGO_TARGET_DIR", sb.root.join("shared"));
    let build = r#"mkdir -p "$CARGO_TARGET_DIR"; echo "$CARGO_TARGET_DIR" >> $TMPDIR/folders"#;
    let config = json!({"testCommand": build}).to_string();
    sb.commit_files(&[("Cargo.toml", ""), (".mission.yaml", &config)]);

    sb.completed("other", build);
    sb.lands("api", &format!("{build}; touch api \"$CARGO_TARGET_DIR/output\""));

    assert_eq!(sb.sh("sort -u ../tmp/folders | grep -c '/target$'"), "3");
    assert!(!sb.exists("../shared") && !sb.exists("target"));
}

#[test]
fn an_untracked_file_that_a_variable_names_is_warned_of_until_it_is_included_and_an_agent_there_starts() {
    let mut sb = Sandbox::new();
    sb.commit_files(&[(".gitignore", "key.json"), ("key.json", "secret")]);
    sb.set_env("CREDENTIALS", sb.repo.join("key.json"));
    sb.mission(["launch", "first", "true"]).says("CREDENTIALS names key.json").says(".worktreeinclude");

    sb.commit(".worktreeinclude", "key.json");
    let job =
        sb.completed("second", r#"test "$CREDENTIALS" = "$PWD/key.json" && grep secret "$CREDENTIALS""#);
    assert_eq!(job["warnings"], json!([]));

    sb.commit_files(&[(".gitignore", "key.json\ntools"), ("tools/helper", "#!/bin/sh\ntouch helped\n")]);
    sb.prepend_path(sb.repo.join("tools"));
    sb.user_config("agent: helper\nagents: {helper: {command: [helper]}}");

    assert!(sb.exists(format!("{}/helped", sb.completed("api", "go").text("worktree"))));
}

#[test]
fn what_set_up_exports_reaches_later_commands_the_tests_and_every_run_of_the_agent() {
    let sb = Sandbox::new();
    sb.write(sb.home.join("activate"), "export TOOLCHAIN=chosen");
    let commands = ["source ~/activate", "export BOTH=$TOOLCHAIN-twice"];
    let tests = "test $BOTH = chosen-twice && test -e mended";
    sb.commit("mended", "");
    sb.config(
        &json!({"testCommand": tests, "repair": 1, "worktreeSetup": {"commands": commands}}).to_string(),
    );

    let script =
        r#"if [ -n "$MISSION_FEEDBACK" ]; then echo $BOTH > mended; else echo $BOTH > first; rm mended; fi"#;
    sb.mission(["launch", "api", script, "--land"]).ok();
    sb.await_state("api", "merged");

    assert_eq!([sb.read("first"), sb.read("mended")], ["chosen-twice\n"; 2]);
    sb.mission(["cleanup", "api"]).ok();
    assert_eq!(sb.sh("ls ../state/runs"), "");
}
