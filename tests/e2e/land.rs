//! Landing standalone jobs on a branch that a person is using.

use crate::sandbox::{Fields, Sandbox, eventually, eventually_some};

/// Waits until the train says why it cannot move.
fn held(sb: &Sandbox) -> String {
    eventually_some("the train holds", || {
        sb.json(["train"])["trains"][0]["held"].as_str().filter(|why| !why.is_empty()).map(str::to_owned)
    })
}

#[test]
fn eight_jobs_land_while_the_user_commits_and_edits() {
    let sb = Sandbox::new();
    let referee = sb.referee("true", "train: {slots: 2, batch: 4}");
    sb.write("README.md", "my draft\n");
    for n in 0..8 {
        sb.mission(["launch", &format!("job{n}"), &format!("echo {n} > job{n}"), "--land"]).ok();
        // Like any other git command, ours may find the index locked for a moment.
        let commit = format!("echo {n} > own{n}; git add own{n}; git commit -qm own{n} -- own{n}");
        eventually("the user commits", || sb.run("sh", ["-ec", &commit]).code == 0);
    }

    for n in 0..8 {
        let job = sb.await_state(&format!("job{n}"), "merged");
        sb.git(["merge-base", "--is-ancestor", job.text("landedCommit"), "main"]);
    }
    let files = sb.files("main");
    assert!(
        (0..8).all(|n| files.contains(&format!("job{n}")) && files.contains(&format!("own{n}"))),
        "{files:?}"
    );
    assert_eq!(sb.git(["status", "--porcelain"]), " M README.md");
    assert_eq!(sb.read("README.md"), "my draft\n");
    referee.approves(&sb, "main");
}

#[test]
fn a_target_that_gains_or_loses_a_commit_during_the_test_is_tested_again() {
    let sb = Sandbox::new();
    let referee = sb.referee("sh $TMPDIR/hold", "");
    let commit = "touch after-$JOB; git add after-$JOB; git commit -qm mine";
    let moves = [
        ("gains", commit.to_owned(), [true, true], true),
        ("loses", "git reset -q --hard HEAD^".to_owned(), [false, false], true),
        ("away", format!("{commit}; git switch -qc elsewhere"), [true, true], false),
    ];
    for (name, script, own_files, is_checked_out) in moves {
        let gate = sb.gate();
        sb.write("../tmp/hold", gate.to_string());
        sb.adds_file(name);
        sb.commit(&format!("before-{name}"), "");
        sb.mission(["land", name]).ok();
        gate.reached();

        sb.sh(&format!("JOB={name}; {script}"));
        gate.open();

        sb.await_state(name, "merged");
        let files = sb.files("main");
        assert_eq!(
            ["before", "after"].map(|when| files.contains(&format!("{when}-{name}"))),
            own_files,
            "{name}"
        );
        assert_eq!((files.contains(name), sb.exists(name)), (true, is_checked_out), "{name}");
    }
    referee.approves(&sb, "main");
}

#[test]
fn a_rebase_a_bisection_or_a_file_in_the_way_holds_the_train_until_it_goes() {
    let sb = Sandbox::new();
    sb.commit(".gitignore", ".env\n");
    let referee = sb.referee("true", "");
    sb.sh("git config merge.autoStash true");

    let operations = [
        ("git rebase -q --exec false HEAD^ || true", "git rebase --abort", "rebased"),
        ("git bisect start HEAD HEAD~2", "git bisect reset", "bisected"),
    ];
    for (begin, end, why) in operations {
        sb.commit(&format!("before-{why}"), "");
        sb.adds_file(why);
        sb.sh(begin);
        sb.mission(["land", why]).ok();
        assert!(held(&sb).contains(&format!("being {why}")), "{why}");
        assert!(!sb.files("main").contains(why), "{why}");

        sb.sh(end);
        sb.await_state(why, "merged");
        assert!(sb.exists(why), "{why}");
    }

    let files = [
        ("edited", "README.md", "git checkout -q README.md"),
        ("untracked", "new", "rm new"),
        ("ignored", ".env", "rm .env"),
    ];
    for (name, file, clear) in files {
        let runs = referee.runs.count();
        sb.completed(name, &format!("echo theirs > {file}; git add -f {file}"));
        sb.write(file, "mine\n");
        sb.land(&[name], 3);
        assert!(held(&sb).contains(file), "{name}");
        assert_eq!(sb.read(file), "mine\n", "{name}");

        eventually("the user makes way", || sb.run("sh", ["-c", clear]).code == 0);
        sb.await_state(name, "merged");
        assert_eq!((sb.read(file), referee.runs.count()), ("theirs\n".to_owned(), runs + 1), "{name}");
    }
}

#[test]
fn without_a_test_command_the_train_refuses_unless_told_to_merge_untested() {
    let sb = Sandbox::new();
    sb.adds_file("api");
    sb.mission(["land", "api"]).refused("NO_TEST_COMMAND");
    sb.mission(["launch", "other", "true", "--land"]).refused("NO_TEST_COMMAND");

    sb.config("testCommand: ''");
    sb.mission(["land", "api", "--wait"]).exits(0).says("untested");
    assert!(sb.exists("api"));
}

#[test]
fn of_several_landings_only_those_that_the_target_has_lost_are_undone() {
    let sb = Sandbox::new();
    sb.referee("true", "");
    for name in ["first", "second", "third"] {
        sb.adds_file(name);
        // So that it lands in a merge commit, which only main holds.
        sb.commit(&format!("before-{name}"), "");
        sb.land(&[name], 0);
    }
    let states = || {
        let listed = sb.json(["jobs"]);
        let jobs = listed.list("jobs").iter();
        jobs.map(|job| job.text("state").to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(states(), ["merged", "merged", "merged"]);

    sb.sh("git reset -q --hard HEAD^; git reflog expire --expire=now --all; git gc -q --prune=now");
    assert_eq!(states(), ["merged", "merged", "completed"]);

    // A wrong date hides nothing that is under it, even from a daemon that knows nothing yet.
    sb.sh("GIT_COMMITTER_DATE='2001-01-01T00:00:00Z' git commit -q --allow-empty -m 'Wrong clock'");
    sb.kill_daemon();
    assert_eq!(states(), ["merged", "merged", "completed"]);

    sb.git(["reset", "-q", "--hard", "HEAD~3"]);
    assert_eq!(states(), ["merged", "completed", "completed"]);
}

#[test]
fn crashed_or_stray_work_is_taken_only_when_accepted() {
    let sb = Sandbox::new();
    let referee = sb.referee("true", "");
    for verb in [&["land", "--wait"][..], &["merge"]] {
        let [crashed, stray] = ["crashed", "stray"].map(|kind| format!("{kind}-{}", verb[0]));
        sb.launch(&crashed, &format!("touch {crashed}; exit 1"));
        sb.mission(["launch", &stray, &format!("touch {stray}"), "--touch", "docs"]).ok();
        for name in [&crashed, &stray] {
            drop(sb.mission(["wait", name]));
            assert_ne!(sb.mission_call(verb).args([name]).run().code, 0);
            assert!(!sb.exists(name));
            sb.mission_call(verb).args([name, "--accept"]).run().ok();
            assert!(sb.exists(name));
        }
    }
    assert_eq!(referee.runs.count(), 2);

    sb.mission(["launch", "api", "touch api", "--touch", "api", "--land"]).ok();
    sb.await_state("api", "merged");
    sb.sh_in(sb.worktree("api"), "touch stray");

    sb.mission(["land", "api", "--wait"]).exits(3).says("outside its touch set");

    assert!(sb.await_failure("api", "touchset").text("message").contains("stray"));
}
