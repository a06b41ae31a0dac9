//! Exactly a job's own changes land.

use crate::sandbox::{Fields, Sandbox};

#[test]
fn a_commit_that_the_person_removed_comes_back_by_no_way_of_landing() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    sb.commit("secret", "oops\n");
    for name in ["landed", "squashed", "merged", "synced"] {
        sb.completed(name, &format!("echo {name} > {name}; git add {name}; git commit -qm 'Add {name}'"));
    }
    let gate = sb.gate();
    sb.run_plan(format!("{{finish: merge, jobs: [{{name: planned, prompt: '{gate}; touch planned'}}]}}"));
    gate.reached();
    sb.git(["reset", "-q", "--hard", "HEAD~"]);
    assert!(!sb.mission(["diff", "landed"]).ok().contains("secret"));

    sb.land(&["landed"], 0);
    sb.mission(["merge", "squashed"]).ok();
    sb.mission(["merge", "merged", "--strategy", "merge"]).ok();
    sb.mission(["sync", "synced"]).ok();
    sb.land(&["synced"], 0);
    gate.open();
    sb.await_plan("completed");

    assert_eq!(sb.sh("ls"), "README.md\nlanded\nmerged\nplanned\nsquashed\nsynced");
    let history = sb.git(["log", "--format=%s", "main"]);
    assert!(history.contains("Add landed") && !history.contains("secret"), "{history}");
}

#[test]
fn work_that_would_land_more_or_less_than_it_seems_to_is_held() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    sb.adds_file("api");
    sb.commit("secret", "oops\n");
    sb.git_in(sb.worktree("api"), ["merge", "-q", "main"]);
    sb.git(["reset", "-q", "--hard", "HEAD~"]);

    sb.mission(["land", "api", "--wait"]).says("would bring back");

    assert!(!sb.exists("secret"));

    sb.commit("unwanted", "old\n");
    sb.completed("redo", "git rm -q unwanted; touch redo; git add redo; git commit -q --amend -m rewritten");

    sb.mission(["land", "redo", "--wait"]).says("rewrote the history");
    sb.mission(["land", "redo", "--accept", "--wait"]).ok();

    assert_eq!(sb.sh("ls"), "README.md\nredo");

    sb.completed("half", "echo half > README.md; git stash -q; touch half");

    sb.mission(["land", "half", "--wait"]).says("in the stash");
    sb.mission(["merge", "half"]).exits(1).says("in the stash");

    assert_eq!(sb.job("half")["state"], "completed");
    sb.lands("web", "touch web");
}

#[test]
fn a_job_on_another_jobs_branch_follows_that_job_to_its_target() {
    let sb = Sandbox::new();
    let (_, gate) = sb.busy_train("true", "");
    sb.completed("parent", "touch parent; git add -A; git commit -qm parent");
    sb.mission(["launch", "child", "touch child", "--base", "mc/parent"]).ok();
    sb.await_state("child", "completed");
    sb.mission(["land", "parent", "child"]).ok();
    assert_eq!(sb.job("child")["statusReason"], "waits for parent");

    gate.open();

    assert_eq!(sb.await_state("child", "merged")["targetBranch"], "main");
    assert!(sb.files("main").contains("child"));

    // These parents are gone, with their branches, before their children land.
    for (name, way) in [("landed", "land --wait"), ("merged", "merge")] {
        let child = format!("after-{name}");
        let parent = sb.completed(name, &format!("echo one > {name}; git add {name}; git commit -qm {name}"));
        sb.json([
            "launch",
            &child,
            &format!("echo two > {name}; touch {child}"),
            "--base",
            parent.text("branch"),
        ]);
        sb.await_state(&child, "completed");
        sb.sh(&format!("mission {way} {name}; mission cleanup {name} --delete-branch"));

        sb.land(&[&child], 0);

        assert!(sb.read(name) == "two\n" && sb.exists(&child), "{way}");
    }
}
