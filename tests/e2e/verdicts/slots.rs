//! What a slot holds before each run: the tree, exact copies, and what `train.keep` names.

use serde_json::json;

use crate::sandbox::Sandbox;

const BUILD: &str =
    "mkdir -p out; for file in src/*; do [ out/${file#src/} -nt $file ] || cp $file out/; done";

fn builds(settings: serde_json::Value) -> Sandbox {
    let sb = Sandbox::new();
    let mut config = settings;
    config["testCommand"] = format!("{BUILD}; grep -x good out/main").into();
    sb.commit_files(&[
        (".gitignore", "out/\n"),
        ("src/main", "good\n"),
        (".mission.yaml", &config.to_string()),
    ]);
    sb
}

#[test]
fn the_output_of_a_source_that_is_gone_or_links_elsewhere_does_not_stay() {
    let cases = [
        (json!({}), "touch first", "mv src/main src/other"),
        (json!({"train": {"keep": "out"}}), "ln -sf ../one src/main", "ln -sf ../two src/main"),
    ];
    for (settings, first, second) in cases {
        eprintln!("with `{second}`");
        let sb = builds(settings);
        sb.commit_files(&[("one", "good\n"), ("two", "bad\n")]);
        sb.lands("first", first);
        sb.is_ejected("second", second);
    }
}

#[test]
fn only_the_ignored_paths_that_keep_names_stay() {
    for (keep, kept) in [(json!([]), ""), (json!("cache"), "cache/a"), (json!(["**"]), "cache/a log")] {
        let sb = Sandbox::new();
        let tests = "echo $(git ls-files -o) > $TMPDIR/found; mkdir -p cache; touch cache/a log litter";
        let config = json!({"testCommand": tests, "train": {"keep": keep}}).to_string();
        sb.commit_files(&[(".gitignore", "cache/\nlog\n"), (".mission.yaml", &config)]);

        sb.lands("first", "touch first");
        sb.lands("second", "touch second");

        assert_eq!(sb.read("../tmp/found").trim(), kept);
    }
}

#[test]
fn a_retry_starts_from_the_candidates_tree_with_nothing_left_running_and_a_pass_is_a_flake() {
    let sb = Sandbox::new();
    let tests = "flock -n $TMPDIR/server true || exit 0; test ! -e litter || exit 0
        if grep -qs BAD code; then
            sed -i s/BAD/good/ code; touch litter
            flock $TMPDIR/server sleep 1000 & while flock -n $TMPDIR/server true; do :; done; exit 1
        fi";
    sb.config(&json!({"testCommand": tests, "train": {"retries": 1}}).to_string());

    let log = sb.is_ejected("api", "echo BAD > code");

    assert_eq!(log.matches("$ flock").count(), 2, "{log}");

    let referee = sb.referee("! mkdir $TMPDIR/once", "train: {retries: 1}");
    sb.adds_file("web");
    sb.land(&["web"], 0);

    assert_eq!((referee.runs.count(), sb.verdicts().remove(0)), (2, "flaky".to_owned()));
}

#[test]
fn copies_are_exact_go_when_the_checkouts_do_and_bring_back_no_deleted_file() {
    let sb = Sandbox::new();
    let tests = "find data* -type f | sort | xargs stat -c '%n %a %s' > $TMPDIR/found
        touch data/extra; chmod 777 data/a; echo more >> data/b";
    let config =
        json!({"testCommand": tests, "train": {"keep": "**"}, "worktreeSetup": {"copyFiles": "data*"}});
    sb.commit_files(&[(".gitignore", "data*"), (".mission.yaml", &config.to_string())]);
    sb.sh("mkdir data; touch data/a data/b data/c data.old; chmod 644 data/*");
    sb.lands("first", "touch first");

    sb.sh("rm data/c data.old");
    sb.lands("second", "touch second");

    assert_eq!(sb.read("../tmp/found"), "data/a 644 0\ndata/b 644 0\n");

    sb.sh("touch data/tracked; git add -f data/tracked; git commit -qm tracked");
    sb.lands("prunes", "rm data/tracked");
    assert_eq!(sb.read("../tmp/found"), "data/a 644 0\ndata/b 644 0\n");
}

#[test]
fn copied_output_is_older_than_every_source_in_a_slot_and_in_a_spare() {
    let sb = builds(json!({"spares": 1, "worktreeSetup": {"copyFiles": "out"}}));
    sb.sh(BUILD);
    sb.lands("first", "touch first");
    sb.is_ejected("bad", "echo bad > src/main");
    crate::sandbox::eventually("a spare is ready", || !crate::spares::ready(&sb).is_empty());

    // The user builds after the slot and the spare got their files, and from an edit that is then undone.
    sb.sh("echo edited > out/main; touch -d tomorrow out/main");

    sb.lands("good", &format!("{BUILD}; grep -x good out/main && touch good"));
}

#[test]
fn a_file_that_did_not_change_gets_new_attributes_and_loses_the_edits_that_a_test_hid() {
    let sb = Sandbox::new();
    let hide = "git update-index $(cat flag) README.md && echo spoilt > README.md";
    let tests = format!("grep -x hello README.md && if [ -e flag ]; then {hide}; fi");
    sb.config(&json!({"testCommand": tests}).to_string());
    sb.lands("first", "touch first");
    sb.is_ejected("crlf", "echo 'README.md text eol=crlf' > .gitattributes");

    // Each run is red if it finds what the one before it hid.
    for flag in ["skip-worktree", "assume-unchanged"] {
        sb.lands(flag, &format!("echo --{flag} > flag"));
    }
    sb.lands("last", "rm flag");
}
