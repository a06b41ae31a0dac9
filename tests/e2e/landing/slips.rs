//! The slips with git that hold a job, and the ignored work that a cleanup keeps.

use super::{COMMIT, sandbox};

#[test]
fn markers_a_stray_gitlink_and_undone_work_hold_a_job() {
    let sb = sandbox();
    sb.completed("markers", "printf '%s\\n' '<<<<<<< ours' a ======= b '>>>>>>> theirs' > text");
    assert!(sb.held_for("markers", "conflict_markers").starts_with("text"));

    let library = sb.init_repo("library");
    sb.completed("gitlink", &format!("git clone -q {} vendor/lib && {COMMIT}", library.display()));
    assert!(sb.held_for("gitlink", "stray_gitlink").starts_with("vendor/lib"));

    sb.completed("slip", &format!("touch own && {COMMIT}"));
    sb.commit("landed", "since\n");
    sb.sh_in(sb.worktree("slip"), "git reset -q --soft main && git commit -qm squashed");
    assert!(sb.held_for("slip", "undoes_work").starts_with("landed"));
}

#[test]
fn the_second_of_two_migrations_with_one_number_is_held() {
    let sb = sandbox();
    for name in ["email", "phone"] {
        sb.completed(name, &format!("mkdir migrations; echo {name} > migrations/0002_{name}.sql"));
    }
    sb.mission(["land", "email", "phone", "--wait"]).exits(3).says("0002_phone.sql");
    assert!(sb.held_for("phone", "migration_clash").contains("0002_email.sql"));
    sb.goes_on("phone", "git mv migrations/0002_phone.sql migrations/0003_phone.sql");
    sb.land(&["phone"], 0);
}

#[test]
fn work_that_was_left_in_the_stash_or_taken_from_it_holds_a_job() {
    let sb = sandbox();
    sb.commit("app", "old\n");
    sb.sh("echo draft >> app; git stash -q");
    sb.completed("taker", "git stash pop -q");
    assert!(sb.held_for("taker", "stash").contains("was stashed on main"));
    sb.completed("leaver", "echo half >> app; git stash -q; touch done; git branch -m renamed");
    assert!(sb.held_for("leaver", "stash").contains("left in the stash"));
    sb.completed("own", "echo own >> app; git stash -q; git stash pop -q");
    sb.land(&["own"], 0);
}

#[test]
fn a_cleanup_keeps_ignored_work_outside_git_and_stops_for_what_is_too_large() {
    let sb = sandbox();
    sb.commit(".gitignore", "results/\nnode_modules/\n");
    sb.config("{testCommand: 'true', autoCleanup: true}");
    let makes =
        "mkdir results node_modules; echo 0.93 > results/run; touch node_modules/package $MISSION_JOB";
    for name in ["cleaned", "landed"] {
        sb.completed(name, makes);
    }
    let huge = sb.worktree("cleaned").join("results/huge");
    std::fs::File::create(&huge).unwrap().set_len(1 << 30).unwrap();
    sb.mission(["cleanup", "cleaned"]).says("results/huge");
    std::fs::remove_file(huge).unwrap();
    sb.mission(["cleanup", "cleaned"]).ok();
    let landed = sb.worktree("landed");
    sb.land(&["landed"], 0);
    sb.await_rest();
    assert!(!landed.exists() && !sb.git(["log", "--all", "--name-only"]).contains("results"));

    for name in ["cleaned", "landed"] {
        sb.mission(["restore", name]).ok();
        assert_eq!(sb.read(sb.worktree(name).join("results/run")), "0.93\n");
        assert!(!sb.worktree(name).join("node_modules").exists());
    }
}
