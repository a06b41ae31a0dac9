//! Jobs share one git directory with the person, and must not harm anyone through it.

use super::{COMMIT, sandbox};
use crate::sandbox::eventually;

#[test]
fn a_job_or_a_test_run_sets_hooks_and_identity_for_its_own_worktree_alone() {
    let sb = sandbox();
    let sets = "git config core.hooksPath $PWD/hooks && git config --global user.name Bot";
    sb.config(&format!("testCommand: '{sets}'"));
    sb.executable(".git/hooks/post-commit", "#!/bin/sh\ntrue\n");
    let settings = || {
        sb.sh("git config user.name; git config --default none core.hooksPath; cat .git/hooks/post-commit")
    };
    let before = settings();

    let gate = sb.gate();
    let installs = "echo \"exec $PWD/hook\" > $(git rev-parse --git-common-dir)/hooks/post-commit";
    let elsewhere =
        "git init -q ../own && git -C ../own config user.name Test && grep -q Test ../own/.git/config";
    sb.launch("a", &format!("{sets} && {installs} && {elsewhere} && touch a && {COMMIT} && {gate}"));
    gate.reached();
    eventually("the hook is put back", || settings() == before);
    gate.open();
    sb.await_state("a", "completed");
    assert_eq!(sb.git(["log", "-1", "--format=%an", "mc/a"]), "Bot");
    sb.land(&["a"], 0);
    assert_eq!(settings(), before);
}

#[test]
fn our_commits_in_one_repository_take_turns() {
    let sb = sandbox();
    let (entered, gate) = (sb.counter(), sb.gate());
    sb.executable(".git/hooks/pre-commit", &format!("#!/bin/sh\n{entered}; {gate}\n"));
    for name in ["a", "b"] {
        sb.mission(["launch", name, &format!("touch {name}"), "--land"]).ok();
    }
    gate.reached();
    sb.await_state("a", "completed");
    sb.await_state("b", "completed");
    // The daemon is not at rest while a hook runs, so a request that passes through both jobs stands in for that.
    sb.mission(["diff", "a"]).ok();
    sb.mission(["diff", "b"]).ok();
    assert_eq!(entered.count(), 1);
    gate.open();
    sb.mission(["wait", "a", "b", "--until", "merged"]).ok();
}
