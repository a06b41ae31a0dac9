//! Moving a target in a person's checkout is all or nothing.

use crate::sandbox::{Fields, Sandbox};

const WORK: &str = "mkdir new; echo new > new/file; echo changed > README.md";

/// What the person has, staged and unstaged, beside the files that the job changes.
fn with_own_work(sb: &Sandbox) -> impl Fn() -> String {
    sb.sh("echo staged > staged; git add staged; echo loose > loose");
    || sb.sh("git status --porcelain -uall; git ls-files -s; ls; cat README.md staged loose")
}

#[test]
fn a_lock_holds_the_train_by_name_and_changes_nothing() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    sb.completed("api", WORK);
    let checkout = with_own_work(&sb);
    let before = checkout();
    for lock in ["HEAD.lock", "index.lock", "refs/heads/main.lock"] {
        let file = sb.write(format!(".git/{lock}"), "");
        sb.mission(["merge", "api"]).exits(1).says(lock);
        std::fs::remove_file(file).unwrap();
        assert_eq!(checkout(), before);
    }

    sb.write(".git/refs/heads/main.lock", "");
    sb.mission(["land", "api"]).ok();
    assert!(sb.await_failure("api", "infrastructure").text("message").contains("main.lock"));
    sb.sh("rm .git/refs/heads/main.lock");
    sb.await_state("api", "merged");
}

#[test]
fn a_hook_that_refuses_the_move_leaves_index_and_files_as_they_were() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    sb.completed("api", WORK);
    let checkout = with_own_work(&sb);
    let before = checkout();
    let refuse =
        r#"if [ "$1" = prepared ] && grep -q refs/heads/main; then echo main is frozen >&2; exit 1; fi"#;
    sb.executable(".git/hooks/reference-transaction", &format!("#!/bin/sh\n{refuse}\n"));

    sb.mission(["land", "api"]).ok();

    assert!(sb.await_failure("api", "infrastructure").text("message").contains("main is frozen"));
    assert_eq!(checkout(), before);
    sb.sh("rm .git/hooks/reference-transaction");
    sb.land(&["api"], 0);
}

#[test]
fn files_that_git_wrote_before_it_failed_are_put_back() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    sb.commit(".gitattributes", "zebra filter=fussy\n");
    sb.completed("api", &format!("{WORK}; echo last > zebra"));
    // It fails in the person's checkout alone, and at the last file that git writes.
    sb.sh("git config filter.fussy.required true; git config filter.fussy.clean cat");
    sb.git(["config", "filter.fussy.smudge", "test ! -d .git && cat"]);
    let checkout = with_own_work(&sb);
    let before = checkout();

    sb.mission(["merge", "api"]).exits(1).says("fussy");

    assert_eq!(checkout(), before);
}

#[test]
fn only_the_target_moves_whatever_is_checked_out_at_that_instant() {
    for switch in ["switch -qc mine", "switch -qc mine HEAD~", "switch -q --detach"] {
        let sb = Sandbox::new();
        let git = which::which("git").unwrap().display().to_string();
        let once =
            format!("mkdir ../switched 2>/dev/null && {git} {switch} && {git} rev-parse HEAD > ../head");
        let hook = format!("case \"$*\" in *'mission: landed'*) (cd {} && {once});; esac", sb.repo.display());
        sb.stand_in("git", &format!("{hook}\nexec {git} \"$@\""));
        sb.referee("true", "");
        sb.completed("api", WORK);

        sb.land(&["api"], 0);

        assert!(sb.files("main").contains("new/file"), "{switch}");
        assert_eq!(sb.git(["rev-parse", "HEAD"]), sb.read("../head").trim(), "{switch}");
        assert_eq!(sb.git(["status", "--porcelain"]), "", "{switch}");
    }
}

#[test]
fn what_the_person_stages_during_the_move_stays_staged() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    sb.completed("api", WORK);
    let stage =
        "if [ $1 = prepared ] && [ -d .git ] && mkdir ../once; then echo mine > mine; git add mine; fi";
    sb.executable(".git/hooks/reference-transaction", &format!("#!/bin/sh\n{stage}\nexit 0\n"));

    sb.land(&["api"], 0);

    assert_eq!(sb.git(["status", "--porcelain"]), "A  mine");
}

#[test]
fn an_edit_or_an_ignored_file_in_the_way_is_named_and_kept() {
    let cases = [
        ("echo mine > README.md", "uncommitted changes to README.md"),
        ("mkdir new; echo mine > new/file", "uncommitted changes to new/file"),
        ("mkdir new; echo mine > new/file; echo new > .git/info/exclude", "ignored new/file"),
        ("echo mine > new; echo new > .git/info/exclude", "ignored new"),
        ("mkdir -p new/file; echo mine > new/file/x; echo x > .git/info/exclude", "ignored new/file/x"),
    ];
    let sb = Sandbox::new();
    sb.completed("api", &format!("{WORK}; git add -A; git commit -qm work"));
    for (obstacle, words) in cases {
        sb.sh(obstacle);
        sb.mission(["merge", "api"]).exits(1).says(words);
        sb.sh("grep -rq --exclude-dir=.git mine .; git reset -q --hard; git clean -qfdx");
    }
    sb.sh("touch -d 2001-01-01 README.md");
    sb.mission(["merge", "api"]).ok();
}

#[test]
fn a_file_that_already_has_its_new_content_is_not_in_the_way() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    sb.completed("api", WORK);
    sb.sh(WORK);
    sb.mission(["land", "api", "--wait"]).ok();
    assert_eq!(sb.git(["status", "--porcelain"]), "");
}

#[test]
fn kill_does_not_wait_for_a_hook_that_holds_up_the_move() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    sb.completed("api", WORK);
    let checkout = with_own_work(&sb);
    let before = checkout();
    let gate = sb.gate();
    let hang = format!(r#"if [ "$1" = prepared ] && grep -q refs/heads/main; then {gate}; fi"#);
    sb.executable(".git/hooks/reference-transaction", &format!("#!/bin/sh\n{hang}\n"));
    sb.mission(["land", "api"]).ok();
    gate.reached();

    assert_eq!(sb.json(["kill", "api"])["job"]["state"], "stopped");

    assert_eq!(checkout(), before);
}

#[test]
fn landed_files_get_the_umask_of_whoever_asked() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    sb.sh("umask 077; mission daemon start");

    sb.sh("umask 002; mission launch api 'touch api' --land; mission wait api --until merged");

    assert!(sb.sh("ls -l api").starts_with("-rw-rw-r--"));
}
