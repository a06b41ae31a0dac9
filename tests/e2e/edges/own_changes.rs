//! Exactly a job's own changes land.

use crate::sandbox::{Fields, Sandbox};

/// Jobs that started from a commit with a secret, which the person has then removed from main.
fn jobs_on_a_dropped_commit(sb: &Sandbox, names: &[&str]) {
    sb.referee("true", "");
    sb.commit("secret", "oops\n");
    for name in names {
        sb.completed(name, &format!("echo {name} > {name}; git add {name}; git commit -qm 'Add {name}'"));
    }
    sb.git(["reset", "-q", "--hard", "HEAD~"]);
}

#[test]
fn a_commit_that_the_person_removed_comes_back_by_no_way_of_landing() {
    let sb = Sandbox::new();
    jobs_on_a_dropped_commit(&sb, &["landed", "squashed", "merged", "synced"]);
    assert!(!sb.mission(["diff", "landed"]).ok().contains("secret"));

    sb.land(&["landed"], 0);
    sb.mission(["merge", "squashed"]).ok();
    sb.mission(["merge", "merged", "--strategy", "merge"]).ok();
    sb.mission(["sync", "synced"]).ok();
    sb.land(&["synced"], 0);

    assert_eq!(sb.sh("ls"), "README.md\nlanded\nmerged\nsquashed\nsynced");
    let history = sb.git(["log", "--format=%s", "main"]);
    assert!(history.contains("Add landed") && !history.contains("secret"), "{history}");
}

#[test]
fn a_plan_brings_back_no_commit_that_the_person_removed() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    sb.commit("secret", "oops\n");
    let gate = sb.gate();
    sb.run_plan(format!("{{name: p, finish: merge, jobs: [{{name: api, prompt: '{gate}; touch api'}}]}}"));
    gate.reached();

    sb.git(["reset", "-q", "--hard", "HEAD~"]);
    gate.open();

    sb.await_plan("completed");
    assert_eq!(sb.sh("ls"), "README.md\napi");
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
fn a_job_follows_its_renamed_branch() {
    let sb = Sandbox::new();
    sb.referee("true", "");

    sb.lands("api", "git branch -m feature/api; touch api");

    assert!(sb.exists("api"));
    assert_eq!(sb.job("api")["branch"], "feature/api");
}

#[test]
fn a_job_on_another_jobs_branch_follows_that_job_to_its_target() {
    for way in ["land --wait", "merge"] {
        let sb = Sandbox::new();
        sb.referee("true", "");
        let parent = sb.completed("api", "echo one > api; git add api; git commit -qm api");
        sb.json(["launch", "web", "echo two > api; touch web", "--base", parent.text("branch")]);
        sb.await_state("web", "completed");

        sb.sh(&format!("mission {way} api; mission cleanup api --delete-branch"));
        sb.land(&["web"], 0);

        assert_eq!(sb.sh("cat api; ls web"), "two\nweb", "{way}");
    }
}
