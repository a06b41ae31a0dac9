//! Nothing is removed or overwritten before it is saved.

use crate::sandbox::{Fields, Sandbox};

/// Cleans up after the job and restores it, and gives what `script` prints in the new worktree.
fn after_a_restore(sb: &Sandbox, name: &str, script: &str) -> String {
    let old = sb.worktree(name);
    sb.mission(["cleanup", name, "--delete-branch"]).ok();
    assert!(!old.exists());
    sb.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    sb.mission(["restore", name]).ok();
    sb.sh_in(sb.worktree(name), script)
}

#[test]
fn edits_that_git_status_cannot_see_are_saved_and_land_but_an_unchanged_copy_is_not_saved() {
    let sb = Sandbox::new();
    sb.commit_files(&[("inside/file", "old\n"), ("outside/file", "old\n"), ("outside/other", "old\n")]);
    let ways_to_hide = [
        ("sparse", "git sparse-checkout set inside; mkdir outside"),
        ("assumed", "git update-index --assume-unchanged outside/file"),
        ("skipped", "git update-index --skip-worktree outside/file"),
    ];
    for (name, hide) in ways_to_hide {
        sb.completed(name, &format!("{hide}; echo {name} > outside/file; echo new > outside/new"));
        assert_eq!(after_a_restore(&sb, name, "cat outside/file outside/new"), format!("{name}\nnew"));
    }

    sb.write("notes/plan", "theirs\n");
    sb.write("notes/secret", "theirs\n");
    sb.json(["launch", "copied", "echo agent >> notes/plan; echo new > notes/new", "--copy", "notes"]);
    sb.await_state("copied", "completed");

    assert_eq!(after_a_restore(&sb, "copied", "cat notes/plan notes/new"), "theirs\nagent\nnew");
    assert!(!sb.git(["log", "--all", "--name-only"]).contains("secret"));

    sb.referee("true", "");

    sb.lands("api", "git sparse-checkout set inside; mkdir outside; echo new > outside/file");

    assert_eq!(sb.sh("cat outside/file outside/other"), "new\nold");
}

#[test]
fn what_only_a_half_done_operation_holds_stays_reachable() {
    let sb = Sandbox::new();
    sb.commit("file", "old\n");
    let commit = "echo one > one; git add one; git commit -qm one";
    let conflict = "git switch -qc side-$MISSION_JOB; echo a > file; git commit -qam a; git switch -q -; \
                    echo b > file; git commit -qam b";
    let operations = [
        ("rebase", format!("{commit}; echo rebase > README.md; git rebase --autostash -x false HEAD~")),
        ("merge", format!("{conflict}; echo merge > README.md; git merge --autostash side-merge")),
        (
            "adrift",
            "git switch --detach; echo adrift > README.md; git commit -qam x; git switch -".to_owned(),
        ),
    ];
    for (name, script) in operations {
        sb.completed(name, &format!("{script}; true"));
        sb.mission(["cleanup", name, "--delete-branch"]).ok();
        sb.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
        sb.sh(&format!("git grep -q {name} $(git rev-list --all) -- README.md"));
    }
}

#[test]
fn a_sync_loses_nothing_that_the_agent_writes_meanwhile() {
    let sb = Sandbox::new();
    sb.commit("log", "");
    let writer = "n=0; until [ -e ~/stop ]; do n=$((n + 1)); echo $n >> log; done; echo $n > ~/total";
    let job = sb.launch("api", &format!("touch mine; git add mine; git commit -qm mine; {writer}"));
    let log = format!("{}/log", job.text("worktree"));
    crate::sandbox::eventually("the agent writes", || !sb.read(&log).is_empty());

    for round in 0..3 {
        sb.commit("theirs", &round.to_string());
        sb.mission(["sync", "api"]).ok();
    }
    sb.write(sb.home.join("stop"), "");
    sb.await_state("api", "completed");

    assert_eq!(sb.read(&log).lines().count().to_string(), sb.read(sb.home.join("total")).trim());
    assert_eq!(sb.read(sb.worktree("api").join("theirs")), "2");
}
