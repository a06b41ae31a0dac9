//! Moving a target in a person's checkout is all or nothing.

use crate::sandbox::{Fields, Sandbox, eventually, eventually_shows};

const WORK: &str = "mkdir new; echo new > new/file; echo changed > README.md";

/// What the person has, staged and unstaged, beside the files that the job changes.
fn with_own_work(sb: &Sandbox) -> impl Fn() -> String {
    sb.sh("echo staged > staged; git add staged; echo loose > loose");
    || sb.sh("git status --porcelain -uall; git ls-files -s; ls; cat README.md staged loose")
}

#[test]
fn a_lock_a_filter_or_a_hook_that_stops_the_move_is_named_and_changes_nothing() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    sb.commit(".gitattributes", "zebra filter=fussy\n");
    sb.completed("api", &format!("{WORK}; echo last > zebra"));
    let checkout = with_own_work(&sb);
    let before = checkout();
    for lock in ["HEAD.lock", "index.lock", "refs/heads/main.lock"] {
        let file = sb.write(format!(".git/{lock}"), "");
        sb.mission(["merge", "api"]).exits(1).says(lock);
        std::fs::remove_file(file).unwrap();
        assert_eq!(checkout(), before, "{lock}");
    }

    // It fails in the person's checkout alone, and at the last file that git writes.
    sb.sh("git config filter.fussy.required true; git config filter.fussy.clean cat");
    sb.git(["config", "filter.fussy.smudge", "test ! -d .git && cat"]);
    sb.mission(["merge", "api"]).exits(1).says("fussy");
    assert_eq!(checkout(), before, "after the filter");
    sb.sh("git config --remove-section filter.fussy");

    let refuse =
        r#"if [ "$1" = prepared ] && grep -q refs/heads/main; then echo main is frozen >&2; exit 1; fi"#;
    sb.executable(".git/hooks/reference-transaction", &format!("#!/bin/sh\n{refuse}\n"));
    sb.mission(["land", "api"]).ok();
    let why = || sb.await_failure("api", "infrastructure").text("message").to_owned();
    assert!(why().contains("main is frozen"));
    assert_eq!(checkout(), before, "after the hook");

    // A try that is under way may hold the lock itself.
    eventually("the branch is locked", || {
        std::fs::File::create_new(sb.repo.join(".git/refs/heads/main.lock")).is_ok()
    });
    sb.sh("rm .git/hooks/reference-transaction");
    sb.mission(["land", "api"]).ok();
    eventually_shows("main.lock", why);
    sb.sh("rm .git/refs/heads/main.lock");
    sb.await_state("api", "merged");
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
fn a_file_in_the_way_is_named_and_kept_unless_it_already_has_its_new_content() {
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

    sb.referee("true", "");
    let work = "mkdir more; echo more > more/file; echo again > README.md";
    sb.completed("web", work);
    sb.sh(work);
    sb.land(&["web"], 0);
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
