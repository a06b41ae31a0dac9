//! Conflicts that need nobody, merge drivers, and repairs that take turns.

use serde_json::json;

use crate::sandbox::{Fields, Sandbox, first_and_repair};

const SORT: &str = "resolve: [{paths: index, run: 'ls parts > index'}]";

fn both_append(sb: &Sandbox, file: &str) {
    for name in ["one", "two"] {
        sb.completed(name, &format!("printf -- '- {name}\\n  Thanks.\\n' >> {file}"));
    }
}

#[test]
fn additions_to_a_changelog_all_land_whole_and_the_radar_agrees() {
    let sb = Sandbox::new();
    sb.commit("CHANGELOG.md", "# Changes\n");
    let referee = sb.referee("true", "");
    both_append(&sb, "CHANGELOG.md");
    sb.completed("edit", "echo '# Mine' > CHANGELOG.md");
    let radar = sb.json(["radar"]);
    let pairs: Vec<_> = radar.list("conflicts").iter().map(|conflict| &conflict["jobs"]).collect();
    assert_eq!(json!(pairs), json!([["one", "edit"], ["two", "edit"]]));

    sb.land(&["one", "two", "edit"], 3);

    assert_eq!(sb.read("CHANGELOG.md"), "# Changes\n- one\n  Thanks.\n- two\n  Thanks.\n");
    assert_eq!(
        [&sb.job("one")["resolved"], &sb.job("two")["resolved"]],
        [&json!([]), &json!(["CHANGELOG.md"])]
    );
    sb.mission(["status", "two"]).says("resolved");
    assert_eq!(sb.job("edit")["state"], "conflict");
    referee.approves(&sb, "main");
}

#[test]
fn a_command_makes_a_file_anew_once_all_else_has_merged_or_else_leaves_a_conflict() {
    let sb = Sandbox::new();
    sb.commit_files(&[("parts/base", ""), ("index", "base\n")]);
    let referee = sb.referee("ls parts | cmp - index", SORT);
    for name in ["one", "two"] {
        sb.completed(name, &format!("touch parts/{name}; ls parts > index"));
    }
    sb.completed("only", "echo by hand >> index");
    sb.mission(["radar"]).says("No conflicts");

    sb.land(&["one", "two", "only"], 3);

    assert_eq!(sb.read("index"), "base\none\ntwo\n");
    assert_eq!(sb.job("two")["resolved"], json!(["index"]));
    assert!(sb.await_failure("only", "merge_conflict").text("logTail").contains("drop all its changes"));
    referee.approves(&sb, "main");

    sb.mission(["cleanup", "--all"]).ok();
    sb.referee("true", "resolve: {paths: index, run: 'echo no registry >&2; false'}");
    both_append(&sb, "index");

    sb.land(&["one", "two"], 3);

    assert!(sb.await_failure("two", "merge_conflict").text("logTail").contains("no registry"));
}

#[test]
fn the_targets_merge_driver_works_by_a_relative_path_and_one_that_is_missing_blames_no_job() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    sb.git(["branch", "plain"]);
    let join = "#!/bin/sh\nsort -u \"$1\" \"$2\" -o \"$1\"\n";
    let attributes = "list merge=join\nREADME.md merge=union\n";
    let files = [(".gitattributes", attributes), (".gitignore", "ignored\n"), ("list", "0\n")];
    sb.commit_files(&[&files[..], &[("tools/tracked", join), ("ignored/join", join)]].concat());

    // The attributes are the target's, whatever is checked out.
    both_append(&sb, "README.md");
    sb.git(["switch", "-q", "plain"]);
    sb.land(&["one", "two"], 0);
    sb.git(["switch", "-q", "main"]);
    assert!(sb.read("README.md").starts_with("hello\n- one\n") && sb.read("README.md").contains("- two\n"));

    for (driver, [one, two]) in
        [("tools/tracked", ["a", "b"]), ("./ignored/join", ["c", "d"]), ("tools/missing", ["e", "f"])]
    {
        sb.git(["config", "merge.join.driver", &format!("{driver} %A %B")]);
        for name in [one, two] {
            sb.completed(name, &format!("echo {name} >> list"));
        }
        sb.land(&[one], 0);
        if driver == "tools/missing" {
            sb.mission(["radar"]).says("unknown");
            sb.mission(["land", two]).ok();
            assert!(sb.await_failure(two, "infrastructure").text("message").contains(driver));
        } else {
            sb.mission(["radar"]).says("No conflicts");
            sb.land(&[two], 0);
        }
    }
    assert_eq!(sb.sh("xargs < list"), "0 a b c d e");
}

#[test]
fn repairs_of_one_file_take_turns_and_each_is_made_once_for_what_no_rule_resolves() {
    let sb = Sandbox::new();
    sb.commit_files(&[("CHANGES", ""), ("list", "")]);
    sb.referee("true", "repair: 1");
    let gate = sb.gate();
    let names = ["a", "b", "c", "d"];
    let mend = format!("cat $MISSION_FEEDBACK >> ~/feedback; {gate}; sed -i '/^[<=>]\\{{7\\}}/d' list");
    for name in names {
        sb.completed(name, &first_and_repair(&format!("echo {name} | tee -a CHANGES >> list"), &mend));
    }

    sb.mission(["land", "a", "b", "c", "d"]).ok();
    gate.reached();
    sb.await_job("d", "repairWaitsFor", "b");
    sb.mission(["jobs"]).says("its repair waits for that of b");
    gate.open();

    sb.await_state("d", "merged");
    assert_eq!((sb.sh("sort list | xargs"), gate.arrivals.count()), ("a b c d".to_owned(), 3));

    assert_eq!(sb.sh("sort CHANGES | xargs"), "a b c d");
    assert!(!sb.read(sb.home.join("feedback")).contains("CHANGES"));
}
