//! Repositories and git settings of every kind.

use serde_json::json;

use crate::sandbox::{Fields, Sandbox, eventually};

#[test]
fn the_users_git_settings_and_variables_change_nothing() {
    let mut sb = Sandbox::new();
    let referee = sb.referee("true", "");
    let settings = "color.ui=always status.showUntrackedFiles=no status.short=true status.renames=copies
        diff.noprefix=true diff.external=false diff.ignoreSubmodules=all diff.relative=true core.abbrev=4
        core.quotePath=true core.pager=false core.editor=false core.splitIndex=true core.untrackedCache=true
        log.showSignature=true merge.ff=false merge.verifySignatures=true merge.autoStash=true pull.rebase=true
        branch.main.mergeOptions=--squash branch.autoSetupMerge=always branch.sort=-committerdate column.ui=always
        commit.cleanup=strip commit.verbose=true submodule.recurse=true worktree.guessRemote=true
        clean.requireForce=true index.version=4 safe.bareRepository=explicit";
    for (key, value) in settings.split_whitespace().map(|setting| setting.split_once('=').unwrap()) {
        sb.git(["config", "--global", key, value]);
    }
    for (key, value) in [("GIT_TRACE", "1"), ("GIT_EXTERNAL_DIFF", "false"), ("LANGUAGE", "de")] {
        sb.set_env(key, value);
    }
    sb.whole_life(&referee);
}

#[test]
fn a_launch_from_a_git_hook_leaves_that_commit_alone() {
    let sb = Sandbox::new();
    sb.executable(
        ".git/hooks/pre-commit",
        "#!/bin/sh\nrm \"$0\"; mission launch api 'touch api; git add api' && mission wait api",
    );
    sb.sh("echo more >> README.md; git commit -qam mine");

    assert!(!sb.files("main").contains("api"));
    assert_eq!(sb.git_in(sb.worktree("api"), ["status", "--porcelain"]), "A  api");
}

#[test]
fn a_job_lives_its_whole_life_in_partial_clones_through_links_and_without_an_identity() {
    let clone = |option| {
        format!("git config uploadpack.allowFilter true; git clone -q {option} file://$PWD ../clone")
    };
    let apart = "git init -q --separate-git-dir ../store; ln -s repo ../link; mv ../state ../real; ln -s real ../state";
    let kinds = [
        (clone("--depth=1"), "clone"),
        (clone("--filter=blob:none"), "clone"),
        (clone("--filter=tree:0"), "clone"),
        (apart.into(), "link"),
        (r"printf '[user]\nuseConfigOnly = true\n' > ~/.gitconfig".into(), "repo"),
    ];
    for (set_up, folder) in kinds {
        eprintln!("after `{set_up}`");
        let mut sb = Sandbox::new();
        sb.commit("README.md", "second\n");
        let referee = sb.referee("true", "");
        sb.sh(&set_up);
        sb.repo = sb.root.join(folder);
        sb.whole_life(&referee);
    }
}

#[test]
fn a_sparse_checkout_loses_no_file_and_is_tested_whole() {
    let sb = Sandbox::new();
    sb.commit("shown/file", "");
    sb.commit("hidden/file", "");
    let referee = sb.referee("test -e hidden/file", "");
    sb.git(["sparse-checkout", "set", "shown"]);
    sb.whole_life(&referee);

    sb.completed("outside", "mkdir other; touch other/new");
    sb.land(&["outside"], 0);

    assert!(sb.files("main").contains("hidden/file") && sb.files("main").contains("other/new"));
    assert!(!sb.exists("hidden"));
}

fn with_submodule() -> Sandbox {
    let sb = Sandbox::new();
    sb.init_repo("lib");
    sb.sh("git config --global protocol.file.allow always; git submodule -q add ../lib; git commit -qm lib");
    sb
}

const SUBMODULES: &str = "worktreeSetup: {commands: [git submodule update --init]}";

#[test]
fn work_beside_a_submodule_lands_and_work_in_it_is_neither_removed_nor_landed_until_it_exists_elsewhere() {
    let sb = with_submodule();
    let referee = sb.referee("test -e lib/README.md", SUBMODULES);
    sb.whole_life(&referee);

    let works = [
        ("untracked", "touch new"),
        ("edited", "echo more >> README.md"),
        ("committed", "git commit -q --allow-empty -m work"),
        ("stashed", "echo more >> README.md; git stash -q"),
        (
            "branched",
            "git switch -qc aside; git commit -q --allow-empty -m work; git switch -q --detach HEAD^",
        ),
        (
            "closed",
            "git switch -qc aside; git commit -q --allow-empty -m work; cd ..; git submodule deinit -f lib",
        ),
    ];
    for (name, work) in works {
        sb.completed(name, &format!("cd lib; {work}"));
        assert!(sb.mission(["cleanup", name]).refused("UNSAVED_WORK").contains("lib"));
    }

    sb.mission(["launch", "api", "git -C lib commit -q --allow-empty -m work", "--land"]).ok();
    assert!(sb.await_failure("api", "job_failed").text("message").contains("lib"));

    sb.sh_in(sb.worktree("api").join("lib"), "git push -q origin HEAD:refs/heads/work");
    sb.land(&["api"], 0);
    assert_eq!(sb.git(["rev-parse", "main:lib"]), sb.git_in("../lib", ["rev-parse", "work"]));
}

#[test]
fn repositories_and_jobs_with_like_names_never_meet() {
    let sb = Sandbox::new();
    let repos =
        ["one/my app.v2", "two/my app.v2"].map(|name| sb.init_repo(name).to_str().unwrap().to_owned());
    let names = ["api2", "api", "api.2", "api-2", "api/2", "API"];
    let mut jobs = Vec::new();
    for repo in &repos {
        jobs.extend(names.map(|name| sb.json(["-C", repo, "launch", name, "sleep 1000"])["job"].take()));
    }
    for field in ["worktree", "paneId", "tmuxTarget"] {
        let distinct: std::collections::HashSet<_> = jobs.iter().map(|job| job.text(field)).collect();
        assert_eq!(distinct.len(), 12, "{field}");
    }

    sb.mission(["-C", &repos[0], "kill", "api"]).ok();
    sb.mission(["-C", &repos[0], "cleanup", "api", "--delete-branch"]).ok();

    eventually("only that job's session goes", || sb.tmux_sessions().len() == 11);
    let running = repos.map(|repo| sb.json(["-C", &repo, "jobs", "--state", "running"]).list("jobs").len());
    assert_eq!(json!(running), json!([5, 6]));
}
